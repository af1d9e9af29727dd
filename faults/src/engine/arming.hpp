// The three sorts of scripted step, whether they were written in C++ or in TOML. Arm a step only if `objection_to`
// finds nothing wrong with it.
#pragma once

#include <sluice/script.hpp>

#include "fault_kinds.hpp"
#include "seen_names.hpp"

namespace sluice::detail {

std::optional<Objection> objection_to(const Chaos& chaos);
std::optional<Objection> objection_to(const RunFirst& step);

void arm(SimExecutor& executor, const Fault& fault, const ScriptLines& lines);
void arm(SimExecutor& executor, const Chaos& chaos, const ScriptLines& lines);
void arm(SimExecutor& executor, const RunFirst& step, const ScriptLines& lines);

}  // namespace sluice::detail
