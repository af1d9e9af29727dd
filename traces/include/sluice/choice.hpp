// The choices of a run: everything that it decided, and that a replay has to decide in the same way.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace sluice {

/// Traces store these numbers: add at the end.
enum class ChoiceKind : std::uint8_t {
    Schedule,  ///< value: the key of the job or timer that ran next. When missing, the oldest runs.
    Draw,      ///< value: a random number. When missing, it comes from the seed.
    Fault,     ///< value: 1 or more, which also says how severe it was. When missing, there is no fault.
};

/// Identifies a choice: who made it, where, and which occurrence it was. Jobs are named by keys that are the same in
/// every run, never by position, so taking one choice out of a trace does not shift the rest.
struct ChoiceKey {
    ChoiceKind kind{};
    std::uint64_t who = 0;
    std::uint64_t where = 0;
    std::uint64_t nth = 0;

    friend auto operator<=>(const ChoiceKey&, const ChoiceKey&) = default;
};

struct Choice {
    ChoiceKey key{};
    std::uint64_t value = 0;
    std::string label{};  ///< for people; a replay does not read it

    friend bool operator==(const Choice&, const Choice&) = default;
};

}  // namespace sluice
