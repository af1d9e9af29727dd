// The time of day in production, with the error bound that the kernel keeps for whatever disciplines its clock.
#include <sys/timex.h>

#include <chrono>

#include <sluice/wall_time.hpp>

#include "kernel/executor.hpp"

namespace sluice::detail {

WallTime Executor::wall_time() {
    timex status{};  // with no mode set it only reads, which needs no privilege
    const int state = adjtimex(&status);
    const bool synchronised = state != -1 && state != TIME_ERROR;
    return {.since_1970 = std::chrono::system_clock::now().time_since_epoch(),
            .uncertainty = synchronised ? Duration{std::chrono::microseconds{status.maxerror}} : Duration::max()};
}

}  // namespace sluice::detail
