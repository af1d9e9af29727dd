// One disturbance a run, at each point in turn.
#include <algorithm>

#include "collector.hpp"
#include "executor/sim_executor.hpp"
#include "interruptions.hpp"
#include "runs/plan.hpp"
#include "runs/scenario.hpp"
#include "text/tallies.hpp"

namespace sluice::detail {
namespace {

// Lets no fault fire, and lists each that could have.
class PointLister final : public Guide {
public:
    explicit PointLister(Sweep kind) : kind_(kind) {}

    void attach(SimExecutor& executor) {
        executor_ = &executor;
        executor.chooser.consult(*this);
        if (kind_ == Sweep::Cancel) {
            offer_cancels(executor);
        } else if (kind_ == Sweep::Crash) {
            offer_crashes(executor);
        }
    }

    std::uint64_t fault(const FaultOffer& offer, std::uint64_t /*planned*/) override {
        // After the first failure, no disturbance can change the verdict.
        if ((kind_ == Sweep::Fault || is_interruption(offer.key)) && !executor_->verdicts.failed()) {
            for (const std::uint64_t value : boundary_values(executor_->kernel, offer)) {
                points.push_back({offer.key, value});
            }
        }
        return 0;
    }

    std::vector<Choice> points;

private:
    Sweep kind_;
    const SimExecutor* executor_ = nullptr;
};

// Gives how many points there were.
std::uint64_t sweep_points(const Scenario& scenario, Sweep kind, const SimulationOptions& options,
                           Collector& collector) {
    PointLister lister{kind};
    Plan plan{.header = header_of(scenario, options), .recorded = false};
    const auto prepare = [&](SimExecutor& executor) {
        executor.chooser.record_into(plan.choices, false);
        prepare_strategy(executor, scenario, options);
        lister.attach(executor);
    };
    const Report undisturbed =
        run_prepared(scenario, options, prepare, [&](Parcel& parcel) { parcel.carry(plan.choices, lister.points); });
    collector.add(undisturbed, [&] { return Trace{.header = plan.header, .choices = plan.choices}; });
    if (undisturbed.verdict == Verdict::Livelock || undisturbed.verdict == Verdict::Unfinished) {
        return 0;  // every iteration of the endless loop would be a point
    }
    plan.choices.emplace_back();
    for (std::size_t at = 0; at < lister.points.size() && collector.goes_on(); ++at) {
        plan.choices.back() = lister.points[at];
        Trace trace = follow(scenario, plan).value();
        collector.add(trace.report, [&] { return trace; });
    }
    return lister.points.size();
}

// The lanes as declared come first, so that a failure that needs no widening is not blamed on it.
void sweep_widths(const Scenario& scenario, std::uint64_t seeds, const SimulationOptions& first, Collector& collector) {
    for (const std::uint32_t extra : {0U, 1U, 1'000'000U}) {
        SimulationOptions next = first;
        next.extra_lane_width = extra;
        for (; next.seed - first.seed < seeds && collector.goes_on(); ++next.seed) {
            collector.add(run(scenario, next), [&] { return record(scenario, next); });
        }
    }
}

std::string_view what_is_tried(Sweep kind) {
    switch (kind) {
        case Sweep::Cancel: return "a cancel";
        case Sweep::Crash: return "a power loss";
        default: return "a fault";
    }
}

void add_sweep_coverage(Findings& findings, Sweep kind, std::uint64_t points, std::uint64_t tried) {
    std::vector<Tally> sums = std::exchange(findings.exercised, {});
    for (Tally& tally : sums) {
        // The other sweeps let no fault fire by chance, so all that a chaos can lack there is an occasion.
        if (tally.kind == Tally::Kind::Chaos && kind != Sweep::Fault) {
            tally.kind = Tally::Kind::Chance;
            tally.cause = tally.seen == 0 ? tally.cause : "";
        }
    }
    if (points > 0 || findings.failures.empty()) {
        const char* const cause = kind == Sweep::Fault ? "no fault that has a chance could strike" : "no job waited";
        sums.push_back({Tally::Kind::Chance, "the sweep", points, tried, points == 0 ? cause : ""});
    }
    add_tallies(findings.exercised, sums);
}

}  // namespace
}  // namespace sluice::detail

namespace sluice {

Findings sweep(const Scenario& scenario, Sweep kind, std::uint64_t seeds, const SearchOptions& options) {
    if (seeds == 0) {
        throw Misuse("sweep() needs at least one seed: with none, it would pass whatever the scenario does");
    }
    Findings findings;
    detail::Collector collector{scenario, options, findings};
    const std::string over = detail::counted(seeds, "seed") + " from " + std::to_string(options.first.seed);
    if (kind == Sweep::Widen) {
        detail::sweep_widths(scenario, seeds, options.first, collector);
        const auto only_wider =
            std::ranges::count_if(findings.failures, [&](const Finding& f) { return f.run > seeds; });
        findings.coverage = "It tried " + over + " with the lanes as declared, wider by 1 and wider by a million: " +
                            detail::counted(only_wider, "failure") + " showed only with wider lanes.";
    } else {
        std::uint64_t points = 0;
        SimulationOptions next = options.first;
        for (; next.seed - options.first.seed < seeds && collector.goes_on(); ++next.seed) {
            points += detail::sweep_points(scenario, kind, next, collector);
        }
        const std::string what{detail::what_is_tried(kind)};
        const std::uint64_t tried = findings.runs - (next.seed - options.first.seed);
        detail::add_sweep_coverage(findings, kind, points, tried);
        findings.coverage = points == 0 ? "It found no point for " + what + " in " + over + "."
                                        : "It tried " + what + " at " + std::to_string(tried) + " of " +
                                              detail::counted(points, "point") + " in " + over + ".";
        if (kind == Sweep::Fault && points > 0) {
            findings.coverage += " Which bit a fault flips, and where it cuts, came from the seed.";
        }
    }
    if (!findings.finished) {
        findings.coverage += " It did not finish.";
    }
    return findings;
}

}  // namespace sluice
