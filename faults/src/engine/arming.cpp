#include "arming.hpp"

#include <algorithm>

#include "host_faults.hpp"

namespace sluice::detail {
namespace {

std::vector<Fault> faults_of(const Chaos& chaos, const Chooser& chooser) {
    std::vector<Fault> faults;
    for (const FaultKind kind : all_fault_kinds()) {
        const KindInfo& info = info_of(kind);
        const auto listed = [&](const auto& kinds) { return std::ranges::find(kinds, kind) != kinds.end(); };
        if (listed(chaos.except) || !(chaos.kinds.empty() ? info.on_the_wire() : listed(chaos.kinds))) {
            continue;
        }
        // A kind that is off stays armed with no chance, so that a search or a replay can still make it fire.
        const std::uint64_t bits =
            chooser.bits({.kind = ChoiceKind::Fault, .who = Name{info.name}.hash(), .where = Name{chaos.at}.hash()});
        const bool on = bits % 2 == 1;
        Fault& fault = faults.emplace_back(kind, chaos.at);
        fault.when.chance = on ? chaos.chance / static_cast<double>(1U << scale(bits, 6)) : 0;
        if (info.length && chaos.longest) {
            fault.length =
                Span{std::min(info.length->least, *chaos.longest), std::min(info.length->most, *chaos.longest)};
        }
    }
    return faults;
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
    for (const Fault& fault : faults_of(chaos, executor.chooser)) {
        injector_for(executor, fault.kind).arm(fault, lines, &tally);
    }
}

}  // namespace sluice::detail
