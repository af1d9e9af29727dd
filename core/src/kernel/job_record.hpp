// All that the core keeps about one submission. What only a running job needs is on its stack, in RunningJob.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include <sluice/detail/job_type.hpp>
#include <sluice/event.hpp>

#include "base/block_pool.hpp"
#include "base/step.hpp"

namespace sluice::detail {

class Gate;
class Kernel;
struct Family;
struct RunningJob;

// Settings that few jobs have: a policy from `under`, a priority, or a `total` limit.
struct Terms : Pooled {
    Policy policy;
    int priority = 0;
    Timer total;
};

enum class Stage : std::uint8_t {
    Submitted,
    Queued,
    Admitted,  // ready, with no stack yet
    Started,
    Settling,
};

// One pooled block holds the record and then the payload. It is all that a queued job costs the core.
struct JobRecord : ListNode<Family>, Step {
    Stage stage = Stage::Submitted;
    Origin origin = Origin::Child;
    Outcome outcome = Outcome::Succeeded;
    Refusal returned_refusal = no_refusal;
    Traffic traffic = Traffic::None;  // of all its attempts and cleanups
    bool holds_slot = false;
    bool ran = false;
    bool cancelled = false;
    bool expired = false;   // its `total` has passed
    bool orphaned = false;  // its runtime is being destroyed, so it answers Unavailable
    bool observed = false;
    bool acknowledged = false;
    bool dropped = false;  // its handle is gone
    bool refused_a_wait = false;
    bool has_cause = false;
    bool trivial = false;    // as in its type, which a resident's record may outlive
    bool taken = false;      // the answer was taken; only the handle's thread uses this
    bool held_back = false;  // it is admitted, but its executor has not yet made it ready
    std::atomic<bool> done = false;
    std::atomic<std::uint32_t> references = 2;  // the handle and the kernel, to begin with

    std::uint32_t lane = no_lane;
    std::uint32_t block_size = 0;
    union {
        std::uint64_t boot = 0;  // until it is admitted, the boot of the Work that detached it
        std::int64_t rank;       // in its lane's queue, where the lowest goes first
    };
    JobNumber number = 0;
    const JobType* type = nullptr;
    Payload* payload = nullptr;
    Position cause;

    Kernel* kernel = nullptr;  // null once the kernel has no more use for it
    Family* family = nullptr;
    RunningJob* run = nullptr;
    RunningJob* awaiter = nullptr;
    std::unique_ptr<Terms> terms;
    std::shared_ptr<Gate> gate;  // set only if other threads may hold the handle

    [[nodiscard]] const Name& name() const { return type->caption.name; }
    [[nodiscard]] const Policy& policy() const {
        if (terms) [[unlikely]] {
            return terms->policy;
        }
        return type->policy;
    }
    [[nodiscard]] int priority() const { return terms ? terms->priority : 0; }
};

// The jobs of one scope, or those that belong to the runtime itself.
struct Family {
    List<JobRecord, Family> children;
    List<JobRecord, Family> failures;  // settled, and not yet accounted for (contract S3)
    RunningJob* owner = nullptr;
    bool draining = false;
};

constexpr Outcome outcome_of(Refusal refusal) { return static_cast<Outcome>(refusal); }
constexpr Refusal refusal_of(Outcome outcome) {
    return outcome == Outcome::Failed ? no_refusal : static_cast<Refusal>(outcome);
}

// Moves the user's job into a new record.
JobRecord& make_record(const ErasedJob& erased);
void destroy_record(JobRecord& job) noexcept;

// Answers for a job that gets to no kernel.
void turn_away(JobRecord& job, Outcome outcome = Outcome::Unavailable) noexcept;

// Gives the new count. Only a record that other threads can reach pays for an atomic instruction.
inline std::uint32_t add_references(JobRecord& job, std::uint32_t change) noexcept {
    if (job.gate) [[unlikely]] {
        return job.references.fetch_add(change, std::memory_order_acq_rel) + change;
    }
    const std::uint32_t count = job.references.load(std::memory_order_relaxed) + change;
    job.references.store(count, std::memory_order_relaxed);
    return count;
}

inline void retain(JobRecord& job) noexcept { add_references(job, 1); }

inline void release(JobRecord& job) noexcept {
    if (add_references(job, ~std::uint32_t{0}) == 0) {
        destroy_record(job);
    }
}

}  // namespace sluice::detail
