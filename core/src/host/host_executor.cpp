#include "host_executor.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include <sluice/stack_overflow.hpp>

#include "kernel/signal_router.hpp"

namespace sluice::detail {
namespace {

// While jobs are ready, ports and other threads are polled this often. Each poll costs a system call.
constexpr Duration look_period = std::chrono::microseconds{50};
constexpr Duration poll_slice = std::chrono::milliseconds{1};

// A job that yields for ever must not keep `advance` from returning. Both of these limits have to pass, so that neither
// a loaded machine nor a long chain of children cuts it short.
constexpr Duration longest_overtime = std::chrono::milliseconds{50};
constexpr int most_overtime_rounds = 64;

constexpr std::size_t jobs_in_a_helping = 32;

constexpr std::int64_t no_stop_request = -1;

std::optional<Instant> sooner_of(std::optional<Instant> one, std::optional<Instant> other) {
    return one && other ? std::min(one, other) : one ? one : other;
}

}  // namespace

HostExecutor::HostExecutor(RuntimeOptions options)
    : Executor(TimeKind::Real),
      gate(std::make_shared<ThreadGate>(kernel, poller, options.submit_backlog)),
      name_overflows_(options.name_overflows),
      requested_grace_(no_stop_request),
      watchdog_(poller, options.hold_limit, std::move(options.on_overrun)),
      calls_(gate, options.pool_threads) {
    kernel.gate = gate;
    look_.kind = StepKind::World;
    look_.host = this;
    look_.fire = [](WorldTimer& timer) noexcept {
        const auto& look = static_cast<Look&>(timer);
        look.host->look_outside(look.blocks);
    };
    intake_.kind = StepKind::World;
    intake_.host = this;
    intake_.fire = [](WorldTimer& timer) noexcept { static_cast<Intake&>(timer).host->let_in_more(); };
}

// Other threads must be shut out before the poller goes.
HostExecutor::~HostExecutor() { gate->close(); }

void HostExecutor::record(const Event& event, const Caption& caption) {
    if (event.kind <= EventKind::Stopped || event.kind >= EventKind::Held) [[unlikely]] {
        follow_event(event);
    } else if (event.kind == EventKind::Unobserved) [[unlikely]] {
        // A failure that would fail a simulated run (contract V4) must also be reported in production.
        if (Outcome{event.code} == Outcome::CleanupFailed && event.value != std::to_underlying(Origin::Child) &&
            !kernel.recipe().on_unsafe) {
            const std::string name{caption.name.text()};
            const std::string line =
                caption.text.empty()
                    ? "sluice: the cleanup of '" + name + "' failed, so the hardware may be in an unsafe state\n"
                    : "sluice: '" + name + "' did not stop cleanly: " + std::string{caption.text} + "\n";
            (void)std::fputs(line.c_str(), stderr);
        }
    }
    for (EventSink* const sink : sinks) {
        sink->record(event, caption);
    }
    wake_owner();
}

void HostExecutor::follow_event(const Event& event) {
    if (event.kind == EventKind::Booted) {
        if (event.value > 1) {
            requested_grace_ = no_stop_request;  // it was meant for the last boot
        }
        gate->accept_jobs(true);
    } else if (event.kind == EventKind::Stopping) {
        gate->accept_jobs(false);
    } else if (event.kind == EventKind::Stopped) {
        holders_.clear();
    } else if (event.kind == EventKind::Held) {
        holders_[event.value] = event.job;
    } else if (event.kind == EventKind::Released) {
        holders_.erase(event.value);
    }
}

JobNumber HostExecutor::holder_of(std::uint64_t object) const {
    const auto holder = holders_.find(object);
    return holder != holders_.end() ? holder->second : 0;
}

Result<void, BootError> HostExecutor::catch_signal(std::optional<ProcessSignal> signal) {
    if (signal) {
        return catcher_.add(*signal);
    }
    catcher_.release();
    return {};
}

bool HostExecutor::is_paced(Step& step) const {
    if (step.kind != StepKind::Job || step.job->run != nullptr || step.job->origin != Origin::Detached) {
        return false;
    }
    // A thread that has since taken the runtime over must not pass the jobs that it sent before.
    std::uint64_t& sender = sender_of(*step.job);
    if (sender == 0 && !intake_.held_back.empty() && intake_.held_back.has_any_of(this_thread_number())) {
        sender = this_thread_number();
    }
    return sender != 0;
}

void HostExecutor::offer(Step& step) {
    if (!is_paced(step)) [[likely]] {
        ready_.push_back(step);
    } else if (!intake_.linked()) {
        let_in(step);
    } else {
        step.job->held_back = true;
        intake_.held_back.push(*step.job);
        gate->backlog.fetch_add(1, std::memory_order_relaxed);
    }
    wake_owner();
}

void HostExecutor::withdraw(Step& step) {
    step.unlink();
    if (step.kind == StepKind::Job && std::exchange(step.job->held_back, false)) {
        gate->backlog.fetch_sub(1, std::memory_order_relaxed);
    }
}

void HostExecutor::let_in(Step& step) {
    ready_.push_back(step);
    if (++intake_.let_in == jobs_in_a_helping) {
        ready_.push_back(intake_);
    }
}

void HostExecutor::let_in_more() {
    intake_.let_in = 0;
    while (Step* const step = intake_.linked() ? nullptr : intake_.held_back.pop()) {
        step->job->held_back = false;
        gate->backlog.fetch_sub(1, std::memory_order_relaxed);
        let_in(*step);
    }
}

// What the owner does between two polls may make steps ready or arm timers.
void HostExecutor::wake_owner() {
    if (mode_ == Mode::Outside && embedded_.load(std::memory_order_relaxed) && !std::exchange(owner_woken_, true)) {
        poller.wake();
    }
}

void HostExecutor::embed() {
    if (!embedded_.exchange(true)) {
        poller.wake();
    }
}

void HostExecutor::request_stop(Duration grace) noexcept {
    const std::int64_t ticks = std::max<std::int64_t>(grace.count(), 0);
    std::int64_t known = no_stop_request;
    while (!requested_grace_.compare_exchange_weak(known, ticks) && (known == no_stop_request || ticks < known)) {
    }
    poller.wake();
}

std::uint64_t HostExecutor::draw(std::uint64_t /*who*/, std::uint64_t /*nth*/, std::uint64_t bound,
                                 const Name& /*label*/) {
    if (entropy_left_ == 0) {
        or_throw(getentropy(entropy_.data(), sizeof entropy_), "getentropy");
        entropy_left_ = entropy_.size();
    }
    return scale(entropy_[--entropy_left_], bound);
}

void HostExecutor::drive(Mode mode, const Goal& goal) {
    gate->begin_driving();
    if (name_overflows_) {
        name_stack_overflows();
    }
    mode_ = mode;
    goal_ = goal;
    if (mode == Mode::Poll) {
        goal_.time = now() + poll_slice;
    }
    if (goal.answer == nullptr || requested_grace_.load(std::memory_order_relaxed) != no_stop_request) {
        next_look_ = {};
    }
    // The kernel also comes back when it has gone down, which may be before an `advance` is over.
    do {
        const bool was_up = kernel.state() != Kernel::State::Down;
        kernel.run();
        if (!was_up || kernel.state() != Kernel::State::Down) {
            break;
        }
    } while (mode == Mode::ToGoal && !met());

    if (overtime_.round_end.linked()) {
        overtime_.round_end.unlink();
    }
    overtime_.begun = false;
    overtime_.rounds = 0;
    mode_ = Mode::Outside;
    owner_woken_ = false;
    if (embedded_.load(std::memory_order_relaxed)) {
        reclaimer_.tend(now());
        poller.wake_at(sooner_of(kernel.clock.next_due(), reclaimer_.due()));
        if (!ready_.empty()) {
            wake_owner();
        }
    }
    gate->end_driving();
}

// Whether the goal is met, ignoring its time.
bool HostExecutor::met() const {
    if (mode_ != Mode::ToGoal) {
        return mode_ == Mode::UntilStopping && kernel.state() != Kernel::State::Running;
    }
    if (goal_.answer != nullptr) {
        return goal_.answer->done.load(std::memory_order_acquire);
    }
    return (!goal_.time || goal_.or_stopped) && kernel.state() == Kernel::State::Down;
}

Step* HostExecutor::next() {
    const Instant time = now();
    if (const std::optional<Overrun> overrun = watchdog_.step_ends(time)) [[unlikely]] {
        kernel.clock.read();
        kernel.emit({.job = overrun->number,
                     .value = static_cast<std::uint64_t>(overrun->held.count()),
                     .kind = EventKind::Note},
                    {"overrun", describe(*overrun)});
    }
    if (kernel.drained()) [[unlikely]] {
        watchdog_.let_go();
        return nullptr;
    }
    if (met()) {
        return nullptr;
    }
    // Before the timers, so that a reply that came in time is not timed out because this thread was late.
    if (time >= next_look_) [[unlikely]] {
        return look(false);
    }
    Step* const step = goal_.time && time >= *goal_.time ? pick_in_overtime(time) : pick(time);
    if (step != nullptr && step->kind == StepKind::Job) {
        watchdog_.step_begins(*step->job, time);
    }
    return step;
}

Step* HostExecutor::pick(Instant now) {
    kernel.clock.release_due(now);
    if (!ready_.empty()) {
        return &ready_.pop_front();
    }
    return mode_ == Mode::Poll ? nullptr : look(true);
}

Step* HostExecutor::pick_in_overtime(Instant now) {
    if (mode_ == Mode::Poll) {
        // However late this thread is, a poll takes one step.
        return std::exchange(overtime_.begun, true) ? nullptr : pick(now);
    }
    kernel.clock.release_due(*goal_.time);
    kernel.clock.read();
    if (!ready_.empty() && &ready_.front() == &overtime_.round_end) {
        ready_.pop_front();
        if (++overtime_.rounds >= most_overtime_rounds && now - *goal_.time >= longest_overtime) {
            return nullptr;
        }
    }
    if (ready_.empty()) {
        return nullptr;
    }
    if (!overtime_.round_end.linked()) {
        ready_.push_back(overtime_.round_end);
    }
    return &ready_.pop_front();
}

Step* HostExecutor::look(bool blocks) {
    look_.blocks = blocks;
    return &look_;
}

void HostExecutor::look_outside(bool blocks) {
    reclaimer_.tend(now());
    if (blocks) {
        poller.wake_at(sooner_of(sooner_of(kernel.clock.next_due(), goal_.time), reclaimer_.due()));
    }
    poller.poll(blocks);
    gate->read_messages();
    for (std::uint8_t index = 0; index < process_signal_count; ++index) {
        if (catcher_.take(ProcessSignal{index})) {
            SignalRouter::of(kernel)->deliver(ProcessSignal{index});
        }
    }
    if (kernel.state() != Kernel::State::Down && requested_grace_.load() != no_stop_request) {
        kernel.begin_stop(Duration{requested_grace_.exchange(no_stop_request)});
    }
    next_look_ = now() + look_period;
}

}  // namespace sluice::detail
