// Contract V3: too many steps at one instant.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "verdicts.hpp"

namespace sluice::detail {

// It is told of steps and not of events, because a device that spins on its own timers leaves no event.
class LivelockChecker {
public:
    LivelockChecker(Verdicts& verdicts, std::uint64_t limit)
        : verdicts_(verdicts), limit_(limit), watch_from_(limit - std::min<std::uint64_t>(limit / 2, 10'000)) {}

    void time_moved() {
        if (steps_ > watch_from_) [[unlikely]] {
            spinners_.clear();
        }
        steps_ = 0;
    }

    // Counts a step. True when the limit is so near that the caller has to say whose step it is.
    bool step() { return ++steps_ > watch_from_; }

    // True, with the verdict given, if this step is one too many. Job 0 is the world.
    bool exceeded_by(Instant now, JobNumber job, std::string_view name);

private:
    struct Spinner {
        std::string name;
        std::uint64_t steps = 0;
    };

    Verdicts& verdicts_;
    std::uint64_t limit_;
    std::uint64_t watch_from_;
    std::uint64_t steps_ = 0;
    std::map<JobNumber, Spinner> spinners_;
};

}  // namespace sluice::detail
