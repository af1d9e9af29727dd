// What the injector says about a run: how often faults fired, what was not covered, and which names were wrong.
#include <algorithm>
#include <iterator>

#include "fault_coverage.hpp"
#include "injector.hpp"

namespace sluice::detail {

namespace {

std::string awaited_occasion(const Armed& armed) {
    return armed.occasions == 0 ? "nothing happened that it could strike"
                                : "it waited for occasion " + std::to_string(armed.fault.when.nth) +
                                      ", and the last was number " + std::to_string(armed.occasions);
}

}  // namespace

bool Injector::is_armed(FaultKind kind) const {
    return std::ranges::any_of(unhealed_, [kind](const Armed* armed) { return armed->fault.kind == kind; });
}

std::uint64_t Injector::times_fired(FaultKind kind, std::string_view name, std::string_view at) const {
    const auto found = fired_.find({kind, std::string{name}, std::string{at}});
    return found != fired_.end() ? found->second : 0;
}

SeenNames::Names Injector::model_fault_names(std::string_view at) const {
    SeenNames::Names names;
    for (const Declared& one : declared_) {
        if (one.kind == FaultKind::ModelFault && (at.empty() || std::ranges::count(one.target->names(), at) > 0)) {
            names.insert(one.name);
        }
    }
    return names;
}

void Injector::report_coverage() {
    std::vector<Tally>& exercised = executor_.verdicts.report.exercised;
    for (Tally& chaos : chaoses_) {
        chaos.seen = chaos.hit = 0;  // a run may be finished twice
    }
    CoverageNames names;
    for (const Armed& armed : armed_) {
        if (Tally* const chaos = armed.chaos.tally) {
            chaos->seen += armed.occasions;
            chaos->hit += armed.fired;
        } else if (armed.fault.when.chance) {
            exercised.push_back(
                coverage_of(armed, names, !armed.info.needs_target() || !targets_of(armed).empty(), executor_.now()));
        }
    }
    std::ranges::transform(chaoses_, std::back_inserter(exercised), explained_chaos);
}

void Injector::finish() {
    report_coverage();
    for (const Armed& armed : armed_) {
        const Fault& fault = armed.fault;
        const bool unmet = armed.fired == 0 && !fault.optional && !fault.when.chance;
        if (!unmet && fault.at.empty() && fault.name.empty() && fault.when.event.empty()) {
            continue;
        }
        const ScriptedStep step{
            executor_, armed.lines,
            "the fault " + std::string{armed.kind_name()} + (fault.at.empty() ? "" : " at " + fault.at)};
        check_names(armed, step);
        if (unmet) {
            step.unmet(fault.when.nth > armed.occasions ? awaited_occasion(armed)
                                                        : "its trigger never came, or there was nothing to strike");
        }
    }
}

void Injector::check_names(const Armed& armed, const ScriptedStep& step) {
    const Fault& fault = armed.fault;
    const bool needs_target = armed.info.needs_target();
    if (needs_target && !fault.at.empty() && targets_of(armed).empty()) {
        SeenNames::Names names;
        for (const Target* const target : targets_) {
            if (armed.info.on_the_wire() ? target->link != nullptr : target->place == Place::Disk) {
                names.emplace(target->label().text());
            }
        }
        step.require_known("at", fault.at, armed.info.on_the_wire() ? "device or link" : "disk", names);
    }
    if (fault.kind == FaultKind::ModelFault && armed.chaos.tally == nullptr && !fault.name.empty()) {
        step.require_known("name", fault.name, "model's fault", model_fault_names(fault.at));
    }
    if (fault.optional) {
        return;
    }
    if (!needs_target && !fault.at.empty()) {
        const SeenNames& seen = executor_.extension<SeenNames>();
        const bool at_call = armed.info.place == Place::Call;
        SeenNames::Names names = at_call ? seen.events : seen.jobs;
        names.insert(buttons.begin(), buttons.end());
        step.suspect_misspelling("at", fault.at, at_call ? "fault point" : "job", names);
    }
    if (!fault.when.event.empty()) {
        step.suspect_misspelling("event", fault.when.event, "event", executor_.extension<SeenNames>().events);
    }
}

}  // namespace sluice::detail
