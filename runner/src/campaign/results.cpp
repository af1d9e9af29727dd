#include "results.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/hash.hpp"
#include "text/tallies.hpp"

namespace sluice::runner {
namespace {

// Finds the element with that key in a sorted vector. The flag says that it had to be made.
template <class T>
std::pair<T&, bool> sorted_entry(std::vector<T>& all, const auto& key, const auto& key_of) {
    const auto at = std::ranges::partition_point(all, [&](const T& each) { return key_of(each) < key; });
    if (at != all.end() && key_of(*at) == key) {
        return {*at, false};
    }
    return {*all.emplace(at), true};
}

std::pair<Failure&, bool> failure_entry(std::vector<Failure>& all, const std::string& scenario, const Report& report) {
    return sorted_entry(all, std::tie(scenario, report.verdict, report.property), [](const Failure& failure) {
        return std::tie(failure.scenario, failure.found.verdict, failure.found.property);
    });
}

// A run that goes on to crash comes first, so that the crash is reported.
auto size_of_run(const Report& report, std::uint64_t seed) {
    return std::tuple{report.crash.empty(), report.faults, report.choices, report.steps, seed};
}

}  // namespace

std::uint64_t CampaignPlan::share() const {
    const std::uint64_t all = runs != 0 ? runs : std::numeric_limits<std::uint64_t>::max() - options.seed;
    return (all / shard.count) + (shard.index <= all % shard.count ? 1 : 0);
}

PlannedRun::PlannedRun(const Scenario& original, const CampaignPlan& plan, std::uint64_t seed, const detail::Lead* lead)
    : scenario(lead != nullptr ? detail::led_by(original, plan.options.strategy, *lead) : original),
      options(plan.options) {
    options.seed = lead != nullptr ? lead->first_seed : seed;
}

void LongTime::add(std::uint64_t more_seconds, std::uint64_t more_nanoseconds) {
    nanoseconds += more_nanoseconds;
    seconds += more_seconds + (nanoseconds / std::nano::den);
    nanoseconds %= std::nano::den;
}

std::string Failure::path_of(const std::string& file) const {
    return file.empty() ? file : folder + (folder.ends_with('/') ? "" : "/") + file;
}

ScenarioResults& Results::scenario(const std::string& name) {
    ScenarioResults& entry = sorted_entry(scenarios, name, [](const ScenarioResults& each) -> const std::string& {
                                 return each.name;
                             }).first;
    entry.name = name;
    return entry;
}

void Results::add_run(ScenarioResults& into, std::uint64_t seed, const Report& report) {
    ++into.runs;
    into.digest += detail::combine(report.digest, seed);
    into.simulated.add(0, report.elapsed.count());
    detail::add_tallies(into.tallies, report.tallies);
    detail::add_tallies(into.exercised, report.exercised);
    if (report.verdict == Verdict::Passed) {
        return;
    }
    ++into.failed;
    const auto [failure, is_new] = failure_entry(failures, into.name, report);
    if (is_new || size_of_run(report, seed) < size_of_run(failure.found, failure.seed)) {
        failure = {.scenario = into.name, .count = failure.count, .seed = seed, .found = report, .report = report};
    }
    ++failure.count;
}

void Results::add(Nondeterminism found) {
    const auto [entry, is_new] =
        sorted_entry(nondeterministic, found.scenario, [](const Nondeterminism& each) { return each.scenario; });
    if (is_new || found.seed < entry.seed) {
        entry = std::move(found);
    }
}

void Results::add(const Growth& more) {
    const auto key_of = [](const Growth& each) { return std::tie(each.scenario, each.shard); };
    sorted_entry(growth, key_of(more), key_of).first = more;
}

void Results::add(const Results& other) {
    for (const ScenarioResults& more : other.scenarios) {
        ScenarioResults& sum = scenario(more.name);
        sum.runs += more.runs;
        sum.failed += more.failed;
        sum.digest += more.digest;
        sum.simulated.add(more.simulated.seconds, more.simulated.nanoseconds);
        sum.seconds += more.seconds;
        detail::add_tallies(sum.tallies, more.tallies);
        detail::add_tallies(sum.exercised, more.exercised);
        sum.cut_short = std::max(sum.cut_short, more.cut_short);
    }
    for (const Failure& more : other.failures) {
        const auto [failure, is_new] = failure_entry(failures, more.scenario, more.found);
        const std::uint64_t count = failure.count + more.count;
        if (is_new || size_of_run(more.found, more.seed) < size_of_run(failure.found, failure.seed)) {
            failure = more;
        }
        failure.count = count;
    }
    for (const Growth& more : other.growth) {
        add(more);
    }
    searches.insert(searches.end(), other.searches.begin(), other.searches.end());
    for (const Nondeterminism& more : other.nondeterministic) {
        add(more);
    }
}

std::uint64_t Results::runs() const {
    std::uint64_t sum = 0;
    for (const ScenarioResults& each : scenarios) {
        sum += each.runs;
    }
    return sum;
}

std::uint64_t Results::failed_runs() const {
    std::uint64_t sum = 0;
    for (const Failure& each : failures) {
        sum += each.count;
    }
    return sum;
}

std::uint64_t Results::runs_a_second() const {
    return seconds > 1e-6 ? static_cast<std::uint64_t>(static_cast<double>(runs()) / seconds) : 0;
}

LongTime Results::simulated() const {
    LongTime sum;
    for (const ScenarioResults& each : scenarios) {
        sum.add(each.simulated.seconds, each.simulated.nanoseconds);
    }
    return sum;
}

std::vector<Tally> Results::faults() const {
    std::vector<Tally> sum;
    for (const ScenarioResults& each : scenarios) {
        detail::add_tallies(sum, each.tallies);
    }
    std::erase_if(sum, [](const Tally& tally) { return tally.kind != Tally::Kind::Fault; });
    return sum;
}

bool Results::lacks_coverage(const ScenarioResults& scenario) const {
    return plan.require_coverage && plan.shard.count == 1 &&
           (!uncovered(scenario).empty() || !unreached(scenario).empty());
}

Exit Results::exit() const {
    if (!nondeterministic.empty()) {
        return Exit::Diverged;
    }
    if (!unfinished.empty()) {
        return Exit::Unusable;
    }
    const bool lacking = std::ranges::any_of(scenarios, [&](const auto& each) { return lacks_coverage(each); });
    return lacking || !failures.empty() ? Exit::Failed : Exit::Passed;
}

std::vector<std::string> uncovered(const ScenarioResults& scenario) {
    std::vector<std::string> lines;
    if (scenario.runs == 0) {
        lines.emplace_back("no run was made");
    }
    for (const Tally& gap : detail::coverage_gaps(scenario.exercised)) {
        lines.push_back(detail::describe_gap(gap));
    }
    return lines;
}

std::vector<Tally> unreached(const ScenarioResults& scenario) {
    std::vector<Tally> missed = scenario.tallies;
    std::erase_if(missed, [](const Tally& tally) { return tally.hit > 0 || tally.kind == Tally::Kind::Fault; });
    return missed;
}

}  // namespace sluice::runner
