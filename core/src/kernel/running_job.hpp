// The state of a job that has started. Nearly all of it lives on the job's own stack.
#pragma once

#include <cstdint>
#include <memory>

#include <sluice/scope.hpp>
#include <sluice/wait.hpp>

#include "base/block_pool.hpp"
#include "base/fiber.hpp"
#include "job_record.hpp"
#include "services.hpp"

namespace sluice::detail {

struct ScopeState;
struct WrittenPort;

enum class Phase : std::uint8_t { Body, Cleanup, Between };

// Says what may end the wait in progress.
enum class Parked : std::uint8_t {
    No,
    Refusable,  // a wake, or a mark on the innermost scope
    Shielded,   // a wake, its timer, or a power loss
    Pausing,    // its timer or a wake, or a mark on the job
    Draining,   // only the last child
};

enum class Wake : std::uint8_t { Woken, Expired, Marked, ListGone };

// It is not on its job's stack, where the wheel would touch a page for each timer that it looks at.
struct WakeTimer final : Timer, Pooled {
    explicit WakeTimer(JobRecord& its_job) {
        kind = StepKind::Wake;
        key = its_job.key + 1;
        job = &its_job;
    }
};

struct RunningJob {
    RunningJob(Kernel& its_kernel, JobRecord& its_job) : kernel(its_kernel), job(its_job) {}

    Kernel& kernel;
    JobRecord& job;
    Fiber fiber;
    ScopeState* innermost = nullptr;
    ScopeState* outermost = nullptr;  // the body's or the cleanup's
    Waiter* waiter = nullptr;
    const Wait* wait = nullptr;  // while it is parked
    JobAttachment* attachment = nullptr;
    ExitAction* exit_actions = nullptr;
    Phase phase = Phase::Between;
    Parked parked = Parked::No;
    Wake woke = Wake::Woken;
    WaitKind waits_for = WaitKind::Yield;
    Outcome ending = Outcome::Succeeded;  // of the last attempt
    Traffic traffic = Traffic::None;      // of the last attempt's body
    std::unique_ptr<WakeTimer> timer;     // from its first wait with an end
    JobNumber woken_by = 0;
    std::uint64_t attempt = 0;
    std::uint64_t submits = 0;
    std::uint64_t draws = 0;
    Instant body_ended;
};

enum class ScopeKind : std::uint8_t { Body, Cleanup, Within, Uninterrupted };

// The Timer base is the scope's deadline. It is armed at the first wait, so a job that never waits pays nothing for it.
struct ScopeState final : Scope, Timer {
    // A body has no outer scope. Saying so here lets the compiler know it.
    ScopeState(RunningJob& its_run, ScopeKind its_kind)
        : run(its_run), outer(its_kind == ScopeKind::Body ? nullptr : its_run.innermost), scope_kind(its_kind) {
        family.owner = &run;
    }

    RunningJob& run;
    ScopeState* outer;
    ScopeState* inner = nullptr;
    ScopeState* next_marked = nullptr;  // marking keeps a list, not a recursion, so that depth costs no stack
    Family family;
    WrittenPort* ports = nullptr;  // see doubt.hpp
    JobNumber last_job_before_mark = 0;
    std::uint32_t depth = 0;
    std::uint32_t refusals = 0;
    std::uint32_t excused_refusals = 0;
    std::uint32_t unwinds = 0;
    ScopeKind scope_kind;
    Refusal mark = no_refusal;
    Traffic traffic = Traffic::None;
    Exchange exchange = Exchange::None;
    bool refused = false;  // the mark has cut something short
    bool needs_arming = true;
};

inline ScopeState& state_of(Scope& scope) { return static_cast<ScopeState&>(scope); }
inline const ScopeState& state_of(const Scope& scope) { return static_cast<const ScopeState&>(scope); }

}  // namespace sluice::detail
