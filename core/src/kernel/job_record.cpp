#include "job_record.hpp"

#include <cstddef>
#include <new>

namespace sluice::detail {

namespace {

[[gnu::noinline]] void apply_options(JobRecord& job, const SubmitOptions* options) {
    const SubmitOptions& given = options != nullptr ? *options : SubmitOptions{};
    job.has_cause = given.cause.has_value();
    job.cause = given.cause.value_or(Position{});
    if (given.policy || given.priority != 0 || job.type->policy.total) {
        job.terms = std::make_unique<Terms>();
        job.terms->policy = given.policy.value_or(job.type->policy);
        job.terms->priority = given.priority;
    }
}

}  // namespace

JobRecord& make_record(const ErasedJob& erased) {
    const JobType& type = erased.type;
    const std::size_t size = sizeof(JobRecord) + type.size + type.alignment - alignof(JobRecord);
    auto* const block = static_cast<std::byte*>(allocate_block(size));
    auto& job = *new (block) JobRecord;
    job.job = &job;
    job.block_size = static_cast<std::uint32_t>(size);
    job.type = &type;
    job.trivial = type.trivial;
    try {
        if (erased.options != nullptr || type.policy.total) [[unlikely]] {
            apply_options(job, erased.options);
        }
        std::byte* const end = block + sizeof(JobRecord);
        job.payload = type.move_to(end + (-reinterpret_cast<std::uintptr_t>(end) & (type.alignment - 1)), erased.job);
    } catch (...) {
        job.~JobRecord();
        free_block(block, size);
        throw;
    }
    return job;
}

[[gnu::noinline, gnu::flatten]] void destroy_record(JobRecord& job) noexcept {
    const std::size_t size = job.block_size;
    if (!job.trivial) {
        job.payload->~Payload();
    }
    job.~JobRecord();
    free_block(&job, size);
}

void turn_away(JobRecord& job, Outcome outcome) noexcept {
    job.payload->destroy_job();
    job.outcome = outcome;
    job.done.store(true, std::memory_order_release);
    release(job);
}

}  // namespace sluice::detail
