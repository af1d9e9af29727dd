// Two jobs take turns at a stage, under a lease. The host stalls for longer than the term, the lease goes to the other
// job, and the first carries on from where it stood.
#include <optional>
#include <string>

#include <sluice/models/stage.hpp>

#include "devices/rig.hpp"
#include "drivers/text_line.hpp"

namespace hazards::stale_lease {

// Without a token it moves for anyone, as an operator's jog does.
struct Move {
    std::int64_t to;
    std::optional<sluice::FencingToken> token;
};

// The resident serves one call at a time, so a move that it has admitted is sent before any of a later holder's.
struct LeasedStage {
    drivers::TextLine line;
    sluice::Lessor lessor;

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(line.port().reconnect(scope));
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) const { return line.get_in_step(scope); }

    DeviceResult<> serve(Scope& scope, const Move& move) const {
        if (move.token && !lessor.admits(*move.token)) {
            return sluice::rejected("the lease has ended");
        }
        SLUICE_TRY(line.command(scope, "MOVE " + std::to_string(move.to)));
        if (!move.token) {
            return {};
        }
        // A damaged command may have sent it elsewhere. No move between these wells takes longer than this.
        SLUICE_TRY(scope.sleep(150ms));
        return line.command(scope, "STATUS", "IDLE " + std::to_string(move.to));
    }
};

struct Microscope {
    struct Resources {
        sluice::Lessor lessor;
        sluice::Resident<LeasedStage> stage;
    };
};

struct ImageWells {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 10min, .retries = 5};
    static constexpr bool idempotent = true;

    const sluice::models::Stage* truth;
    std::int64_t first_well;
    bool sends_token;

    DeviceResult<> attempt(Scope& scope) const {
        const auto& [lessor, stage] = scope.resources<Microscope>();
        // Three wells take 1.5 s, so a term of 5 s looks like plenty.
        const sluice::Lease lease = SLUICE_TRY(lessor.acquire(scope, 5s));
        const auto token = sends_token ? std::optional{lease.token()} : std::nullopt;
        for (std::int64_t well = first_well; well < first_well + 300; well += 100) {
            SLUICE_TRY(stage.call(scope, Move{.to = well, .token = token}));
            SLUICE_TRY(scope.sleep(500ms));
            sluice::always(scope, !lease.valid() || truth->position == well, "the stage is where its holder sent it");
            sluice::sometimes(scope, !lease.valid(), "a holder outlives its lease");
        }
        return {};
    }
};

void share_the_stage(Simulation& sim, bool sends_token) {
    const auto& stage = sim.device<sluice::models::Stage>("stage");
    sim.inject({.kind = FaultKind::Stall, .when = {.chance = 0.02}, .length = Span{1ms, 10s}, .at_most = 2});
    using Resources = Microscope::Resources;
    const auto driver = [&port = sim.link("stage")](Resources& resources) {
        return LeasedStage{drivers::TextLine{port}, resources.lessor};
    };
    sim.boot(sluice::Builder<Microscope>{}
                 .declare(sluice::lanes<Lanes>())
                 .declare(sluice::lessor("stage lease", &Resources::lessor))
                 .declare(sluice::resident("stage", &Resources::stage, driver)))
        .value();

    auto first = sim.submit(ImageWells{.truth = &stage, .first_well = 100, .sends_token = sends_token});
    auto second = sim.submit(ImageWells{.truth = &stage, .first_well = 1100, .sends_token = sends_token});
    const bool first_done = sim.settle(first).has_value();
    const bool second_done = sim.settle(second).has_value();
    sluice::sometimes(sim, first_done && second_done, "both jobs image their wells");
}

SLUICE_SCENARIO("stale-lease/buggy", sim) { share_the_stage(sim, false); }
SLUICE_SCENARIO("stale-lease/fixed", sim) { share_the_stage(sim, true); }

}  // namespace hazards::stale_lease
