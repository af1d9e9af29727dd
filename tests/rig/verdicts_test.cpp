// How a rig's run is judged, and that nothing of it escapes or depends on the user's surroundings.
#include "desk.hpp"

namespace runner_tests::verdicts {

std::string outcome_of(const std::string& script, const std::string& rest_of_rig = {}) {
    return Desk{script, rest_of_rig}.outcome();
}

TEST_CASE("an exit status, a crash, a deadlock, a limit and a call that is not simulated each fail by name") {
    CHECK(outcome_of("pass") == "passed");
    CHECK(outcome_of("raise SystemExit(3)") == "the program exited with status 3");
    CHECK(outcome_of("raise SystemExit(3)", "exits = [3]") == "passed");
    CHECK_SAYS(outcome_of("pass", "exits = [3]"), "status 0");
    CHECK_SAYS(outcome_of("import ctypes; ctypes.string_at(8)"), "killed by SIGSEGV");
    CHECK(outcome_of("import os; os.kill(os.getpid(), 15)", "exits = [143]") == "passed");
    CHECK_SAYS(outcome_of("import threading; threading.Event().wait()"), "deadlock");
    CHECK_SAYS(outcome_of("import time; time.sleep(61)", "limit = '1min'"), "still running after 60 s");
    CHECK_SAYS(outcome_of("import subprocess; subprocess.run(['true'])"), "to start another program");
    CHECK_SAYS(outcome_of("import os; os.system('true')"), "called system to start another program");
    CHECK_SAYS(outcome_of("import os; os.execv('/bin/true', ['true'])"), "called execve");
    CHECK_SAYS(outcome_of("import threading; threading.Thread(target=lambda: 1 / 0).start()"), "ZeroDivisionError");
    CHECK_SAYS(Desk("open('x', 'w')\nwhile True: pass", "").run("--watchdog 300ms").out, "never yielded");
}

TEST_CASE("different exceptions are different failures, each with its traceback") {
    const Desk desk{
        "import os\nn = os.urandom(1)[0] if open('x', 'w') else 0\nassert n % 3 != 0, n\n{}[n] if n % 3 == 1 else None",
        ""};
    std::map<std::string, std::string> messages;
    for (const nlohmann::json report = desk.campaign("--runs 30 --shrink-runs 0");
         const auto& failure : report.at("failures")) {
        messages[failure.at("property")] = failure.at("message");
    }
    CHECK(messages.size() == 2);
    CHECK_SAYS(messages["exit status 1: AssertionError at script.py:3"], "File \"script.py\", line 3");
    CHECK_SAYS(messages["exit status 1: KeyError at script.py:4"], "Traceback");
}

TEST_CASE("each kind of check can fail") {
    const auto with_check = [](const std::string& check) {
        return outcome_of(
            with_meter + std::string{"ask('LEVEL 9'); time.sleep(5); print('done', ask('LEVEL 2.0'), end='')"},
            meter + ("[[check]]\nname = 'c'\n" + check));
    };
    for (const auto& [sound, broken] : std::vector<std::pair<std::string, std::string>>{
             {"device = 'meter'\nat-end = { level = 2 }", "device = 'meter'\nat-end = { level = 7 }"},
             {"always = { meter.level = [7, 9, 2] }", "always = { meter.level = { most = 8 } }"},
             {"never = { meter.level = 3 }", "never = { meter.level = 9 }"},
             {"never = { meter.level = 9 }\nfor-longer-than = '6s'",
              "never = { meter.level = 9 }\nfor-longer-than = '4s'"},
             {"never = { meter.level = 3 }\nfor-longer-than = '1h'",
              "never = { meter.level = 2 }\nfor-longer-than = '1h'"},
             {"output-never = 'ERR'", "output-never = 'done OK'"},
             {"output-has = 'done OK'", "output-has = 'finished'"}}) {
        CHECK_MESSAGE(with_check(sound) == "passed", sound);
        CHECK_MESSAGE(with_check(broken).starts_with("\"c\" "), broken);
    }
}

TEST_CASE("a check that could never fire is refused, or errs towards failing") {
    const auto with = [](const std::string& request, const std::string& check) {
        return outcome_of(with_meter + ("ask('" + request + "')"), meter + ("[[check]]\n" + check));
    };
    CHECK_SAYS(with("LEVEL 9V", "never = { meter.level = { least = 8 } }"), "level of meter is 9V");
    CHECK_SAYS(with("LEVEL HIGH", "never = { meter.level = 'high' }"), "level of meter is HIGH");
    const std::string laser = "device = [{ name = 'laser', model = 'laser', serial = '/dev/ttyUSB0' }]\n";
    CHECK_SAYS(outcome_of("", laser + "check = [{ never = { laser.open = 0 } }]"), "open of laser is false");
    CHECK_SAYS(Desk("", laser + "check = [{ never = { laser.open = 'yes' } }]").run().err, "never 'yes'");

    const std::string lamp = R"([[device]]
name = "lamp"
model = "dialogue"
serial = "/dev/ttyUSB0"
state = { output = "OFF" }
rule = [{ request = "ON", set = { output = "ON" })";
    CHECK_SAYS(Desk("", lamp + "}]\n[[check]]\nnever = { lamp.output = 'on' }").run().err, "only 'OFF' or 'ON'");
    CHECK_SAYS(Desk("", lamp + ", when = { output = 'Off' } }]").run().err, "never 'Off'");
}

TEST_CASE("a check on a number, a choice or a byte is refused if it could never fire") {
    const auto error_for = [](const std::string& model, const std::string& condition) {
        return Desk("", "[[device]]\nname = 'd'\ntcp = 'd:1'\n" + model + "\n[[check]]\ndevice = 'd'\nnever = { " +
                            condition + " }")
            .run()
            .err;
    };
    const std::string modbus = "model = 'modbus'\ncoils = [0]\nholding = [0]";
    for (const char* const condition :
         {"coil-0 = 'ON'", "coil-0 = 2", "holding-0 = -1", "holding-0 = '0xFFFF'", "holding-0 = { most = -1 }"}) {
        CHECK_SAYS(error_for(modbus, condition), "but only a number from 0 to");
    }
    CHECK_FALSE(error_for(modbus, "coil-0 = true, holding-0 = { least = 9 }").contains("never"));
    const std::string scpi =
        "model = 'scpi'\nsetting = [{ name = 'on', pattern = 'OUTPut' }, "
        "{ name = 'f', pattern = 'FUNCtion', choices = ['VOLTage', 'CURRent'] }]";
    CHECK_SAYS(error_for(scpi, "on = 'ON'"), "but only a number");
    CHECK_SAYS(error_for(scpi, "f = 'CURR'"), "only 'CURRent' or 'VOLTage'");

    CHECK_SAYS(outcome_of("open('/dev/ttyUSB0', 'wb').write(b'\\2\\5\\3')", R"([[device]]
name = "d"
model = "dialogue"
serial = "/dev/ttyUSB0"
terminator = ""
rule = [{ request-hex = "02 {channel} 03" }]
[[check]]
never = { d.channel = 5 })"),
               "channel of d is");
}

TEST_CASE("checks on a device that understood nothing are not covered") {
    const auto campaign_of = [](const std::string& script) {
        return Desk(with_meter + script, meter + std::string{"[[check]]\nat-end = { meter.level = 7 }"})(
            "campaign --rig rig.toml --runs 2 --workers 1 --require-coverage");
    };
    CHECK(campaign_of("ask('LEVEL?')").status == 0);
    const Ran misspelt = campaign_of("ask('level?')");
    CHECK(misspelt.status != 0);
    CHECK_SAYS(misspelt.out, "no rule fits \"level?\"");
    CHECK(campaign_of("port.baudrate = 115200; ask('LEVEL?')").status != 0);
}

TEST_CASE("a request that no rule knows is not covered, unless a fault may have damaged it") {
    const auto campaign_of = [](const std::string& script, const std::string& fault = {}) {
        const std::string rig = meter + ("[[check]]\nnever = { meter.level = 99 }\n" + fault);
        return Desk(with_meter + script, rig)("campaign --rig rig.toml --runs 12 --workers 1 --require-coverage");
    };
    const Ran misspelt = campaign_of("ask('LEVEL?'); ask('LEVL 99'); ask('LEVEL?')");
    CHECK(misspelt.status != 0);
    CHECK_SAYS(misspelt.out, "no rule fits \"LEVL 99\"");
    CHECK_SAYS(campaign_of("ask('LEVEL?') or ask('RESET')", "[[fault]]\nkind = 'drop-reply'\nchance = 0.5").out,
               "no rule fits \"RESET\"");
    CHECK(campaign_of("ask(''); ask('LEVEL?')").status == 0);
    CHECK(campaign_of("for _ in range(9): port.write(b'LEVEL?\\n'); port.readline()",
                      "[[fault]]\nkind = 'corrupt-request'\nchance = 0.5")
              .status == 0);
}

TEST_CASE("a request is known if its rule is only waiting for another state") {
    const Desk desk{with_meter + std::string{"ask('START'); ask('STOP'); ask('STOP')"}, R"([[device]]
name = "pump"
model = "dialogue"
serial = "/dev/ttyUSB0"
state = { on = false }
rule = [{ request = "START", set = { on = true } }, { request = "STOP", when = { on = true }, set = { on = false } }]
[[check]]
at-end = { pump.on = false })"};
    CHECK(desk("campaign --rig rig.toml --runs 2 --workers 1 --require-coverage").status == 0);
}

TEST_CASE("a request for another device on the bus is not unknown") {
    const Desk desk{with_meter + std::string{"ask('LEVEL?'); ask('PUMP?')"}, meter + std::string{R"([[device]]
name = "pump"
model = "dialogue"
serial = "/dev/ttyUSB0"
rule = [{ request = "PUMP?", reply = "OFF" }]
[[check]]
at-end = { meter.level = 7 })"}};
    CHECK(desk("campaign --rig rig.toml --runs 2 --workers 1 --require-coverage").status == 0);
}

TEST_CASE("an explanation does not call a device's first state a change") {
    const Ran ran = Desk("raise SystemExit(3)", meter)("campaign --rig rig.toml --runs 2 --workers 1");
    CHECK_SAYS(ran.out, "The device meter began with \"level = 7\".");
}

TEST_CASE("an exception that Python survives fails the run, whatever is printed after it") {
    for (const char* const script :
         {"import sys, threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start(); t.join()\n"
          "for _ in range(200): print('x' * 999, file=sys.stderr)",
          "import atexit\natexit.register(lambda: 1 / 0)",
          "import sys, threading\nsys.tracebacklimit = 0\nthreading.Thread(target=lambda: 1 / 0).start()",
          "import asyncio\nasync def task():\n    try: await asyncio.sleep(9)\n    finally: 1 / 0\n"
          "async def main():\n    global kept\n    kept = asyncio.create_task(task())\n    await asyncio.sleep(1)\n"
          "asyncio.run(main())",
          "import asyncio\nasync def main():\n    asyncio.get_running_loop().call_soon(lambda: 1 / 0)\n"
          "    await asyncio.sleep(1)\nasyncio.run(main())",
          "import asyncio\nasync def task(): 1 / 0\n"
          "async def main():\n    asyncio.create_task(task())\n    await asyncio.sleep(1)\nasyncio.run(main())"}) {
        CHECK_SAYS(outcome_of(script, ""), "ZeroDivisionError");
    }
    CHECK(outcome_of("import logging\ntry: 1 / 0\nexcept Exception: logging.exception('Exception in callback f')",
                     "") == "passed");
}

TEST_CASE("two threads whose tracebacks are mixed up do not make a new failure under each schedule") {
    const Desk desk{"import threading\nfor _ in 'ab': threading.Thread(target=lambda: 1 / 0).start()", ""};
    const Ran ran = desk("campaign --rig rig.toml --runs 30 --workers 1 --shrink-runs 0 --json");
    CHECK(ran.status == 1);
    CHECK(ran.json()["failures"].size() <= 2);
}

TEST_CASE("a folder is listed in one order during start-up and after it") {
    const Desk desk{"import os, time\nfirst = os.listdir('/usr')\ntime.sleep(1)\nassert os.listdir('/usr') == first",
                    ""};
    CHECK(desk.status("campaign --rig rig.toml --runs 5 --workers 1") == 0);
}

TEST_CASE("links lead to attached devices and never to real ones, and nothing of the machine or of other runs shows") {
    const Desk desk{R"(import mmap, os, serial
shared = mmap.mmap(-1, 1)
port = serial.Serial("port", timeout=2)
port.write(b"LEVEL?\n")
assert port.readline() == b"7\n" and shared[0] == 0 and not os.path.exists("/proc/uptime")
shared[0] = 1
os.rename("outside", "moved")
assert os.readlink("moved") == "fifo" and not os.path.exists("moved"))",
                    meter};
    REQUIRE(desk.shell("ln -s /dev/ttyUSB0 port && mkfifo fifo && ln -s fifo outside").status == 0);
    CHECK(desk("campaign --rig rig.toml --runs 5 --workers 1").status == 0);
}

TEST_CASE("a command that is still on the wire at the exit counts, however long it takes, and can still be lost") {
    const std::string rig = R"(
[[device]]
name = "oven"
model = "dialogue"
serial = "/dev/ttyUSB0"
state = { heat = "ON" }
rule = [{ request = "HEAT {heat}", takes = "90s" }]
message = [{ every = "1s", text = "tick" }]
[[check]]
at-end = { oven.heat = "OFF" }
)";
    const std::string script = "open('/dev/ttyUSB0', 'w').write('HEAT OFF\\n')";
    CHECK(outcome_of(script, rig) == "passed");
    CHECK_SAYS(outcome_of(script, rig + "[[fault]]\nkind = 'drop-request'"), "heat of oven is ON");
}

TEST_CASE("a user's own model and check") {
    const std::string rig = R"(
device = [{ name = "pump", model = "pump", serial = "/dev/ttyUSB0" },
          { name = "valve", model = "dialogue", udp = "valve.lab:9", state = { open = 0 }, rule = [{ request = "{open}" }] }]
check = [{ own = "never dry" }, { at-end = { pump.running = true } }]
)";
    const std::string opens =
        "import socket\nsocket.socket(type=socket.SOCK_DGRAM).sendto(b'1', ('valve.lab', 9))\ntime.sleep(1)\n";
    CHECK(outcome_of(with_meter + opens + "assert ask('RUN') == 'pumping'", rig) == "passed");
    CHECK_SAYS(outcome_of(with_meter + std::string{"ask('RUN')"}, rig), "never runs dry");
}

TEST_CASE("a run has its own files, variables and devices, and says when it reached no device") {
    const Desk desk{R"(import os, socket
assert not os.path.exists("log") and not os.path.exists("/dev/ptmx") and "SECRET" not in os.environ
open("log", "w").write("text")
os.remove("rig.toml")
assert socket.socket().connect_ex(("127.0.0.1", 1)) != 0
print(os.environ["MODE"], id(object()), hash("text"), os.urandom(4).hex(), os.cpu_count()))",
                    "environment = { MODE = 'bench' }" + std::string{meter}};
    const Ran first = desk.run();
    CHECK_SAYS(first.out, "PASSED");
    CHECK_SAYS(first.out, "127.0.0.1:1");
    CHECK(first.err.starts_with("bench "));
    const Ran elsewhere = desk.shell("cd / && ulimit -s 4000 && SECRET=1 subject run --rig $DESK/work/rig.toml");
    CHECK(elsewhere.out + elsewhere.err == first.out + first.err);
    CHECK(desk.run("--seed 256").err != first.err);
    CHECK((!desk.has("log") && desk.campaign("--runs 5").at("failures").empty()));
    CHECK_SAYS(Desk("pass", meter).run().out, "it opened none of /dev/ttyUSB0");
}

TEST_CASE("a trace takes its command from --rig, and says what has changed") {
    const Desk desk{with_meter + std::string{"assert ask('LEVEL?') == '8'"}, meter};
    CHECK(desk.run("--trace t").status == 1);
    CHECK_SAYS(desk("replay t").err, "name the rig's file with --rig");
    const Ran moved = desk.shell(
        "mkdir other && cp script.py other/ && cp rig.toml other/b.toml && subject replay t --rig other/b.toml");
    CHECK_SAYS(moved.out, "replayed exactly");
    CHECK_FALSE(moved.out.contains("has changed"));
    CHECK_SAYS(desk.shell("echo '# a note' >>rig.toml && subject replay t --rig rig.toml").out,
               "The rig file has changed");
    const Ran mended = desk.shell("sed -i s/8/7/ script.py && subject replay t --rig rig.toml");
    CHECK(mended.status == 3);
    CHECK_SAYS(mended.out, "The rig's program has changed");
    CHECK(desk.status("replay t --regress --runs 5 --rig rig.toml") == 0);
}

TEST_CASE("a program that cannot be a guest is refused by name, and a script's interpreter is found") {
    const Desk desk;
    desk.write("main.c", "int helper(void); int main(void) { return helper(); }");
    desk.write("helper.c", "int helper(void) { return 0; }");
    desk.write("go.c", "__attribute__((section(\".go.buildinfo\"))) char mark = 1;");
    desk.write("script", "#!/usr/bin/env python3\nprint('from a script')");
    desk.write("text", "no program");
    REQUIRE(
        desk.shell("cc -static main.c helper.c -o static && cc main.c helper.c go.c -o go && chmod +x script text && "
                   "cc -shared helper.c -o libhelper.so && cc main.c -L. -lhelper -o unlinked")
            .status == 0);
    for (const auto& [name, reason] : {std::pair{"./static", "is statically linked"},
                                       {"./go", "is a Go program"},
                                       {"./unlinked", "libhelper.so"},
                                       {"./text", "neither a program nor a script"},
                                       {"./main.c", "may not be executed"},
                                       {"nonesuch", "there is no program 'nonesuch'"}}) {
        desk.write("rig.toml", "command = ['" + std::string{name} + "']");
        CHECK(desk.run().status == 2);
        CHECK_SAYS(desk.run().err, reason);
    }
    desk.write("rig.toml", "command = ['./script']");
    CHECK(desk.shell("PATH=$DESK:/usr/bin subject run --rig rig.toml").err == "from a script\n");
}

TEST_CASE("plain POSIX code notes the same alone and in a rig") {
    const Desk desk;
    desk.write("rig.toml", "command = ['" PLAIN_PROGRAM "', '.']");
    const std::string alone = desk.shell(PLAIN_PROGRAM " .").out;
    CHECK(alone.size() > 10'000);
    for (const char* const seed : {"0", "1", "2", "3", "4"}) {
        desk.write("in-a-rig", desk.run(std::string{"--seed "} + seed).err);
        desk.write("alone", alone);
        CHECK(desk.shell("diff alone in-a-rig").out == "");
    }
}

}  // namespace runner_tests::verdicts
