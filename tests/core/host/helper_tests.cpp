// A port to a helper process: what a real and a simulated one share.
#include <csignal>

#include <sluice/host_ports.hpp>
#include <sluice/resident.hpp>
#include <sluice/sim.hpp>

#include "peers.hpp"

namespace sluice::testing::helper_tests {

using Exit = DeviceError::Exit;

// Only a helper that hangs uses up its grace. Any other gets so much that a loaded machine does not matter.
constexpr HelperSettings hasty{.grace = 200ms};
constexpr HelperSettings patient{.grace = patience};

// It numbers the lines that it gets, unless they tell it to do something else.
constexpr const char* counter_script = R"(
    ulimit -c 0; trap '' TERM; count=0
    while read -r line; do
        case $line in
            crash) kill -SEGV $$ ;;
            fail) echo bye; exit 3 ;;
            quit) exit 0 ;;
            hang) exec sleep 1000 ;;
            skip) ;;
            *) count=$((count + 1)); echo "$count $line" ;;
        esac
    done)";

struct CounterModel {
    int count = 0;

    void receive(Device& device, std::string_view line) {
        if (line == "fail") {
            device.reply("bye\n");
        } else if (line == "quit") {
            device.close(device.connection());
        } else if (line != "crash" && line != "skip") {
            device.reply(std::to_string(++count) + " " + std::string{line} + "\n");
        }
    }

    void power_cycle() { count = 0; }
};

DeviceResult<std::string> ask(Scope& scope, Port& port, const std::string& line) {
    return port.exchange(scope, line + "\n", Framing::delimited(), patience);
}

struct Say {
    std::string line;
};

struct CounterDriver {
    Port& port;
    std::vector<std::string>& farewells;

    DeviceResult<> set_up(Scope& scope) { return port.reconnect(scope, patience); }
    DeviceResult<> resynchronise(Scope& scope) { return set_up(scope); }
    DeviceResult<std::string> serve(Scope& scope, const Say& say) { return ask(scope, port, say.line); }

    DeviceResult<> shut_down(Scope& scope) {
        farewells.push_back(SLUICE_TRY(ask(scope, port, "off")));
        return {};
    }
};

struct Lab {
    struct Resources {
        Resident<CounterDriver> counter;
    };
};

struct Records {
    Events events;
    std::vector<std::string> unsafe;
    std::vector<std::string> farewells;
};

struct Real : Records {
    explicit Real(const HelperSettings& settings) : port("sdk", {"sh", "-c", counter_script}, settings) {}

    HelperPort port;
    Runtime runtime{quiet_options()};
};

struct Modelled : Records {
    explicit Modelled(const HelperSettings& settings) : port(runtime.helper_link("sdk", settings)) {
        runtime.device<CounterModel>("sdk");
        const auto always_at = [](const char* line) { return Trigger{.match = line, .chance = 1}; };
        runtime.inject({.kind = FaultKind::HelperExit, .when = always_at("crash")});
        runtime.inject({.kind = FaultKind::HelperExit, .when = always_at("fail"), .amount = 3});
        runtime.inject({.kind = FaultKind::Hang, .when = always_at("hang")});
    }

    Simulation runtime{{.strategy = Strategy::Fifo}};
    Port& port;
};

template <class World>
struct Bench : World {
    explicit Bench(const HelperSettings& settings = patient, std::optional<Supervision> supervision = {})
        : World(settings) {
        auto builder = Builder<Lab>{}.declare(lanes<Lanes>()).on_unsafe([this](const Unsafe& report) {
            this->unsafe.emplace_back(report.reason);
        });
        if (supervision) {
            builder = std::move(builder).declare(resident(
                "counter", &Lab::Resources::counter, [this] { return CounterDriver{this->port, this->farewells}; },
                {.call_timeout = patience, .upkeep_timeout = patience, .supervision = *supervision}));
        }
        this->runtime.observe(this->events);
        REQUIRE(this->runtime.boot(std::move(builder)).has_value());
    }

    auto run(auto body) { return this->runtime.settle(this->runtime.submit(task(std::move(body)))); }

    DeviceResult<> reconnect() {
        return run([this](Scope& scope) { return this->port.reconnect(scope, patience); });
    }

    DeviceResult<> write(const std::string& bytes) {
        return run([&](Scope& scope) { return this->port.write(scope, bytes); });
    }

    DeviceResult<std::string> say(const std::string& line) {
        return run([&](Scope& scope) { return ask(scope, this->port, line); });
    }

    auto begin_call(const std::string& line) {
        return this->runtime.submit(
            task([line](Scope& scope) { return scope.resources<Lab>().counter.call(scope, Say{line}); }));
    }

    DeviceResult<std::string> call(const std::string& line) { return this->runtime.settle(begin_call(line)); }

    // The helper does not answer this line.
    void cancel_asking(const std::string& line) {
        const auto sent = this->events.count(EventKind::Sent);
        auto asking = this->runtime.submit(task([&](Scope& scope) { return ask(scope, this->port, line); }));
        REQUIRE(run_until(this->runtime, [&] { return this->events.count(EventKind::Sent) > sent; }));
        asking.cancel();
        REQUIRE(this->runtime.settle(asking).error().trouble == Trouble::Cancelled);
    }

    // Once it has answered, it ignores SIGTERM.
    void start() {
        REQUIRE(reconnect().has_value());
        REQUIRE(say("hello") == "1 hello");
    }
};

}  // namespace sluice::testing::helper_tests

TYPE_TO_STRING(sluice::testing::helper_tests::Real);
TYPE_TO_STRING(sluice::testing::helper_tests::Modelled);

namespace sluice::testing::helper_tests {

#define ON_BOTH_HELPERS(name) TEST_CASE_TEMPLATE(name, World, Modelled, Real)

ON_BOTH_HELPERS(
    "a helper's exit is a trouble of its own, with the signal or the status, and a reconnect starts it afresh") {
    Bench<World> bench;
    bench.start();
    const DeviceError crash = bench.say("crash").error();
    CHECK(crash.trouble == Trouble::Exited);
    CHECK(crash.effect == Effect::Unknown);
    CHECK(crash.exit == Exit{.status = -1, .signal = SIGSEGV});
    CHECK(crash.message.ends_with("the helper was ended by signal 11"));
    CHECK(bench.say("anyone?").error().effect == Effect::NotSent);

    bench.start();
    CHECK(bench.say("fail") == "bye");
    CHECK(run_until(bench.runtime, [&] { return !bench.port.connected(); }));
    CHECK(bench.say("anyone?").error().exit == Exit{.status = 3});

    bench.start();
    CHECK(bench.say("quit").error().exit == Exit{});

    bench.start();
    bench.port.disconnect();
    CHECK(bench.say("anyone?").error().trouble == Trouble::DeviceLost);
    bench.runtime.stop();
    CHECK(bench.unsafe.empty());
}

ON_BOTH_HELPERS("a resident starts its helper again, unless on_exit says otherwise") {
    Bench<World> restarts{patient, Supervision{}};
    CHECK(restarts.call("a") == "1 a");
    CHECK(restarts.call("crash").error().exit == Exit{.status = -1, .signal = SIGSEGV});
    CHECK(restarts.call("b") == "1 b");

    Bench<World> gives_up{patient, Supervision{.on_exit = Response::Quarantine}};
    CHECK(gives_up.call("crash").error().trouble == Trouble::Exited);
    CHECK(gives_up.call("b").error().trouble == Trouble::Unavailable);
}

ON_BOTH_HELPERS("a shut_down that finds the helper gone runs on a new one, and the stop is clean") {
    Bench<World> bench{patient, Supervision{}};
    CHECK(bench.call("fail") == "bye");
    bench.runtime.stop();
    CHECK(bench.farewells == std::vector<std::string>{"1 off"});
    CHECK(bench.unsafe.empty());
}

ON_BOTH_HELPERS("cancelling a call that hangs ends in SIGKILL, and the next helper starts only after that") {
    Bench<World> bench{hasty, Supervision{}};
    CHECK(bench.call("a") == "1 a");
    auto hung = bench.begin_call("hang");
    CHECK(run_until(bench.runtime, [&] { return bench.events.count(EventKind::Sent) == 2; }));
    const Instant cancelled = bench.runtime.now();
    hung.cancel();
    CHECK(bench.runtime.settle(hung).error().trouble == Trouble::Cancelled);
    CHECK(bench.call("b") == "1 b");
    CHECK(bench.events.of(EventKind::Connected).at(1).time >= cancelled + hasty.grace);
    CHECK(run_until(bench.runtime, [&] { return bench.events.count(EventKind::Note) > 0; }));
    CHECK(bench.events.of(EventKind::Note).at(0).text == "the helper was ended by signal 9");
}

ON_BOTH_HELPERS("a stop is not clean if the helper had to be killed, or fails on its last request") {
    Bench<World> hangs{hasty};
    hangs.start();
    CHECK(hangs.write("hang\n").has_value());
    hangs.runtime.stop();
    REQUIRE(hangs.unsafe.size() == 1);
    CHECK(mentions(hangs.unsafe[0], "the helper was ended by signal 9"));

    Bench<World> fails;
    fails.start();
    CHECK(fails.write("fail\n").has_value());
    fails.runtime.stop();
    REQUIRE(fails.unsafe.size() == 1);
    CHECK(mentions(fails.unsafe[0], "the helper exited with status 3"));
}

ON_BOTH_HELPERS("a stop is not clean if the helper had crashed earlier, and no other has replaced it") {
    Bench<World> bench;
    bench.start();
    CHECK(bench.say("crash").error().trouble == Trouble::Exited);
    bench.runtime.advance(20ms);
    bench.runtime.stop();
    CHECK(bench.unsafe == std::vector<std::string>{"the helper was ended by signal 11"});
}

ON_BOTH_HELPERS("a resident restarts a helper that has ended while idle, so the next call is served") {
    Bench<World> bench{patient, Supervision{}};
    CHECK(bench.call("a") == "1 a");
    CHECK(bench.write("crash\n").has_value());
    CHECK(run_until(bench.runtime, [&] { return bench.events.count(EventKind::Disconnected) == 1; }));
    CHECK(bench.call("b") == "1 b");

    CHECK(bench.call("fail") == "bye");
    CHECK(run_until(bench.runtime, [&] { return bench.events.count(EventKind::Disconnected) == 2; }));
    CHECK(bench.call("c") == "1 c");
    CHECK(bench.events.count(EventKind::Connected) == 3);
    bench.runtime.stop();
    CHECK(bench.unsafe.empty());
}

// A child job makes its connection, and it listens either on the helper's port or elsewhere.
struct ListeningDriver {
    Port& port;
    bool listens_there;

    DeviceResult<> set_up(Scope& scope) {
        return scope.submit(task([this](Scope& child) { return port.reconnect(child); })).await();
    }
    DeviceResult<> resynchronise(Scope& scope) { return set_up(scope); }
    DeviceResult<std::string> serve(Scope& scope, const Say& say) { return ask(scope, port, say.line); }

    DeviceResult<> listen(Scope& scope) {
        if (listens_there) {
            SLUICE_TRY(port.read(scope, Framing::delimited(), 1h));
        }
        SLUICE_TRY(scope.sleep(1h));
        return {};
    }
};

TEST_CASE("a resident that listens restarts its helper just once, wherever it listens") {
    struct Station {
        struct Resources {
            Resident<ListeningDriver> counter;
        };
    };
    for (const bool listens_there : {false, true}) {
        Modelled world{patient};
        Simulation& sim = world.runtime;
        sim.observe(world.events);
        const auto make = [&] { return ListeningDriver{world.port, listens_there}; };
        REQUIRE(sim.boot(Builder<Station>{}
                             .declare(lanes<Lanes>())
                             .declare(resident("counter", &Station::Resources::counter, make)))
                    .has_value());
        sim.advance(1s);
        sim.inject({.kind = FaultKind::HelperExit, .at = "sdk"});
        sim.advance(1min);
        CHECK(world.events.count(EventKind::Connected) == 2);
        CHECK(world.port.connected());
        sim.stop();
        CHECK(sim.finish().verdict == Verdict::Passed);
    }
}

ON_BOTH_HELPERS("a helper that stays silent for its grace after a cancel is ended, and its resident starts another") {
    Bench<World> bench{hasty, Supervision{}};
    CHECK(bench.call("a") == "1 a");
    const Instant began = bench.runtime.now();
    bench.cancel_asking("hang");
    REQUIRE(run_until(bench.runtime, [&] { return bench.events.count(EventKind::Note) > 0; }));
    CHECK(bench.events.of(EventKind::Disconnected).at(0).time >= began + hasty.grace);
    CHECK(bench.events.of(EventKind::Note).at(0).text == "the helper was ended by signal 9");
    CHECK(bench.call("b") == "1 b");
}

ON_BOTH_HELPERS("a silent helper stays after a read that timed out, and after a cancelled one that had asked nothing") {
    Bench<World> bench{hasty};
    bench.start();
    const auto in_vain = [&](Scope& scope) { return bench.port.exchange(scope, "skip\n", Framing::delimited(), 1ms); };
    CHECK(bench.run(in_vain).error().trouble == Trouble::TimedOut);
    auto listening =
        bench.runtime.submit(task([&](Scope& scope) { return bench.port.read(scope, Framing::delimited(), 1h); }));
    bench.runtime.advance(1ms);
    listening.cancel();
    CHECK(bench.runtime.settle(listening).error().trouble == Trouble::Cancelled);
    bench.runtime.advance(hasty.grace * 2);
    CHECK(bench.port.connected());
}

TEST_CASE("a helper that answers anything after a cancel stays") {
    Bench<Modelled> bench{hasty};
    bench.start();
    bench.cancel_asking("skip");
    CHECK(bench.say("off") == "2 off");
    bench.runtime.advance(1min);
    CHECK(bench.port.connected());
}

// It ramps its pump down in two steps once its input has ended, and has a timer of its own that never ends.
struct PumpModel {
    Duration step;
    bool is_on = true;

    void start(Device& device) {
        device.on_disconnect([this, &device] {
            device.after(step, [this, &device] { device.after(step, [this] { is_on = false; }); });
        });
    }
    static void connected(Device& device) {
        device.after(100ms, [&device] { connected(device); });
    }
    static void receive(Device& /*device*/, std::string_view /*line*/) {}
};

TEST_CASE("a simulated helper has its grace for the timers that it sets when its input ends") {
    for (const Duration step : {Duration{50ms}, Duration{600ms}}) {
        Simulation sim;
        Port& port = sim.helper_link("pump", {.grace = 1s});
        const PumpModel& pump = sim.device<PumpModel>("pump", step);
        REQUIRE(sim.boot(application()).has_value());
        CHECK(sim.settle(sim.submit(task([&](Scope& scope) { return port.connect(scope); }))).has_value());
        sim.stop();
        CHECK(pump.is_on == (step == 600ms));
        CHECK(sim.finish().verdict == (pump.is_on ? Verdict::CleanupFailed : Verdict::Passed));
    }
}

TEST_CASE("a simulated helper dies with the host, and a chaos of all kinds never makes it exit") {
    Bench<Modelled> bench;
    bench.start();
    REQUIRE(bench.runtime.reboot().has_value());
    bench.start();
    bench.runtime.chaos({});
    const Report report = bench.runtime.finish();
    CHECK(report.verdict == Verdict::Passed);
    CHECK(bench.events.count(EventKind::FaultArmed) > 0);
    CHECK(std::ranges::count(bench.events.of(EventKind::FaultArmed), "helper-exit", &Seen::text) == 0);
    Simulation other;
    CHECK_THROWS_AS(other.inject({.kind = FaultKind::HelperExit, .amount = 256}), Misuse);
}

}  // namespace sluice::testing::helper_tests
