// The wait primitive. Everything that blocks ends in `park`, and every park is ended by exactly one `wake`.
#include <algorithm>

#include "executor.hpp"

namespace sluice::detail {
namespace {

std::uint64_t ticks(Instant at) { return static_cast<std::uint64_t>(at.time_since_epoch().count()); }

bool is_done(const JobRecord* job) { return job->done.load(std::memory_order_acquire); }

[[noreturn, gnu::noinline]] void throw_not_innermost() {
    const Kernel* const kernel = Kernel::active();
    throw Misuse(kernel == nullptr || kernel->running() == nullptr
                     ? "a scope was used outside its job: only the running job can wait or submit on it"
                     : "job '" + std::string{kernel->running()->job.name().text()} +
                           "' used a scope that is not its innermost: wait and submit on the scope that was passed to "
                           "the running attempt, cleanup or section");
}

Result<void> sleep_until(Kernel& kernel, ScopeState& scope, Instant end, Site site) {
    if (end <= kernel.clock.time()) {
        return scope.yield({}, site);
    }
    SLUICE_TRY(kernel.wait(scope, {.kind = WaitKind::Sleep, .value = ticks(end), .until = end, .site = site}, nullptr));
    return {};
}

// Holds the records for the length of a wait, even if their handles are destroyed meanwhile.
class Awaiting {
public:
    Awaiting(RunningJob& run, std::span<JobRecord* const> jobs) : run_(run), jobs_(jobs) {
        for (JobRecord* const job : jobs_) {
            retain(*job);
        }
    }
    Awaiting(const Awaiting&) = delete;
    Awaiting& operator=(const Awaiting&) = delete;
    ~Awaiting() {
        for (JobRecord* const job : jobs_) {
            if (job->awaiter == &run_) {
                job->awaiter = nullptr;
            }
            release(*job);
        }
    }

private:
    RunningJob& run_;
    std::span<JobRecord* const> jobs_;
};

}  // namespace

ScopeState& Kernel::innermost(Scope& scope) {
    if (active_ == nullptr || active_->running_ == nullptr || active_->running_->innermost != &scope) [[unlikely]] {
        throw_not_innermost();
    }
    return state_of(scope);
}

void Kernel::arm_deadlines(RunningJob& run) {
    for (ScopeState* scope = run.innermost; scope != nullptr; scope = scope->outer) {
        if (scope->needs_arming) {
            scope->needs_arming = false;
            scope->kind = StepKind::Deadline;
            scope->key = run.job.key + 3 + scope->depth;
            scope->turn = run.job.turn;
            scope->job = &run.job;
            clock.arm(*scope);
        } else if (scope != run.innermost) {
            break;  // an earlier wait armed the rest
        }
    }
}

// A wait whose result is ready parks as `No`, and is only a schedule point.
inline Wake Kernel::park(RunningJob& run, Parked how, const Wait& wait) {
    JobRecord& job = run.job;
    run.wait = &wait;
    emit_common(
        {.job = job.number, .value = wait.value, .kind = EventKind::Waiting, .code = std::to_underlying(wait.kind)},
        wait.object);
    job.object = wait.object.hash();
    job.line = wait.site.line;
    run.waits_for = wait.kind;
    run.parked = how;
    run.woke = Wake::Woken;
    arm_deadlines(run);
    if (how == Parked::No) {
        executor_.offer(job);
    } else if (wait.until != Instant::max() || wait.kind == WaitKind::Sleep || wait.kind == WaitKind::Pause) {
        if (!run.timer) {
            run.timer = std::make_unique<WakeTimer>(job);
        }
        run.timer->turn = job.turn;
        clock.arm(*run.timer, wait.until);
    }

    if (Fiber& next = next_fiber(); &next != &run.fiber) {
        fibers_.switch_to(run.fiber, next);
    }

    const Refusal refusal = run.woke == Wake::Marked && how != Parked::Pausing ? run.innermost->mark : no_refusal;
    emit({.job = job.number,
          .value = std::exchange(run.woken_by, 0),
          .kind = EventKind::Resumed,
          .code = std::to_underlying(refusal)});
    return run.woke;
}

Wake Kernel::park_as(RunningJob& run, Parked how, const Wait& wait) { return park(run, how, wait); }

void Kernel::wake(RunningJob& run, Wake why) {
    if (run.parked == Parked::No) {
        return;
    }
    run.parked = Parked::No;
    run.woke = why;
    if (run.waiter != nullptr) {
        std::exchange(run.waiter, nullptr)->unlink();
    }
    if (run.timer) {
        clock.disarm(*run.timer);
    }
    executor_.offer(run.job);
}

Result<WaitEnd> Kernel::wait(ScopeState& scope, const Wait& wait, List<Waiter>* list) {
    if (scope.mark != no_refusal) [[unlikely]] {
        return std::unexpected(refuse(scope));
    }
    Waiter waiter;
    if (list != nullptr) {
        waiter.run = &scope.run;
        waiter.parcel = wait.parcel;
        scope.run.waiter = &waiter;
        list->push_back(waiter);
    }
    switch (park(scope.run, Parked::Refusable, wait)) {
        case Wake::Woken: return WaitEnd::Woken;
        case Wake::Expired: return WaitEnd::Expired;
        case Wake::Marked: scope.refused = true; return std::unexpected(refuse(scope));
        case Wake::ListGone: break;
    }
    return std::unexpected(Refusal::Unavailable);
}

Result<void> Kernel::yield(ScopeState& scope, const Name& touches, Site site) {
    if (scope.mark != no_refusal ||
        park(scope.run, Parked::No, {.kind = WaitKind::Yield, .object = touches, .site = site}) == Wake::Marked)
        [[unlikely]] {
        return std::unexpected(refuse(scope));
    }
    return {};
}

Result<std::size_t> Kernel::await_any(ScopeState& scope, std::span<JobRecord* const> jobs, Site site) {
    RunningJob& run = scope.run;
    const Awaiting awaiting{run, jobs};
    if (scope.mark == no_refusal) [[likely]] {
        const bool ready = std::ranges::any_of(jobs, is_done);
        if (!ready) {
            for (const JobRecord* const job : jobs) {
                if (job->kernel != this || (job->awaiter != nullptr && job->awaiter->parked != Parked::No)) {
                    throw_misuse(job->kernel != this ? "a job waited for a handle from another runtime"
                                                     : "two jobs waited for one handle: its answer is taken once");
                }
            }
            for (JobRecord* const job : jobs) {
                job->awaiter = &run;
            }
            for (const JobRecord* const job : jobs.subspan(1)) {
                emit({.job = run.job.number, .value = job->number, .kind = EventKind::AlsoAwaiting});
            }
        }
        const Wait wait{.kind = ready ? WaitKind::Yield : WaitKind::Answer,
                        .value = ready ? 0 : jobs.front()->number,
                        .site = site};
        if (park(run, ready ? Parked::No : Parked::Refusable, wait) == Wake::Woken) {
            return static_cast<std::size_t>(std::ranges::find_if(jobs, is_done) - jobs.begin());
        }
        scope.refused = true;
    }

    // Collecting many answers is not ignoring a refusal, unless the job keeps making new handles to wait for.
    bool first = false;
    bool made_since_mark = false;
    for (JobRecord* const job : jobs) {
        if (!std::exchange(job->refused_a_wait, true)) {
            first = true;
            made_since_mark = made_since_mark || job->number > scope.last_job_before_mark;
        }
    }
    if (first && !made_since_mark) {
        note_refusal(scope);
        return std::unexpected(scope.mark);
    }
    return std::unexpected(refuse(scope, first));
}

[[gnu::noinline]] void Kernel::drain(ScopeState& scope) {
    cancel_children(scope.family, MarkCause::Parent);
    if (!scope.family.children.empty()) {
        scope.family.draining = true;
        park(scope.run, Parked::Draining, {.kind = WaitKind::Drain});
    }
}

bool Kernel::wait_to_start(RunningJob& run, WaitList& list, const Wait& wait) {
    Waiter waiter;
    waiter.run = &run;
    waiter.parcel = wait.parcel;
    run.waiter = &waiter;
    list.waiters_.push_back(waiter);
    return park(run, Parked::Pausing, wait) == Wake::Woken;
}

void Kernel::pause(RunningJob& run, Instant until) {
    park(run, until > clock.read() ? Parked::Pausing : Parked::No,
         {.kind = WaitKind::Pause, .value = ticks(until), .until = until});
}

}  // namespace sluice::detail

namespace sluice {

using detail::Kernel;

void WaitList::refuse_all() {
    while (!waiters_.empty()) {
        detail::RunningJob& run = *waiters_.front().run;
        run.kernel.wake(run, detail::Wake::ListGone);
    }
}

[[gnu::flatten]] Result<WaitEnd> WaitList::wait(Scope& scope, const Wait& wait) {
    detail::ScopeState& state = Kernel::innermost(scope);
    return state.run.kernel.wait(state, wait, &waiters_);
}

void WaitList::wake(const detail::Waiter& waiter) {
    detail::RunningJob& run = *waiter.run;
    run.woken_by = run.kernel.running_number();
    run.kernel.wake(run, detail::Wake::Woken);
}

void* WaitList::wake_one() {
    if (waiters_.empty()) {
        return nullptr;
    }
    const detail::Waiter& waiter = waiters_.front();
    wake(waiter);
    return waiter.parcel;
}

void WaitList::wake_all() {
    while (!waiters_.empty()) {
        wake_one();
    }
}

[[gnu::flatten]] Result<void> Scope::sleep(Duration length, Site site) {
    detail::ScopeState& state = Kernel::innermost(*this);
    Kernel& kernel = *Kernel::active();
    return detail::sleep_until(kernel, state, kernel.clock.read() + length, site);
}

[[gnu::flatten]] Result<void> Scope::sleep_until(Instant end, Site site) {
    detail::ScopeState& state = Kernel::innermost(*this);
    return detail::sleep_until(*Kernel::active(), state, end, site);
}

}  // namespace sluice
