// The names that a run has used, and what to say about a scripted step that names none of them or never happens.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "executor/sim_executor.hpp"

namespace sluice::detail {

class SeenNames final : public Extension {
public:
    using Names = std::set<std::string, std::less<>>;

    explicit SeenNames(SimExecutor& executor);

    static EventKinds named_kinds() { return {EventKind::Note, EventKind::FaultPoint, EventKind::Sometimes}; }
    static bool is_named_event(const Event& event) {
        return event.kind == EventKind::Note || event.kind == EventKind::FaultPoint ||
               (event.kind == EventKind::Sometimes && event.code != 0);
    }

    [[nodiscard]] EventKinds kinds_read() const override;
    void record(const Event& event, const Caption& caption) override;

    Names jobs;
    Names events;
    Names objects;  // that waits named, once it has been given those events
};

struct ScriptKey {
    std::uint32_t line = 0;
    std::string typed;
};

// Where each key of a step stands in its script, and under "" where the step begins. Empty for a step written in C++.
using ScriptLines = std::map<std::string, ScriptKey, std::less<>>;

// A mistake in a TOML script throws ScriptError. The same in C++ is the verdict ScriptUnmet, as is a step that was
// spelt right and never happened.
struct ScriptedStep {
    SimExecutor& executor;
    const ScriptLines& lines;
    std::string title;

    [[nodiscard]] std::uint32_t line() const { return lines.at("").line; }
    void require_known(std::string_view key, const std::string& name, std::string_view what,
                       const SeenNames::Names& known) const;
    // For names that one run may lack and the next may have: only a near miss counts as a mistake.
    void suspect_misspelling(std::string_view key, const std::string& name, std::string_view what,
                             const SeenNames::Names& known) const;
    void unmet(std::string_view why) const;
};

// "; did you mean 'stage'?", or the names that there are.
std::string suggestion_for(std::string_view typed, const SeenNames::Names& known);

[[noreturn]] void throw_script_error(std::uint32_t line, std::string_view key, std::string_view reason);

// Every job that has not settled, oldest first.
std::vector<JobRecord*> live_jobs(const Kernel& kernel);

}  // namespace sluice::detail
