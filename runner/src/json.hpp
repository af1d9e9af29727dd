// All that the runner reads and writes as JSON (docs/runner.md), and the same records between its processes.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <sluice/trace_file.hpp>

#include "campaign/results.hpp"

namespace sluice::runner {

// For TraceHeader, Report and Results; `pack` also for CampaignPlan. Text keeps its exact bytes.
template <class T>
std::string pack(const T& value);
template <class T>
T unpack(std::string_view bytes);

using Fields = std::map<std::string, std::variant<std::string, std::uint64_t, bool, std::vector<std::string>>>;

// One run, as `run`, `replay` and `shrink` tell of it.
struct RunRecord {
    TraceHeader header;
    Report report;
    Fields more{};
};

// Each of these is one object and a line break, in ASCII.
std::string json_text(const Fields& fields);
std::string json_text(const RunRecord& run);
// The fields of the worst, and all of them under "traces".
std::string json_text(const RunRecord& worst, std::span<const RunRecord> all);
std::string json_text(const Nondeterminism& found);
std::string json_text(const Results& results);

// Reads what `json_text` wrote. It throws CommandError, which names the file.
Results read_results(const std::string& path);

}  // namespace sluice::runner
