// What the checkers know about jobs and lanes. It comes from events alone, never from the core, so it can catch the
// core.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/detail/list.hpp>
#include <sluice/event.hpp>

#include "block_pool.hpp"
#include "heap.hpp"
#include "number_table.hpp"

namespace sluice::detail {

struct AmongSiblings;
struct AmongHolders;

struct JobBook : Pooled, Link<AmongSiblings>, Link<AmongHolders> {
    enum class Doing : std::uint8_t { Nothing, Body, Cleanup };
    // How a wait looks to the deadlock checker.
    enum class Blocked : std::uint8_t { No, OnOwnChildren, OnOthers, OnSignal, OnTime };

    JobNumber number = 0;
    JobBook* next_in_table = nullptr;
    JobBook* parent = nullptr;
    List<JobBook, AmongSiblings> children;
    std::string_view name;
    std::uint64_t awaited = 0;  // the Waiting event's value
    std::uint32_t lane = no_lane;
    std::uint32_t queue_place = not_in_heap;
    std::uint32_t attempts = 0;
    std::uint32_t open_sections = 0;
    std::uint32_t parent_sections = 0;  // how many the parent had open at the submit
    Doing doing = Doing::Nothing;
    Blocked blocked = Blocked::No;
    WaitKind wait = WaitKind::Yield;
    bool marked = false;  // the job itself, and not just one of its scopes
    bool may_retry = true;

    [[nodiscard]] bool queued() const { return queue_place != not_in_heap; }
    [[nodiscard]] bool holds_slot() const { return Link<AmongHolders>::linked(); }
    [[nodiscard]] std::string title() const { return std::string{name} + "#" + std::to_string(number); }
};

struct LaneBook : Pooled {
    std::string_view name;
    std::uint64_t width = 0;  // 0 for no bound
    std::uint64_t held = 0;
    std::int64_t aging = 0;
    std::int64_t turns = 0;  // how many jobs have left the queue for a slot
    List<JobBook, AmongHolders> holders;
    Heap<JobBook, &JobBook::queue_place> queue;
};

struct Books {
    NumberTable<JobBook> jobs;
    std::vector<std::unique_ptr<LaneBook>> lanes;
    std::size_t queued = 0;  // on all lanes
};

}  // namespace sluice::detail
