// Devices that queue their commands, and the request that each reply answers.
#include <algorithm>
#include <deque>

#include "faults/wires/line.hpp"

namespace sluice::testing::queues {

// It works for 100 ms on each command, and does not say which one a reply answers.
struct Untold {
    std::deque<std::string> queue{};
    Texts done{};

    void receive(Device& device, std::string_view text) {
        queue.emplace_back(text);
        if (queue.size() == 1) {
            work(device);
        }
    }

    void work(Device& device) {
        device.after(100ms, [this, &device] {
            device.reply("ok " + done.emplace_back(queue.front()) + "\n");
            queue.pop_front();
            if (!queue.empty()) {
                work(device);
            }
        });
    }
};

struct Keeping {
    std::deque<Device::Request> queue{};
    Texts done{};

    void power_cycle() { queue.clear(); }

    void receive(Device& device, std::string_view /*text*/) {
        queue.push_back(device.keep());
        if (queue.size() == 1) {
            work(device);
        }
    }

    void work(Device& device) {
        queue.front().resume([&] {
            device.after(100ms, [this, &device] {
                const Device::Request request = queue.front();
                queue.pop_front();
                if (device.portion(1) > 0) {
                    done.emplace_back(request.text());
                }
                request.reply("ok " + std::string{request.text()} + "\n");
                if (!queue.empty()) {
                    work(device);
                }
            });
        });
    }
};

template <class Model>
struct Queue : Line {
    Texts replies_under(FaultKind kind, const std::string& match, std::optional<Span> length = {}) {
        sim.inject({.kind = kind, .when = {.match = match, .chance = 1}, .length = length});
        REQUIRE(connect(sim.link("mover")) == "done");
        send("A\nB\nC\n");
        return read_all(2s);
    }

    [[nodiscard]] bool has_guessed() {
        return std::ranges::count(sim.finish().exercised, Tally::Kind::Guess, &Tally::kind) > 0;
    }

    Model& mover = sim.device<Model>("mover");
};

TEST_CASE_TEMPLATE("a fault strikes the reply to its own command, and an error waits its turn", Model, Untold,
                   Keeping) {
    using enum FaultKind;
    Queue<Model> queue;
    SUBCASE("the first") { CHECK(queue.replies_under(DropReply, "A") == Texts{"ok B", "ok C"}); }
    SUBCASE("the second") { CHECK(queue.replies_under(DropReply, "B") == Texts{"ok A", "ok C"}); }
    SUBCASE("an error") { CHECK(queue.replies_under(ExecutionError, "B") == Texts{"ok A", "ERR", "ok C"}); }
    SUBCASE("a last error") { CHECK(queue.replies_under(ExecutionError, "C") == Texts{"ok A", "ok B", "ERR"}); }
    SUBCASE("a hang") { CHECK(queue.replies_under(Hang, "B") == Texts{"ok A"}); }
    SUBCASE("slowness") {
        CHECK(queue.replies_under(SlowExecution, "B", 1s).size() == 3);
        CHECK(queue.events.of(EventKind::DeviceReplied).back().time == at(1302ms));
    }
}

TEST_CASE("Sluice says when a fault depends on its guess at the request that a reply answers, and only then") {
    Queue<Untold> untold;
    untold.replies_under(FaultKind::DropReply, "B");
    CHECK(untold.has_guessed());
    const Findings findings = explore(
        [](Simulation& sim) {
            sim.device<Untold>("mover");
            sim.inject({.kind = FaultKind::LateReply, .when = {.nth = 2}});
            sim.boot(application()).value();
            std::ignore = sim.settle(sim.submit(task([&port = sim.link("mover")](Scope& scope) -> DeviceResult<> {
                SLUICE_TRY(port.connect(scope));
                return port.write(scope, "A\nB\n");
            })));
            sim.advance(1s);
        },
        2);
    CHECK(findings.uncovered().at(0).starts_with("Sluice cannot tell which request a reply of 'mover' answers: \"B\""));

    Queue<Untold> overtaken;
    overtaken.sim.inject({.kind = FaultKind::DropRequest, .when = {.match = "C"}});
    CHECK(overtaken.replies_under(FaultKind::ExecutionError, "B") == Texts{"ERR", "ok A"});
    CHECK(overtaken.has_guessed());

    Queue<Untold> any_reply;
    any_reply.replies_under(FaultKind::DropReply, "");
    CHECK_FALSE(any_reply.has_guessed());
    Queue<Keeping> keeping;
    keeping.replies_under(FaultKind::DropReply, "B");
    CHECK_FALSE(keeping.has_guessed());
}

TEST_CASE("no-effect on a model that keeps its requests acknowledges once, and changes nothing") {
    for (const std::string struck : {"A", "B"}) {
        Queue<Keeping> queue;
        CHECK(queue.replies_under(FaultKind::NoEffect, struck) == Texts{"ok A", "ok B", "ok C"});
        CHECK(queue.mover.done == Texts{struck == "A" ? "B" : "A", "C"});
    }
}

TEST_CASE("no-effect repeats no acknowledgement, leaves no callback of the copy, and never fires in vain") {
    struct Acknowledging {
        std::vector<Device::Request> kept{};
        int disconnects = 0;
        void receive(Device& device, std::string_view /*text*/) {
            device.reply("ack\n");
            kept.push_back(device.keep());
            device.on_disconnect([this] { ++disconnects; });
        }
    };
    Line line;
    const auto& model = line.sim.device<Acknowledging>("mover");
    line.sim.inject({.kind = FaultKind::NoEffect, .when = {.chance = 1}});
    REQUIRE(line.connect(line.sim.tcp_link("mover")) == "done");
    line.send("A\nB\n");
    CHECK(line.read_all() == Texts{"ack", "ack"});
    CHECK(line.sim.times_fired(FaultKind::NoEffect) == 1);
    REQUIRE(line.connect(*line.port) == "done");
    CHECK(model.disconnects == 1);
}

TEST_CASE("a timer may be cancelled again by the destruction of its own action") {
    Line line;
    line.sim.device<Puppet>("stage");
    Device::Timer timer;
    std::shared_ptr<void> guard{nullptr, [&](void*) { timer.cancel(); }};
    timer = device_named(line.sim, "stage").timer(1s, [kept = std::move(guard)] { FAIL("it was cancelled"); });
    SUBCASE("by the model") { timer.cancel(); }
    SUBCASE("by a power cycle") { device_named(line.sim, "stage").power_cycle(); }
    CHECK_FALSE(timer.pending());
    line.sim.advance(2s);
}

TEST_CASE("a kept request holds up those that wait their turn, and is dead after a power cycle") {
    struct Holding {
        std::vector<Device::Request> kept{};
        static bool waits_its_turn(std::string_view /*text*/) { return true; }
        void receive(Device& device, std::string_view /*text*/) { kept.push_back(device.keep()); }
    };
    Line line;
    const auto& model = line.sim.device<Holding>("mover");
    REQUIRE(line.connect(line.sim.link("mover")) == "done");
    line.send("A\nB\n");
    line.sim.advance(1s);
    REQUIRE(model.kept.size() == 1);
    model.kept[0].reply("ok A\n");
    CHECK(line.read_all() == Texts{"ok A"});
    device_named(line.sim, "mover").power_cycle();
    model.kept.at(1).reply("ok B\n");
    CHECK(line.read_all().empty());
    CHECK_THROWS_AS(std::ignore = device_named(line.sim, "mover").keep(), Misuse);
}

TEST_CASE("a cancelled timer never fires, and no longer holds up the next request") {
    struct Stoppable {
        Device::Timer move{};
        static bool waits_its_turn(std::string_view text) { return text != "STOP"; }
        void receive(Device& device, std::string_view text) {
            if (text == "STOP") {
                device.reply(move.pending() ? "stopped\n" : "idle\n");
                move.cancel();
            } else {
                move = device.timer(text == "FAR" ? 1h : 0h, [&device] { device.reply("arrived\n"); });
            }
        }
    };
    Line line;
    line.sim.device<Stoppable>("stage");
    REQUIRE(line.connect(line.sim.link("stage")) == "done");
    line.send("FAR\nNEAR\nSTOP\n");
    CHECK(line.read_all(40min) == Texts{"stopped", "arrived"});
    CHECK(line.read_all(40min).empty());
    CHECK(line.say("STOP") == "idle");
}

TEST_CASE("the start of a request that is cut short runs into the next") {
    Line line;
    line.sim.device<Puppet>("stage");
    line.sim.inject({.kind = FaultKind::CutRequest, .when = {.match = "MOVE"}});
    REQUIRE(line.connect(line.sim.link("stage")) == "done");
    CHECK(line.say("MOVE 1500") == silence);
    const std::string merged = line.say("?");
    CHECK((merged.starts_with('M') && std::string_view{"MOVE 1500"}.starts_with(merged.substr(0, merged.size() - 1))));
    CHECK(line.say("?") == "?");
}

}  // namespace sluice::testing::queues
