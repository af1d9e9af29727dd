// The folder in which guided campaigns keep their runs. Each file is a trace with choices and no events, and is named
// after its contents, so that to merge two folders is to copy the files of one into the other.
#pragma once

#include <functional>
#include <string>

#include <sluice/trace.hpp>

namespace sluice::runner {

// Where it is, unless `--corpus` says otherwise.
std::string corpus_in(const std::string& output_folder);

// These throw CommandError, which names the file.

// In the order of their names, until `use` gives false.
void read_stored_runs(const std::string& folder, const std::string& scenario, const std::function<bool(Trace)>& use);
void store_run(const std::string& folder, Trace run);
void copy_stored_runs(const std::string& from, const std::string& to);

}  // namespace sluice::runner
