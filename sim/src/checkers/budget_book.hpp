// What the deadlock checker knows about one budget, or one share of it.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include <sluice/event.hpp>

namespace sluice::detail {

struct BudgetBook {
    struct Want {
        std::int64_t units = 0;
        std::int64_t gate = 0;  // the largest want from the head of the line to here, unless `stale`
    };

    static std::int64_t units_in(const Caption& caption) {
        std::int64_t units = 0;
        std::from_chars(caption.text.data(), caption.text.data() + caption.text.size(), units);
        return units;
    }

    // Negative for units that come back.
    void grant(JobNumber job, std::int64_t units) {
        free -= units;
        std::int64_t& held = holders[job];
        held += units;
        if (held == 0) {
            holders.erase(job);
        }
    }

    // Gives the place in the line.
    std::uint64_t join(std::int64_t units) {
        line.emplace(++arrivals, Want{units, std::max(units, line.empty() ? 0 : line.rbegin()->second.gate)});
        return arrivals;
    }

    // The other gates stay valid if the request before this one, or the one after it, wants as much.
    void leave(std::uint64_t place) {
        const auto want = line.find(place);
        const auto [units, gate] = want->second;
        const auto next = line.erase(want);
        stale = stale || (next != line.end() && units == gate && next->second.units < units);
    }

    // The line is served in order, so a job goes on only once every want up to its own could be met.
    [[nodiscard]] std::int64_t lacking(std::uint64_t place) const {
        if (std::exchange(stale, false)) {
            std::int64_t gate = 0;
            for (auto& [arrival, want] : line) {
                want.gate = gate = std::max(gate, want.units);
            }
        }
        return line.at(place).gate - free;
    }

    std::string name;
    std::int64_t free = 0;
    std::map<JobNumber, std::int64_t> holders{};
    mutable std::map<std::uint64_t, Want> line{};
    mutable bool stale = false;
    std::uint64_t arrivals = 0;
};

}  // namespace sluice::detail
