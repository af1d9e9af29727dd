#include "bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>

#include "file/readers.hpp"
#include "models/dialogue.hpp"
#include "system/process.hpp"
#include "text/printable.hpp"
#include "world/sim_device.hpp"

namespace sluice::rig {

namespace {

// `if_unclear` is the answer for text that is no number where there are bounds, for a value in another case, and for a
// byte whose number is wanted.
bool is_met(const Condition& condition, const std::string& value, bool if_unclear) {
    if (!condition.values.empty()) {
        return std::ranges::any_of(condition.values, [&](const std::string& one) {
            const bool is_its_byte =
                value.size() == 1 && !number_in(value) && number_in(one) == static_cast<unsigned char>(value[0]);
            return is_same_value(one, value) ||
                   (if_unclear && (is_its_byte || strcasecmp(one.c_str(), value.c_str()) == 0));
        });
    }
    const std::optional<double> number = number_in(value);
    return number ? *number >= condition.least.value_or(*number) && *number <= condition.most.value_or(*number)
                  : if_unclear && !value.empty();
}

bool are_all_met(const auto& parts, bool if_unclear) {
    return std::ranges::all_of(parts, [&](const auto& one) { return is_met(*one.first, one.second(), if_unclear); });
}

std::string wanted_by(const Condition& condition) {
    if (!condition.values.empty()) {
        std::string values;
        for (const std::string& value : condition.values) {
            values += (values.empty() ? "" : " or ") + value;
        }
        return values;
    }
    const std::string least = condition.least ? fmt::format("at least {}", *condition.least) : "";
    return least + (condition.most ? fmt::format("{}at most {}", least.empty() ? "" : " and ", *condition.most) : "");
}

// `are_wanted` is false if the check forbids them to be met together.
std::string described(const auto& parts, bool are_wanted) {
    std::string text;
    for (const auto& [condition, value] : parts) {
        if (!are_wanted || !is_met(*condition, value(), false)) {
            text += (text.empty() ? "" : ", and ") + condition->part + " of " + condition->device + " is " + value() +
                    (are_wanted ? ", not " + wanted_by(*condition) : "");
        }
    }
    return text;
}

void refuse_outside(const Condition& condition, State::Range range) {
    const auto refuse = [&](const std::string& wanted) {
        const std::string bounds =
            range.most < State::Range{}.most ? fmt::format(" from {} to {}", range.least, range.most) : "";
        detail::throw_script_error(condition.line, condition.part,
                                   "it is never " + wanted + ", but only a number" + bounds);
    };
    for (const std::string& value : condition.values) {
        const std::optional<double> number = worth_of(value);
        if (!number || *number < range.least || *number > range.most) {
            refuse("'" + value + "'");
        }
    }
    if (condition.least > range.most || condition.most.value_or(range.least) < range.least) {
        refuse(wanted_by(condition));
    }
}

// After any other fault, what a device hears may not be what the program meant to send.
bool leaves_requests_whole(std::string_view fault) {
    using enum FaultKind;
    return std::ranges::any_of(std::array{LateReply, DropReply, DuplicateReply, CorruptReply, Unsolicited, CutFrame,
                                          SplitFrame, MergeFrames, Trickle, SlowExecution, ExecutionError},
                               [fault](FaultKind kind) { return to_string(kind) == fault; });
}

Link& make_link(Simulation& sim, const Wire& wire) {
    Link& link = wire.kind == Wire::Kind::Serial ? sim.serial_link(wire.link, wire.serial)
                 : wire.kind == Wire::Kind::Tcp  ? sim.tcp_link(wire.link)
                                                 : sim.udp_link(wire.link);
    if (wire.latency) {
        link.set_latency(*wire.latency);
    }
    return link;
}

}  // namespace

Bench& Bench::set_up(Simulation& sim, const Rig& rig) {
    auto& bench = detail::executor_of(sim).extension<Bench>();
    std::ranges::for_each(rig.devices, [&](const RigDevice& device) { bench.add_device(sim, rig, device); });
    std::ranges::for_each(rig.checks, [&](const Check& check) { bench.add_check(sim, check); });
    return bench;
}

void Bench::add_device(Simulation& sim, const Rig& rig, const RigDevice& device) {
    const Wire& wire = rig.wires[device.wire];
    try {
        if (device.wire == links.size()) {
            links.push_back(&make_link(sim, wire));
        }
        states_[device.name] = device.model.make(sim, {device.name, wire.link});
        if (wire.is_shared) {
            states_[device.name].unknown_request = nullptr;  // it also hears what is meant for the others
        }
        devices_.push_back(&device_named(sim, device.name));
    } catch (const Misuse& error) {
        detail::throw_script_error(device.lines.at("").line, {},
                                   "in the device '" + device.name + "', " + error.what());
    }
}

State::Part Bench::part(std::string_view device, std::string_view name) const {
    const auto state = states_.find(device);
    if (State::Part found = state != states_.end() ? state->second.part(name) : nullptr) {
        return found;
    }
    detail::SeenNames::Names names;
    if (state == states_.end()) {
        std::ranges::for_each(states_, [&](const auto& known) { names.insert(known.first); });
        throw Misuse("there is no device '" + std::string{device} + "'" + detail::suggestion_for(device, names));
    }
    std::ranges::for_each(state->second.parts, [&](const auto& known) { names.insert(known.first); });
    throw Misuse("the state of '" + std::string{device} + "' has no part '" + std::string{name} + "'" +
                 detail::suggestion_for(name, names));
}

// A check that waits for a value which cannot come would check nothing.
void Bench::refuse_impossible(const Condition& condition, const std::string& first_value) const {
    const State& state = states_.at(condition.device);
    const auto listed = state.only_values.find(condition.part);
    const bool is_flag = !state.why_unused && (first_value == "true" || first_value == "false");
    if (listed == state.only_values.end() && !is_flag) {
        if (state.range_of) {
            refuse_outside(condition, state.range_of(condition.part));
        }
        return;
    }
    for (const std::string& value : condition.values) {
        if (const std::string why =
                why_impossible(value, is_flag ? std::set<std::string>{"false", "true"} : listed->second);
            !why.empty()) {
            detail::throw_script_error(condition.line, condition.part, why);
        }
    }
}

void Bench::fail(const std::string& check, const std::string& why) {
    executor_.verdicts.fail({.time = executor_.now()}, Verdict::PropertyFailed, check,
                            "\"" + check + "\" is false: " + why);
}

// A real device might act on a request that its model ignores, and the checks would not see that.
void Bench::note_unknown_requests() {
    if (std::exchange(has_noted_unknown_, true)) {
        return;
    }
    for (const std::string& name : std::views::keys(requests_)) {
        const State& state = states_.at(name);
        if (const std::string request = state.unknown_request ? state.unknown_request() : ""; !request.empty()) {
            unknown_requests_.push_back({Tally::Kind::Job, "a request to '" + name + "'", 1, 0,
                                         "no rule fits \"" + escaped_bytes(request) +
                                             "\"; if the device ignores it, add a rule with no reply"});
        }
    }
}

// A device that understood nothing keeps its first state, in which most checks hold.
void Bench::finish() {
    note_unknown_requests();
    std::ranges::move(unknown_requests_, std::back_inserter(executor_.verdicts.report.exercised));
    for (const auto& [name, count] : requests_) {
        const State& state = states_.at(name);
        const std::string why{state.why_unused ? state.why_unused() : count > 0 ? "" : heard_nothing};
        executor_.verdicts.report.exercised.push_back(
            {Tally::Kind::Job, "the state of '" + name + "'", 1, why.empty() ? 1U : 0U, why});
    }
}

void Bench::add_check(Simulation& sim, const Check& check) {
    Parts parts;
    for (const Condition& condition : check.conditions) {
        try {
            parts.emplace_back(&condition, part(condition.device, condition.part));
        } catch (const Misuse& error) {
            detail::throw_script_error(condition.line, condition.part, error.what());
        }
        refuse_impossible(condition, parts.back().second());
        requests_.try_emplace(condition.device);
    }
    if (check.kind == Check::Kind::AtEnd) {
        at_end_.emplace_back(check.name, parts);
    } else if (check.kind == Check::Kind::Never && check.longer_than) {
        sim.never_for(*check.longer_than, check.name, [parts] { return are_all_met(parts, true); });
    } else if (check.kind == Check::Kind::Never || check.kind == Check::Kind::Always) {
        sim.always(check.name, [this, parts, name = check.name, is_never = check.kind == Check::Kind::Never] {
            const bool holds = are_all_met(parts, is_never) != is_never;
            if (!holds) {
                fail(name, described(parts, !is_never));
            }
            return holds;
        });
    } else if (check.kind == Check::Kind::Own) {
        check.add_own(sim);
    }
}

// What a device sends does not count, or one that streams would never be quiet.
void Bench::record(const Event& event, const Caption& caption) {
    if (event.kind == EventKind::DeviceReceived) {
        if (const auto checked = requests_.find(caption.name.text()); checked != requests_.end()) {
            ++checked->second;
        }
    }
    if (event.kind == EventKind::FaultFired && !leaves_requests_whole(caption.text)) {
        note_unknown_requests();
    }
    if (event.kind == EventKind::Sent || event.kind == EventKind::DeviceReceived ||
        event.kind == EventKind::Disconnected) {
        busy_until_ = std::max(busy_until_, event.time);
    } else if (event.kind == EventKind::FaultFired || event.kind == EventKind::DeviceState) {
        busy_until_ = std::max(
            busy_until_,
            event.time + Duration{event.kind == EventKind::FaultFired ? static_cast<std::int64_t>(event.value) : 0});
    }
}

void Bench::await_quiet() {
    constexpr Duration quiet_for = std::chrono::seconds{1};
    const Instant latest = executor_.now() + std::chrono::minutes{10};
    const auto is_busy = [this] {
        return !executor_.kernel.background().children.empty() ||
               std::ranges::any_of(devices_, [](const Device* device) {
                   return static_cast<const detail::SimDevice*>(device)->is_answering();
               });
    };
    for (std::optional<Instant> next; (next = executor_.kernel.clock.next_due()) && *next <= latest &&
                                      (*next <= busy_until_ + quiet_for || is_busy());) {
        executor_.drive({.time = next});
    }
}

void Bench::check_the_end() {
    for (const auto& [name, parts] : at_end_) {
        if (!are_all_met(parts, false)) {
            fail(name, "at the end, " + described(parts, true));
        }
    }
}

Rig read_and_try_rig(std::string_view text, const std::string& folder) {
    Rig rig = read_rig(text, folder);
    Simulation sim;
    const Bench& bench = Bench::set_up(sim, rig);
    for (const RigDevice& device : rig.devices) {
        try {
            posix::process_named(sim, "program").attach(rig.wires[device.wire].place, *bench.links[device.wire]);
        } catch (const Misuse&) {
            const detail::ScriptKey& key = device.lines.at(device.lines.contains("tcp") ? "tcp" : "udp");
            detail::throw_script_error(key.line, key.typed, "it takes HOST:PORT, with a name or an IPv4 address");
        }
    }
    return rig;
}

}  // namespace sluice::rig
