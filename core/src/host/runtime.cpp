#include <sluice/runtime.hpp>

#include "host_executor.hpp"

namespace sluice {
namespace {

using detail::HostExecutor;
using detail::Kernel;

HostExecutor& host_of(detail::Executor& executor) { return static_cast<HostExecutor&>(executor); }

RuntimeOptions checked_options(RuntimeOptions options) {
    if (options.hold_limit <= Duration{} || options.pool_threads == 0) {
        throw Misuse("a Runtime needs a hold_limit and a number of pool_threads that are above zero");
    }
    if (options.submit_backlog == 0) {
        throw Misuse("a Runtime needs a submit_backlog that is above zero");
    }
    return options;
}

}  // namespace

Runtime::Runtime(RuntimeOptions options)
    : RuntimeBase(std::make_unique<HostExecutor>(checked_options(std::move(options)))) {}

Runtime::~Runtime() { shut_down(); }

Result<void, Stuck> Runtime::run(Duration stop_limit) {
    Kernel::require_outside("run");
    host_of(executor()).run_until_stopping();
    return await_stop(stop_limit);
}

int Runtime::descriptor() {
    host_of(executor()).embed();
    return host_of(executor()).poller.descriptor();
}

bool Runtime::poll() {
    Kernel::require_outside("poll");
    host_of(executor()).poll();
    return executor().kernel.state() != Kernel::State::Down;
}

void Runtime::request_stop(Duration grace) noexcept { host_of(executor()).request_stop(grace); }

void Runtime::post(std::move_only_function<void()> action) { host_of(executor()).gate->post(std::move(action)); }

void Runtime::observe(EventSink& sink) {
    if (Kernel::active() != &executor().kernel) {
        executor().kernel.gate->claim();
    }
    host_of(executor()).sinks.push_back(&sink);
    executor().kernel.is_observed = true;
}

}  // namespace sluice
