// Files and folders that commands write. Each function throws CommandError, with the path and the cause.
#pragma once

#include <string>
#include <string_view>

#include <sluice/trace.hpp>

namespace sluice::runner {

// Makes the folder and its parents, and proves that a file can be written there.
void make_folder(const std::string& path);

// Proves that the file can be made, before the work that fills it. An empty path is no file.
void check_writable(const std::string& path);

// Takes away an earlier result, so that it cannot be mistaken for this one's.
void remove_stale(const std::string& path);

void refuse_to_overwrite(const std::string& input, const std::string& output);

// Writes it with the identity of this build.
void save_trace(const std::string& path, Trace& trace);

// Letters, digits and dashes alone.
std::string scenario_file_stem(const std::string& scenario);

// The same, but it differs for runs that differ, however their names are flattened.
std::string failure_file_stem(const std::string& scenario, const Report& report, std::uint64_t seed);

}  // namespace sluice::runner
