// What a rig file can say, and what it is told when it says something else.
#include "desk.hpp"

namespace runner_tests::rig_file {

TEST_CASE("a mistake is named with its file, line and key, and the nearest known name") {
    const std::string device =
        "[[device]]\nname = 'laser'\nmodel = 'dialogue'\nserial = '/dev/ttyS0'\nstate = { output = 'OFF' }\n";
    for (const auto& [text, error] : std::vector<std::pair<std::string, std::string>>{
             {"exit = [0]", "line 2, key 'exit': no such key belongs here; did you mean 'exits'?"},
             {"exits = [256]", "line 2, key 'exits': it takes a whole number from 0 to 255"},
             {"[[device]]\nmodel = 'modbsu'",
              "line 3, key 'model': there is no model 'modbsu'; did you mean 'modbus'?"},
             {"[[device]]\nmodle = 'modbus'", "line 3, key 'modle'"},
             {"[[device]]\nname = 'a'\nmodel = 'laser'", "a device has one of serial"},
             {"[[device]]\nname = 'a'\nmodel = 'laser'\ntcp = '502'", "line 5, key 'tcp': it takes HOST:PORT"},
             {"[[device]]\nname = 'a'\nmodel = 'laser'\ntcp = 'a:1'\nbaud = 9600", "line 6, key 'baud': only a serial"},
             {"[[device]]\nname = 'a'\nmodel = 'scpi'\ntcp = 'a:1'\nsetting = [{ pattern = '[' }]",
              "line 2: in the device 'a'"},
             {device + "holding = [1]", "line 7, key 'holding': no such key"},
             {device + "terminator = '\\r\\n'", "line 7, key 'terminator': write a line's end in double quotes"},
             {device + "rule = [{ request = 'OUT {ouput}' }]",
              "line 7, key 'request': the state has no part 'ouput'; did you mean 'output'?"},
             {device + R"(rule = [{ request = "OUT?\n" }])", "so this would never fit"},
             {device + "rule = [{ request = 'OUT?', reply = '{state}' }]",
              "key 'reply': the state has no part 'state'"},
             {device + "rule = [{ request = 'OUT {' }]", "braces go round a name"},
             {device + device, "line 8, key 'name': each device needs a name of its own"},
             {device + "[[device]]\nname = 'b'\nmodel = 'laser'\nserial = '/dev/ttyS0'\nbaud = 300",
              "which has other settings"},
             {device + "[[check]]\ndevice = 'lazer'\nalways = { output = 'OFF' }",
              "line 8, key 'device': there is no device 'lazer'; did you mean 'laser'?"},
             {device + "[[check]]\ndevice = 'laser'\nat-end = { outpt = 'OFF' }",
              "line 9, key 'outpt': the state of 'laser' has no part 'outpt'; did you mean 'output'?"},
             {device + "[[check]]\ndevice = 'laser'\nat-end = {}", "it would check nothing"},
             {device + "[[check]]\nname = 'idle'", "line 7: a check has at-end"},
             {device + "[[fault]]\nkind = 'hang'\nat = 'lazer'", "line 9, key 'at': there is no device 'lazer'"},
             {"[[fault]]\nkind = 'signal'\ntext = 'CTRL-C'", "line 4, key 'text': a signal is INT"},
             {"a.b.c.d.e.f.g.h.i.j = 1", "a rig file nests at most 8 deep"}}) {
        const Ran ran = Desk{"", text}.run();
        CHECK(ran.status == 2);
        CHECK(ran.err.starts_with("error: rig.toml: line "));
        CHECK_SAYS(ran.err, error);
    }
}

TEST_CASE("a dialogue has conditions, delays, messages of its own, a greeting and a state that a reset clears") {
    const Desk desk{R"(import socket, time
stage = socket.create_connection(("stage.lab", 5000))
lines = stage.makefile(newline="\r")
def ask(*requests):
    stage.sendall("".join(request + "\r" for request in requests).encode())
    print(lines.readline().strip(), round(time.monotonic() - began))
began = time.monotonic()
for requests in [], ["MOVE 3,4"], ["MOVE 5,6"], [], ["NONSENSE", "WHERE {"], []:
    ask(*requests)
time.sleep(20)
stage = socket.create_connection(("stage.lab", 5000))
lines = stage.makefile(newline="\r")
ask()
ask("WHERE {"))",
                    R"(
[[device]]
name = "stage"
model = "dialogue"
tcp = "stage.lab:5000"
terminator = "\r"
greeting = "READY"
state = { moving = false, x = 0, y = 0 }
persistent = ["x"]
rule = [{ request = "MOVE {},{}", when = { moving = true }, reply = "BUSY" },
        { request = "MOVE {x},{y}", set = { moving = true }, reply = "OK", takes = "1s" },
        { request = "WHERE {{", reply = ["{x},{y}", "END"] }]
message = [{ when = { moving = true }, after = "4s", set = { moving = false }, text = "AT {x}" }]
[[fault]]
kind = "reset"
time = "10s"
)"};
    CHECK(desk.printed() == "READY 0\nOK 1\nBUSY 1\nAT 3 5\n3,4 5\nEND 5\nREADY 25\n3,0 25\n");
}

TEST_CASE("binary dialogues, and the bundled models") {
    const Desk desk{R"(import serial
def ask(port, request, size=99):
    line = serial.Serial("/dev/tty" + port, timeout=1)
    line.write(request)
    print(line.read(size))
ask("A", b"\x02\x41\x03")
ask("B", b"VOLT 5;*OPC?;:MEAS:CURR?\n")
ask("C", b"Y STEP 10\n")
ask("D", b"READ 1\n")
ask("E", b"SH 1\n")
ask("F", bytes.fromhex("0106000100091 80c".replace(" ", "")), 8))",
                    R"(
device = [
  { name = "a", serial = "/dev/ttyA", model = "dialogue", terminator = "", rule = [{ request-hex = "02 {byte} 03", reply-hex = "06 {byte}" }] },
  { name = "b", serial = "/dev/ttyB", model = "scpi", setting = [{ name = "volts", pattern = "VOLTage" }], reading = [{ pattern = "MEASure:CURRent", of = "volts", value = 0.5 }] },
  { name = "x", serial = "/dev/ttyC", model = "stage", address = "X" },
  { name = "y", serial = "/dev/ttyC", model = "stage", address = "Y", position = 5 },
  { name = "d", serial = "/dev/ttyD", model = "sensor", values = [1, 22] },
  { name = "e", serial = "/dev/ttyE", model = "laser" },
  { name = "f", serial = "/dev/ttyF", model = "modbus", holding = [0, 0] },
]
[[check]]
at-end = { a.byte = "A", b.volts = 5, x.position = 0, y.position = 15, d.measurements = 1, e.open = true, f.holding-1 = 9 }
)"};
    const std::string printed = desk.printed();
    for (const char* const reply : {R"(b'\x06A')", "2.5", R"(b'DONE\n')", R"(b'22\n')", R"(b'SH 1\n')"}) {
        CHECK_SAYS(printed, reply);
    }
}

}  // namespace runner_tests::rig_file
