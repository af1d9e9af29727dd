// One boot's signals: which are caught, who waits for them, and which of them stop it.
#pragma once

#include <array>
#include <optional>

#include <sluice/process_signals.hpp>
#include <sluice/wait.hpp>

namespace sluice::detail {

inline constexpr std::size_t process_signal_count = std::to_underlying(ProcessSignal::User2) + 1;

// It is the executor's `signal_desk` for as long as it lives.
class SignalDesk {
public:
    explicit SignalDesk(Kernel& kernel);
    SignalDesk(const SignalDesk&) = delete;
    SignalDesk& operator=(const SignalDesk&) = delete;
    ~SignalDesk();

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
