// One lane of a booted application: its slots, and the queue for them.
#pragma once

#include <cstdint>

#include <sluice/lanes.hpp>
#include <sluice/wait.hpp>

#include "heap.hpp"
#include "job_record.hpp"

namespace sluice::detail {

// Highest priority first, and oldest first within one. Jobs without a priority cost constant time.
class LaneQueue {
public:
    [[nodiscard]] std::int64_t size() const { return size_; }

    void push(JobRecord& job) {
        ++size_;
        if (job.priority == 0) {
            plain_.push_back(job);
        } else {
            ranked_.push(job, heap_key(-std::int64_t{job.priority}, job.number));
        }
    }

    void remove(JobRecord& job) {
        --size_;
        if (job.priority == 0) {
            List<JobRecord, Step>::remove(job);
        } else {
            ranked_.remove(job);
        }
    }

    [[nodiscard]] JobRecord& front() const {
        return plain_.empty() || (!ranked_.empty() && ranked_.top().priority > 0) ? ranked_.top() : plain_.front();
    }

private:
    List<JobRecord, Step> plain_;
    Heap<JobRecord, &JobRecord::queue_place> ranked_;
    std::int64_t size_ = 0;
};

struct LaneState {
    LaneShape shape;
    std::int64_t holders = 0;
    LaneQueue queue;
    WaitList room;              // jobs in `submit_when_room`
    std::int64_t promised = 0;  // those of them that were woken and have yet to submit

    // How many more jobs it would take. Bounded lanes only.
    [[nodiscard]] std::int64_t vacancies() const {
        return saturating_sum(shape.width - holders, shape.queue_limit - queue.size());
    }
};

}  // namespace sluice::detail
