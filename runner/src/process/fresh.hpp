// Runs in fresh processes. A child that has run no scenario forks copies of itself, so that whatever a scenario keeps
// in its process is gone with the copy.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace sluice::runner {

inline constexpr std::string_view kept_state_message =
    "this run goes one way in a fresh process, and another after other runs: look for a static or a global that is "
    "kept between runs, or use --fork-each-run";

// This many of a scenario's first runs are each compared with a fresh process.
std::uint64_t fresh_sample_size();
// `nth` counts from 0.
bool is_compared_with_fresh(std::uint64_t nth);

// From now on, this child makes each run in a copy of itself.
void fork_each_run();

// A copy of this child, which the watchdog watches in its place. One that is made later must be joined first.
class FreshProcess {
public:
    explicit FreshProcess(const std::function<std::uint64_t()>& body);

    // What the body gave. If the copy died instead, this process dies in the same way, for the runner to examine.
    [[nodiscard]] std::uint64_t join() const;

private:
    pid_t outer_;
    pid_t pid_;
};

}  // namespace sluice::runner
