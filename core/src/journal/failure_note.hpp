// The note that a journal makes when it loses entries. A flight recorder knows the loss by it.
#pragma once

#include <string_view>

#include <sluice/name.hpp>

namespace sluice::detail {

inline constexpr Name journal_name{"journal"};
inline constexpr std::string_view journal_failed = "failed: ";

}  // namespace sluice::detail
