// Callbacks and blocking waits for answers.
#include "gate.hpp"

#include <sluice/threads.hpp>

#include "executor.hpp"

namespace sluice::detail {

void Gate::watch(JobRecord& job, Callback callback) {
    if (job.done.load(std::memory_order_acquire)) {
        call_guarded(kernel_->services, job.name(), callback);
    } else {
        callbacks_[&job] = std::move(callback);
    }
}

void Gate::call_back(JobRecord& job) noexcept {
    if (auto entry = callbacks_.extract(&job)) {
        call_guarded(kernel_->services, job.name(), entry.mapped());
    }
}

void call_when_done(JobRecord& job, std::move_only_function<void()> callback) {
    if (job.done.load(std::memory_order_acquire)) {
        return callback();
    }
    if (!job.gate) {
        job.gate = job.kernel->gate;
    }
    job.gate->watch(job, std::move(callback));
}

bool Gate::block_until_done(JobRecord& /*job*/, Duration /*limit*/) {
    throw Misuse("only a production job that came from a Work can be waited for by a thread: use settle()");
}

bool block_until_done(JobRecord& job, Duration limit) {
    if (Kernel::active() != nullptr) {
        throw Misuse("wait_for_answer() blocks the thread that runs the jobs: in a job, use the handle's await()");
    }
    return job.done.load(std::memory_order_acquire) ||
           (job.gate ? job.gate : job.kernel->gate)->block_until_done(job, limit);
}

}  // namespace sluice::detail
