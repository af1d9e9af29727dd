// How a Work and its handles reach a kernel that may be gone, or busy on another thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "job_record.hpp"

namespace sluice::detail {

enum class Request : std::uint8_t { Submit, Cancel, Observe, Acknowledge, Drop };

// This one serves a single thread. An executor with threads overrides it, and puts itself in `JobRecord::gate` at the
// submit; every later request about that job then comes through `carry` too.
class Gate {
public:
    explicit Gate(Kernel& kernel) : kernel_(&kernel) {}
    virtual ~Gate() = default;

    // The caller holds a reference to the job for the length of the call.
    virtual void carry(JobRecord& job, Request request) noexcept { deliver(kernel_, job, request); }

    // On the kernel's thread, just after a job with a gate got its answer.
    virtual void settled(JobRecord& /*job*/) noexcept {}

    // The kernel is about to be destroyed.
    virtual void close() noexcept { kernel_ = nullptr; }

    // Null once it is gone. On the kernel's thread only.
    [[nodiscard]] Kernel* kernel() const { return kernel_; }

    static void deliver(Kernel* kernel, JobRecord& job, Request request) noexcept;

    // The current boot, or the next one while there is none.
    std::atomic<std::uint64_t> boot = 1;

protected:
    Kernel* kernel_;
};

}  // namespace sluice::detail
