// The hook may run inside a guest, or inside the program's own copy of a template of the standard library. So it calls
// nothing, allocates nothing and uses no thread-local storage.
#include "code_coverage.hpp"

#include <cstddef>
#include <utility>

#include "base/hash.hpp"

#ifdef __clang__
#define SLUICE_UNCOVERED [[clang::no_sanitize("coverage")]]
#else
#define SLUICE_UNCOVERED [[gnu::no_sanitize_coverage]]
#endif

namespace sluice::detail {
namespace {

constexpr unsigned address_slot_bits = 19;
constexpr std::size_t address_slots = std::size_t{1} << address_slot_bits;

// NOLINTBEGIN(modernize-avoid-c-arrays): the members of a std::array are calls
constinit std::uintptr_t known_addresses[address_slots]{};
constinit CodeReached reached_in_run[address_slots / 2]{};
// NOLINTEND(modernize-avoid-c-arrays)
constinit std::size_t known_count = 0;
constinit std::size_t reached_count = 0;
constinit const std::uint64_t* decisions_so_far = nullptr;

}  // namespace

void begin_code_coverage(const std::uint64_t& decisions) { decisions_so_far = &decisions; }

std::span<const CodeReached> end_code_coverage() {
    decisions_so_far = nullptr;
    return {reached_in_run, std::exchange(reached_count, 0)};
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): the compilers' name
extern "C" SLUICE_UNCOVERED [[gnu::weak, gnu::visibility("default")]] void __sanitizer_cov_trace_pc() {
    if (decisions_so_far == nullptr || known_count == address_slots / 2) {
        return;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
    std::size_t slot = (address * golden) >> (64 - address_slot_bits);
    for (; known_addresses[slot] != 0; slot = (slot + 1) % address_slots) {
        if (known_addresses[slot] == address) {
            return;
        }
    }
    known_addresses[slot] = address;
    ++known_count;
    reached_in_run[reached_count++] = {address, *decisions_so_far};
}

}  // namespace sluice::detail
