// The lanes of a booted application: their slots, and the queues for those.
#pragma once

#include <cstdint>

#include <memory>
#include <span>

#include <sluice/builder.hpp>
#include <sluice/lanes.hpp>
#include <sluice/wait.hpp>

#include "base/heap.hpp"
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

class LaneTable {
public:
    // The catalogs must last as long as this boot.
    Result<void, BootError> declare(std::span<const LaneDeclaration> catalogs);
    // From the next boot on, each bounded lane has that many more slots than it declares (contract A8).
    void widen_by(std::int64_t slots) { extra_width_ = slots; }

    [[nodiscard]] std::int64_t extra_width() const { return extra_width_; }

    // `no_lane` if its catalog was not declared.
    [[nodiscard]] std::uint32_t index_of(const JobType& type) const {
        std::size_t first = 0;
        for (const LaneDeclaration& catalog : catalogs_) {
            if (catalog.shapes.data() == type.catalog) [[likely]] {
                return static_cast<std::uint32_t>(first + type.lane);
            }
            first += catalog.shapes.size();
        }
        return no_lane;
    }

    LaneState& operator[](std::uint32_t index) const { return lanes_[index]; }
    [[nodiscard]] std::span<const LaneState> all() const { return {lanes_.get(), count_}; }

private:
    std::span<const LaneDeclaration> catalogs_;
    std::unique_ptr<LaneState[]> lanes_;  // NOLINT(modernize-avoid-c-arrays): a lane cannot move
    std::size_t count_ = 0;
    std::int64_t extra_width_ = 0;
};

}  // namespace sluice::detail
