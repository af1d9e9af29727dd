// The mailbox, whose turn it is, and one exchange.
#include <algorithm>
#include <ranges>

#include "doubt.hpp"
#include "resident_core.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t interrupting_rank = 2;

std::size_t rank_of(Urgency urgency) { return std::min<std::size_t>(std::to_underlying(urgency), interrupting_rank); }

template <class Action>
class AtExit : Duty {
public:
    AtExit(Run& run, Action action)
        : Duty{[](Duty& self) { static_cast<AtExit&>(self).action_(); }, run.duties},
          run_(run),
          action_(std::move(action)) {
        run.duties = this;
    }
    AtExit(const AtExit&) = delete;
    AtExit& operator=(const AtExit&) = delete;
    ~AtExit() {
        run_.duties = outer;
        action_();
    }

private:
    Run& run_;
    Action action_;
};

}  // namespace

DeviceResult<> AnyResident::call_erased(Scope& scope, const CallType& type, Serve serve, Site site) const {
    if (std::shared_ptr<ResidentCore> core = core_) {
        const AtExit let_go{Kernel::innermost(scope).run, [&core] { core.reset(); }};
        return core->call(scope, type, serve, site);
    }
    SLUICE_TRY(scope.yield({}, site));
    return std::unexpected(
        DeviceError{Trouble::Unavailable, Effect::NotSent,
                    "this resident was not declared: give sluice::resident(...) to Builder::declare"});
}

DeviceError ResidentCore::error(Trouble trouble, std::string_view what) const {
    return {trouble, Effect::NotSent, "resident '" + name_text_ + "' " + std::string{what}};
}

std::optional<DeviceError> ResidentCore::reason_to_refuse(const CallType& type) const {
    if (need_ == Need::Rest) {
        const std::string why = status_.trouble ? ": " + status_.trouble->message : "";
        return error(Trouble::Unavailable, "is " + std::string{to_string(status_.health)} + why);
    }
    if (type.urgency != Urgency::Normal || type.query) {
        return std::nullopt;
    }
    if (status_.latched) {
        return error(Trouble::Latched, "is latched until it is reset");
    }
    return status_.degraded ? std::optional{error(Trouble::Unavailable, "is degraded until it is reset")}
                            : std::nullopt;
}

DeviceResult<> ResidentCore::call(Scope& scope, const CallType& type, Serve serve, Site site) {
    ScopeState& state = Kernel::innermost(scope);
    if (kernel_ != nullptr && kernel_ != &state.run.kernel) {
        throw Misuse("resident '" + name_text_ + "' belongs to another runtime");
    }
    SLUICE_TRY(take_turn(state, type, site));
    DeviceResult<> served = exchange(state, type, serve);
    // An emergency stop must not be lost just because it was the first to find the connection broken.
    if (!served && type.urgency >= Urgency::Interrupts && served.error().trouble == Trouble::DeviceLost &&
        served.error().effect == Effect::NotSent && need_ == Need::NewDriver) {
        SLUICE_TRY(take_turn(state, type, site));
        served = exchange(state, type, serve);
    }
    return served;
}

DeviceResult<> ResidentCore::exchange(ScopeState& scope, const CallType& type, Serve serve) {
    Run& run = scope.run;
    Kernel& kernel = run.kernel;
    const AtExit next{run, [this] { hand_on(); }};
    const std::uint64_t number = kernel.next_object_number();
    kernel.announce(EventKind::Called, {name_, type.name.text()}, 0, number);
    // Whatever ends the exchange, even an exception that unwinds the job, a reply may be left on its way.
    const Need before = std::exchange(need_, std::max(need_, Need::Resynchronise));
    DeviceResult<> served = use_driver(scope, type.timeout.value_or(options_.call_timeout), serve,
                                       type.query ? Exchange::Query : Exchange::Command);
    if (need_ == Need::Resynchronise && (served || served.error().effect != Effect::Unknown)) {
        need_ = before;
    }
    kernel.announce(EventKind::CallEnded, {name_, served ? "done" : to_string(served.error().effect)}, 0, number);
    if (served) {
        failures_in_a_row_ = 0;
        return {};
    }
    served.error().leaves_doubt = !type.query;
    supervise(served.error(), false);
    if (leaves_doubt(served.error())) {
        note_doubt(scope, name_);
    }
    return served;
}

DeviceResult<> ResidentCore::take_turn(ScopeState& scope, const CallType& type, Site site) {
    Kernel& kernel = scope.run.kernel;
    SLUICE_TRY(kernel.yield(scope, name_, site));
    if (scope.mark != no_refusal) {
        return std::unexpected(kernel.refuse(scope));
    }
    // An emergency stop that cannot be served now still has to hold once the resident is back.
    if (type.urgency == Urgency::Latches && !std::exchange(status_.latched, true)) {
        publish();
        fail_waiting();
    }
    if (auto reason = reason_to_refuse(type)) {
        return std::unexpected(std::move(*reason));
    }
    if (holder_ == nullptr) {
        hold(scope.run.job, type.urgency < Urgency::Interrupts);
        return {};
    }

    Queue& queue = queues_[rank_of(type.urgency)];
    if (queue.size >= options_.mailbox) {
        DeviceError full = error(Trouble::Exhausted, "has a full mailbox");
        supervise(full, false);
        return std::unexpected(std::move(full));
    }
    if (type.urgency >= Urgency::Interrupts) {
        backing_off_.wake_all();
    }
    if (type.urgency >= Urgency::Interrupts || listening_) {
        interrupt();
    }
    Ticket ticket{type, scope.run};
    queue.tickets.push_back(ticket);
    ++queue.size;
    const AtExit leave{scope.run, [&] {
                           if (ticket.linked()) {
                               queue.remove(ticket);
                           }
                       }};
    SLUICE_TRY(ticket.waiter.wait(scope, {.kind = WaitKind::Lock, .object = name_, .value = number_, .site = site}));
    // The resident may have been latched or laid to rest between the grant and this step.
    if (auto reason = ticket.failure ? std::nullopt : reason_to_refuse(type)) {
        hand_on();
        return std::unexpected(std::move(*reason));
    }
    return ticket.failure ? DeviceResult<>{std::unexpect, std::move(*ticket.failure)} : DeviceResult<>{};
}

// Runs the driver's code in a section that an urgent call can mark. The driver knows why it failed, but only this knows
// whether anything had been sent by then.
DeviceResult<> ResidentCore::use_driver(Scope& scope, Duration limit, Serve work, Exchange exchange) {
    Run& run = state_of(scope).run;
    const AtExit leave{run, [this] { section_ = nullptr; }};
    std::optional<DeviceResult<>> result;
    bool out_of_time = false;
    auto body = [&](Scope& inner) {
        ScopeState& section = state_of(inner);
        section_ = &section;
        section.exchange = exchange;
        if (interrupted_) {
            return;
        }
        // A caller that is being unwound gets no result to judge.
        bool unwound = true;
        const AtExit judge{run, [&] {
                               if (unwound && exchange == Exchange::Command && section.traffic != Traffic::None) {
                                   note_doubt(state_of(scope), name_);
                               }
                           }};
        try {
            result = work.run(work.closure, driver_.get(), inner);
        } catch (const Unwind&) {
            // If the caller's own scope is not marked, only the driver ignored a refusal.
            if (scope.marked()) {
                throw;
            }
        } catch (...) {
            const std::string text = current_exception_text();
            run.kernel.announce(EventKind::Threw, {name_, text});
            result = std::unexpected(error(Trouble::Exception, "threw: " + text));
        }
        unwound = false;
        out_of_time = section.mark == Refusal::TimedOut;
    };
    const auto call = [](void* erased, Scope& inner) {
        (*static_cast<decltype(body)*>(erased))(inner);
        return Returned{};
    };
    const Ending section = run.kernel.run_section(state_of(scope), ScopeKind::Within, limit, {call, &body});
    // A driver that has its answer is believed, though a wait of its was refused.
    if (result && *result && section.refusal <= Refusal::Cancelled) {
        return {};
    }

    const Refusal refusal = section.refusal == no_refusal ? Refusal::Cancelled : section.refusal;
    DeviceError failure = result && !*result ? result->error() : DeviceError{refusal};
    if (failure.refusal && *failure.refusal <= Refusal::Cancelled) {
        const Effect effect = failure.effect;
        if (scope.marked()) {
            state_of(scope).refused = true;
            failure = DeviceError{state_of(scope).mark};
        } else if (out_of_time) {
            failure = error(Trouble::TimedOut, "did not finish within " + to_string(limit));
        } else if (interrupted_) {
            failure = error(Trouble::Cancelled, "was interrupted by an urgent call");
        }
        failure.effect = effect;
    }
    correct_effect(failure, section.traffic);
    return std::unexpected(std::move(failure));
}

void ResidentCore::hold(const JobRecord& job, bool interruptible) {
    holder_ = &job;
    listening_ = false;
    interruptible_ = interruptible;
    interrupted_ = false;
    job.kernel->emit({.job = job.number, .value = number_, .kind = EventKind::Held}, {.name = name_});
}

void ResidentCore::let_go() {
    if (const JobRecord* const job = std::exchange(holder_, nullptr)) {
        job->kernel->emit({.job = job->number, .value = number_, .kind = EventKind::Released}, {.name = name_});
    }
}

void ResidentCore::hand_on() {
    let_go();
    if (need_ == Need::Rest) {
        driver_.reset();
    }
    const auto served = [this](Queue& queue) { return grant(queue); };
    if (need_ == Need::Nothing ? std::ranges::any_of(queues_ | std::views::reverse, served)
                               : need_ == Need::Resynchronise && grant(queues_[interrupting_rank])) {
        return;
    }
    const bool has_work = need_ == Need::Nothing ? driver_type_.listen != nullptr : need_ != Need::Rest;
    if (keeper_ != nullptr && (has_work || stopping_)) {
        hold(*keeper_, !stopping_ && need_ != Need::NewDriver);
        listening_ = need_ == Need::Nothing;
        keeper_waits_.wake_all();
    }
}

bool ResidentCore::grant(Queue& queue) {
    while (!queue.tickets.empty()) {
        Ticket& ticket = queue.tickets.front();
        queue.remove(ticket);
        if (!ticket.waiter.empty()) {
            hold(ticket.run.job, ticket.type.urgency < Urgency::Interrupts);
            ticket.waiter.wake_one();
            return true;
        }
    }
    return false;
}

void ResidentCore::interrupt() {
    if (holder_ != nullptr && interruptible_) {
        interrupted_ = true;
        if (section_ != nullptr) {
            holder_->kernel->interrupt(*section_);
        }
    }
}

// Without an outage, only the calls that would now be refused.
void ResidentCore::fail_waiting(const DeviceError* outage, bool urgent_too) {
    for (Queue& queue : queues_) {
        for (auto next = queue.tickets.begin(); next != queue.tickets.end();) {
            Ticket& ticket = *next;
            ++next;
            const bool cut_off = outage != nullptr && (urgent_too || ticket.type.urgency < Urgency::Interrupts);
            ticket.failure = cut_off ? std::optional{*outage} : reason_to_refuse(ticket.type);
            if (ticket.failure) {
                queue.remove(ticket);
                ticket.waiter.wake_one();
            }
        }
    }
}

}  // namespace sluice::detail
