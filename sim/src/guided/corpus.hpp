// The runs of one scenario that reached something new, and the choice of which to go on from.
#pragma once

#include <array>
#include <deque>
#include <set>

#include "guided_run.hpp"

namespace sluice::detail {

class Corpus {
public:
    // Beyond this many choices, which take about 300 MB, it keeps no more runs.
    static constexpr std::size_t most_choices = 4'000'000;

    // Null unless some landmark is still news, and there is room. It gives the run's choices.
    const std::vector<Choice>* add(Find find);

    // How the run with this seed of the campaign begins. Each call makes the others' turn come sooner.
    Lead next_lead(std::uint64_t seed);

    [[nodiscard]] const Landmarks& known() const { return known_; }
    [[nodiscard]] const std::array<std::uint64_t, Landmark::kinds>& counts() const { return counts_; }
    [[nodiscard]] bool is_full() const { return choice_count_ >= most_choices; }

private:
    struct Point {
        std::uint64_t first_seed;
        std::shared_ptr<const std::vector<Choice>> choices;
        Decisions reached;
    };

    // How often a point has been followed, and the complement of its index, so that among equals the newest is first.
    using Turn = std::pair<std::uint64_t, std::size_t>;

    Landmarks known_;
    std::array<std::uint64_t, Landmark::kinds> counts_{};
    std::deque<Point> points_;
    std::array<std::set<Turn>, Landmark::kinds> turns_;
    std::size_t choice_count_ = 0;
};

}  // namespace sluice::detail
