// Hands each event to the checkers that read its kind.
#pragma once

#include "deadlock_checker.hpp"
#include "lane_checker.hpp"
#include "lifecycle_checker.hpp"
#include "property_checker.hpp"
#include "start_checker.hpp"

namespace sluice::detail {

class Checkers {
public:
    explicit Checkers(Verdicts& verdicts)
        : verdicts_(verdicts),
          properties_(books_, verdicts),
          deadlocks_(books_, verdicts),
          lanes_(books_, verdicts),
          lifecycle_(books_, verdicts) {}

    void read(const Event& event, const Caption& caption) {
        hand_out(event, caption);
        verdicts_.report_breach();
    }

    // Nothing is ready.
    void at_rest(Instant now, bool isolated) {
        lanes_.require_slots_handed_on({.time = now});
        verdicts_.report_breach();
        deadlocks_.check(now, isolated);
    }

    [[nodiscard]] JobNumber holder_of(std::uint64_t object) const { return deadlocks_.holder_of(object); }

    void guest_started() { starts_.guest_started(); }

    void expect_panic(std::string_view text) { properties_.expect_panic(text); }

    [[nodiscard]] std::vector<Tally> job_starts() const { return starts_.tallies(); }

private:
    void hand_out(const Event& event, const Caption& caption) {
        switch (event.kind) {
            case EventKind::Submitted: starts_.submitted(event, caption); return lifecycle_.submitted(event, caption);
            case EventKind::Queued: return with_job(event, [&](JobBook& job) { lanes_.queued(event, job); });
            case EventKind::Admitted: return with_job(event, [&](JobBook& job) { lanes_.admitted(event, job); });
            case EventKind::AttemptStarted:
                return with_job(event, [&](JobBook& job) {
                    lanes_.require_slots_handed_on(event);
                    lanes_.attempt_started(event, job);
                    lifecycle_.attempt_started(event, job);
                    starts_.attempt_started(event, job);
                });
            case EventKind::Waiting:
                return with_job(event, [&](JobBook& job) { deadlocks_.waiting(event, caption, job); });
            case EventKind::Resumed:
                return with_job(event, [&](JobBook& job) {
                    lanes_.require_slots_handed_on(event);
                    deadlocks_.resumed(job);
                });
            case EventKind::Marked:
                return with_job(event, [&](JobBook& job) {
                    job.marked = job.marked || MarkCause{event.code} <= MarkCause::Total;
                    lanes_.leave_queue(job);
                });
            case EventKind::BodyEnded:
                return with_job(event, [&](JobBook& job) { LifecycleChecker::body_ended(event, job); });
            case EventKind::Settled:
                return with_job(event, [&](JobBook& job) {
                    lanes_.settled(event, job);
                    lifecycle_.settled(event, job);
                });
            case EventKind::SectionOpened: return with_job(event, [](JobBook& job) { ++job.open_sections; });
            case EventKind::SectionClosed:
                return with_job(event, [&](JobBook& job) { lifecycle_.section_closed(event, job); });
            case EventKind::Held: return deadlocks_.held(event, caption);
            case EventKind::Released: return deadlocks_.released(event);
            case EventKind::Refused:
            case EventKind::Sent:
            case EventKind::Arrived:
            case EventKind::Read:
            case EventKind::DeviceReceived:
            case EventKind::DeviceReplied:
            case EventKind::Called:
            case EventKind::CallEnded:
            case EventKind::DeviceState: return;
            default: return read_rare(event, caption);
        }
    }

    [[gnu::noinline]] void read_rare(const Event& event, const Caption& caption) {
        switch (event.kind) {
            case EventKind::LaneDeclared: return lanes_.declared(event, caption);
            case EventKind::Booted: return starts_.booted();
            case EventKind::Disconnected: return starts_.disconnected(caption);
            case EventKind::Stopping: return starts_.stopping();
            case EventKind::Halted: starts_.stopping(); return lifecycle_.halted();
            case EventKind::Stopped: return lifecycle_.stopped(event);
            case EventKind::AlsoAwaiting: return deadlocks_.also_awaiting(event);
            case EventKind::BudgetOpened:
            case EventKind::BudgetClosed:
            case EventKind::Wanted:
            case EventKind::Granted:
            case EventKind::Returned: return deadlocks_.budget_changed(event, caption);
            case EventKind::CleanupStarted:
                return with_job(event, [&](JobBook& job) { lifecycle_.cleanup_started(event, job); });
            case EventKind::CleanupEnded:
                return with_job(event, [&](JobBook& job) { LifecycleChecker::cleanup_ended(event, job); });
            default: return properties_.read(event, caption);
        }
    }

    [[gnu::always_inline]] void with_job(const Event& event, auto use) {
        if (JobBook* const job = books_.jobs.find(event.job)) [[likely]] {
            use(*job);
        } else {
            lifecycle_.unknown_job(event);
        }
    }

    Verdicts& verdicts_;
    Books books_;
    PropertyChecker properties_;
    DeadlockChecker deadlocks_;
    LaneChecker lanes_;
    LifecycleChecker lifecycle_;
    StartChecker starts_;
};

}  // namespace sluice::detail
