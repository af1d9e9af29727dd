// One boot's signals: which are caught, who waits for them, and which of them stop it.
#pragma once

#include <array>
#include <optional>

#include <sluice/process_signals.hpp>
#include <sluice/wait.hpp>

namespace sluice::detail {

inline constexpr std::size_t process_signal_count = std::to_underlying(ProcessSignal::User2) + 1;

class SignalRouter {
public:
    explicit SignalRouter(Kernel& kernel) : kernel_(kernel) {}
    SignalRouter(const SignalRouter&) = delete;
    SignalRouter& operator=(const SignalRouter&) = delete;
    ~SignalRouter();

    // Null if this boot declared no signals.
    static SignalRouter* of(const Kernel& kernel);

    Result<void, BootError> declare(ProcessSignal signal, std::optional<Duration> stop_grace);
    [[nodiscard]] bool catches(ProcessSignal signal) const { return entries_[std::to_underlying(signal)].caught; }
    void deliver(ProcessSignal signal);
    Result<void> wait(Scope& scope, ProcessSignal signal, Site site);

private:
    struct Entry {
        bool caught = false;
        bool unseen = false;  // it came while nobody waited
        std::optional<Duration> stop_grace;
        WaitList waiters;
    };

    Kernel& kernel_;
    std::array<Entry, process_signal_count> entries_;
};

}  // namespace sluice::detail
