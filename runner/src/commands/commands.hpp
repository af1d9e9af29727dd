// What each command is asked to do. command_line.cpp fills these in, and each has a file of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/describe.hpp>
#include <sluice/export.hpp>
#include <sluice/search.hpp>

#include "campaign/corpus_folder.hpp"
#include "campaign/results.hpp"
#include "console.hpp"
#include "process/child.hpp"

namespace sluice::runner {

// What the commands that run scenarios have in common.
struct RunSettings {
    SimulationOptions options{};
    std::string script_file{};
    Isolation isolation{};
};

struct ReportSettings {
    std::string folder{};
    std::string junit_file{};
    bool json = false;
    bool tap = false;
    bool quiet = false;
};

struct ListCommand {
    std::vector<std::string> globs{};
    bool json = false;
};

struct RunCommand {
    std::string scenario{};
    RunSettings settings{};
    std::string trace_file{};
    bool json = false;
};

struct SlurmSettings {
    std::uint64_t shards = 0;  // 0 means that Slurm is not used
    std::vector<std::string> sbatch_words{};
    std::uint64_t retries = 2;
    bool resume = false;
};

inline constexpr std::uint64_t default_runs = 1000;
inline constexpr std::uint64_t default_shrink_runs = 5000;
inline constexpr const char* default_folder = "sluice-out";

struct CampaignCommand {
    std::vector<std::string> globs{};
    std::vector<std::string> excluded{};
    RunSettings settings{};
    std::uint64_t runs = 0;  // 0 means that the option was not given
    Duration time_limit{};
    std::uint64_t workers = 0;  // 0 means one for each processor
    std::uint64_t shrink_runs = default_shrink_runs;
    Shard shard{};
    bool fail_fast = false;
    bool require_coverage = false;
    ReportSettings report{.folder = default_folder};
    SlurmSettings slurm{};
    bool guided = false;
    std::string corpus{};

    [[nodiscard]] std::string corpus_folder() const { return corpus.empty() ? corpus_in(report.folder) : corpus; }
};

struct SearchCommand {
    std::vector<std::string> globs{};
    std::vector<std::string> excluded{};
    std::optional<Sweep> sweep{};  // without one, the search is exhaustive
    std::uint64_t seeds = 1;
    Bounds bounds{};
    RunSettings settings{};
    Duration time_limit{};
    std::uint64_t shrink_runs = default_shrink_runs;
    bool fail_fast = false;
    bool require_coverage = false;
    ReportSettings report{.folder = default_folder};
};

struct ReplayCommand {
    std::vector<std::string> traces{};
    Isolation isolation{};
    std::string new_trace_file{};
    std::string scenario{};  // in place of the one that a trace names
    bool regress = false;
    std::uint64_t regress_runs = 500;
    bool json = false;
};

struct ShrinkCommand {
    std::string trace{};
    std::string out{};
    std::uint64_t runs = 4 * default_shrink_runs;
    Isolation isolation{};
    bool json = false;
};

struct ServeCommand {
    std::string rig_file{};
    std::uint64_t seed = 0;
    std::string address{};             // to bind to, in place of loopback
    std::vector<std::string> links{};  // each is "DEVICE=PATH"
    std::string trace_file = "serve.trace";
    Duration time_limit = Duration::max();
    bool json = false;
    bool quiet = false;
};

struct ShowCommand {
    std::string trace{};
    EventFilter filter{};
    bool summary_only = false;
    bool json = false;
};

struct RecoverCommand {
    std::string ring{};
    std::string out{};
    bool json = false;
};

struct DiffCommand {
    std::string left{};
    std::string right{};
    bool wire_only = false;
    bool json = false;
};

struct ExportCommand {
    std::string trace{};
    ExportFormat format = ExportFormat::Html;
    std::string out{};
    bool json = false;
};

struct MergeCommand {
    std::vector<std::string> folders{};
    bool require_coverage = false;
    ReportSettings report{};
};

Exit execute(const ListCommand& command);
Exit execute(const RunCommand& command);
Exit execute(const CampaignCommand& command);
Exit execute(const SearchCommand& command);
Exit execute(const ReplayCommand& command);
Exit execute(const ShrinkCommand& command);
Exit execute(const ServeCommand& command);
Exit execute(const ShowCommand& command);
Exit execute(const RecoverCommand& command);
Exit execute(const DiffCommand& command);
Exit execute(const ExportCommand& command);
Exit execute(const MergeCommand& command);

inline Exit exit_for(const Report& report) { return report.verdict == Verdict::Passed ? Exit::Passed : Exit::Failed; }

}  // namespace sluice::runner
