// Names a job that holds the runtime's thread too long. It needs a thread, because that job may never let go.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <sluice/runtime.hpp>

#include "kernel/job_record.hpp"
#include "poller.hpp"

namespace sluice::detail {

std::string describe(const Overrun& overrun);

// It looks about once per limit while jobs run, and not at all while none does.
class Watchdog {
public:
    Watchdog(const Poller& clock, Duration limit, std::function<void(const Overrun&)> report);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog();

    void step_begins(const JobRecord& job, Instant now) {
        type_.store(job.type, std::memory_order_release);
        number_.store(job.number, std::memory_order_release);
        began_.store(now.time_since_epoch().count());
        if (dormant_.load()) [[unlikely]] {
            rouse();
        }
    }

    // Gives the overrun, if the step was one.
    std::optional<Overrun> step_ends(Instant now) {
        const std::int64_t began = began_.load(std::memory_order_relaxed);
        began_.store(no_step, std::memory_order_release);
        if (began == no_step || now - Instant{Duration{began}} <= limit_) [[likely]] {
            return std::nullopt;
        }
        return overrun_since(began, now);
    }

    // Call it between steps before a resident's type is destroyed.
    void let_go() { const std::scoped_lock lock{mutex_}; }

private:
    static constexpr std::int64_t no_step = -1;

    [[nodiscard]] Overrun overrun_since(std::int64_t began, Instant now) const;
    void rouse();
    void keep_watch();

    const Poller& clock_;
    Duration limit_;
    std::function<void(const Overrun&)> report_;
    std::atomic<const JobType*> type_ = nullptr;
    std::atomic<JobNumber> number_ = 0;
    std::atomic<std::int64_t> began_ = no_step;
    std::atomic<bool> dormant_ = false;

    std::mutex mutex_;
    std::condition_variable roused_;
    bool ending_ = false;
    std::thread thread_;
};

}  // namespace sluice::detail
