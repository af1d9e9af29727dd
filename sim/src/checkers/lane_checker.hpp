// Contract A2 and A3: no more holders than slots, no idle slot beside a queue, and the queue's order.
#pragma once

#include "books.hpp"
#include "verdicts.hpp"

namespace sluice::detail {

class LaneChecker {
public:
    LaneChecker(Books& books, Verdicts& verdicts) : books_(books), verdicts_(verdicts) {}

    void declared(const Event& event, const Caption& caption) {
        books_.lanes.reserve(8);
        books_.lanes.resize(event.lane);  // a new boot counts from 0 again
        LaneBook& lane = *books_.lanes.emplace_back(std::make_unique<LaneBook>());
        lane.name = caption.name.text();
        lane.width = event.value;
        lane.aging = event.code;
    }

    void queued(const Event& event, JobBook& job) {
        LaneBook& lane = *books_.lanes.at(job.lane);
        if (job.slot != JobBook::Slot::None) [[unlikely]] {
            return verdicts_.broken(event, "A3", "it was queued after it had a place");
        }
        if (lane.held < lane.width || lane.width == 0) [[unlikely]] {
            verdicts_.broken(event, "A2", "it was queued beside a free slot");
        }
        const auto priority = static_cast<std::int64_t>(event.value);
        job.slot = JobBook::Slot::Queued;
        lane.queue.push(job, lane.aging == 0 ? -priority : lane.turns - (priority * lane.aging));
        ++books_.queued;
    }

    void admitted(const Event& event, JobBook& job) {
        LaneBook& lane = *books_.lanes.at(job.lane);
        if (job.holds_slot()) [[unlikely]] {
            return verdicts_.broken(event, "A3", "it was admitted twice");
        }
        if (++lane.held > lane.width) [[unlikely]] {
            verdicts_.broken(event, "A2", "its lane has more holders than slots");
        }
        if (!lane.queue.empty() && &lane.queue.top() != &job) [[unlikely]] {
            verdicts_.broken(event, "A2", "it was admitted ahead of a job that came first");
        }
        if (job.marked) [[unlikely]] {
            verdicts_.broken(event, "C2", "it took a slot after it was marked");
        }
        lane.turns += job.queued() ? 1 : 0;
        leave_queue(job);
        job.slot = JobBook::Slot::Held;
        lane.holders.push_back(job);
        owed_ = owed_ == &lane ? nullptr : owed_;
    }

    void attempt_started(const Event& event, const JobBook& job) {
        if (job.lane != no_lane && !job.holds_slot() && books_.lanes.at(job.lane)->width != 0) [[unlikely]] {
            verdicts_.broken(event, "A3", "it runs without a slot");
        }
    }

    void settled(const Event& event, JobBook& job) {
        require_slots_handed_on(event);
        leave_queue(job);
        if (job.holds_slot()) {
            LaneBook& lane = *books_.lanes[job.lane];
            List<JobBook, OnLane>::remove(job);
            --lane.held;
            owed_ = lane.queue.empty() ? nullptr : &lane;
        }
    }

    // A freed slot goes to the queue before anything else happens.
    void require_slots_handed_on(const Event& event) {
        if (owed_ != nullptr) [[unlikely]] {
            owed_ = nullptr;
            verdicts_.broken(event, "A2", "a slot is idle while a job is queued for it");
        }
    }

    void leave_queue(JobBook& job) {
        if (job.queued()) [[unlikely]] {
            books_.lanes[job.lane]->queue.remove(job);
            job.slot = JobBook::Slot::None;
            --books_.queued;
        }
    }

private:
    Books& books_;
    Verdicts& verdicts_;
    const LaneBook* owed_ = nullptr;
};

}  // namespace sluice::detail
