// Integer mixing behind job keys, digests and seeded draws. Stored traces depend on these exact results.
#pragma once

#include <cstdint>

namespace sluice::detail {

__extension__ using Wide = unsigned __int128;

// The two halves of the full product, folded together.
constexpr std::uint64_t fold(std::uint64_t left, std::uint64_t right) {
    const Wide product = Wide{left} * right;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

inline constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

// Depends on the order of its arguments. Each factor is a constant, so no input can erase the other.
constexpr std::uint64_t combine(std::uint64_t first, std::uint64_t second) {
    return fold(fold(first + golden, 0xbf58476d1ce4e5b9) + second, 0x94d049bb133111eb);
}

// Maps 64 uniform bits onto [0, bound). The bias is below bound / 2^64.
constexpr std::uint64_t scale(std::uint64_t bits, std::uint64_t bound) {
    return static_cast<std::uint64_t>((Wide{bits} * bound) >> 64U);
}

}  // namespace sluice::detail
