#include <sluice/runtime_base.hpp>

#include "executor.hpp"

namespace sluice {

using detail::Kernel;

RuntimeBase::RuntimeBase(std::unique_ptr<detail::Executor> executor) : executor_(std::move(executor)) {}

RuntimeBase::~RuntimeBase() = default;

Result<void, BootError> RuntimeBase::boot_recipe(detail::Recipe recipe) {
    Kernel::require_outside("boot");
    executor_->kernel.gate->claim();
    return executor_->kernel.boot(std::move(recipe));
}

detail::Services& RuntimeBase::services() const { return executor_->kernel.services; }

Work RuntimeBase::work() const {
    const auto& gate = executor_->kernel.gate;
    return {gate, gate->boot.load(std::memory_order_relaxed)};
}

void RuntimeBase::run_until_done(const detail::AnyHandle& handle) {
    Kernel::require_outside("settle");
    if (handle.done()) {
        return;
    }
    const Canceller keeps_the_record{handle};
    const detail::JobRecord& job = handle.record();
    if (job.gate ? job.gate != executor_->kernel.gate : job.kernel != &executor_->kernel) {
        throw Misuse("settle() was given a handle from another runtime: settle it on the one that runs its job");
    }
    executor_->drive({.answer = &job});
}

void RuntimeBase::advance(Duration length) {
    Kernel::require_outside("advance");
    if (length < Duration{}) {
        throw Misuse("advance() cannot turn the clock back: give it zero or more");
    }
    executor_->drive({.time = now() + length});
}

void RuntimeBase::stop() { stop({}).value(); }

Result<void, Stuck> RuntimeBase::stop(const StopOptions& options) {
    Kernel::require_outside("stop");
    executor_->kernel.gate->claim();
    executor_->kernel.begin_stop(options.grace);
    return await_stop(options.limit);
}

void RuntimeBase::shut_down() noexcept {
    executor_->kernel.gate->claim();
    executor_->kernel.begin_shutdown();
    executor_->drive({});
    executor_->kernel.report_unobserved_failures();
}

Instant RuntimeBase::now() const { return executor_->now(); }

}  // namespace sluice
