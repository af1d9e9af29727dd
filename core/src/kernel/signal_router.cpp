#include "signal_router.hpp"

#include "executor.hpp"

namespace sluice {
namespace detail {

SignalRouter::~SignalRouter() { static_cast<void>(kernel_.executor().catch_signal(std::nullopt)); }

SignalRouter* SignalRouter::of(const Kernel& kernel) { return kernel.services.boot_objects.find<SignalRouter>(); }

Result<void, BootError> SignalRouter::declare(ProcessSignal signal, std::optional<Duration> stop_grace) {
    Entry& entry = entries_.at(std::to_underlying(signal));
    if (stop_grace) {
        entry.stop_grace = stop_grace;
    }
    return std::exchange(entry.caught, true) ? Result<void, BootError>{} : kernel_.executor().catch_signal(signal);
}

void SignalRouter::deliver(ProcessSignal signal) {
    Entry& entry = entries_[std::to_underlying(signal)];
    kernel_.announce(EventKind::Note, {"signal", to_string(signal)});
    entry.unseen = entry.waiters.empty();
    entry.waiters.wake_all();
    if (entry.stop_grace) {
        kernel_.begin_stop(kernel_.state() == Kernel::State::Running ? *entry.stop_grace : Duration{});
    }
}

Result<void> SignalRouter::wait(Scope& scope, ProcessSignal signal, Site site) {
    Entry& entry = entries_[std::to_underlying(signal)];
    if (!scope.marked() && std::exchange(entry.unseen, false)) {
        return scope.yield(to_string(signal), site);
    }
    SLUICE_TRY(entry.waiters.wait(scope, {.kind = WaitKind::Device, .object = to_string(signal), .site = site}));
    return {};
}

Result<void, BootError> SignalDeclaration::install(Services& services) const {
    auto& router = services.boot_objects.one<SignalRouter>(*Kernel::booting());
    for (const ProcessSignal signal : which_.on) {
        SLUICE_TRY(router.declare(signal, stops_ ? std::optional{which_.grace} : std::nullopt));
    }
    return {};
}

}  // namespace detail

std::string_view to_string(ProcessSignal signal) {
    static constexpr std::array<std::string_view, detail::process_signal_count> names{"SIGINT", "SIGTERM", "SIGHUP",
                                                                                      "SIGUSR1", "SIGUSR2"};
    return names.at(std::to_underlying(signal));
}

Result<void> wait_for_signal(Scope& scope, ProcessSignal signal, Site site) {
    detail::SignalRouter* const router = detail::SignalRouter::of(detail::caller_of(scope).kernel);
    if (router == nullptr || !router->catches(signal)) {
        throw Misuse("a job waited for " + std::string{to_string(signal)} +
                     ", which is not caught: declare catch_signal() or stop_on_signals() on the builder");
    }
    return router->wait(scope, signal, site);
}

}  // namespace sluice
