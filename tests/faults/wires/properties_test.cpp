// Seeded runs of many shapes, against what each medium promises.
#include "line.hpp"

namespace sluice::testing::wire_properties {

std::string random_lines(Simulation& sim, std::size_t longest) {
    std::string lines;
    for (int count = 1 + sim.random(5); count > 0; --count) {
        lines += std::string(sim.random(longest), static_cast<char>('a' + sim.random(26))) + "\n";
    }
    return lines;
}

void check_seeds(std::function<void(Simulation&)> body, std::uint64_t seeds) {
    const Findings findings = explore(std::move(body), seeds);
    CHECK_MESSAGE((findings.passed() && findings.uncovered().empty()), findings.summary());
}

// The reference moves one byte at a time, which the line never does.
TEST_CASE("serial: frames arrive at both ends just when a line that moved every byte would deliver them") {
    check_seeds(
        [](Simulation& sim) {
            constexpr Duration byte = 1ms;
            const auto& device = sim.device<Puppet>("plotter");
            Port& port = sim.serial_link("plotter", {.baud = 10'000});
            sim.boot(application()).value();
            sim.settle(sim.submit(task([&](Scope& scope) { return port.connect(scope); }))).value();
            auto& read_at = sim.make<std::vector<Instant>>();
            auto reader = sim.submit(task([&](Scope& scope) -> DeviceResult<> {
                for (;;) {
                    SLUICE_TRY(port.read(scope, Framing::delimited(), 1min));
                    read_at.push_back(scope.now());
                }
            }));
            std::vector<Instant> heard_at;
            std::vector<Instant> echoed_at;
            Instant out_free;
            Instant back_free;
            for (int writes = 0; writes < 6; ++writes) {
                sim.advance(sim.random(300'000) * 1us);
                const std::string bytes = random_lines(sim, sim.random(8) == 0 ? 3000 : 40);
                int length = 0;
                for (const char one : bytes) {
                    out_free = std::max(out_free, sim.now()) + byte;
                    ++length;
                    if (one == '\n') {
                        heard_at.push_back(out_free);
                        echoed_at.push_back(back_free =
                                                std::max(back_free, out_free) + (byte * std::exchange(length, 0)));
                    }
                }
                sim.settle(sim.submit(task([&](Scope& scope) { return port.write(scope, bytes); }))).value();
            }
            std::ignore = sim.settle(std::move(reader));
            always(sim, device.times == heard_at, "the device hears each line on time");
            always(sim, read_at == echoed_at, "the host reads each line on time");
        },
        150);
}

TEST_CASE("tcp: whatever the network does, each connection carries a prefix of what was sent, and all once it heals") {
    check_seeds(
        [](Simulation& sim) {
            using enum FaultKind;
            sim.device<Puppet>("plc");
            Port& port = sim.tcp_link("plc", {.dead_after = 5s});
            sim.chaos(
                {.kinds = {DropOutage, HoldOutage, Disconnect, Reset, RefuseConnect, LateReply, SplitFrame, Stall}});
            sim.boot(application()).value();
            const auto converse = [&] {
                const std::string sent = random_lines(sim, sim.random(4) == 0 ? 90'000 : 40);
                return sim.settle(sim.submit(task([&](Scope& scope) -> DeviceResult<> {
                    SLUICE_TRY(port.reconnect(scope, 3min));
                    SLUICE_TRY(port.write(scope, sent));
                    for (std::string got; got != sent;) {
                        got += SLUICE_TRY(port.read(scope, Framing::delimited().at_most(SIZE_MAX), 3min)) + "\n";
                        always(scope, sent.starts_with(got), "the echo is a prefix");
                    }
                    return {};
                })));
            };
            for (int times = 0; times < 6; ++times) {
                sometimes(sim, !converse(), "a connection fails");
            }
            sim.heal();
            sim.advance(1min);
            always(sim, converse().has_value(), "it works once healed");
        },
        300);
}

TEST_CASE("every medium survives every fault, crashes included, and its runs repeat") {
    check_seeds(
        [](Simulation& sim) {
            const int medium = sim.random(4);
            const SerialSettings serial{.flow_control = static_cast<FlowControl>(sim.random(3))};
            sim.device<Puppet>({"one", "link"}, nullptr, configured({.buffer = 16, .real_time_bytes = "c"}));
            if (sim.random(3) == 0) {
                sim.device<Puppet>({"two", "link"}, says_nothing, nullptr, Framing::silence(2ms));
            }
            Port& port = medium == 0   ? sim.tcp_link("link")
                         : medium == 1 ? sim.udp_link("link")
                                       : sim.serial_link("link", serial);
            sim.chaos({.chance = 0.5});
            sim.boot(application()).value();
            for (int times = 0; times < 8; ++times) {
                sim.submit(task([&port, sent = random_lines(sim, 30),
                                 again = sim.random(3) == 0](Scope& scope) -> DeviceResult<std::string> {
                    SLUICE_TRY(again ? port.reconnect(scope) : port.connect(scope));
                    return port.exchange(scope, sent, Framing::delimited(), 500ms);
                }));
                sim.advance(sim.random(600) * 1ms);
                if (sim.random(10) == 0) {
                    sim.reboot().value();
                }
            }
            sim.crash();
        },
        500);
}

}  // namespace sluice::testing::wire_properties
