// Contract V2: jobs that wait only for each other, whatever else still ticks.
//
// Parents that wait for their children form a forest, which has no cycle. So the graph is searched only while some job
// waits for a slot, a lock, a budget or a job that is not its child, and only from the waits that began since the last
// search.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "books.hpp"
#include "budget_book.hpp"
#include "verdicts.hpp"

namespace sluice::detail {

class DeadlockChecker {
public:
    DeadlockChecker(const Books& books, Verdicts& verdicts) : books_(books), verdicts_(verdicts) {}

    void waiting(const Event& event, const Caption& caption, JobBook& job) {
        job.wait = WaitKind{event.code};
        job.awaited = event.value;
        job.blocked = classify(event, caption, job);
        ++count(job.blocked);
        const bool on_jobs = job.blocked == Blocked::OnOwnChildren || job.blocked == Blocked::OnOthers;
        if (on_jobs && (count(Blocked::OnOthers) > 0 || books_.queued > 0)) [[unlikely]] {
            suspect(job.number);
        }
    }

    void resumed(JobBook& job) {
        --count(job.blocked);
        job.blocked = Blocked::No;
        if (!details_.empty()) [[unlikely]] {
            forget_details(job);
        }
    }

    void also_awaiting(const Event& event) {
        note_awaited(event.value);
        details_[event.job].alternatives.push_back(event.value);
    }
    void held(const Event& event, const Caption& caption);
    void released(const Event& event);
    [[nodiscard]] JobNumber holder_of(std::uint64_t object) const {
        const Hold* const hold = holds_.find(object);
        return hold != nullptr ? hold->holder : 0;
    }
    void budget_changed(const Event& event, const Caption& caption);

    // Call it only when nothing is ready. `isolated` says that neither the scenario nor a device can act any more.
    void check(Instant now, bool isolated) {
        if (!suspects_.empty()) [[unlikely]] {
            search(now);
        }
        if (count(Blocked::OnSignal) > 0 && isolated && count(Blocked::OnTime) == 0) [[unlikely]] {
            report_unsignalled(now);
        }
    }

private:
    using Blocked = JobBook::Blocked;

    struct Hold : Pooled {
        std::uint64_t number = 0;
        Hold* next_in_table = nullptr;
        JobNumber holder = 0;
        std::string name;
    };

    // What only a few waits have.
    struct Details {
        std::vector<JobNumber> alternatives;
        std::string signal;
        std::uint64_t place = 0;  // in a budget's line
    };

    class Graph;

    std::int64_t& count(Blocked blocked) { return counts_[std::to_underlying(blocked)]; }

    const JobBook* note_awaited(JobNumber number) {
        JobBook* const job = books_.jobs.find(number);
        if (job != nullptr) {
            job->was_awaited = true;
        }
        return job;
    }

    Blocked classify(const Event& event, const Caption& caption, const JobBook& job) {
        switch (job.wait) {
            case WaitKind::Answer: {
                const JobBook* const other = note_awaited(event.value);
                return other != nullptr && other->parent == &job && details_.empty() ? Blocked::OnOwnChildren
                                                                                     : Blocked::OnOthers;
            }
            case WaitKind::Drain: return Blocked::OnOwnChildren;
            case WaitKind::Lock:
            case WaitKind::Room: return Blocked::OnOthers;
            case WaitKind::Signal: return classify_signal(caption.name.text(), job);
            case WaitKind::Sleep:
            case WaitKind::Pause:
            case WaitKind::Device: return Blocked::OnTime;
            case WaitKind::Yield:
            case WaitKind::Idle: break;
        }
        return Blocked::No;
    }

    Blocked classify_signal(std::string_view signal, const JobBook& job);
    void forget_details(const JobBook& job);
    void suspect(JobNumber job);
    [[nodiscard]] bool may_be_awaited(const JobBook& job) const;
    void search(Instant now);
    void report_unsignalled(Instant now);
    void report(Instant now, std::vector<const JobBook*> stuck, std::string_view headline);
    [[nodiscard]] std::string describe(const JobBook& job) const;
    // The lane that it is queued on or wants room on, or null.
    [[nodiscard]] const LaneBook* awaited_lane(const JobBook& job) const;
    [[nodiscard]] const BudgetBook* awaited_budget(const JobBook& job) const;
    // How many units have to come back before it is served.
    [[nodiscard]] std::int64_t lacking(const JobBook& job, const BudgetBook& budget) const;
    [[nodiscard]] const JobBook* end_of_line(const JobBook* job) const;
    [[nodiscard]] std::string describe(const JobBook& job, const BudgetBook& budget) const;
    // Calls `visit` with each job that it waits for, or null for one that has gone.
    void for_each_awaited(const JobBook& job, auto visit) const;

    const Books& books_;
    Verdicts& verdicts_;
    std::array<std::int64_t, 5> counts_{};
    std::vector<JobNumber> suspects_;
    NumberTable<Hold> holds_;
    std::map<std::uint64_t, BudgetBook> budgets_;
    std::unordered_map<JobNumber, Details> details_;  // never iterated
};

}  // namespace sluice::detail
