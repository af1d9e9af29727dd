// Reads the steps of a script, for the files that can hold some: scripts and rigs.
#pragma once

#include <variant>

#include <sluice/script.hpp>

#include "script_table.hpp"

namespace sluice::detail {

struct ScriptStep {
    std::variant<Fault, Chaos, RunFirst> step;
    ScriptLines lines;
};

// These throw ScriptError. `what` is such as "a script".
toml::table parse_toml(std::string_view text, const std::string& what);
std::vector<ScriptStep> read_steps(const ScriptTable& top);

// The keys that `read_steps` reads, beside any that the file has of its own.
std::vector<std::string_view> with_keys_of_steps(std::vector<std::string_view> keys);

void arm_step(SimExecutor& executor, const ScriptStep& step);

}  // namespace sluice::detail
