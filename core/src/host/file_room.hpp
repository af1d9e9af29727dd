// A store to a mapped page that has no room on the disk would be a SIGBUS, so such a file takes all its room at first.
#pragma once

#include <cstdint>

#include "descriptor.hpp"

namespace sluice::detail {

// Makes the file that many zeros. False, with errno set, if it cannot.
[[nodiscard]] bool take_room(const Descriptor& file, std::uint64_t size);

}  // namespace sluice::detail
