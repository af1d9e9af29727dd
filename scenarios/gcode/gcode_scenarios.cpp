// The streamer, with a line that misbehaves, a limit switch, and operators who hold, abort and go away.
#include <cstddef>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sim.hpp>

#include "streamer.hpp"
#include "workshop.hpp"

namespace gcode {

using sluice::FaultKind;
using sluice::Simulation;
using sluice::Span;

// A booted streamer with one operator, and the properties that hold whatever goes wrong.
struct Shop {
    explicit Shop(Simulation& its_sim, const std::string& source = Zigzag{}.source())
        : sim(its_sim),
          grbl(sim.device<Grbl>("grbl")),
          machine(grbl_link(sim), Program::parse(source).value()),
          alice(sim.client("alice", "console")) {
        sim.always("when the streamer says ready, nothing moves and the spindle is off",
                   [this] { return !is(Phase::Ready) || grbl.safe(); });
        sim.never_for(Driver::halt_limit + 1s, "the streamer neither stops the machine nor says that it cannot",
                      [this] { return sim.booted() && is(Phase::Stopping); });
        sim.boot(application()).value();
        launch();
    }

    void launch() { streamer = sim.submit(Streamer{{}, &machine, &sim.listener("console")}); }

    [[nodiscard]] bool is(Phase phase) const { return machine.phase.get() == phase; }

    std::string ask(sluice::SimulatedClient& client, const std::string& command) const {
        if (!client.connected()) {
            client.connect();
        }
        client.send(command + "\n");
        sim.advance(10ms);
        return client.take();
    }

    std::string ask(const std::string& command) const { return ask(alice, command); }

    bool await_ready(Duration limit = 1min) const {
        for (const sluice::Instant end = sim.now() + limit; !is(Phase::Ready) && sim.now() < end;) {
            sim.advance(100ms);
        }
        return is(Phase::Ready);
    }

    // Does as an operator would after an alarm. Gives whether the program has started.
    bool start() {
        if (await_ready() && ask("unlock") == "ok\n") {
            await_ready();
        }
        grbl.path.clear();
        return ask("start") == "ok\n";
    }

    [[nodiscard]] bool finished() const { return is(Phase::Ready) && machine.outcome == "finished"; }
    [[nodiscard]] bool stopped_by(std::string_view reason) const { return machine.outcome.contains(reason); }

    void demand_progress() {
        sim.heal();
        sim.advance(5s);
        ask("abort");
        sluice::always(sim, start() && await_ready() && finished() && grbl.path == Zigzag{}.path(),
                       "the part is cut once the faults have ended");
    }

    Simulation& sim;
    Grbl& grbl;
    Machine machine;
    sluice::SimulatedClient& alice;
    sluice::HandleOf<Streamer> streamer;
};

void allow_limit_switch(Simulation& sim, double chance) {
    sim.inject({.kind = FaultKind::ModelFault,
                .at = "grbl",
                .when = {.chance = chance, .delay = Span{0s, 200ms}},
                .at_most = 1,
                .name = "limit-switch"});
}

// The faults that a protocol without checksums or sequence numbers can always notice.
std::vector<FaultKind> noticeable_faults() {
    using enum FaultKind;
    return {DropRequest, HoldRequest,   LateReply,     DropReply, CorruptReply,
            CutFrame,    SplitFrame,    MergeFrames,   Trickle,   HoldOutage,
            Disconnect,  RefuseConnect, SlowExecution, Reset,     ResetAndDisconnect};
}

SLUICE_SCENARIO("gcode/lossy-line", sim) {
    auto& shop = sim.make<Shop>(sim);
    sim.make<OverrunCheck>(sim);
    sim.chaos({.kinds = noticeable_faults(), .at = "grbl", .chance = 0.02, .longest = 3s});
    allow_limit_switch(sim, 0.002);
    sim.never_for(10s, "the streamer waits for an ok that will not come",
                  [&] { return shop.is(Phase::Running) && !shop.grbl.moving(); });
    const bool started = shop.start();
    sluice::always(sim, shop.await_ready(5min), "a run ends, one way or the other");
    if (started && shop.finished()) {
        sluice::always(sim, shop.grbl.path == Zigzag{}.path(), "a finished program has made every move, in order");
    }
    sluice::sometimes(sim, started && shop.finished(), "a program finishes in spite of faults");
    sluice::sometimes(sim, shop.stopped_by("was lost"), "a lost ok is noticed");
    sluice::sometimes(sim, shop.stopped_by("damaged"), "a damaged message is noticed");
    sluice::sometimes(sim, shop.stopped_by("restarted"), "a restart of the controller is noticed");
    shop.demand_progress();
}

// Repeated and damaged lines can spoil the part unnoticed. The machine must still end at rest.
SLUICE_SCENARIO("gcode/noisy-line", sim) {
    using enum FaultKind;
    auto& shop = sim.make<Shop>(sim);
    std::vector kinds = noticeable_faults();
    kinds.insert(kinds.end(), {DuplicateRequest, CorruptRequest, CutRequest, DuplicateReply, Unsolicited, DropOutage});
    sim.chaos({.kinds = kinds, .at = "grbl", .chance = 0.05, .longest = 3s});
    sim.inject({.kind = Wedge, .when = {.chance = 0.002}, .lasts = sluice::Lasting::until_power_cycle(), .at_most = 1});
    sim.inject({.kind = Unsolicited, .at = "grbl", .when = {.chance = 0.03}, .text = "ok\r\n"});
    sim.advance(2s);
    sluice::sometimes(sim, shop.stopped_by("no line"), "a surplus ok is noticed");
    shop.start();
    sim.advance(sim.random(5000) * 1ms);
    shop.ask("abort");
    sluice::always(sim, shop.await_ready(5min), "an abort ends with the machine at rest");
    shop.demand_progress();
}

// On a sound line, every way to stop has a deadline.
SLUICE_SCENARIO("gcode/interrupted", sim) {
    auto& shop = sim.make<Shop>(sim);
    sim.make<OverrunCheck>(sim);
    sluice::always(sim, shop.await_ready() && shop.ask("start").starts_with("refused"), "a locked machine stays so");
    sluice::always(sim, shop.start(), "the program starts after an unlock");
    allow_limit_switch(sim, 0.005);
    sim.inject({.kind = FaultKind::ExecutionError, .when = {.match = "G1", .chance = 0.01}, .at_most = 1});
    bool& must_stop = sim.make<bool>();
    bool& faults_count = sim.make<bool>(true);
    sim.never_for(500ms, "the machine runs on after an error or an abort", [&] {
        return !shop.grbl.safe() && faults_count && (must_stop || sim.times_fired(FaultKind::ExecutionError) > 0);
    });
    sim.never_for(100ms, "the machine moves during a hold",
                  [&] { return shop.machine.feed.get() == FeedOrder::Hold && shop.grbl.moving(); });

    sim.advance(sim.random(2000) * 1ms);
    if (sim.random(2) == 1 && shop.ask("hold") == "ok\n") {
        sim.advance(4s);  // longer than the patience for an ok
        shop.ask("resume");
    }
    sim.advance(sim.random(1000) * 1ms);
    if (sim.random(3) == 0) {
        shop.ask("abort");
        must_stop = true;
    }
    sluice::always(sim, shop.await_ready(), "a run ends on a sound line");
    sluice::always(sim, shop.grbl.resets_in_motion == 0, "a stop keeps the position");
    sluice::always(sim,
                   shop.finished() || must_stop || shop.stopped_by("error:20") || shop.stopped_by("ALARM:1") ||
                       sim.times_fired("limit-switch") > 0,
                   "nothing else ends a run");
    sluice::sometimes(sim, shop.finished(), "a program finishes");
    sluice::sometimes(sim, shop.stopped_by("error:20"), "an error ends a run");
    sluice::sometimes(sim, shop.stopped_by("ALARM:1"), "an alarm ends a run");
    sluice::sometimes(sim, shop.stopped_by("aborted"), "an abort ends a run");
    faults_count = false;
    shop.demand_progress();
}

// The streamer is stopped, or its computer loses power, in the middle of a cut.
SLUICE_SCENARIO("gcode/shutdown", sim) {
    auto& shop = sim.make<Shop>(sim);
    shop.start();
    sim.advance(sim.random(3500) * 1ms);
    if (sim.random(4) == 0) {
        sim.inject({.kind = FaultKind::DropOutage, .at = "grbl", .length = Span{1min}});
        sim.advance(1ms);
    }
    const bool loses_power = sim.random(4) == 0;
    if (loses_power) {
        sim.crash();
    } else {
        sim.chaos({.kinds = noticeable_faults(), .at = "grbl", .chance = 0.05, .longest = 1s});
        sim.stop();
    }
    const bool says_unsafe = shop.streamer.take() == std::unexpected(sluice::Refusal::CleanupFailed);
    sluice::always(sim, loses_power || says_unsafe || shop.grbl.safe(), "a stop makes it safe, or says that it cannot");
    sluice::sometimes(sim, says_unsafe && shop.is(Phase::Unsafe), "a stop cannot reach the controller");
    sluice::sometimes(sim, loses_power && shop.grbl.spindle, "a power loss leaves the spindle on");

    sim.heal();
    sim.reboot().value();
    shop.launch();
    sim.eventually(10s, "a new streamer stops the machine", [&] { return shop.grbl.safe(); });
    shop.demand_progress();
}

SLUICE_SCENARIO("gcode/operators", sim) {
    auto& shop = sim.make<Shop>(sim, "G4 P5\n" + Zigzag{}.source());  // the dwell is longer than the patience for an ok
    shop.start();
    std::size_t served = 1;
    for (const char* const name : {"bob", "carol", "dave", "erin", "frank"}) {
        sluice::SimulatedClient& client = sim.client(name, "console");
        const std::string reply = shop.ask(client, "status\r");
        sluice::sometimes(sim, reply == "refused: too many sessions\n", "a client is turned away");
        if (!reply.starts_with("running")) {
            continue;
        }
        sluice::always(sim, ++served <= Console::most_sessions, "the sessions are bounded");
        sluice::always(sim, shop.ask(client, "start") == "refused: running\n", "a program is started once");
        switch (sim.random(4)) {
            case 0: client.vanish(); break;
            case 1:
                client.set_reading(false);
                client.send("status\nstatus\nnonsense\n");
                break;
            case 2: served -= shop.ask(client, std::string(200, 'x')).empty() && !client.connected() ? 1 : 0; break;
            default:
                client.close();
                --served;
                break;
        }
        sim.advance(10ms);
    }
    sluice::always(sim, shop.await_ready() && shop.finished() && shop.grbl.path == Zigzag{}.path(),
                   "no client disturbs the cut");
    sim.advance(Session::idle_limit);
    for (const char* const name : {"grace", "heidi", "ivan", "judy"}) {
        sluice::always(sim, shop.ask(sim.client(name, "console"), "status").starts_with("ready"),
                       "every place comes free again");
    }
}

}  // namespace gcode
