#include "text/tallies.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "text/printable.hpp"

namespace sluice::detail {

namespace {

void add_tally(Tally& sum, const Tally& tally) {
    sum.seen += tally.seen;
    sum.hit += tally.hit;
    // Runs may differ in their causes. The longest tends to be the most exact, and none means that there is no gap.
    if (tally.cause.empty() || (!sum.cause.empty() && std::pair{tally.cause.size(), std::string_view{tally.cause}} >
                                                          std::pair{sum.cause.size(), std::string_view{sum.cause}})) {
        sum.cause = tally.cause;
    }
}

}  // namespace

std::string_view tally_kind_name(Tally::Kind kind) {
    switch (kind) {
        case Tally::Kind::Sometimes: return "sometimes";
        case Tally::Kind::Fault: return "fault";
        case Tally::Kind::FaultPoint: return "fault-point";
        case Tally::Kind::Job: return "job";
        case Tally::Kind::Chance: return "chance";
        case Tally::Kind::Chaos: return "chaos";
        case Tally::Kind::Guess: return "guess";
    }
    return "unknown";
}

void add_tallies(std::vector<Tally>& sums, std::span<const Tally> more) {
    const auto key_of = [](const Tally& tally) { return std::tie(tally.kind, tally.name); };
    std::vector<Tally> others;
    for (const Tally& tally : more) {
        const auto sum = std::ranges::lower_bound(sums, key_of(tally), {}, key_of);
        sum != sums.end() && key_of(*sum) == key_of(tally) ? add_tally(*sum, tally) : others.push_back(tally);
    }
    // New names go in together, since a run may have very many.
    const auto known = std::ssize(sums);
    std::ranges::sort(others, {}, key_of);
    for (Tally& tally : others) {
        const bool repeats = std::ssize(sums) > known && key_of(sums.back()) == key_of(tally);
        repeats ? add_tally(sums.back(), tally) : sums.push_back(std::move(tally));
    }
    std::ranges::inplace_merge(sums, sums.begin() + known, {}, key_of);
}

std::vector<Tally> coverage_gaps(std::span<const Tally> exercised) {
    std::vector<Tally> gaps;
    std::ranges::copy_if(exercised, std::back_inserter(gaps), [](const Tally& tally) {
        return (tally.kind == Tally::Kind::Chance ? tally.seen : tally.hit) == 0;
    });
    return gaps;
}

std::string describe_gap(const Tally& gap) {
    std::string what = gap.name + " never had an occasion";
    if (gap.kind == Tally::Kind::Job) {
        what = gap.name.empty() ? "no job ran" : gap.name + " was never tested";
    } else if (gap.kind == Tally::Kind::Chaos) {
        what = gap.name + " fired no fault";
    } else if (gap.kind == Tally::Kind::Guess) {
        what = "Sluice cannot tell which request a reply of '" + gap.name + "' answers";
    }
    return printable(gap.cause.empty() ? what : what + ": " + gap.cause);
}

}  // namespace sluice::detail
