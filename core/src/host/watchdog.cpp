#include "watchdog.hpp"

#include <algorithm>
#include <cstdio>

#include "quiet_thread.hpp"

namespace sluice::detail {

std::string describe(const Overrun& overrun) {
    return overrun.job + "#" + std::to_string(overrun.number) + " has held the runtime's thread for " +
           to_string(Duration{std::chrono::floor<std::chrono::milliseconds>(overrun.held)});
}

Watchdog::Watchdog(const Poller& clock, Duration limit, std::function<void(const Overrun&)> report)
    : clock_(clock), limit_(limit), report_(std::move(report)) {
    if (!report_) {
        report_ = [](const Overrun& overrun) {
            (void)std::fputs(("sluice: " + describe(overrun) + "\n").c_str(), stderr);
        };
    }
    if (limit_ != Duration::max()) {
        thread_ = start_quiet_thread("sluice-watchdog", all_signals_but_faults(), [this] { keep_watch(); });
    }
}

Watchdog::~Watchdog() {
    if (thread_.joinable()) {
        {
            const std::scoped_lock lock{mutex_};
            ending_ = true;
        }
        roused_.notify_one();
        thread_.join();
    }
}

Overrun Watchdog::overrun_since(std::int64_t began, Instant now) const {
    return {std::string{type_.load()->caption.name.text()}, number_.load(), now - Instant{Duration{began}}};
}

void Watchdog::rouse() {
    {
        const std::scoped_lock lock{mutex_};
        dormant_ = false;
    }
    roused_.notify_one();
}

void Watchdog::keep_watch() {
    std::unique_lock lock{mutex_};
    std::int64_t reported = no_step;
    while (!ending_) {
        dormant_ = true;
        const std::int64_t began = began_.load();
        Duration pause = limit_;
        if (began == no_step || began == reported) {
            // After waking, the watchdog sleeps for a whole limit. Otherwise each of many short steps would wake it.
            roused_.wait(lock, [this] { return !dormant_ || ending_; });
        } else {
            dormant_ = false;
            const Overrun overrun = overrun_since(began, clock_.now());
            pause -= overrun.held;
            if (pause < Duration{} && began_.load() == began) {
                reported = began;
                lock.unlock();
                report_(overrun);
                lock.lock();
            }
        }
        const std::chrono::nanoseconds length = std::min<Duration>(pause, std::chrono::hours{1});
        roused_.wait_for(lock, length, [this] { return ending_; });
    }
}

}  // namespace sluice::detail
