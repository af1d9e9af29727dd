#include "corpus_folder.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include <sluice/trace_file.hpp>

#include "base/hash.hpp"
#include "console.hpp"
#include "outputs.hpp"

namespace sluice::runner {
namespace {

constexpr std::string_view stored_run_ending = ".choices";

std::set<std::filesystem::path> stored_runs_in(const std::string& folder) {
    std::set<std::filesystem::path> files;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
        // Some systems put a hidden file of their own beside each that they copy.
        if (entry.path().extension() == stored_run_ending && !entry.path().filename().string().starts_with('.')) {
            files.insert(entry.path());
        }
    }
    if (error && error != std::errc::no_such_file_or_directory) {
        throw CommandError{fmt::format("cannot read the folder {}: {}", folder, error.message())};
    }
    return files;
}

Trace read_stored_run(const std::filesystem::path& file) {
    Result<Trace, std::string> run = read_trace(file);
    if (!run) {
        throw CommandError{run.error() + "; delete that file, and the rest of the corpus can be used"};
    }
    return std::move(*run);
}

}  // namespace

std::string corpus_in(const std::string& output_folder) { return std::filesystem::path{output_folder} / "corpus"; }

void read_stored_runs(const std::string& folder, const std::string& scenario, const std::function<bool(Trace)>& use) {
    for (const std::filesystem::path& file : stored_runs_in(folder)) {
        if (file.filename().string().starts_with(scenario_file_stem(scenario))) {
            if (Trace run = read_stored_run(file); run.header.scenario == scenario && !use(std::move(run))) {
                return;
            }
        }
    }
}

void store_run(const std::string& folder, Trace run) {
    std::uint64_t hash = detail::combine(Name{run.header.scenario}.hash(), run.header.seed);
    for (const auto& [key, value, label] : run.choices) {
        for (const std::uint64_t number : {key.who, key.where, key.nth, value}) {
            hash = detail::combine(hash, number);
        }
    }
    save_trace(fmt::format("{}/{}{:016x}{}", folder, scenario_file_stem(run.header.scenario), hash, stored_run_ending),
               run);
}

void copy_stored_runs(const std::string& from, const std::string& to) {
    const std::set<std::filesystem::path> files = stored_runs_in(from);
    if (!files.empty()) {
        make_folder(to);
    }
    for (const std::filesystem::path& file : files) {
        if (std::error_code ignored; !std::filesystem::exists(to / file.filename(), ignored)) {
            require(write_trace(to / file.filename(), read_stored_run(file)));
        }
    }
}

}  // namespace sluice::runner
