// `serve`, with real programs on its ptys and sockets.
#include "desk.hpp"

namespace runner_tests::served {

// In the commands, `place N` prints where the N-th device is.
Ran while_serving(const Desk& desk, const std::string& options, const std::string& commands) {
    return desk.shell("mkfifo ready\nsubject serve --rig rig.toml --json --for 60s " + options + R"( >ready 2>log &
server=$!
read -r devices <ready
rm ready
place() { jq -r ".devices[$1] | .serial // .tcp // .udp" <<<"$devices"; }
)" + commands + "\nkill -TERM $server\nwait $server");
}

TEST_CASE("mbpoll and pyserial talk to it over a pty and over TCP, and its trace can stand in for the device") {
    const Desk desk{R"(import serial, sys
port = serial.serial_for_url(sys.argv[1] if sys.argv[1:] else "/dev/ttyUSB0", timeout=20)
port.write(b"LEVEL?\n")
print("level", port.readline().decode().strip()))",
                    meter + std::string{R"(
[[device]]
name = "far meter"
model = "dialogue"
tcp = "192.0.2.1:0"
rule = [{ request = "LEVEL?", reply = "8" }]
[[device]]
name = "unit"
model = "modbus"
serial = "/dev/ttyUSB1"
baud = 19200
parity = "even"
holding = [0, 111]
[[device]]
name = "far unit"
model = "modbus"
tcp = "0.0.0.0:0"
holding = [0, 222]
[[device]]
name = "pump"
model = "pump"
udp = "pump.lab:0"
)"}};
    const Ran ran = while_serving(desk, "--link meter=meter", R"sh(
/usr/bin/python3 script.py ./meter
/usr/bin/python3 script.py "socket://$(place 1)"
mbpoll -1 -q -o 10 -m rtu -r 2 "$(place 2)"
address=$(place 3)
exec 3<>"/dev/tcp/${address/://}"
mbpoll -1 -q -o 10 -r 2 -p "${address#*:}" "${address%:*}"
echo "at $address"
address=$(place 4)
exec 4<>"/dev/udp/${address/://}"
echo RUN >&4
timeout 20 head -n 1 <&4)sh");
    CHECK(ran.status == 0);
    for (const char* const part : {"level 7\nlevel 8\n", "111", "222", "at 127.0.0.1:", "pumping"}) {
        CHECK_SAYS(ran.out + ran.err, part);
    }
    CHECK_SAYS(desk.read("log"), R"(device meter receives "LEVEL?")");
    CHECK(desk.shell("test -L meter").status == 1);

    desk.write("rig.toml", R"(command = ["/usr/bin/python3", "script.py"]
device = [{ name = "meter", model = "recording", trace = "serve.trace", serial = "/dev/ttyUSB0" }]
check = [{ at-end = { meter.in-step = true } }])");
    CHECK(desk.printed() == "level 7\n");
}

TEST_CASE("each client of a device on UDP gets its own answer") {
    const Desk desk{"", R"(
[[device]]
name = "meter"
model = "dialogue"
udp = "meter.lab:0"
rule = [{ request = "A?", reply = "alpha", takes = "300ms" }, { request = "B?", reply = "beta" }]
)"};
    const Ran ran = while_serving(desk, "", R"sh(
address=$(place 0)
exec 3<>"/dev/udp/${address/://}" 4<>"/dev/udp/${address/://}"
echo 'A?' >&3
echo 'B?' >&4
timeout 20 head -n 1 <&3
timeout 20 head -n 1 <&4)sh");
    CHECK_SAYS(ran.out, "alpha\nbeta\n");
}

TEST_CASE("a client on UDP is not told of a pulled cable, and gets the answer that comes once it is back") {
    const Desk desk{"", R"(
[[device]]
name = "meter"
model = "dialogue"
udp = "meter.lab:0"
rule = [{ request = "A?", reply = "alpha", takes = "2s" }, { request = "B?" }]

[[fault]]
kind = "disconnect"
at = "meter"
match = "B?"
nth = 1
lasts = "100ms"
)"};
    const Ran ran = while_serving(desk, "", R"sh(
address=$(place 0)
exec 3<>"/dev/udp/${address/://}"
echo 'A?' >&3
echo 'B?' >&3
timeout 20 head -n 1 <&3)sh");
    CHECK_SAYS(ran.out, "alpha\n");
    CHECK_SAYS(desk.read("log"), "disconnect");
}

TEST_CASE("a request that is half way along its line goes on when another device has woken the server") {
    const Desk desk{R"(import serial, sys
slow, other = (serial.Serial(path, 115200, timeout=20) for path in sys.argv[1:])
slow.write(b"LEVEL " + b"9" * 3000 + b"\n")
other.write(b"LEVEL?\n")
print(other.readline(), slow.readline()))",
                    R"(
[[device]]
name = "slow"
model = "dialogue"
serial = "/dev/ttyUSB0"
baud = 115200
state = { level = 7 }
rule = [{ request = "LEVEL {level}", reply = "OK" }]
[[device]]
name = "other"
model = "dialogue"
serial = "/dev/ttyUSB1"
baud = 115200
rule = [{ request = "LEVEL?", reply = "8", takes = "50ms" }]
)"};
    const Ran ran = while_serving(desk, "", R"sh(/usr/bin/python3 script.py "$(place 0)" "$(place 1)")sh");
    CHECK(ran.out == "b'8\\n' b'OK\\n'\n");
}

TEST_CASE("faults take real time, a wrong rate is garbage, a check fails it, and it is idle in between") {
    const Desk desk{
        R"(import serial, sys, time
port = serial.Serial(sys.argv[1], timeout=20)
began = time.monotonic()
port.write(b"LEVEL 9\n")
print(port.readline(), time.monotonic() - began >= 0.3)
port.baudrate, port.timeout = 4800, 0.2
port.write(b"LEVEL?\n")
print(port.readline()))",
        meter +
            std::string{"[[fault]]\nkind = 'late-reply'\nlength = '300ms'\n[[check]]\nat-end = { meter.level = 7 }"}};
    const Ran ran = while_serving(desk, "", R"sh(/usr/bin/python3 script.py "$(place 0)"
switches() { grep ctxt_switches /proc/$server/status; }
before=$(switches)
sleep 0.3
[[ $(switches) == "$before" ]] && echo idle)sh");
    CHECK(ran.out == "b'OK\\n' True\nb''\nidle\n");
    CHECK(ran.status == 1);
    CHECK_SAYS(desk.read("log"), "FAULT at meter: late-reply");
    CHECK_SAYS(desk.read("log"), "the host sends at 4800");
}

TEST_CASE("it makes no link under /dev, and none in the place of a file") {
    const Desk desk{"", meter};
    for (const auto& [link, error] :
         {std::pair{"meter=/dev/no-such-folder/../no-such-folder/link", "nothing under /dev"},
          {"meter=script.py", "File exists"},
          {"metre=x", "did you mean 'meter'?"}}) {
        const Ran ran = desk("serve --rig rig.toml --for 1ms --link " + std::string{link});
        CHECK(ran.status == 2);
        CHECK_SAYS(ran.err, error);
    }
}

}  // namespace runner_tests::served
