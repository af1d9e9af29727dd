#include "arming.hpp"

#include <algorithm>

#include "host_faults.hpp"

namespace sluice::detail {
namespace {

bool lists(const std::vector<FaultKind>& kinds, FaultKind kind) {
    return std::ranges::find(kinds, kind) != kinds.end();
}

Fault fault_of(const Chaos& chaos, FaultKind kind, const std::string& name, const Chooser& chooser) {
    const KindInfo& info = info_of(kind);
    const Name who{name.empty() ? info.name : name};
    // A kind that is off stays armed with no chance, so that a search or a replay can still make it fire.
    const std::uint64_t bits =
        chooser.bits({.kind = ChoiceKind::Fault, .who = who.hash(), .where = Name{chaos.at}.hash()});
    Fault fault{.kind = kind, .at = chaos.at, .name = name};
    fault.when.chance = bits % 2 == 1 ? chaos.chance / static_cast<double>(1U << scale(bits, 6)) : 0;
    if (info.length && chaos.longest) {
        fault.length = Span{std::min(info.length->least, *chaos.longest), std::min(info.length->most, *chaos.longest)};
    }
    return fault;
}

}  // namespace

std::optional<Objection> objection_to(const Chaos& chaos) {
    if (chaos.longest && *chaos.longest <= Duration{}) {
        return Objection{"longest", "a length is more than zero"};
    }
    for (const FaultKind kind : chaos.kinds) {
        if (auto objection = objection_to(Fault{.kind = kind, .at = chaos.at})) {
            return objection;
        }
    }
    return objection_to(Fault{.when = {.chance = chaos.chance}});
}

std::optional<Objection> objection_to(const RunFirst& step) {
    if (step.when.empty() || step.run.empty()) {
        return Objection{step.when.empty() ? "when" : "run", "it needs the name of a job"};
    }
    return step.nth == 0 ? std::optional{Objection{"nth", "waits count from 1"}} : std::nullopt;
}

void arm(SimExecutor& executor, const Fault& fault, const ScriptLines& lines) {
    injector_for(executor, fault.kind).arm(fault, lines);
}

void arm(SimExecutor& executor, const Chaos& chaos, const ScriptLines& lines) {
    Tally& tally = executor.extension<Injector>().add_chaos(chaos.at);
    const auto arm_kind = [&executor, &tally, chaos, lines](FaultKind kind, const std::string& name) {
        if (!lists(chaos.except, kind)) {
            injector_for(executor, kind)
                .arm(fault_of(chaos, kind, name, executor.chooser), lines,
                     {&tally, chaos.kinds.empty(), chaos.chance > 0});
        }
    };
    for (const FaultKind kind : all_fault_kinds()) {
        if (kind != FaultKind::ModelFault &&
            (chaos.kinds.empty() ? info_of(kind).is_default() : lists(chaos.kinds, kind))) {
            arm_kind(kind, {});
        }
    }
    executor.extension<Injector>().follow_declarations([arm_kind, chaos,
                                                        taken = std::set<std::pair<FaultKind, std::string>>{}](
                                                           const Injector::Declared& one) mutable {
        const bool wanted = chaos.kinds.empty() || (one.kind == FaultKind::ModelFault && lists(chaos.kinds, one.kind));
        const bool aimed = chaos.at.empty() || std::ranges::count(one.target->names(), chaos.at) > 0;
        if (wanted && aimed && taken.emplace(one.kind, one.name).second) {
            arm_kind(one.kind, one.name);
        }
    });
}

}  // namespace sluice::detail
