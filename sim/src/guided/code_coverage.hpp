// Which code a run reaches, in a program that is compiled with -fsanitize-coverage=trace-pc.
#pragma once

#include <cstdint>
#include <span>

namespace sluice::detail {

struct CodeReached {
    std::uintptr_t address;  // only ever compared
    std::uint64_t decisions;
};

// Until `end_code_coverage`, each place that this process has not come to before is noted, with the count at the time.
// One thread of a process may use this.
void begin_code_coverage(const std::uint64_t& decisions);
// Valid until the next run. A second call gives nothing.
std::span<const CodeReached> end_code_coverage();

}  // namespace sluice::detail
