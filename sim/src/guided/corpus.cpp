#include "corpus.hpp"

#include <algorithm>
#include <map>

#include "executor/generator.hpp"

namespace sluice::detail {

const std::vector<Choice>* Corpus::add(Find find) {
    // To the first run all is new, so of what is not a `sometimes` only a run's last few points are worth going on
    // from.
    constexpr std::size_t most_points = 8;
    std::array<std::map<std::uint64_t, Decisions>, Landmark::kinds> reached;  // by the count
    for (const Landmark& landmark : find.landmarks) {
        counts_[std::to_underlying(landmark.kind)] += known_.contains(landmark) ? 0 : 1;
        if (known_.add(landmark)) {
            auto& points = reached[std::to_underlying(landmark.kind)];
            points.emplace(landmark.reached.count, landmark.reached);
            if (landmark.kind != Landmark::Kind::Sometimes && points.size() > most_points) {
                points.erase(points.begin());
            }
        }
    }
    if (is_full() || std::ranges::all_of(reached, [](const auto& points) { return points.empty(); })) {
        return nullptr;
    }
    choice_count_ += find.choices.size() + 1;
    const auto choices = std::make_shared<const std::vector<Choice>>(std::move(find.choices));
    for (std::size_t kind = 0; kind < Landmark::kinds; ++kind) {
        for (const auto& [count, decisions] : reached[kind]) {
            turns_[kind].emplace(0, ~points_.size());
            points_.push_back({find.first_seed, choices, decisions});
        }
    }
    return choices.get();
}

// Each kind of landmark has an equal share, so that much new code does not crowd out one new `sometimes`. Within a
// kind, a new point has every turn until it has had as many as the rest.
Lead Corpus::next_lead(std::uint64_t seed) {
    Generator generator{seed, 11};
    if (points_.empty() || generator.one_in(4)) {
        return {.first_seed = seed, .seed = seed};
    }
    std::set<Turn>* turns = nullptr;
    while (turns == nullptr || turns->empty()) {
        turns = &turns_[generator.below(Landmark::kinds)];
    }
    const auto [times, place] = turns->extract(turns->begin()).value();
    turns->emplace(times + 1, place);
    const Point& point = points_[~place];
    // A landmark may show only when it is too late to go further, as does a `sometimes` at the end of a scenario.
    const std::uint64_t decisions = generator.one_in(2)   ? point.reached.count
                                    : generator.one_in(2) ? point.reached.last_fault
                                                          : generator.below(point.reached.count + 1);
    const std::uint64_t occasions = std::uint64_t{1} << generator.below(9);
    return {point.first_seed, point.choices, decisions, seed, generator.one_in(2) ? 1 + generator.below(occasions) : 0};
}

}  // namespace sluice::detail
