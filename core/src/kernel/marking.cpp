// Cancels and timeouts, and what becomes of a job that ignores them (contract C1 to C7).
#include <exception>

#include "executor.hpp"

namespace sluice::detail {
namespace {

constexpr std::uint32_t refusal_limit = 1000;
constexpr std::uint32_t unwind_limit = 1000;
// Refusals that do not count toward `refusal_limit` (contract C6) have this limit, because an endless loop of them
// would never give up the thread.
constexpr std::uint32_t excuse_limit = 100'000;

// Such a wait can still be refused after its wake, because no lock or message has been handed to it.
bool takes_nothing(WaitKind kind) {
    return kind == WaitKind::Yield || kind == WaitKind::Sleep || kind == WaitKind::Answer;
}

}  // namespace

// One step that marks a whole tree. Nothing settles, and so no slot is freed, until all of it is marked.
class Kernel::Marking {
public:
    Marking(Kernel& kernel, MarkCause cause) : kernel_(kernel), cause_(cause) {}

    void job(JobRecord& job, MarkCause cause) {
        if (job.stage == Stage::Settling) {
            return;
        }
        const bool by_total = cause == MarkCause::Total;
        job.orphaned = job.orphaned || halting() || (kernel_.shutting_down_ && cause_ == MarkCause::Stop);
        if (std::exchange(by_total ? job.expired : job.cancelled, true) && !halting()) {
            return;
        }
        report(job, cause);
        if (job.stage != Stage::Started) {
            return set_aside(job);
        }
        RunningJob& run = *job.run;
        if (run.parked == Parked::Pausing) {
            kernel_.wake(run, Wake::Marked);
        } else if (run.outermost != nullptr && (run.phase == Phase::Body || halting())) {
            scope(*run.outermost, by_total ? Refusal::TimedOut : Refusal::Cancelled);
        }
    }

    void scope(ScopeState& scope, Refusal refusal) {
        if (scope.mark == no_refusal) {
            scope.mark = refusal;
            scope.last_job_before_mark = kernel_.jobs_;
            scope.needs_arming = false;
            kernel_.clock.disarm(scope);
        } else if (!halting()) {
            return;  // everything beneath it is marked already too
        }
        const Parked parked = scope.run.parked;
        if (scope.inner == nullptr && (parked == Parked::Refusable || (parked == Parked::Shielded && halting()))) {
            kernel_.wake(scope.run, Wake::Marked);
        } else if (halting() && scope.inner == nullptr && takes_nothing(scope.run.waits_for)) [[unlikely]] {
            scope.run.woke = Wake::Marked;  // it was about to resume, and must not go on without power
        }
        scope.next_marked = nullptr;
        (first_ == nullptr ? first_ : last_->next_marked) = &scope;
        last_ = &scope;
    }

    void report(const JobRecord& job, MarkCause cause) {
        kernel_.emit({.job = job.number,
                      .value = kernel_.running_number(),
                      .kind = EventKind::Marked,
                      .code = std::to_underlying(cause)});
    }

    void finish() {
        while (first_ != nullptr) {
            const ScopeState& marked = *std::exchange(first_, first_->next_marked);
            for (JobRecord& child : marked.family.children) {
                job(child, MarkCause::Parent);
            }
            if (marked.inner != nullptr && (marked.inner->scope_kind == ScopeKind::Within || halting())) {
                scope(*marked.inner, Refusal::Cancelled);
            }
        }
        // A job's destructor may cancel another. This loop also settles the unstarted jobs that such a cancel marks.
        if (!kernel_.marked_unstarted_.empty() && !std::exchange(kernel_.answering_unstarted_, true)) {
            while (!kernel_.marked_unstarted_.empty()) {
                JobRecord& unstarted = kernel_.marked_unstarted_.pop_front();
                kernel_.answer_unstarted(unstarted, unstarted.cancelled ? Outcome::Cancelled : Outcome::TimedOut);
            }
            kernel_.answering_unstarted_ = false;
        }
    }

private:
    [[nodiscard]] bool halting() const { return cause_ == MarkCause::Halt; }

    void set_aside(JobRecord& job) {
        if (job.stage == Stage::Queued) {
            kernel_.lanes[job.lane].queue.remove(job);
        } else {
            kernel_.executor_.withdraw(job);
        }
        job.stage = Stage::Settling;
        kernel_.marked_unstarted_.push_back(job);
    }

    Kernel& kernel_;
    MarkCause cause_;
    ScopeState* first_ = nullptr;
    ScopeState* last_ = nullptr;
};

[[gnu::noinline]] void Kernel::cancel(JobRecord& job, MarkCause cause) {
    Marking marking{*this, cause};
    marking.job(job, cause);
    marking.finish();
}

[[gnu::noinline, gnu::flatten]] void Kernel::cancel_children(Family& family, MarkCause cause) {
    Marking marking{*this, cause};
    for (JobRecord& child : family.children) {
        marking.job(child, cause);
    }
    marking.finish();
}

[[gnu::noinline]] void Kernel::expire(ScopeState& scope) {
    MarkCause cause = MarkCause::SectionLimit;
    if (scope.outer == nullptr) {
        cause = scope.scope_kind == ScopeKind::Body ? MarkCause::Timeout : MarkCause::CleanupLimit;
    }
    Marking marking{*this, cause};
    marking.report(scope.run.job, cause);
    marking.scope(scope, Refusal::TimedOut);
    marking.finish();
}

void Kernel::interrupt(ScopeState& section) {
    if (section.mark == no_refusal) {
        Marking marking{*this, MarkCause::Interrupt};
        marking.report(section.run.job, MarkCause::Interrupt);
        marking.scope(section, Refusal::Cancelled);
        marking.finish();
    }
}

void Kernel::note_refusal(ScopeState& scope) {
    if (!std::exchange(scope.refused, true)) {
        emit({.job = scope.run.job.number, .kind = EventKind::Refused, .code = std::to_underlying(scope.mark)});
    }
}

[[gnu::noinline]] Refusal Kernel::refuse(ScopeState& scope, bool excused) {
    note_refusal(scope);
    if (!excused && scope.refusals < refusal_limit) [[likely]] {
        ++scope.refusals;
        return scope.mark;
    }
    // Throwing while an exception is in flight would end the process.
    const bool unwinding = std::uncaught_exceptions() > 0;
    if ((excused || unwinding) && scope.excused_refusals < excuse_limit) {
        ++scope.excused_refusals;
        return scope.mark;
    }
    RunningJob& run = scope.run;
    if (unwinding || scope.unwinds == unwind_limit) {
        abandon(run);
    }
    if (scope.unwinds++ == 0) {
        emit({.job = run.job.number, .kind = EventKind::Unwound});
    }
    throw Unwind{};  // NOLINT(hicpp-exception-baseclass)
}

}  // namespace sluice::detail
