// One lane of a booted application: its slots, and the queue for them.
#pragma once

#include <cstdint>

#include <sluice/lanes.hpp>
#include <sluice/wait.hpp>

#include "heap.hpp"
#include "job_record.hpp"

namespace sluice::detail {

// Highest priority first, and oldest first within one. Jobs without a priority cost constant time.
//
// Every queued job ages by one turn whenever another takes a slot, so the order among them never changes: a priority is
// just a head start of `aging` turns for each level.
class LaneQueue {
public:
    [[nodiscard]] std::int64_t size() const { return size_; }

    void push(JobRecord& job, std::int64_t aging) {
        ++size_;
        job.rank = aging == 0 ? -std::int64_t{job.priority()} : turns_ - (job.priority() * aging);
        if (job.priority() == 0) {
            plain_.push_back(job);
        } else {
            ranked_.push(job, key_of(job));
        }
    }

    void remove(JobRecord& job) {
        --size_;
        if (job.priority() == 0) {
            List<JobRecord, Step>::remove(job);
        } else {
            ranked_.remove(job);
        }
    }

    JobRecord& pop() {
        const bool ranked = plain_.empty() || (!ranked_.empty() && ranked_.top_key() < key_of(plain_.front()));
        JobRecord& job = ranked ? ranked_.top() : plain_.front();
        remove(job);
        ++turns_;
        return job;
    }

private:
    static Wide key_of(const JobRecord& job) { return heap_key(job.rank, job.number); }

    List<JobRecord, Step> plain_;
    Heap<JobRecord, &Step::seat> ranked_;
    std::int64_t size_ = 0;
    std::int64_t turns_ = 0;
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
