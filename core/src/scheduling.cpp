// Which stack runs, and the timers. A job that waits picks the next step itself and switches straight to it.
#include <string>
#include <utility>

#include "executor.hpp"

namespace sluice::detail {

void Kernel::require_outside(std::string_view verb) {
    if (active_ != nullptr) {
        throw Misuse(std::string{verb} +
                     "() was called from a job or a device, but it drives the runtime: in a job, wait through the "
                     "scope or with a handle's await()");
    }
}

void Kernel::run() {
    Kernel* const outer = std::exchange(active_, this);
    fibers_.adopt_thread(thread_fiber_);
    for (;;) {
        if (Fiber& next = next_fiber(); &next != &thread_fiber_) {
            fibers_.switch_to(thread_fiber_, next);
        }
        if (handed_back_ == nullptr) {
            break;
        }
        WorldTimer& timer = *std::exchange(handed_back_, nullptr);
        timer.fire(timer);
    }
    if (drained_) {
        go_down();
    }
    active_ = outer;
}

Fiber& Kernel::next_fiber() {
    running_ = nullptr;
    while (Step* const step = executor_.next()) {
        if (step->kind == StepKind::Job) {
            auto& job = static_cast<JobRecord&>(*step);
            ++job.turn;
            if (job.run != nullptr || start(job)) {
                running_ = job.run;
                return job.run->fiber;
            }
            settle(job, Outcome::Exhausted);
        } else if (step->kind == StepKind::World) {
            handed_back_ = static_cast<WorldTimer*>(step);
            break;
        } else {
            fire(*step);
        }
    }
    return thread_fiber_;
}

bool Kernel::start(JobRecord& job) {
    Stack* const stack = acquire_stack(recipe_.stack_size);
    if (stack == nullptr) [[unlikely]] {
        return false;
    }
    Run* const run = new (stack->top() - sizeof(Run)) Run{*this, job};
    run->timer.kind = StepKind::Wake;
    run->timer.key = job.key + 1;
    run->timer.job = &job;
    FiberSwitch::prepare(run->fiber, *stack, run, enter_fiber);
    job.run = run;
    job.stage = Stage::Started;
    return true;
}

void Kernel::enter_fiber(FiberSwitch::Transfer transfer) noexcept {
    Kernel& kernel = *active_;
    Run& run = *kernel.running_;
    kernel.fibers_.begin(run.fiber, transfer);
    kernel.run_job(run);
}

void Kernel::finish(Run& run, Outcome outcome) {
    running_ = nullptr;
    run.job.run = nullptr;
    if (run.holdings != nullptr) [[unlikely]] {
        return_holdings(run);
    }
    settle(run.job, outcome);
    fibers_.exit_to(run.fiber, next_fiber());
}

void Kernel::fire(Step& timer) {
    if (timer.kind == StepKind::Wake) {
        wake(*timer.job->run, Wake::Expired);
    } else if (timer.kind == StepKind::Deadline) {
        expire(static_cast<ScopeState&>(timer));
    } else {
        cancel(*timer.job, MarkCause::Total);
    }
}

void Kernel::arm(Timer& timer, Instant due, std::uint64_t order) {
    if (due <= time_) {
        executor_.offer(timer);
    } else {
        timers_.push(timer, heap_key(due.time_since_epoch().count(), order));
    }
}

void Kernel::disarm(Timer& timer) {
    if (timer.place != not_in_heap) {
        timers_.remove(timer);
    } else if (timer.linked()) {
        executor_.withdraw(timer);
    }
}

std::optional<Instant> Kernel::next_due() const {
    if (timers_.empty()) {
        return std::nullopt;
    }
    return Instant{Duration{major_of(timers_.top_key())}};
}

void Kernel::release_due(Instant now) {
    time_ = now;
    while (!timers_.empty() && major_of(timers_.top_key()) <= now.time_since_epoch().count()) {
        Timer& timer = timers_.top();
        timers_.remove(timer);
        executor_.offer(timer);
    }
}

}  // namespace sluice::detail
