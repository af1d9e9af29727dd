#include "fault_coverage.hpp"

#include <algorithm>

namespace sluice::detail {
namespace {

std::string coverage_name(const Armed& armed) {
    const Fault& fault = armed.fault;
    std::string name = "the fault ";
    name += armed.info.name;
    if (!fault.at.empty()) {
        name.append(" at ").append(fault.at);
    }
    if (!fault.when.match.empty()) {
        name.append(" matching \"").append(fault.when.match).append("\"");
    }
    if (armed.alike > 0) {
        name.append(" (number ").append(std::to_string(armed.alike + 1)).append(" of its kind there)");
    }
    return name;
}

std::string why_no_occasion(const Armed& armed, bool has_target) {
    const Trigger& when = armed.fault.when;
    if (!armed.other_case.empty()) {
        return "nothing contains \"" + when.match + "\", but \"" + armed.other_case +
               "\" was seen, which differs only in case";
    }
    if (armed.passed_over) {
        return "no command or call there contains \"" + when.match + "\"";
    }
    if (!has_target) {
        return "there is no such device, link or disk";
    }
    if (!armed.ever_open) {
        return when.event.empty() ? "its time never came" : "the event \"" + when.event + "\" never came";
    }
    if (!armed.fault.at.empty() && !armed.info.needs_target()) {
        const bool at_call = armed.info.place == Place::Call;
        return (at_call ? "no job came to a fault point or a boundary named \"" : "no job waited that is named \"") +
               armed.fault.at + "\"";
    }
    return armed.healed ? "nothing that it strikes came before heal()" : "nothing that it strikes came after inject()";
}

}  // namespace

void note_mismatch(Armed& armed, std::string_view request) {
    armed.passed_over = true;
    if (armed.other_case.empty()) {
        const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
        const auto found = std::ranges::search(request, armed.fault.when.match, {}, lower, lower);
        armed.other_case.assign(found.begin(), found.end());
    }
}

Tally coverage_of(const Armed& armed, bool has_target) {
    return {Tally::Kind::Chance, coverage_name(armed), armed.occasions, armed.fired,
            armed.occasions == 0 ? why_no_occasion(armed, has_target) : std::string{}};
}

Tally explained_chaos(Tally chaos) {
    if (chaos.hit == 0) {
        chaos.cause = chaos.seen == 0 ? "nothing that its kinds strike came after chaos()"
                                      : "it had occasions, so raise its chance or make more runs";
    }
    return chaos;
}

}  // namespace sluice::detail
