// Which stack runs. A job that waits picks the next step itself and switches straight to it.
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

[[gnu::noinline, gnu::flatten]] Fiber& Kernel::next_fiber() {
    running_ = nullptr;
    while (Step* const step = executor_.next()) {
        if (step->kind == StepKind::Job) [[likely]] {
            auto& job = static_cast<JobRecord&>(*step);
            ++job.turn;
            if (job.run != nullptr || start(job)) {
                running_ = job.run;
                return job.run->fiber;
            }
            answer_without_stack(job);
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
    RunningJob* const run = new (stack->top() - sizeof(RunningJob)) RunningJob{*this, job};
    FiberSwitch::prepare(run->fiber, *stack, run, enter_fiber);
    job.run = run;
    job.turn = 1;  // see start_laneless
    job.stage = Stage::Started;
    return true;
}

// The job's frames have all returned by the time that it leaves: see FiberSwitch.
void Kernel::enter_fiber(FiberSwitch::Transfer transfer) {
    Kernel& kernel = *active_;
    RunningJob& run = *kernel.running_;
    kernel.fibers_.begin(run.fiber, transfer);
    kernel.fibers_.exit_to(run.fiber, kernel.run_job(run));
}

// Gives the fiber that runs next.
Fiber& Kernel::finish(RunningJob& run, Outcome outcome) {
    running_ = nullptr;
    run.job.run = nullptr;
    run.timer.reset();
    if (run.attachment != nullptr) [[unlikely]] {
        delete std::exchange(run.attachment, nullptr);
    }
    give_answer(run.job, outcome);
    return next_fiber();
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

}  // namespace sluice::detail
