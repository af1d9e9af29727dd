// What an executor chooses among: jobs that are ready, and timers that are due.
#pragma once

#include <cstdint>

#include <sluice/detail/list.hpp>
#include <sluice/time.hpp>

#include "heap.hpp"

namespace sluice::detail {

struct JobRecord;

enum class StepKind : std::uint8_t {
    Job,       // runs the job until its next wait
    Wake,      // ends a sleep, or a wait that has reached its `until`
    Deadline,  // marks a scope
    Total,     // marks a job
    World,     // the executor's own, such as a simulated device's; it runs on the thread's stack
};

// Its list node links it into the executor's ready list, a lane's queue (for a job) or the wheel (for a timer).
struct Step : ListNode<Step> {
    std::uint64_t key = 0;     // the same in every run of a scenario
    std::uint64_t turn = 0;    // with the key, it names one step of a run
    std::uint64_t object = 0;  // the hash of the name of what it touches, or 0
    JobRecord* job = nullptr;  // the job that it belongs to; null for a World step
    std::uint32_t line = 0;    // the source line of the wait that the job resumes from, or 0
    std::uint32_t seat = 0;    // an index for whichever holds the step: the executor, or a lane's queue
    StepKind kind = StepKind::Job;
};

struct Timer : Step {
    std::uint32_t place = not_in_heap;  // in the wheel
    Instant due;
    std::uint64_t order = 0;  // orders the timers that are due at the same instant
};

struct WorldTimer : Timer {
    void (*fire)(WorldTimer& self) noexcept = nullptr;
};

}  // namespace sluice::detail
