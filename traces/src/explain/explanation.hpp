// Why a run failed: a few sentences, and the chain of events behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <sluice/trace_file.hpp>

namespace sluice::detail::inline traces {

// All of its text is printable. It is empty if the run passed.
struct Explanation {
    struct Step {
        std::uint64_t event = 0;              // its index
        std::uint64_t times = 1;              // more than 1 if it stands for others that say the same
        std::vector<std::uint64_t> causes{};  // the events of earlier steps that led to it
        std::string what{};                   // in place of the event's own sentence, if it stands for a run of reads
    };

    std::vector<std::string> story;    // whole sentences
    std::vector<Step> steps;           // in order; the last is the failure, or the last event of a run that died
    std::vector<std::string> what_if;  // whole sentences on what the run does without each fault
};

// `limit` is the most steps, the failure included.
Explanation explain(const TraceSource& trace, std::size_t limit);

}  // namespace sluice::detail::inline traces
