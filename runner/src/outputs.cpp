#include "outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include <sluice/name.hpp>
#include <sluice/trace_file.hpp>

#include "console.hpp"
#include "file/whole_file.hpp"
#include "inputs.hpp"
#include "process/child.hpp"
#include "runs/release.hpp"

namespace sluice::runner {

void make_folder(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error) {
        throw CommandError{fmt::format("cannot make the output folder {}: {}", path, error.message())};
    }
    // A real write, because a full disk still lets an empty file be made.
    const std::string probe =
        fmt::format("{}/.sluice-probe-{}-{}", path, ::getpid(), Clock::now().time_since_epoch().count());
    const Result<void, std::string> written = write_whole_file(probe, "?");
    std::filesystem::remove(probe, error);
    if (!written) {
        throw CommandError{fmt::format("cannot write in the output folder {}: {}", path,
                                       written.error().substr(written.error().rfind(": ") + 2))};
    }
}

void check_writable(const std::string& path) {
    // To open and close a named pipe would end its reader.
    if (std::error_code ignored; !path.empty() && !std::filesystem::is_fifo(path, ignored)) {
        require(WholeFile{path}.status());
    }
}

void remove_stale(const std::string& path) {
    std::error_code error;
    if (std::filesystem::is_regular_file(std::filesystem::symlink_status(path, error)) &&
        !std::filesystem::remove(path, error) && error) {
        throw CommandError{fmt::format("cannot remove the earlier {}: {}", path, error.message())};
    }
}

void refuse_to_overwrite(const std::string& input, const std::string& output) {
    if (std::error_code ignored; std::filesystem::equivalent(input, output, ignored)) {
        throw CommandError{output + ": that is the trace itself, which would be lost; name another file"};
    }
}

void save_trace(const std::string& path, Trace& trace) {
    trace.header.build = build_identity();
    detail::stamp_release(trace.header);
    require(write_trace(path, trace));
}

std::string scenario_file_stem(const std::string& scenario) {
    constexpr std::size_t longest_name = 80;
    std::string stem;
    for (const char letter : scenario.substr(0, longest_name) + "/") {
        if ((letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
            stem += letter;
        } else if (!stem.empty() && !stem.ends_with('-')) {
            stem += '-';
        }
    }
    return stem;
}

std::string failure_file_stem(const std::string& scenario, const Report& report, std::uint64_t seed) {
    const std::string identity = fmt::format("{} {} {} {}", scenario.size(), scenario, report.property, report.digest);
    const std::uint64_t hash = Name{identity}.hash();
    return fmt::format("{}{}-{}-{:08x}", scenario_file_stem(scenario), to_string(report.verdict), seed,
                       (hash ^ (hash >> 32U)) & 0xffffffffU);
}

}  // namespace sluice::runner
