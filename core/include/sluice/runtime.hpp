// The production executor.
#pragma once

#include <sluice/runtime_base.hpp>

namespace sluice {

/// Runs jobs on the monotonic clock and the system's entropy, oldest first. It throws `std::system_error` if the system
/// cannot give it its descriptors.
class Runtime final : public RuntimeBase {
public:
    Runtime();
    ~Runtime();
};

}  // namespace sluice
