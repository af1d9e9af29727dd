// How a Work and its handles reach a kernel that may be gone, or busy on another thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>

#include "job_record.hpp"

namespace sluice::detail {

enum class Request : std::uint8_t { Submit, Cancel, Observe, Acknowledge, Drop };

// This base class serves a single thread. An executor with threads overrides it, and puts itself in `JobRecord::gate`
// at the submit; every later request about that job then comes through `carry` too.
class Gate {
public:
    using Callback = std::move_only_function<void()>;

    explicit Gate(Kernel& kernel) : kernel_(&kernel) {}
    virtual ~Gate() = default;

    // The caller holds a reference to the job for the length of the call.
    virtual void carry(JobRecord& job, Request request) noexcept { deliver(kernel_, job, request); }

    // Calls back on the kernel's thread once the job is done. It replaces the job's earlier callback.
    virtual void watch(JobRecord& job, Callback callback);
    virtual bool block_until_done(JobRecord& job, Duration limit);

    // On the kernel's thread, just after a job with a gate got its answer.
    void settled(JobRecord& job) noexcept {
        if (!callbacks_.empty()) {
            call_back(job);
        }
    }

    // The calling thread is about to use the kernel from outside `Executor::drive`.
    virtual void claim() {}
    // The kernel is about to be destroyed.
    virtual void close() noexcept { kernel_ = nullptr; }

    // Null once it is gone. On the kernel's thread only.
    [[nodiscard]] Kernel* kernel() const { return kernel_; }

    static void deliver(Kernel* kernel, JobRecord& job, Request request) noexcept;

    // The current boot, or the next one while there is none.
    std::atomic<std::uint64_t> boot = 1;

protected:
    Kernel* kernel_;

private:
    void call_back(JobRecord& job) noexcept;

    std::unordered_map<const JobRecord*, Callback> callbacks_;  // never iterated
};

}  // namespace sluice::detail
