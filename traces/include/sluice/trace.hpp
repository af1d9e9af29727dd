// A trace in memory: the header, choices, events and report of one run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <sluice/choice.hpp>
#include <sluice/event_log.hpp>
#include <sluice/report.hpp>

namespace sluice {

/// All that is needed, beside the program and the choices, to make the run again.
struct TraceHeader {
    std::string scenario{};
    std::uint64_t seed = 0;
    std::map<std::string, std::string> options{};  ///< such as "strategy" and "step-limit"
    std::string script{};                          ///< the text of the TOML script, if there was one
    std::string build{};                           ///< which program, built how, made the run
    bool simulated = true;

    friend bool operator==(const TraceHeader&, const TraceHeader&) = default;
};

struct Trace {
    TraceHeader header{};
    std::vector<Choice> choices{};  ///< in the order made: every draw, and every other non-default choice
    EventLog events{};
    Report report{};
    std::string what_if{};  ///< From shrinking: a line for each fault, on how the run ends without it.
};

}  // namespace sluice
