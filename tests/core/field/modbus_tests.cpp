// One Modbus driver, unchanged, against the register model and against libmodbus.
#include <numeric>

#include <sluice/models/registers.hpp>
#include <sluice/protocols/modbus.hpp>
#include <sluice/sim.hpp>
#include <sluice/sluice.hpp>

#include "core/host/peers.hpp"

namespace sluice::testing::modbus_tests {

namespace modbus = protocols::modbus;
using modbus::ReadHoldingRegisters;
using Values = std::vector<std::uint16_t>;

struct Meter {
    struct Resources {
        Resident<modbus::Driver> meter;
    };
};

Builder<Meter> metering(Port& port) {
    // A peer that is restarted may answer a request of any age, so only the probe can keep the answers apart.
    const modbus::Settings settings{.limit = 200ms, .serial = {.baud = 115200}, .late_limit = 200ms, .probe = true};
    const auto make = [driver = modbus::Driver{port, settings}] { return driver; };
    return Builder<Meter>{}.declare(lanes<Lanes>()).declare(resident("meter", &Meter::Resources::meter, make));
}

auto calls(auto request) {
    return task([request](Scope& scope) { return scope.resources<Meter>().meter.call(scope, request); });
}

// A loaded machine can make any exchange late, so this asks until the device itself has answered.
auto answer_to(RuntimeBase& runtime, auto request) {
    const Instant deadline = runtime.now() + patience;
    for (;; runtime.advance(5ms)) {
        auto answer = runtime.settle(runtime.submit(calls(request)));
        if (answer || answer.error().trouble == Trouble::Rejected || runtime.now() > deadline) {
            return answer;
        }
    }
}

void check_conversation(RuntimeBase& runtime) {
    CHECK(answer_to(runtime, ReadHoldingRegisters{.first = 5, .count = 3}) == Values{1005, 1006, 1007});
    CHECK(answer_to(runtime, modbus::WriteRegister{.address = 40, .value = 0x0d11}).has_value());
    CHECK(answer_to(runtime, ReadHoldingRegisters{.first = 39, .count = 2}) == Values{1039, 0x0d11});
    CHECK(mentions(answer_to(runtime, ReadHoldingRegisters{.first = 60, .count = 9}).error().message,
                   "Modbus exception 2"));
}

struct Tally {
    int right = 0;
    int crossed = 0;
    int failed = 0;
};

// Every reply has the same length, so only its value shows whose it is.
auto keeps_reading(Tally& tally, std::uint16_t first) {
    return task([&tally, first](Scope& scope) -> Result<void> {
        for (std::uint16_t turn = 0;; ++turn) {
            const auto address = static_cast<std::uint16_t>(first + (turn % 10));
            const auto values = scope.resources<Meter>().meter.call(scope, ReadHoldingRegisters{.first = address});
            ++(!values ? tally.failed : values->at(0) == 1000 + address ? tally.right : tally.crossed);
            SLUICE_TRY(scope.sleep(1ms));
        }
    });
}

void check_against_libmodbus(Port& port, const std::string& way, int descriptor) {
    std::optional<Child> peer;
    const auto restart = [&] { peer.emplace(std::vector<std::string>{MODBUS_PEER, way}, descriptor); };
    restart();
    Tally tally;
    Runtime runtime{quiet_options()};
    REQUIRE(runtime.boot(metering(port)).has_value());
    check_conversation(runtime);

    for (const std::uint16_t first : Values{0, 10, 20}) {
        runtime.submit(keeps_reading(tally, first));
    }
    const auto recovers = [&] {
        return run_until(runtime, [&, goal = tally.right + 20] { return tally.right >= goal; });
    };
    CHECK(recovers());

    // It dies with a request in hand.
    auto unanswered = runtime.submit(calls(ReadHoldingRegisters{.first = 63}));
    REQUIRE(run_until(runtime, [&] {
        if (unanswered.done()) {
            unanswered = runtime.submit(calls(ReadHoldingRegisters{.first = 63}));
        }
        return mentions(peer->output(), "in mid-exchange");
    }));
    unanswered.cancel();
    restart();
    CHECK(!runtime.settle(unanswered).has_value());
    CHECK(recovers());

    // It is dead until a request has failed. On a pty that request is still there, and the next peer answers it.
    peer.reset();
    CHECK(run_until(runtime, [&, before = tally.failed] { return tally.failed > before; }));
    restart();
    CHECK(recovers());
    CHECK(tally.crossed == 0);
}

TEST_CASE("the Modbus driver talks to the register model") {
    Simulation sim;
    auto& model = sim.device<models::Registers>("meter");
    std::iota(model.values.begin(), model.values.end(), std::uint16_t{1000});
    REQUIRE(sim.boot(metering(sim.link("meter"))).has_value());
    check_conversation(sim);
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("it talks to libmodbus over a pty, and crosses no answers when that is killed and restarted") {
    const Folder folder;
    const Pty pty{folder.path + "/meter"};
    SerialPort port{"meter", pty.path, {.baud = 115200}};
    check_against_libmodbus(port, "pty", pty.master.get());
}

TEST_CASE("it talks to libmodbus over TCP, and crosses no answers when that is killed and restarted") {
    const Listener listener;
    listener.listen();
    TcpPort port{"meter", "127.0.0.1", listener.port()};
    check_against_libmodbus(port, "tcp", listener.socket.get());
}

}  // namespace sluice::testing::modbus_tests
