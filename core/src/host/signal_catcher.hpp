// Turns the process's signals into wake-ups of one runtime. Several runtimes may catch the same signal.
#pragma once

#include <atomic>
#include <cstdint>

#include <sluice/process_signals.hpp>

#include "poller.hpp"

namespace sluice::detail {

class SignalCatcher {
public:
    explicit SignalCatcher(const Poller& poller) : poller_(poller) {}
    SignalCatcher(const SignalCatcher&) = delete;
    SignalCatcher& operator=(const SignalCatcher&) = delete;
    ~SignalCatcher() { release(); }

    Result<void, BootError> add(ProcessSignal signal);
    // Where no other runtime catches a signal, its earlier handler comes back.
    void release();
    // Whether it has come since the last call.
    bool take(ProcessSignal signal);

private:
    static void handle(int number);

    const Poller& poller_;
    std::atomic<std::uint32_t> wanted_ = 0;
    std::atomic<std::uint32_t> arrived_ = 0;
    std::atomic<SignalCatcher*> next_ = nullptr;
};

}  // namespace sluice::detail
