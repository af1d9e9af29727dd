#include "job_record.hpp"

#include <cstddef>
#include <new>

namespace sluice::detail {

JobRecord& make_record(const ErasedJob& erased) {
    const JobType& type = erased.type;
    const SubmitOptions* const options = erased.options;
    const bool own_policy = options != nullptr && options->policy.has_value();
    const std::size_t header = sizeof(JobRecord) + (own_policy ? sizeof(Policy) : 0);
    const std::size_t size = header + type.size + type.alignment - alignof(JobRecord);

    auto* const block = static_cast<std::byte*>(allocate_block(size));
    const std::size_t padding = -reinterpret_cast<std::uintptr_t>(block + header) & (type.alignment - 1);
    Payload* payload = nullptr;
    try {
        payload = type.move_to(block + header + padding, erased.job);
    } catch (...) {
        free_block(block, size);
        throw;
    }

    auto& job = *new (block) JobRecord;
    job.job = &job;
    job.block_size = size;
    job.type = &type;
    job.payload = payload;
    job.policy = own_policy ? new (block + sizeof(JobRecord)) Policy(*options->policy) : &type.policy;
    if (options != nullptr) {
        job.cause = options->cause;
        job.priority = options->priority;
    }
    return job;
}

void destroy_record(JobRecord& job) noexcept {
    const std::size_t size = job.block_size;
    job.payload->~Payload();
    job.~JobRecord();
    free_block(&job, size);
}

void turn_away(JobRecord& job) noexcept {
    job.payload->destroy_job();
    job.outcome = Outcome::Unavailable;
    job.done.store(true, std::memory_order_release);
    release(job);
}

}  // namespace sluice::detail
