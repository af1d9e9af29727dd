#include "fault_coverage.hpp"

#include "text/varying.hpp"

#include <algorithm>

namespace sluice::detail {
namespace {

// Runs are summed by this name. A scenario may draw the numbers in a `match`, so they are left out of it.
std::string coverage_name(const Armed& armed, CoverageNames& names) {
    const Fault& fault = armed.fault;
    std::string name = "the fault ";
    name += armed.kind_name();
    if (!fault.at.empty()) {
        name.append(" at ").append(fault.at);
    }
    if (!fault.when.match.empty()) {
        name.append(" matching \"").append(without_numbers(fault.when.match)).append("\"");
    }
    if (!fault.when.reply.empty()) {
        name.append(" at the reply \"").append(without_numbers(fault.when.reply)).append("\"");
    }
    if (const std::uint64_t number = ++names[name]; number > 1) {
        name.append(" (number ").append(std::to_string(number)).append(" of its kind there)");
    }
    return name;
}

std::string why_no_occasion(const Armed& armed, bool has_target) {
    const Trigger& when = armed.fault.when;
    if (armed.occasions > 0 && (armed.info.happens() || !when.every)) {
        return armed.first_chance ? "the run ended before its delay could pass"
                                  : "no job or on_abort() named \"" + armed.fault.at + "\" was there to abort";
    }
    if (!armed.other_case.empty()) {
        return "nothing contains \"" + when.match + "\", but \"" + armed.other_case +
               "\" was seen, which differs only in case";
    }
    if (armed.seen_in_reply) {
        return "no command contains \"" + when.match + "\", but a reply does; to match replies, use `reply`";
    }
    if (armed.passed_over && !when.reply.empty()) {
        return "no reply there contains \"" + when.reply + "\"" +
               (when.match.empty() ? "" : " and answers such a command");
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
    if (when.every && armed.occasions == 0) {
        return "the run is too short for a fault that comes every " + to_string(*when.every);
    }
    if (!armed.fault.at.empty() && !armed.info.needs_target()) {
        const bool at_call = armed.info.place == Place::Call;
        return (at_call ? "no job came to a fault point or a boundary named \"" : "no job waited that is named \"") +
               armed.fault.at + "\"";
    }
    std::string none =
        armed.healed ? "nothing that it strikes came before heal()" : "nothing that it strikes came once it was armed";
    switch (armed.fault.kind) {
        case FaultKind::Spike:
        case FaultKind::StaleReading:
        case FaultKind::StuckReading:
        case FaultKind::Drift: return none + "; a model has to pass its readings through sense()";
        case FaultKind::NoEffect:
        case FaultKind::PartialEffect: return none + "; a model has to pass its amounts through portion()";
        default: break;
    }
    const bool needs_request = armed.info.manner == Manner::StrikesCommand && !armed.healed;
    return needs_request ? none + "; compare the host's baud rate and line ends with the device's" : none;
}

}  // namespace

void note_mismatch(Armed& armed, const Operation& operation) {
    const std::string_view request = operation.request;
    armed.passed_over = true;
    if (request.contains(armed.fault.when.match)) {
        return;
    }
    armed.seen_in_reply = armed.seen_in_reply || operation.reply.contains(armed.fault.when.match);
    if (armed.other_case.empty()) {
        const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
        const auto found = std::ranges::search(request, armed.fault.when.match, {}, lower, lower);
        armed.other_case.assign(found.begin(), found.end());
    }
}

Tally coverage_of(const Armed& armed, CoverageNames& names, bool has_target, Instant end) {
    const Duration delay = armed.fault.when.delay.value_or(Duration{}).least;
    const bool could_fire =
        armed.fired > 0 || (armed.occasions > 0 && armed.first_chance && *armed.first_chance + delay <= end);
    return {Tally::Kind::Chance, coverage_name(armed, names), could_fire ? armed.occasions : 0, armed.fired,
            could_fire ? std::string{} : why_no_occasion(armed, has_target)};
}

Tally explained_chaos(Tally chaos) {
    if (chaos.hit == 0) {
        chaos.cause = chaos.seen == 0 ? "nothing that its kinds strike came after chaos()"
                                      : "it had occasions, so raise its chance or make more runs";
    }
    return chaos;
}

}  // namespace sluice::detail
