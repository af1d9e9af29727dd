// What the checkers know about jobs and lanes. It comes from events alone, never from the core, so the checkers can
// catch the core's mistakes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/detail/list.hpp>
#include <sluice/event.hpp>

#include "base/block_pool.hpp"
#include "base/heap.hpp"
#include "number_table.hpp"

namespace sluice::detail {

struct AmongSiblings;
struct OnLane;

struct JobBook : Pooled, ListNode<AmongSiblings>, ListNode<OnLane> {
    enum class Doing : std::uint8_t { Nothing, Body, Cleanup };
    // How a wait looks to the deadlock checker.
    enum class Blocked : std::uint8_t { No, OnOwnChildren, OnOthers, OnSignal, OnTime };
    enum class Slot : std::uint8_t { None, Queued, Held };

    JobNumber number = 0;
    JobBook* next_in_table = nullptr;
    JobBook* parent = nullptr;
    List<JobBook, AmongSiblings> children;
    const char* name = nullptr;  // a view would cost a million queued jobs 16 MB more
    std::uint64_t awaited = 0;   // the Waiting event's value, or its rank while it is queued
    std::uint16_t name_size = 0;
    Slot slot = Slot::None;
    bool marked = false;  // the job itself, and not just one of its scopes
    std::uint32_t lane = no_lane;
    std::uint32_t queue_place = not_in_heap;
    std::uint32_t attempts = 0;
    std::uint32_t open_sections = 0;
    std::uint32_t parent_sections = 0;  // how many the parent had open at the submit
    Doing doing = Doing::Nothing;
    Blocked blocked = Blocked::No;
    WaitKind wait = WaitKind::Yield;
    bool may_retry = true;
    bool was_awaited = false;  // some job has waited for its answer

    [[nodiscard]] bool queued() const { return slot == Slot::Queued; }
    [[nodiscard]] bool holds_slot() const { return slot == Slot::Held; }
    [[nodiscard]] std::string title() const { return std::string(name, name_size) + "#" + std::to_string(number); }
};

// Lowest rank first, and oldest first within one. Jobs that come in that order, as most do, cost constant time.
class QueueBook {
public:
    [[nodiscard]] bool empty() const { return size_ == 0; }

    [[nodiscard]] const JobBook& top() const {
        const bool from_heap = in_order_.empty() || (!others_.empty() && others_.top_key() < key_of(in_order_.front()));
        return from_heap ? others_.top() : in_order_.front();
    }

    void push(JobBook& job, std::int64_t rank) {
        ++size_;
        job.awaited = static_cast<std::uint64_t>(rank);
        if (in_order_.empty() || key_of(in_order_.back()) < key_of(job)) {
            in_order_.push_back(job);
        } else {
            others_.push(job, key_of(job));
        }
    }

    void remove(JobBook& job) {
        --size_;
        job.queue_place == not_in_heap ? List<JobBook, OnLane>::remove(job) : others_.remove(job);
    }

private:
    static Wide key_of(const JobBook& job) { return heap_key(static_cast<std::int64_t>(job.awaited), job.number); }

    std::size_t size_ = 0;
    List<JobBook, OnLane> in_order_;
    Heap<JobBook, &JobBook::queue_place> others_;
};

struct LaneBook : Pooled {
    std::string_view name;
    std::uint64_t width = 0;  // 0 for no bound
    std::uint64_t held = 0;
    std::int64_t aging = 0;
    std::int64_t turns = 0;  // how many jobs have left the queue for a slot
    List<JobBook, OnLane> holders;
    QueueBook queue;
};

struct Books {
    NumberTable<JobBook> jobs;
    std::vector<std::unique_ptr<LaneBook>> lanes;
    std::size_t queued = 0;  // on all lanes
};

}  // namespace sluice::detail
