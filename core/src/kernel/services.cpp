#include "services.hpp"

#include "executor.hpp"

namespace sluice::detail {

Services* Services::active() { return Kernel::active() != nullptr ? &Kernel::active()->services : nullptr; }
Services* Services::behind(const Gate& gate) { return gate.kernel() != nullptr ? &gate.kernel()->services : nullptr; }
RuntimeState Services::state() const { return kernel_.state(); }
bool Services::drained() const { return kernel_.drained(); }
const Recipe& Services::recipe() const { return kernel_.recipe(); }
const std::shared_ptr<Gate>& Services::gate() const { return kernel_.gate; }
std::uint64_t Services::boot_number() const { return kernel_.gate->boot.load(std::memory_order_relaxed); }
JobNumber Services::running_number() const { return kernel_.running_number(); }
Instant Services::now() { return kernel_.clock.read(); }
void Services::disarm(Timer& timer) { kernel_.clock.disarm(timer); }

void Services::announce(EventKind kind, const Caption& caption, std::uint8_t code, std::uint64_t value) {
    kernel_.announce(kind, caption, code, value);
}

void Services::remark(EventKind kind, const Caption& caption, std::uint64_t value) {
    kernel_.remark(kind, caption, 0, value);
}

void Services::emit(const Event& event, const Caption& caption) {
    now();
    kernel_.emit(event, caption);
}

JobNumber Services::start_resident(const ErasedJob& job) {
    kernel_.start_laneless(job, kernel_.residents_, boot_number());
    return kernel_.residents_.children.back().number;
}

void Services::start_background(const ErasedJob& job) {
    kernel_.start_laneless(job, kernel_.background_, ++kernel_.background_started_);
}

void Services::begin_stop() { kernel_.begin_stop(); }

void Services::continue_stop() {
    if (state() == RuntimeState::Stopping) {
        kernel_.stop_next();
    }
}

void Services::report_unsafe(const Name& who, std::string_view reason) {
    kernel_.report_unsafe(who, Outcome::Cancelled, reason);
}

void Services::report_unclean_stop(const Name& who, std::string_view reason) {
    report_unsafe(who, reason);
    announce(EventKind::Unobserved, {who, reason}, std::to_underlying(Outcome::CleanupFailed),
             std::to_underlying(Origin::Resident));
}

CallRunner& Services::call_runner() { return kernel_.executor().call_runner(); }
Disturbance Services::disturb(const Name& point) { return kernel_.executor().disturb(point, {}); }

RunningJob& job_of(const Scope& scope) { return state_of(scope).run; }
RunningJob& caller_of(Scope& scope) { return Kernel::innermost(scope).run; }
Services& services_of(const RunningJob& job) { return job.kernel.services; }
JobNumber number_of(const RunningJob& job) { return job.job.number; }
const Name& name_of(const RunningJob& job) { return job.job.name(); }
RunningJob* parent_of(const RunningJob& job) { return job.job.family->owner; }
JobAttachment*& attachment_of(RunningJob& job) { return job.attachment; }
ExitAction*& exit_actions_of(RunningJob& job) { return job.exit_actions; }

void arm_for(const RunningJob& job, WorldTimer& timer, Instant due) {
    timer.key = combine(timer.object, job.job.key);
    timer.turn = job.job.turn;
    job.kernel.clock.arm(timer, due);
}

Result<void> may_start(const RunningJob& job) {
    if (job.job.cancelled || job.job.expired) {
        return std::unexpected(job.job.cancelled ? Refusal::Cancelled : Refusal::TimedOut);
    }
    return {};
}

bool wait_to_start(RunningJob& job, WaitList& list, const Wait& wait) {
    return job.kernel.wait_to_start(job, list, wait);
}

bool park(RunningJob& job, const Wait& wait, bool shielded) {
    return job.kernel.park_as(job, shielded ? Parked::Shielded : Parked::Refusable, wait) == Wake::Woken;
}

void shield_wait(RunningJob& job) { job.parked = job.parked == Parked::Refusable ? Parked::Shielded : job.parked; }
void wake(RunningJob& job) { job.kernel.wake(job, Wake::Woken); }

Refusal mark_of(const Scope& scope) { return state_of(scope).mark; }
Traffic traffic_of(const Scope& scope) { return state_of(scope).traffic; }
Refusal refuse(Scope& scope) { return job_of(scope).kernel.refuse(state_of(scope)); }

Refusal accept_mark(Scope& scope) {
    state_of(scope).refused = true;
    return mark_of(scope);
}

Ending run_exchange(Scope& outer, Exchange exchange, Duration limit, SectionBody body) {
    return job_of(outer).kernel.run_section(state_of(outer), ScopeKind::Within, limit, body, exchange);
}

void interrupt_exchange(Scope& section) { job_of(section).kernel.interrupt(state_of(section)); }

}  // namespace sluice::detail
