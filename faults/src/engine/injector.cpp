#include "injector.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "fault_coverage.hpp"
#include "text/varying.hpp"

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

// Where a fault that this operation has triggered happens. Null for wherever it is aimed.
Target* target_in(const Operation& operation, const KindInfo& info) {
    return info.place == Place::Link ? operation.link : info.place == Place::Device ? operation.target : nullptr;
}

// Its length is how long it lasts, and not how late or slow it makes something.
bool is_a_condition(const KindInfo& info) { return info.manner == Manner::Persists || info.manner == Manner::Lingers; }

Lasting lasting_of(const ActiveFault& active) {
    const Armed& armed = active.armed;
    if (armed.fault.lasts.until != Until::Once) {
        return armed.fault.lasts;
    }
    return armed.fault.kind == FaultKind::Wedge              ? Lasting::until_power_cycle()
           : armed.info.length && is_a_condition(armed.info) ? Lasting::window(active.strike.length)
                                                             : Lasting::once();
}

bool concerns(Armed& armed, const Operation& operation) {
    const Trigger& when = armed.fault.when;
    if (!armed.open || (armed.chaos.of_all_kinds && std::ranges::count(operation.ruled_out, armed.fault.kind) > 0) ||
        (armed.fault.kind == FaultKind::ModelFault && !operation.target->is_open_to(armed.fault))) {
        return false;
    }
    // A device is indexed under the names of all its links, but an operation is on only one of them.
    if (const std::string& at = armed.fault.at; operation.link != nullptr && armed.info.on_the_wire() && !at.empty() &&
                                                at != operation.where.text() && at != operation.link->label().text()) {
        return false;
    }
    const bool matches = (when.match.empty() || operation.request.contains(when.match)) &&
                         (when.reply.empty() || operation.reply.contains(when.reply));
    if (!matches && !armed.first_chance && when.chance) {
        note_mismatch(armed, operation);
    }
    return matches;
}

}  // namespace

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
    if (armed.open && armed.fault.when.every) {
        to_tick_.push_back(&armed);
        is_idle = false;
    } else if (armed.open && armed.fault.when.nth == 0 && !armed.fault.when.chance) {
        const ActiveFault active{armed, nullptr, 0, 0, scripted_strike(armed)};
        if (armed.info.happens()) {
            let_happen(active);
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
    if (!armed.first_chance && (armed.info.happens() || !fault.when.every) &&
        (armed.info.place != Place::Operator || fault.when.delay || targets_of(armed).front()->is_open_to(fault))) {
        armed.first_chance = executor_.now();
    }
    if (armed.is_spent()) {
        return std::nullopt;
    }
    // Commands are counted by their first word, so that a retry or a resynchronisation which shrinking takes away does
    // not shift the choices about other commands.
    const std::uint64_t where = combine(operation.where.hash(), Name{first_word_of(operation.request)}.hash());
    const ChoiceKey key{.kind = ChoiceKind::Fault, .who = armed.key, .where = where, .nth = armed.offers[where]++};
    const std::uint64_t bits = executor_.chooser.luck(key);
    const bool comes_up = static_cast<double>(bits >> 11U) < *fault.when.chance * 0x1p53;
    const Span span = length_of(fault, armed.info);
    const std::uint64_t value = executor_.chooser.fault({
        .key = key,
        .proposal = comes_up ? sample(span, bits) : 0,
        .least = ticks_in(span.least),
        .most = ticks_in(span.most),
        .delays_host = (fault.kind == FaultKind::Stall && !fault.when.delay) || fault.kind == FaultKind::LateTimer,
        .kind = armed.kind_name(),
        .where = operation.where.text(),
        .is_allowed = *fault.when.chance > 0 || armed.chaos.has_a_chance,
    });
    if (value == 0) {
        return std::nullopt;
    }
    ++armed.started;
    return Strike{.fault = &fault,
                  .length = Duration{armed.info.length ? static_cast<std::int64_t>(value) : 0},
                  .key = key,
                  .bits = combine(executor_.chooser.bits(key), 3)};
}

std::optional<Strike> Injector::consult(FaultKind kind, const Operation& operation) {
    std::optional<Strike> struck;
    // Each fault counts its own occasions, whichever of them strikes.
    for (Armed* const armed : by_kind_[std::to_underlying(kind)].aimed_at(operation)) {
        if (!concerns(*armed, operation)) {
            continue;
        }
        if (armed->fault.when.every && !armed->first_chance) {
            armed->first_chance = executor_.now();
        }
        ActiveFault* active = active_.covering(*armed, operation);
        const Trigger& when = armed->fault.when;
        const bool counts_here =
            when.chance ? !struck && !when.every
                        : when.nth != 0 && (armed->info.manner != Manner::StrikesCommand || !when.reply.empty());
        if (active == nullptr && counts_here) {
            if (const auto strike = occasion(*armed, operation)) {
                active = &put_in_force({*armed, operation.target, operation.where.hash(), 0, *strike});
            }
        }
        if (active != nullptr && !struck && active->firing == 0 && spares(*armed)) {
            active_.take(active->number);
        } else if (active != nullptr && !struck) {
            if (active->firing == 0) {
                announce(*active, operation.where, operation.target);
            }
            note_strike(*active, operation);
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

void Injector::count_command(const Operation& operation) {
    Target& device = *operation.target;
    for (Armed* const armed : by_command_.aimed_at(operation)) {
        const std::optional<Strike> strike = concerns(*armed, operation) ? occasion(*armed, operation) : std::nullopt;
        if (strike && armed->info.happens()) {
            let_happen({*armed, target_in(operation, armed->info), 0, 0, *strike});
        } else if (strike) {
            armed->picked_command = operation.command;
            const bool once = armed->fault.lasts.until == Until::Once;
            put_in_force({*armed, &device, device.label().hash(), once ? operation.command : 0, *strike});
        }
    }
}

void Injector::count_message(const Operation& operation, bool pushed) {
    // Under a name of their own, so that messages do not shift the choices about commands.
    Operation counted = operation;
    counted.request = "message";
    for (Armed* const armed : by_message_.aimed_at(operation)) {
        const bool fits = (pushed || !armed->fault.when.reply.empty()) &&
                          (armed->info.place != Place::Device || operation.target->place == Place::Device);
        if (const auto strike = fits && concerns(*armed, operation) ? occasion(*armed, counted) : std::nullopt) {
            let_happen({*armed, target_in(operation, armed->info), 0, 0, *strike});
        }
    }
}

bool Injector::tells_apart(const Operation& one, const Operation& other) {
    return std::ranges::any_of(all_fault_kinds(), [&](FaultKind kind) {
        ArmedByPlace& faults = by_kind_[std::to_underlying(kind)];
        return info_of(kind).strikes_replies() && !faults.empty() &&
               std::ranges::any_of(faults.aimed_at(one), [&](const Armed* armed) {
                   const auto picks = [&](const Operation& request) {
                       return armed->picked_command != 0 ? armed->picked_command == request.command
                                                         : request.request.contains(armed->fault.when.match);
                   };
                   return armed->open && picks(one) != picks(other);
               });
    });
}

void Injector::await_tick(Armed& armed) {
    const Fault& fault = armed.fault;
    if (armed.is_spent()) {
        return;
    }
    const std::uint64_t bits =
        executor_.chooser.bits({.kind = ChoiceKind::Fault, .who = armed.key, .nth = armed.occasions});
    const auto gap = static_cast<std::int64_t>(1 + scale(bits, ticks_in(*fault.when.every) / ticks_for_each_fault * 2));
    executor_.world.at(actor_, executor_.now() + Duration{gap}, [this, &armed] {
        if (!armed.open) {
            return;
        }
        if (const auto strike = occasion(armed, {.where = armed.fault.at}); strike && armed.info.happens()) {
            let_happen({armed, nullptr, 0, 0, *strike});
        } else if (strike && active_.covering(armed, {}) == nullptr) {
            put_in_force({armed, nullptr, 0, 0, *strike});
        }
        await_tick(armed);
    });
}

EventKinds Injector::kinds_read() const {
    EventKinds kinds = SeenNames::named_kinds();
    kinds.add(by_wait_.empty() ? EventKinds{} : EventKinds{EventKind::Waiting});
    return kinds;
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
    drop_those_over(by_wait_);
    for (Armed* const armed : by_wait_) {
        const std::string& at = armed->fault.at;
        if (armed->open && (at.empty() || at == job.text() || std::ranges::find(buttons, at) != buttons.end())) {
            if (const auto strike = occasion(*armed, {.where = job})) {
                let_happen({*armed, nullptr, 0, 0, *strike});
            }
        }
    }
}

void Injector::let_happen(const ActiveFault& active) {
    to_happen_.push_back(active);
    is_idle = false;
}

void Injector::between_steps() {
    for (; !to_tick_.empty(); to_tick_.pop_back()) {
        await_tick(*to_tick_.back());
    }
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
    is_idle = to_tick_.empty();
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
    if (armed.healed || !target.is_open_to(armed.fault) || spares(armed)) {
        return;
    }
    active.target = &target;
    active.strike.length =
        armed.fault.lasts.until == Until::WindowEnds ? armed.fault.lasts.length : active.strike.length;
    announce(active, armed.info.place == Place::Operator ? Name{armed.fault.at} : target.label(), &target);
    target.begin(active.strike);
    if (armed.info.manner == Manner::Persists) {
        if (const ActiveFault& begun = put_in_force(active); begun.until == Until::Once) {
            end(active_.take(begun.number));
        }
    }
}

ActiveFault& Injector::put_in_force(ActiveFault active) {
    const Lasting lasts = lasting_of(active);
    active.until = lasts.until;
    active.strike.since = executor_.now();
    ActiveFault& added = active_.add(active);
    if (lasts.until == Until::WindowEnds) {
        executor_.world.at(actor_, executor_.now() + lasts.length,
                           [this, number = added.number] { end(active_.take(number)); });
    }
    return added;
}

bool Injector::spares(Armed& armed) {
    if (executor_.spared_fault != firings_ + 1) {
        return false;
    }
    executor_.spared_fault = 0;
    armed.fault.optional = true;
    return true;
}

void Injector::note_strike(const ActiveFault& active, const Operation& operation) {
    const bool is_a_reply = !operation.reply.empty();
    executor_.kernel.remark(EventKind::FaultStruck, {operation.where, is_a_reply ? operation.reply : operation.request},
                            is_a_reply ? 1 : 0, active.firing);
}

void Injector::announce(ActiveFault& active, const Name& where, const Target* target) {
    Armed& armed = active.armed;
    active.firing = ++firings_;
    ++armed.fired;
    std::set<std::string_view> places{std::string_view{}, where.text()};
    if (target != nullptr) {
        places.insert(target->names().begin(), target->names().end());
    }
    for (const std::string_view place : places) {
        for (const std::string& name : std::set{armed.fault.name, std::string{}}) {
            ++fired_[{armed.fault.kind, name, std::string{place}}];
        }
    }
    const Lasting lasts = lasting_of(active);
    const bool delays = armed.info.length && !is_a_condition(armed.info);
    const FaultSpan span = lasts.until == Until::Reconnect    ? FaultSpan::UntilReconnect
                           : lasts.until == Until::PowerCycle ? FaultSpan::UntilPowerCycle
                           : lasts.until == Until::Once       ? FaultSpan::Once
                           : delays                           ? FaultSpan::Window
                                                              : FaultSpan::Length;
    executor_.kernel.announce(EventKind::FaultFired, {where, armed.kind_name()}, std::to_underlying(span),
                              ticks_in(delays ? active.strike.length : lasts.length));
}

// A target's `end` may deliver what it held back, and so make other faults active.
void Injector::end(const std::vector<ActiveFault>& ended) {
    for (const ActiveFault& active : ended) {
        if (active.firing != 0 && active.until != Until::Once) {
            const Name where = active.target != nullptr ? active.target->label() : Name{active.armed.fault.at};
            executor_.kernel.remark(EventKind::FaultEnded, {where, active.armed.kind_name()}, 0, active.firing);
        }
        if (active.target != nullptr) {
            active.target->end(active.armed.fault);
        } else if (active.firing != 0 && active.armed.info.on_the_wire()) {
            for (Target* const target : std::vector{targets_of(active.armed)}) {
                target->end(active.armed.fault);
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
    for (Armed* const armed : std::exchange(unhealed_, {})) {
        armed->healed = true;
        armed->open = false;
    }
    by_kind_ = {};
    by_command_ = {};
    by_message_ = {};
    followers_.clear();
    by_wait_.clear();
    by_event_.clear();
    executor_.watch(*this, kinds_read());
    end(active_.take_all());
    for (Target* const target : std::vector{targets_}) {
        target->healed();
    }
}

}  // namespace sluice::detail
