#include "injector.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "fault_coverage.hpp"

namespace sluice::detail {
namespace {

using Until = Lasting::Until;

constexpr std::uint32_t details_of_a_strike = 2;

std::uint64_t ticks_in(Duration length) { return static_cast<std::uint64_t>(length.count()); }

Span length_of(const Fault& fault, const KindInfo& info) {
    return fault.length.value_or(info.length.value_or(Span{Duration{1}}));
}

// Over a wide range each power of two is as likely as the next, or short faults would hardly ever be tried.
std::uint64_t sample(Span span, std::uint64_t bits) {
    std::uint64_t least = ticks_in(span.least);
    std::uint64_t most = ticks_in(span.most);
    if (const auto octaves = static_cast<std::uint64_t>(std::bit_width(most / least)) - 1; octaves > 4) {
        const std::uint64_t octave = scale(combine(bits, 1), octaves);
        least = octave + 1 < octaves ? most >> (octave + 1) : least;
        most >>= octave;
    }
    return least + scale(combine(bits, 2), most - least + 1);
}

// Commands are counted by their first word, so that a retry or a resynchronisation which shrinking takes away does not
// shift the choices about other commands.
std::uint64_t verb_of(std::string_view request) {
    const auto is_letter = [](char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; };
    const std::string_view::iterator start = std::ranges::find_if(request, is_letter);
    return Name{std::string_view{start, std::find_if_not(start, request.end(), is_letter)}}.hash();
}

bool concerns(Armed& armed, const Operation& operation) {
    if (!armed.open) {
        return false;
    }
    const bool matches = operation.request.contains(armed.fault.when.match);
    if (!matches && armed.occasions == 0 && armed.fault.when.chance) {
        note_mismatch(armed, operation.request);
    }
    return matches;
}

}  // namespace

void Injector::add(Target& target) {
    targets_.push_back(&target);
    targets_at_[{target.place, {}}].push_back(&target);
    give_name(target, target.label().text());
    if (target.link != nullptr && target.link->label() != target.label()) {
        give_name(target, target.link->label().text());
        give_name(*target.link, target.label().text());
    }
}

void Injector::give_name(Target& target, std::string_view name) {
    if (!name.empty()) {
        target.names_.push_back(name);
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

void Injector::arm(const Fault& fault, const ScriptLines& lines, Tally* chaos) {
    const KindInfo& info = info_of(fault.kind);
    const std::uint64_t identity =
        combine(combine(Name{info.name}.hash(), Name{fault.at}.hash()), Name{fault.when.match}.hash());
    const std::uint64_t alike = alike_[identity]++;
    Armed& armed = armed_.emplace_back(fault, info, lines, combine(identity, alike), armed_.size(), chaos);
    if (info.happens() && !fault.when.match.empty() && !fault.when.chance) {
        armed.fault.when.nth = std::max<std::uint64_t>(fault.when.nth, 1);
    }

    const bool counts = armed.fault.when.nth != 0 || fault.when.chance;
    if (!info.happens()) {
        by_kind_[std::to_underlying(fault.kind)].add(armed, armed.fault.at);
    }
    if (info.happens() ? counts : info.manner == Manner::StrikesCommand && fault.when.nth != 0) {
        if (info.on_the_wire() || !fault.when.match.empty()) {
            by_command_.add(armed, info.on_the_wire() ? armed.fault.at : std::string_view{});
        } else {
            by_wait_.push_back(&armed);
        }
    }
    if (!fault.when.event.empty() || (!fault.at.empty() && !info.needs_target())) {
        executor_.extension<SeenNames>();
    }
    if (fault.when.chance != 0.0) {
        executor_.kernel.announce(EventKind::FaultArmed, {fault.at, info.name});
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

void Injector::await_event(Armed& armed) {
    if (armed.fault.when.event.empty()) {
        open(armed);
    } else if (!armed.healed) {
        by_event_.push_back(&armed);
    }
}

// It may be called from `record`, so it leaves to `between_steps` all that emits an event.
void Injector::open(Armed& armed) {
    armed.open = armed.ever_open = !armed.healed;
    if (armed.open && armed.fault.when.nth == 0 && !armed.fault.when.chance) {
        const ActiveFault active{armed, nullptr, 0, 0, scripted_strike(armed)};
        if (armed.info.happens()) {
            to_happen_.push_back(active);
        } else {
            put_in_force(active);
        }
    }
}

Duration Injector::draw(Armed& armed, Span span) {
    if (span.least == span.most) {
        return span.least;
    }
    const ChoiceKey key{.kind = ChoiceKind::Draw, .who = armed.key, .nth = armed.draws++};
    const std::uint64_t extra = executor_.chooser.draw(key, ticks_in(span.most - span.least) + 1, armed.info.name);
    return span.least + Duration{static_cast<std::int64_t>(extra)};
}

Strike Injector::scripted_strike(Armed& armed) {
    const ChoiceKey key{.kind = ChoiceKind::Fault, .who = armed.key};
    return {.fault = &armed.fault,
            .length = armed.info.length ? draw(armed, length_of(armed.fault, armed.info)) : Duration{},
            .key = key,
            .bits = executor_.chooser.bits(key)};
}

std::optional<Strike> Injector::occasion(Armed& armed, const Operation& operation) {
    const Fault& fault = armed.fault;
    ++armed.occasions;
    if (!fault.when.chance) {
        return armed.occasions == fault.when.nth ? std::optional{scripted_strike(armed)} : std::nullopt;
    }
    if (!armed.first_chance &&
        (armed.info.place != Place::Operator || fault.when.delay || targets_of(armed).front()->is_open_to(fault))) {
        armed.first_chance = executor_.now();
    }
    if (fault.at_most != 0 && armed.started == fault.at_most) {
        return std::nullopt;
    }
    const std::uint64_t where = combine(operation.where.hash(), verb_of(operation.request.substr(0, 16)));
    const ChoiceKey key{.kind = ChoiceKind::Fault, .who = armed.key, .where = where, .nth = armed.offers[where]++};
    const std::uint64_t bits = executor_.chooser.bits(key);
    const bool comes_up = static_cast<double>(bits >> 11U) < *fault.when.chance * 0x1p53;
    const Span span = length_of(fault, armed.info);
    const std::uint64_t value = executor_.chooser.fault({
        .key = key,
        .proposal = comes_up ? sample(span, bits) : 0,
        .least = ticks_in(span.least),
        .most = ticks_in(span.most),
        .delays_host = (fault.kind == FaultKind::Stall && !fault.when.delay) || fault.kind == FaultKind::LateTimer,
        .kind = armed.info.name,
        .where = operation.where.text(),
    });
    if (value == 0) {
        return std::nullopt;
    }
    ++armed.started;
    return Strike{.fault = &fault,
                  .length = Duration{armed.info.length ? static_cast<std::int64_t>(value) : 0},
                  .key = key,
                  .bits = combine(bits, 3)};
}

std::optional<Strike> Injector::consult(FaultKind kind, const Operation& operation) {
    std::optional<Strike> struck;
    // Each fault counts its own occasions, whichever of them strikes.
    for (Armed* const armed : by_kind_[std::to_underlying(kind)].aimed_at(operation)) {
        if (!concerns(*armed, operation)) {
            continue;
        }
        ActiveFault* active = active_.covering(*armed, operation);
        const Trigger& when = armed->fault.when;
        const bool counts_here = when.chance ? !struck : when.nth != 0 && armed->info.manner != Manner::StrikesCommand;
        if (active == nullptr && counts_here) {
            if (const auto strike = occasion(*armed, operation)) {
                active = &put_in_force({*armed, operation.target, operation.where.hash(), 0, *strike});
            }
        }
        if (active != nullptr && !struck) {
            if (!std::exchange(active->announced, true)) {
                announce(*armed, operation.where, *active);
            }
            struck = active->strike;
            struck->bits = active->strike.bits++ * golden;
            active->strike.details += details_of_a_strike;
            if (active->until == Until::Once) {
                active_.take(active->number);
            }
        }
    }
    return struck;
}

std::uint64_t Injector::command(Target& device, std::string_view request) {
    const Operation operation{&device, device.label(), request, ++commands_};
    for (Armed* const armed : by_command_.aimed_at(operation)) {
        const Place place = armed->info.place;
        const std::optional<Strike> strike = concerns(*armed, operation) ? occasion(*armed, operation) : std::nullopt;
        if (strike && armed->info.happens()) {
            Target* const on_wire = place == Place::Link ? device.link : &device;
            to_happen_.push_back({*armed, armed->info.on_the_wire() ? on_wire : nullptr, 0, 0, *strike});
        } else if (strike) {
            const bool once = armed->fault.lasts.until == Until::Once;
            put_in_force({*armed, &device, device.label().hash(), once ? operation.command : 0, *strike});
        }
    }
    return operation.command;
}

void Injector::record(const Event& event, const Caption& caption) {
    if (event.kind == EventKind::Waiting) {
        if (!by_wait_.empty() && WaitKind{event.code} != WaitKind::Idle) {
            count_wait(executor_.kernel.running()->job.name());
        }
    } else if (!by_event_.empty() && SeenNames::is_named_event(event)) {
        std::erase_if(by_event_, [&](Armed* armed) {
            if (armed->fault.when.event == caption.name.text()) {
                open(*armed);
            }
            return armed->open;
        });
    }
}

void Injector::count_wait(const Name& job) {
    if (executor_.kernel.state() == Kernel::State::Halting) {
        return;
    }
    for (Armed* const armed : by_wait_) {
        const std::string& at = armed->fault.at;
        if (armed->open && (at.empty() || at == job.text() || std::ranges::find(buttons, at) != buttons.end())) {
            if (const auto strike = occasion(*armed, {.where = job})) {
                to_happen_.push_back({*armed, nullptr, 0, 0, *strike});
            }
        }
    }
}

void Injector::between_steps() {
    while (!to_happen_.empty()) {
        const ActiveFault active = to_happen_.front();
        to_happen_.pop_front();
        if (const Duration delay = draw(active.armed, active.armed.fault.when.delay.value_or(Duration{}));
            delay > Duration{}) {
            executor_.world.at(actor_, executor_.now() + delay, [this, active] { happen(active); });
        } else {
            executor_.world.guarded(actor_.name, [&] { happen(active); });
        }
    }
}

void Injector::happen(const ActiveFault& active) {
    if (active.target != nullptr) {
        return happen_at(*active.target, active);
    }
    for (Target* const target : std::vector{targets_of(active.armed)}) {
        happen_at(*target, active);
    }
}

void Injector::happen_at(Target& target, ActiveFault active) {
    Armed& armed = active.armed;
    if (armed.healed || !target.is_open_to(armed.fault)) {
        return;
    }
    active.target = &target;
    active.strike.length =
        armed.fault.lasts.until == Until::WindowEnds ? armed.fault.lasts.length : active.strike.length;
    announce(armed, armed.info.place == Place::Operator ? Name{armed.fault.at} : target.label(), active);
    target.begin(active.strike);
    if (armed.info.manner == Manner::Persists) {
        if (const ActiveFault& begun = put_in_force(active); begun.until == Until::Once) {
            end(active_.take(begun.number));
        }
    }
}

ActiveFault& Injector::put_in_force(ActiveFault active) {
    const Armed& armed = active.armed;
    Lasting lasts = armed.fault.lasts;
    if (lasts.until == Until::Once && armed.fault.kind == FaultKind::Wedge) {
        lasts = Lasting::until_power_cycle();
    } else if (lasts.until == Until::Once && armed.info.length &&
               (armed.info.manner == Manner::Persists || armed.info.manner == Manner::Lingers)) {
        lasts = Lasting::window(active.strike.length);
    }
    active.until = lasts.until;
    active.strike.since = executor_.now();
    ActiveFault& added = active_.add(active);
    if (lasts.until == Until::WindowEnds) {
        executor_.world.at(actor_, executor_.now() + lasts.length,
                           [this, number = added.number] { end(active_.take(number)); });
    }
    return added;
}

void Injector::announce(Armed& armed, const Name& where, const ActiveFault& active) {
    ++armed.fired;
    executor_.kernel.announce(EventKind::FaultFired, {where, armed.info.name}, 0, ticks_in(active.strike.length));
}

// A target's `end` may deliver what it held back, and so make other faults active.
void Injector::end(const std::vector<ActiveFault>& ended) {
    for (const ActiveFault& active : ended) {
        if (active.target != nullptr) {
            active.target->end(active.armed.fault.kind);
        } else if (active.announced && active.armed.info.on_the_wire()) {
            for (Target* const target : std::vector{targets_of(active.armed)}) {
                target->end(active.armed.fault.kind);
            }
        }
    }
}

void Injector::reconnecting(const Target& link) {
    end(active_.take_open_ended(
        [&](const ActiveFault& active) { return active.until == Until::Reconnect && active.aims_at(link); }));
}

void Injector::power_cycled(const Target& device) {
    end(active_.take_open_ended(
        [&](const ActiveFault& active) { return active.until == Until::PowerCycle && active.aims_at(device); }));
}

void Injector::power_lost() {
    for (Target* const target : targets_) {
        target->host_lost_power();
    }
    end(active_.take_open_ended([](const ActiveFault& active) {
        return active.until == Until::PowerCycle && !active.armed.info.on_the_wire();
    }));
}

void Injector::disturb(const Name& point, std::string_view detail, Disturbance& so_far) {
    const Operation call{.where = point, .request = detail};
    if (strike(FaultKind::HungCall, call)) {
        so_far.delay = Duration::max();
        return;
    }
    so_far.delay += strike(FaultKind::SlowCall, call).value_or(Strike{}).length;
    so_far.fails = strike(FaultKind::CallError, call) || so_far.fails;
}

void Injector::heal() {
    executor_.kernel.announce(EventKind::Healed, {});
    for (Armed& armed : armed_) {
        armed.healed = true;
        armed.open = false;
    }
    by_kind_ = {};
    by_command_ = {};
    by_wait_.clear();
    by_event_.clear();
    end(active_.take_all());
    for (Target* const target : std::vector{targets_}) {
        target->healed();
    }
}

void Injector::report_coverage() {
    std::vector<Tally>& exercised = executor_.verdicts.report.exercised;
    for (Tally& chaos : chaoses_) {
        chaos.seen = chaos.hit = 0;  // a run may be finished twice
    }
    CoverageNames names;
    for (const Armed& armed : armed_) {
        if (armed.chaos != nullptr) {
            armed.chaos->seen += armed.occasions;
            armed.chaos->hit += armed.fired;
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
        if (!unmet && fault.at.empty() && fault.when.event.empty()) {
            continue;
        }
        const ScriptedStep step{
            executor_, armed.lines,
            "the fault " + std::string{armed.info.name} + (fault.at.empty() ? "" : " at " + fault.at)};
        check_names(armed, step);
        if (unmet) {
            step.unmet(fault.when.nth > armed.occasions ? "it waited for occasion " + std::to_string(fault.when.nth) +
                                                              " of " + std::to_string(armed.occasions)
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
