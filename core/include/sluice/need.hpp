// What a job declares of a budget. See budget.hpp.
#pragma once

#include <cstdint>

#include <sluice/name.hpp>

namespace sluice {

/// Make it with `Budget::units` or `Budget::share`.
struct Need {
    Name budget;
    std::int64_t units = 0;
    bool for_children = false;
};

}  // namespace sluice
