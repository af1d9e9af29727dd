// Signals from the operating system. Nothing is caught unless the application declares it:
//
//     builder.declare(sluice::stop_on_signals({.grace = 5s})).declare(sluice::catch_signal(ProcessSignal::Hangup));
//
// Handlers are set at the boot, and the earlier ones come back once the runtime has stopped. A simulation sets none,
// and gets its signals from `send_signal`.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <sluice/builder.hpp>
#include <sluice/site.hpp>
#include <sluice/time.hpp>

namespace sluice {

class Scope;

enum class ProcessSignal : std::uint8_t { Interrupt, Terminate, Hangup, User1, User2 };

/// "SIGINT" and so on.
std::string_view to_string(ProcessSignal signal);

struct SignalStop {
    /// The grace period, as in `StopOptions`. A second signal ends it early, but never cuts a cleanup short.
    Duration grace{};
    std::vector<ProcessSignal> on{ProcessSignal::Interrupt, ProcessSignal::Terminate};
};

namespace detail {

class SignalDeclaration {
public:
    SignalDeclaration(SignalStop which, bool stops) : which_(std::move(which)), stops_(stops) {}

    Result<void, BootError> install(Services& services, auto& /*resources*/) const { return install(services); }

private:
    Result<void, BootError> install(Services& services) const;

    SignalStop which_;
    bool stops_;
};

}  // namespace detail

/// For `Builder::declare`: each of these signals stops the runtime as `stop()` does, so cleanups run.
inline detail::SignalDeclaration stop_on_signals(SignalStop which = {}) { return {std::move(which), true}; }

/// For `Builder::declare`: this signal only wakes the jobs that wait for it.
inline detail::SignalDeclaration catch_signal(ProcessSignal signal) { return {{.on = {signal}}, false}; }

/// Waits for a signal that the application has declared; any other throws `Misuse`. A signal wakes every job that waits
/// for it. If there is none, the next wait ends at once, however many came meanwhile.
[[nodiscard]] Result<void> wait_for_signal(Scope& scope, ProcessSignal signal, Site site = Site::here());

}  // namespace sluice
