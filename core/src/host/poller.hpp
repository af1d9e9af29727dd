// The clock, and one epoll descriptor that is readable when a timer is due, another thread calls or a port is ready.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <sluice/time.hpp>

#include "descriptor.hpp"

namespace sluice::detail {

class Watcher {
public:
    virtual ~Watcher() = default;
    // With epoll's flags. It may unwatch its own descriptor, but no other.
    virtual void ready(std::uint32_t events) = 0;
};

class Poller {
public:
    Poller();

    // On Linux, steady_clock is CLOCK_MONOTONIC, as the timer is.
    [[nodiscard]] Instant now() const { return Instant{std::chrono::steady_clock::now() - started_}; }
    [[nodiscard]] int descriptor() const { return epoll_.get(); }

    // From any thread, or a signal handler.
    void wake() const noexcept;
    void wake_at(std::optional<Instant> due);
    // Tells each watcher that is ready. A signal can end the blocking early.
    void poll(bool block);

    // False, with errno set, if it cannot be watched.
    [[nodiscard]] bool watch(int descriptor, std::uint32_t events, Watcher& watcher) const;
    void unwatch(int descriptor) const;

private:
    // An eventfd or a timerfd, which stays readable until its count is read.
    struct Counter final : Watcher {
        explicit Counter(int number) : descriptor(number) {}
        void ready(std::uint32_t events) override;

        Descriptor descriptor;
        std::optional<Instant> due;  // the timer's, until it has been seen to fire
    };

    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    Descriptor epoll_;
    Counter bell_;
    Counter timer_;
};

}  // namespace sluice::detail
