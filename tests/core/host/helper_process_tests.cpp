// A port to a helper process: what takes a real process.
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include <sluice/host_ports.hpp>
#include <sluice/sim.hpp>

#include "peers.hpp"

namespace sluice::testing::helper_process_tests {

// A real helper with no model.
struct Program {
    explicit Program(std::vector<std::string> command, const HelperSettings& settings = {.grace = patience})
        : port("sdk", std::move(command), settings) {}

    DeviceResult<> connect() {
        return host.run([this](Scope& scope) { return port.connect(scope, patience); });
    }

    DeviceResult<std::string> read() {
        return host.run([this](Scope& scope) { return port.read(scope, Framing::delimited(), patience); });
    }

    std::vector<std::string> unsafe;
    HelperPort port;
    Production host{application().on_unsafe([this](const Unsafe& report) { unsafe.emplace_back(report.reason); })};
};

// One whose parent has died may stay a zombie, if the system's first process reaps nothing.
bool is_running(const std::string& id) {
    std::string status;
    std::getline(std::ifstream{"/proc/" + id + "/stat"}, status);
    return !status.empty() && !mentions(status, ") Z ");
}

bool has_children() {
    siginfo_t info{};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

TEST_CASE("cat gives back more than the buffers hold, and leaves no zombie") {
    Program cat{{"cat"}};
    REQUIRE(cat.connect().has_value());
    const std::string line(2'000'000, 'x');
    CHECK((cat.host.run([&](Scope& scope) {
        return cat.port.exchange(scope, line + "\n", Framing::delimited().at_most(line.size() + 1), patience);
    }) == line));
    CHECK(has_children());
    cat.host.runtime.stop();
    CHECK(!has_children());
    CHECK(cat.unsafe.empty());
}

TEST_CASE("a helper that cannot be started is a lost device, and none starts in a simulation") {
    Program missing{{"/no/such/helper"}};
    const DeviceError error = missing.connect().error();
    CHECK(error.trouble == Trouble::DeviceLost);
    CHECK(error.message == "port 'sdk': /no/such/helper: No such file or directory");
    CHECK_THROWS_AS(HelperPort("sdk", {}), Misuse);
    CHECK_THROWS_AS(HelperPort("sdk", {"cat"}, {.grace = 0s}), Misuse);

    HelperPort cat{"sdk", {"cat"}};
    Rig rig;
    CHECK(mentions(rig.run([&](Scope& scope) { return cat.connect(scope); }).error().message, "sim.link()"));
    CHECK(!has_children());
}

TEST_CASE("a helper starts with no signal blocked or ignored") {
    const auto before = std::signal(SIGUSR2, SIG_IGN);
    Program grep{{"grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"}};
    static_cast<void>(grep.connect());  // it may have ended already
    for (int line = 0; line < 2; ++line) {
        // The C library keeps the two signals above 31 to itself.
        CHECK((std::stoull(grep.read().value().substr(7), nullptr, 16) & 0x7fff'ffffU) == 0);
    }
    std::signal(SIGUSR2, before);
}

TEST_CASE("a helper that outlasts its input gets SIGTERM while nothing runs the runtime, and its children end too") {
    Program waits{{"sh", "-c", "trap '' TERM; sleep 1000 & trap 'exit 7' TERM; echo $!; wait"}, {.grace = 4s}};
    REQUIRE(waits.connect().has_value());
    const std::string child = waits.read().value();
    CHECK(is_running(child));
    waits.port.disconnect();
    CHECK(soon([&] { return !is_running(child) && !has_children(); }));
    waits.host.runtime.stop();
    CHECK(waits.unsafe == std::vector<std::string>{"the helper exited with status 7"});
}

TEST_CASE("a stop is not clean if the helper ends well without having read the last request") {
    Program deaf{{"sh", "-c", "trap 'exit 0' TERM; echo ready; sleep 1000 & wait"}, {.grace = 2s}};
    REQUIRE(deaf.connect().has_value());
    CHECK(deaf.read() == "ready");
    CHECK(deaf.host.run([&](Scope& scope) { return deaf.port.write(scope, "off\n"); }).has_value());
    deaf.host.runtime.stop();
    REQUIRE(deaf.unsafe.size() == 1);
    CHECK(mentions(deaf.unsafe[0], "had not read all that was written to it"));
}

TEST_CASE("another program on a port of the same name does not make up for a helper's crash") {
    HelperPort other{"sdk", {"cat"}};
    Program crashes{{"sh", "-c", "exit 3"}};
    std::ignore = crashes.connect();
    CHECK(!crashes.read().has_value());
    CHECK(crashes.host.run([&](Scope& scope) { return other.connect(scope, patience); }).has_value());
    crashes.host.runtime.stop();
    REQUIRE(crashes.unsafe.size() == 1);
    CHECK(mentions(crashes.unsafe[0], "status 3"));
}

TEST_CASE("a helper may write any amount after its port has closed, and still end well") {
    Program talks{{"sh", "-c", "cat; head -c 2000000 /dev/zero"}};
    REQUIRE(talks.connect().has_value());
    talks.host.runtime.stop();
    CHECK(talks.unsafe.empty());
}

TEST_CASE(
    "a helper and its child die with a controller that is killed, whatever they close and whoever it has forked") {
    Child controller{{HOST_SUBJECT, "production", "helper"}};
    REQUIRE(soon([&] { return controller.output().ends_with('\n'); }));
    std::string helper;
    std::string child;
    pid_t forked = 0;
    std::istringstream{controller.output()} >> helper >> child >> forked;
    REQUIRE((is_running(helper) && is_running(child) && forked > 0));
    controller.send(SIGKILL);
    CHECK(soon([&] { return !is_running(helper) && !is_running(child); }));
    kill(forked, SIGKILL);
}

}  // namespace sluice::testing::helper_process_tests
