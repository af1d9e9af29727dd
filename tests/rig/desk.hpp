// A folder with a rig file and its program.
#pragma once

#include <doctest/doctest.h>

#include "runner/program.hpp"

namespace runner_tests {

inline constexpr const char* meter = R"(
[[device]]
name = "meter"
model = "dialogue"
serial = "/dev/ttyUSB0"
state = { level = 7 }
rule = [{ request = "LEVEL {level}", reply = "OK", takes = "8ms" }, { request = "LEVEL?", reply = "{level}" }]
)";

// What a script needs to talk to that meter.
inline constexpr const char* with_meter = R"(import serial, time
port = serial.Serial("/dev/ttyUSB0", timeout=2)
def ask(text):
    port.write(text.encode() + b"\n")
    return port.readline().decode().strip()
)";

struct Desk : Workspace {
    Desk() = default;
    Desk(const std::string& script, const std::string& rest_of_rig) {
        write("script.py", script);
        write("rig.toml", "command = ['/usr/bin/python3', 'script.py']\n" + rest_of_rig);
    }

    [[nodiscard]] Ran run(const std::string& options = {}) const { return (*this)("run --rig rig.toml " + options); }

    // The message of its failure, or "passed".
    [[nodiscard]] std::string outcome() const {
        const Ran ran = run("--json");
        REQUIRE_MESSAGE(ran.status < 2, ran.err, ran.out);
        return ran.status == 0 ? "passed" : ran.json().at("message").get<std::string>();
    }

    // What the program printed in a run that passed.
    [[nodiscard]] std::string printed() const {
        const Ran ran = run();
        CHECK_MESSAGE(ran.status == 0, ran.out);
        return ran.err;
    }

    [[nodiscard]] nlohmann::json campaign(const std::string& options) const {
        const Ran ran = (*this)("campaign --rig rig.toml --json " + options);
        REQUIRE_MESSAGE(ran.status < 2, ran.err, ran.out);
        return ran.json();
    }
};

}  // namespace runner_tests
