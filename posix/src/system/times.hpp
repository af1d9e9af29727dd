// Converts between the kernel's ways to write a time and ours.
#pragma once

#include <sys/time.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <ctime>

#include <sluice/time.hpp>

namespace sluice::posix {

inline constexpr std::int64_t nanoseconds_a_second = 1'000'000'000;

inline Duration length_of(const timespec& time) {
    return time.tv_sec >= INT64_MAX / nanoseconds_a_second
               ? Duration::max()
               : Duration{(std::max(time.tv_sec, -1L) * nanoseconds_a_second) + time.tv_nsec};
}

inline timespec timespec_of(const timeval& time) {
    return {time.tv_sec, std::clamp<long>(time.tv_usec, INT_MIN, INT_MAX) * 1000};
}

inline Duration length_of(const timeval& time) { return length_of(timespec_of(time)); }

inline timespec timespec_of(Duration length) {
    return {length.count() / nanoseconds_a_second, length.count() % nanoseconds_a_second};
}

inline timeval timeval_of(Duration length) { return {timespec_of(length).tv_sec, timespec_of(length).tv_nsec / 1000}; }

}  // namespace sluice::posix
