// The selectively uniform random walk (Zhao, Wolff, Mathur and Roychoudhury, ASPLOS 2025).
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "picker.hpp"

namespace sluice::detail {

// A job touched a named object.
struct Access {
    std::uint64_t object = 0;
    std::uint64_t job = 0;
};

// Takes the oldest step, and notes every access in the profile.
std::unique_ptr<Picker> make_profiling_picker(std::vector<Access>& profile);

// With no profile, it takes an object that it meets early, and gives the jobs that reach it equal weights.
std::unique_ptr<Picker> make_surw_picker(std::uint64_t seed, std::vector<Access> profile);

}  // namespace sluice::detail
