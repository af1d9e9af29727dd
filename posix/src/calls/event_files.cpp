// epoll and timerfd.
#include <sys/timerfd.h>

#include <algorithm>
#include <cstring>

#include "calls.hpp"

namespace sluice::posix {

namespace {

class TimerFile final : public File {
public:
    TimerFile(Process& process, clockid_t its_clock, int its_flags)
        : File(O_RDWR | its_flags),
          clock(its_clock),
          process_(process),
          alarm_(process.executor.world, process.actor) {}

    [[nodiscard]] std::string title() const override { return "a timerfd"; }
    unsigned events() override { return process_.executor.now() >= next_ ? POLLIN : 0; }

    long read(Thread& /*caller*/, std::span<char> into) override {
        std::uint64_t count = 1;
        if (into.size() < sizeof count || events() == 0) {
            return into.size() < sizeof count ? -EINVAL : -EAGAIN;
        }
        count += period_ > Duration{} ? (process_.executor.now() - next_) / period_ : 0;
        set(period_ > Duration{} ? next_ + (period_ * count) : Instant::max(), period_);
        std::memcpy(into.data(), &count, sizeof count);
        return sizeof count;
    }

    void set(Instant next, Duration period) {
        next_ = next;
        period_ = period;
        ++times_emptied;
        alarm_.set(next, [this] { process_.file_changes.wake_all(); });
    }

    [[nodiscard]] itimerspec setting() const {
        const Duration late = process_.executor.now() - next_;
        const Duration left = next_ == Instant::max() || (late >= Duration{} && period_ == Duration{}) ? Duration{}
                              : late < Duration{} ? next_ - process_.executor.now()
                                                  : period_ - (late - (period_ * (late / period_)));
        return {.it_interval = timespec_of(period_), .it_value = timespec_of(left)};
    }

    const clockid_t clock;

private:
    Process& process_;
    detail::World::Alarm alarm_;
    Instant next_ = Instant::max();
    Duration period_{};
};

class EpollFile final : public File {
public:
    struct Interest {
        std::weak_ptr<File> file;
        epoll_event wanted;
        // As of its last report, for edges.
        unsigned reported = 0;
        std::uint64_t times_emptied = 0;
        std::uint64_t times_filled = 0;
        bool is_spent = false;  // by EPOLLONESHOT
    };

    [[nodiscard]] std::string title() const override { return "an epoll set"; }

    unsigned events() override {
        return std::ranges::any_of(interests, [](auto& entry) { return due(entry.second) != 0; }) ? POLLIN : 0;
    }

    int collect(std::span<epoll_event> into) {
        std::size_t count = 0;
        for (auto& [descriptor, interest] : interests) {
            if (const unsigned events = count < into.size() ? due(interest) : 0; events != 0) {
                into[count++] = {events, interest.wanted.data};
                interest.reported = events;
                interest.is_spent = (interest.wanted.events & EPOLLONESHOT) != 0;
            }
        }
        return static_cast<int>(count);
    }

    std::map<int, Interest> interests;

private:
    // The flags of epoll are those of poll.
    static unsigned due(Interest& interest) {
        const std::shared_ptr<File> file = interest.file.lock();
        if (!file || interest.is_spent) {
            return 0;
        }
        const unsigned events = file->events() & (interest.wanted.events | POLLERR | POLLHUP);
        const bool was_emptied = std::exchange(interest.times_emptied, file->times_emptied) != file->times_emptied;
        const bool was_filled = std::exchange(interest.times_filled, file->times_filled) != file->times_filled;
        interest.reported &= events & ~((was_emptied ? POLLIN : 0U) | (was_filled ? POLLOUT : 0U));
        return (interest.wanted.events & EPOLLET) == 0 || events != interest.reported ? events : 0;
    }
};

}  // namespace

long Calls::epoll_create() {
    process_.uses_epoll = true;
    return process_.add_file(std::make_shared<EpollFile>());
}

long Calls::epoll_ctl(int set, int operation, int descriptor, const epoll_event* event) {
    const auto found = std::dynamic_pointer_cast<EpollFile>(file(set));
    const std::shared_ptr<File> watched = file(descriptor);
    if (!found || !watched || watched == found || watched->real() >= 0) {
        return !file(set) || !watched ? -EBADF : found && watched != found ? -EPERM : -EINVAL;
    }
    const auto known = found->interests.find(descriptor);
    if (const bool is_known = known != found->interests.end() && known->second.file.lock() == watched;
        is_known == (operation == EPOLL_CTL_ADD)) {
        return is_known ? -EEXIST : -ENOENT;
    }
    found->interests.erase(descriptor);
    if (operation != EPOLL_CTL_DEL) {
        found->interests.emplace(descriptor, EpollFile::Interest{watched, *event});
        process_.file_changes.wake_all();
    }
    return 0;
}

long Calls::epoll_wait(int set, epoll_event* events, int most, Duration limit) {
    const auto found = std::dynamic_pointer_cast<EpollFile>(file(set));
    if (!found || most <= 0) {
        return file(set) ? -EINVAL : -EBADF;
    }
    const long outcome = until_done(*found, true, limit, [&] {
        const int count = found->collect({events, static_cast<std::size_t>(most)});
        return count > 0 ? count : -EAGAIN;
    });
    return outcome == -EAGAIN ? 0 : outcome == restart_call ? -EINTR : outcome;
}

long Calls::timerfd_create(clockid_t clock, int flags) {
    return process_.add_file(std::make_shared<TimerFile>(process_, clock, flags & O_NONBLOCK));
}

long Calls::timerfd_settime(int descriptor, int flags, const itimerspec* wanted, itimerspec* old) {
    const auto timer = std::dynamic_pointer_cast<TimerFile>(file(descriptor));
    if (!timer) {
        return file(descriptor) ? -EINVAL : -EBADF;
    }
    if (old != nullptr) {
        *old = timer->setting();
    }
    if (wanted != nullptr) {
        const Duration value = length_of(wanted->it_value);
        const Instant due =
            (flags & TFD_TIMER_ABSTIME) != 0 ? instant_at(timer->clock, wanted->it_value) : now() + value;
        timer->set(value == Duration{} ? Instant::max() : due, length_of(wanted->it_interval));
    }
    return 0;
}

}  // namespace sluice::posix
