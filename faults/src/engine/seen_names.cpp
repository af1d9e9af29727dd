#include "seen_names.hpp"

#include <algorithm>

#include "text/nearest.hpp"

namespace sluice::detail {
namespace {

void remember(SeenNames::Names& names, std::string_view name) {
    // Names that a program makes up as it goes must not fill the memory of a long run.
    constexpr std::size_t most_names = 4096;
    if (!name.empty() && names.size() < most_names && !names.contains(name)) {
        names.emplace(name);
    }
}

}  // namespace

SeenNames::SeenNames(SimExecutor& executor) {
    for (const JobRecord* const job : live_jobs(executor.kernel)) {
        remember(jobs, job->name().text());
    }
}

EventKinds SeenNames::kinds_read() const {
    EventKinds kinds = named_kinds();
    kinds.add({EventKind::Submitted});
    return kinds;
}

void SeenNames::record(const Event& event, const Caption& caption) {
    if (event.kind == EventKind::Submitted) {
        remember(jobs, caption.name.text());
    } else if (event.kind == EventKind::Waiting) {
        remember(objects, caption.name.text());
    } else if (is_named_event(event)) {
        remember(events, caption.name.text());
    }
}

std::string suggestion_for(std::string_view typed, const SeenNames::Names& known) {
    if (const auto near = nearest(typed, known, 1); !near.empty()) {
        return "; did you mean '" + near.front() + "'?";
    }
    constexpr std::size_t most_listed = 50;
    std::string list;
    std::size_t listed = 0;
    for (auto name = known.begin(); name != known.end() && listed < most_listed; ++name) {
        list += (listed++ == 0 ? "; known names: " : ", ") + *name;
    }
    return list;
}

void throw_script_error(std::uint32_t line, std::string_view key, std::string_view reason) {
    throw ScriptError("line " + std::to_string(line) + (key.empty() ? "" : ", key '" + std::string{key} + "'") + ": " +
                      std::string{reason});
}

void ScriptedStep::require_known(std::string_view key, const std::string& name, std::string_view what,
                                 const SeenNames::Names& known) const {
    // A run that failed early may not have come as far as the name.
    if (known.contains(name) || executor.verdicts.failed()) {
        return;
    }
    const std::string reason = "there is no " + std::string{what} + " '" + name + "'" + suggestion_for(name, known);
    if (lines.empty()) {
        return unmet(reason);
    }
    const auto found = lines.find(key);
    throw_script_error(found != lines.end() ? found->second.line : line(),
                       found != lines.end() ? found->second.typed : key, reason);
}

void ScriptedStep::suspect_misspelling(std::string_view key, const std::string& name, std::string_view what,
                                       const SeenNames::Names& known) const {
    if (!name.empty() && !known.contains(name) && !nearest(name, known, 1).empty()) {
        require_known(key, name, what, known);
    }
}

void ScriptedStep::unmet(std::string_view why) const {
    executor.verdicts.fail({.time = executor.now()}, Verdict::ScriptUnmet, title,
                           title + (lines.empty() ? "" : " (line " + std::to_string(line()) + " of the script)") +
                               " never happened: " + std::string{why});
}

std::vector<JobRecord*> live_jobs(const Kernel& kernel) {
    std::vector<JobRecord*> jobs;
    const auto add = [&](const Family& family) {
        for (JobRecord& job : family.children) {
            jobs.push_back(&job);
        }
    };
    add(kernel.residents());
    add(kernel.detached());
    for (std::size_t at = 0; at < jobs.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
        const RunningJob* const run = jobs[at]->run;
        for (const ScopeState* scope = run != nullptr ? run->outermost : nullptr; scope != nullptr;
             scope = scope->inner) {
            add(scope->family);
        }
    }
    std::ranges::sort(jobs, {}, &JobRecord::number);
    return jobs;
}

}  // namespace sluice::detail
