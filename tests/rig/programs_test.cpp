// Debian's programs, unchanged, and whole campaigns on them. They are too slow for a build with sanitizers.
#include "desk.hpp"

namespace runner_tests::programs {

constexpr const char* plc = R"(
[[device]]
name = "plc"
model = "modbus"
serial = "/dev/ttyUSB0"
holding = [0, 100, 200, 300]
)";

// It passes, and two campaigns in separate processes give the same digest of all their runs.
void require_sound(const Desk& desk, const std::string& prints) {
    desk.write("rig.toml", desk.read("rig.toml") + "\n[[check]]\noutput-has = '" + prints + "'");
    const nlohmann::json first = desk.campaign("--runs 200 --require-coverage");
    CHECK_MESSAGE(first.at("failures").empty(), first.dump(1));
    CHECK(first.at("scenarios").at(0).contains("digest"));
    CHECK(findings_of(first) == findings_of(desk.campaign("--runs 200 --require-coverage --workers 3")));
}

TEST_SUITE("programs") {
    TEST_CASE("mbpoll") {
        const Desk desk;
        desk.write("rig.toml",
                   "command = ['mbpoll', '-1', '-m', 'rtu', '-b', 9600, '-P', 'none', '-c', 4, '/dev/ttyUSB0']" +
                       std::string{plc});
        require_sound(desk, "300");
    }

    TEST_CASE("Python with pyserial") {
        require_sound({with_meter + std::string{"print(ask('LEVEL 3'), ask('LEVEL?'))"}, meter}, "OK 3");
    }

    TEST_CASE("Python with threads") {
        require_sound({with_meter + std::string{R"(import concurrent.futures, threading
lock = threading.Lock()
def set_and_read(level):
    with lock:
        return ask(f"LEVEL {level}") + ask("LEVEL?")
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    print(*pool.map(set_and_read, range(3))))"},
                       meter},
                      "OK0 OK1 OK2");
    }

    TEST_CASE("Python with asyncio") {
        require_sound(
            {R"(import asyncio, serial_asyncio
async def main():
    reader, writer = await serial_asyncio.open_serial_connection(url="/dev/ttyUSB0")
    far_reader, far_writer = await asyncio.open_connection("sensor.lab", 80)
    await asyncio.sleep(60)
    writer.write(b"LEVEL?\n")
    far_writer.write(b"READ 0\n")
    print(*map(int, await asyncio.wait_for(asyncio.gather(reader.readline(), far_reader.readline()), 1)))
asyncio.run(main()))",
             meter + std::string{"[[device]]\nname = 'sensor'\nmodel = 'sensor'\ntcp = 'sensor.lab:80'\nvalues = [5]"}},
            "7 5");
    }

    TEST_CASE("Python with pymodbus") {
        const Desk desk{"", plc};
        REQUIRE(desk.shell("cp " EXAMPLES "/third_party/pymodbus_logger.py script.py").status == 0);
        require_sound(desk, "register 3 holds 300");
    }

    TEST_CASE("QSerialPort") {
        const Desk desk;
        desk.write("rig.toml", "command = ['" QT_METER "']" + std::string{meter});
        require_sound(desk, "answer 3 is 7");
    }

    TEST_CASE("pymodbus gives the wrong register after a late reply, in a rig and on a real pty") {
        const Desk desk;
        REQUIRE(desk.shell("cp " EXAMPLES "/third_party/pymodbus* .").status == 0);
        const nlohmann::json failures =
            desk("campaign --rig pymodbus.toml --runs 100 --shrink-runs 50 --json").json().at("failures");
        REQUIRE(failures.size() == 1);
        CHECK(failures[0].at("faults") == 1);
        CHECK_SAYS(failures[0].at("message"), "register 2 gave 100");

        desk.write("real.py", R"(import os, pty, subprocess, sys
master, line = pty.openpty()
logger = subprocess.Popen([sys.executable, "pymodbus_logger.py", os.ttyname(line)])
requests = b""
while len(requests) < 16:
    requests += os.read(master, 16)
os.write(master, bytes.fromhex("0103020064b9af"))  # the answer to the first, once the second has come
logger.wait())");
        CHECK_SAYS(desk.shell("timeout 60 /usr/bin/python3 real.py").err, "register 2 gave 100");
    }

    TEST_CASE("the example has two bugs, which each command finds, and the mended script has none") {
        const Desk desk;
        REQUIRE(desk.shell("cp " EXAMPLES "/rig/* . && mv bench.toml rig.toml").status == 0);
        const nlohmann::json report = desk.campaign("--runs 300");
        REQUIRE(report.at("failures").size() == 2);
        for (const nlohmann::json& failure : report.at("failures")) {
            CHECK(failure.at("faults") == 1);
            CHECK_SAYS(desk.shell(failure.at("replay")).out, "replayed exactly");
            CHECK(desk.status("shrink --rig rig.toml --out small " + failure.at("trace").get<std::string>()) == 1);
        }
        CHECK_SAYS(desk("sweep --kind fault --rig rig.toml").out, "the laser is off at the end");
        CHECK_SAYS(desk("exhaust --rig rig.toml --runs 60").out, "the laser is off at the end");
        CHECK(desk.shell("for i in 1 2; do subject campaign --rig rig.toml --runs 40 --shard $i/2 --out $i; done; "
                         "subject merge 1 2")
                  .status == 1);
        CHECK(desk.status("campaign --rig mended.toml --runs 300 --require-coverage") == 0);
    }

    TEST_CASE("an exhaustive search says that it leaves out what the program draws as it starts up") {
        const Desk desk{"import random; print(random.random())", plc};
        CHECK_SAYS(desk("exhaust --rig rig.toml --runs 20").out, "what the program draws as it starts up");
    }

    TEST_CASE("a C program loses an increment only when it is built with sluice-preempt, by either compiler") {
        const Desk desk;
        desk.write("rig.toml", "command = ['./count']");
        desk.write("count.c", R"(#include <assert.h>
#include <pthread.h>
int count;
void* add_one(void* unused) { ++count; return unused; }
int main(void) {
    pthread_t other;
    pthread_create(&other, 0, add_one, 0);
    add_one(0);
    pthread_join(other, 0);
    assert(count == 2);
})");
        REQUIRE(desk.shell("cc count.c -o count").status == 0);
        CHECK(desk.campaign("--runs 100").at("failures").empty());
        for (const std::string compiler : {"cc", "clang-19"}) {
            REQUIRE(desk.shell(compiler + " -O2 -g count.c " PREEMPT_FLAGS " -o count").status == 0);
            const nlohmann::json failures = desk.campaign("--runs 100").at("failures");
            REQUIRE(failures.size() == 1);
            CHECK_SAYS(failures[0].at("message"), "SIGABRT in main at count.c:10");
            CHECK_SAYS(failures[0].at("message"), "Assertion `count == 2' failed");
        }
        desk.write("commands", "break add_one\ncontinue\nprint count + 40\ndelete\ncontinue\nbacktrace\nquit\n");
        const Ran debugged = desk.shell(
            "timeout 60 subject replay $(ls -t sluice-out/*.trace | head -n 1) --rig rig.toml --gdb <commands");
        CHECK_SAYS(debugged.out, "= 40");
        CHECK_SAYS(debugged.out, "__assert_fail");
        CHECK_SAYS(debugged.out, "replayed exactly");
    }
}

}  // namespace runner_tests::programs
