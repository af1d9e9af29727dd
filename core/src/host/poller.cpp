#include "poller.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <span>

namespace sluice::detail {

Poller::Poller()
    : epoll_(or_throw(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      bell_(or_throw(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      timer_(or_throw(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create")) {
    for (Counter* const counter : {&bell_, &timer_}) {
        or_throw(watch(counter->descriptor.get(), EPOLLIN, *counter) ? 0 : -1, "epoll_ctl");
    }
}

void Poller::Counter::ready(std::uint32_t /*events*/) {
    eventfd_t count = 0;
    eventfd_read(descriptor.get(), &count);
    due.reset();
}

void Poller::wake() const noexcept {
    const int error = errno;
    eventfd_write(bell_.descriptor.get(), 1);
    errno = error;
}

void Poller::wake_at(std::optional<Instant> due) {
    if (std::exchange(timer_.due, due) == due) {
        return;
    }
    itimerspec setting{};  // all zero disarms it
    if (due) {
        const std::int64_t ticks =
            std::max<std::int64_t>((due->time_since_epoch() + started_.time_since_epoch()).count(), 1);
        setting.it_value = {.tv_sec = ticks / std::nano::den, .tv_nsec = ticks % std::nano::den};
    }
    or_throw(timerfd_settime(timer_.descriptor.get(), TFD_TIMER_ABSTIME, &setting, nullptr), "timerfd_settime");
}

// NOLINTNEXTLINE(readability-make-member-function-const): the counters are among the watchers
void Poller::poll(bool block) {
    std::array<epoll_event, 64> events;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), block ? -1 : 0);
    if (count < 0 && errno == EINTR) {
        return;
    }
    for (const epoll_event& event : std::span{events}.first(or_throw(count, "epoll_wait"))) {
        static_cast<Watcher*>(event.data.ptr)->ready(event.events);
    }
}

bool Poller::watch(int descriptor, std::uint32_t events, Watcher& watcher) const {
    epoll_event event{.events = events, .data = {.ptr = &watcher}};
    return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0 ||
           (errno == EEXIST && epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &event) == 0);
}

// Closing is not enough: a forked child may hold a copy of the descriptor, which keeps it in the set.
void Poller::unwatch(int descriptor) const { epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr); }

}  // namespace sluice::detail
