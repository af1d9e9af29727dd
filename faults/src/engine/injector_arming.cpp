// How the injector learns of targets and faults, and indexes each fault by the operations that concern it.
#include <algorithm>

#include "injector.hpp"

namespace sluice::detail {

void Injector::add(Target& target) {
    targets_.push_back(&target);
    targets_at_[{target.place, {}}].push_back(&target);
    give_name(target, target.label().text());
    if (target.link != nullptr && target.link->label() != target.label()) {
        join(target, *target.link);
    }
}

void Injector::join(Target& device, Target& link) {
    give_name(device, link.label().text());
    give_name(link, device.label().text());
}

void Injector::declare(const Declared& declared) {
    if (std::ranges::find(declared_, declared) == declared_.end()) {
        declared_.push_back(declared);
        std::ranges::for_each(followers_, [&](const auto& take_on) { take_on(declared); });
    }
}

void Injector::follow_declarations(std::function<void(const Declared&)> take_on) {
    std::ranges::for_each(declared_, std::ref(take_on));
    followers_.push_back(std::move(take_on));
}

void Injector::give_name(Target& target, std::string_view name) {
    if (!name.empty()) {
        target.names_.push_back(name);
        target.name_hashes_.push_back(Name{name}.hash());
        targets_at_[{target.place, name}].push_back(&target);
    }
}

// There is one host, whichever job or button a fault there names.
const std::vector<Target*>& Injector::targets_of(const Armed& armed) {
    const bool at_host = armed.info.place == Place::Host || armed.info.place == Place::Operator;
    return at_host ? targets_at_[{Place::Host, {}}] : targets_at_[{armed.info.place, armed.fault.at}];
}

Tally& Injector::add_chaos(const std::string& at) {
    const std::string number = chaoses_.empty() ? "" : " number " + std::to_string(chaoses_.size() + 1);
    return chaoses_.emplace_back(Tally::Kind::Chaos, "the chaos" + number + (at.empty() ? "" : " at " + at));
}

void Injector::arm(const Fault& given, const ScriptLines& lines, ChaosPart chaos) {
    const KindInfo& info = info_of(given.kind);
    std::uint64_t identity =
        combine(combine(Name{info.name}.hash(), Name{given.at}.hash()), Name{given.when.match}.hash());
    if (!given.name.empty() || !given.when.reply.empty()) {
        identity = combine(combine(identity, Name{given.name}.hash()), Name{given.when.reply}.hash());
    }
    Armed& armed = armed_.emplace_back(given, info, lines, combine(identity, alike_[identity]++), armed_.size(), chaos);
    Fault& fault = armed.fault;
    if (fault.when.every) {
        fault.when.chance = 1.0 / ticks_for_each_fault;
    } else if (info.happens() && !(fault.when.match.empty() && fault.when.reply.empty()) && !fault.when.chance) {
        fault.when.nth = std::max<std::uint64_t>(fault.when.nth, 1);
    }
    unhealed_.push_back(&armed);
    index(armed);
    if (!by_wait_.empty() && by_wait_.front() == &armed) {
        executor_.watch(*this, kinds_read());
    }
    if (!fault.when.event.empty() || (!fault.at.empty() && !info.needs_target())) {
        executor_.extension<SeenNames>();
    }
    if (fault.when.chance != 0.0) {
        executor_.kernel.announce(EventKind::FaultArmed, {fault.at, armed.kind_name()});
    }
    if (info.place == Place::Call && !fault.at.empty()) {
        executor_.verdicts.tally(Tally::Kind::FaultPoint, fault.at, 1, 0);
    }

    if (const Duration time = draw(armed, fault.when.time.value_or(Duration{})); time > Duration{}) {
        executor_.world.at(actor_, executor_.now() + time, [this, &armed] { await_event(armed); });
    } else {
        await_event(armed);
    }
}

// Lists the fault under each sort of operation that it strikes or counts.
void Injector::index(Armed& armed) {
    const KindInfo& info = armed.info;
    const Trigger& when = armed.fault.when;
    if (!info.happens()) {
        by_kind_[std::to_underlying(info.kind)].add(armed, armed.fault.at);
    }
    const std::string_view place = info.on_the_wire() ? armed.fault.at : std::string_view{};
    const bool counts =
        info.happens() ? when.nth != 0 || when.chance : info.manner == Manner::StrikesCommand && when.nth != 0;
    if (!counts || when.every) {
        return;
    }
    if (info.happens() && (!when.reply.empty() || (info.on_the_wire() && when.chance && when.match.empty()))) {
        by_message_.add(armed, place);
    }
    if (when.reply.empty()) {
        info.on_the_wire() || !when.match.empty() ? by_command_.add(armed, place) : by_wait_.push_back(&armed);
    }
}

}  // namespace sluice::detail
