// Waiting for descriptors to be ready: poll, select and epoll.
#include <algorithm>
#include <bit>

#include "calls.hpp"

namespace sluice::posix {

namespace {

class EpollFile final : public File {
public:
    struct Interest {
        std::weak_ptr<File> file;
        epoll_event wanted;
        // As of its last report, for edges.
        unsigned reported = 0;
        std::uint64_t arrivals = 0;
        std::uint64_t times_emptied = 0;
        std::uint64_t times_filled = 0;
        bool is_spent = false;  // by EPOLLONESHOT
    };

    [[nodiscard]] std::string title() const override { return "an epoll set"; }

    [[nodiscard]] std::shared_ptr<File> copy() const override {
        return interests.empty() ? std::make_shared<EpollFile>() : nullptr;
    }

    unsigned events() override {
        return std::ranges::any_of(interests, [](auto& entry) { return due(entry.second) != 0; }) ? POLLIN : 0;
    }

    // After a call that had no room for all, the next goes on from there, so that none starves.
    int collect(std::span<epoll_event> into) {
        std::size_t count = 0;
        auto next = interests.lower_bound(first_);
        for (std::size_t left = interests.size(); left > 0 && count < into.size(); --left, ++next) {
            next = next != interests.end() ? next : interests.begin();
            auto& [descriptor, interest] = *next;
            if (const unsigned events = due(interest); events != 0) {
                into[count++] = {events, interest.wanted.data};
                interest.reported = events;
                interest.is_spent = (interest.wanted.events & EPOLLONESHOT) != 0;
                first_ = count == into.size() ? descriptor + 1 : 0;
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
        const std::uint64_t arrivals = file->arrivals();
        const bool has_more = std::exchange(interest.arrivals, arrivals) != arrivals;
        const bool was_emptied = std::exchange(interest.times_emptied, file->times_emptied) != file->times_emptied;
        const bool was_filled = std::exchange(interest.times_filled, file->times_filled) != file->times_filled;
        interest.reported &= events & ~((has_more || was_emptied ? POLLIN : 0U) | (was_filled ? POLLOUT : 0U));
        return (interest.wanted.events & EPOLLET) == 0 || events != interest.reported ? events : 0;
    }

    int first_ = 0;  // the descriptor at which `collect` begins
};

unsigned wanted_events(File& file, short wanted) {
    unsigned events = file.events();
    events |= ((events & POLLIN) != 0 ? POLLRDNORM : 0) | ((events & POLLOUT) != 0 ? POLLWRNORM : 0);
    return events & (wanted | POLLERR | POLLHUP);
}

}  // namespace

long Calls::poll(std::span<pollfd> watched, Duration limit) {
    const Instant until = now() + limit;
    const auto count_ready = [&] {
        long ready = 0;
        for (pollfd& one : watched) {
            const std::shared_ptr<File> found = file(one.fd);
            one.revents = static_cast<short>(found ? wanted_events(*found, one.events) : one.fd >= 0 ? POLLNVAL : 0);
            ready += one.revents != 0 ? 1 : 0;
        }
        return ready;
    };
    thread_.yield();
    if (const long ready = count_ready(); ready > 0 || now() >= until) {
        return ready;
    }
    // Linux keeps these files open for the wait, and only they end it. So a `close` by another thread wakes nobody.
    std::vector<std::pair<std::shared_ptr<File>, short>> held;
    std::string awaited;
    for (const pollfd& one : watched) {
        if (one.fd >= 0) {
            awaited += (awaited.empty() ? "" : " or ") + held.emplace_back(file(one.fd), one.events).first->title();
        }
    }
    const auto has_events = [](const auto& one) { return wanted_events(*one.first, one.second) != 0; };
    for (;;) {
        if (thread_.wait({.what = awaited, .until = until, .for_a_file = true, .is_a_sleep = held.empty()}) ==
            Woke::ByASignal) {
            return -EINTR;
        }
        const long ready = now() >= until || std::ranges::any_of(held, has_events) ? count_ready() : 0;
        if (ready > 0 || now() >= until) {
            return ready;
        }
    }
}

long Calls::select(int count, Argument reading, Argument writing, Argument urgent, Duration& limit) {
    if (count < 0 || limit < Duration{}) {
        return -EINVAL;
    }
    // Each set holds only as many words as `count` needs.
    count = std::min(count, FD_SETSIZE);
    const std::size_t words = (count + NFDBITS - 1) / NFDBITS;
    const auto set_at = [words](Argument set) { return set.many<unsigned long>(set.value != 0 ? words : 0); };
    const std::array sets{std::pair{set_at(reading), POLLIN}, std::pair{set_at(writing), POLLOUT},
                          std::pair{set_at(urgent), POLLPRI}};
    std::vector<pollfd> watched;
    for (const auto& [set, event] : sets) {
        for (std::size_t word = 0; word < set.size(); ++word) {
            for (unsigned long bits = set[word]; bits != 0; bits &= bits - 1) {
                const auto descriptor = static_cast<int>(word * NFDBITS) + std::countr_zero(bits);
                if (descriptor < count && !file(descriptor)) {
                    return -EBADF;
                }
                // A descriptor that has hung up is not urgent, and must not end the wait.
                if (descriptor < count && event != POLLPRI) {
                    watched.push_back({descriptor, static_cast<short>(event), 0});
                }
            }
        }
    }
    const Instant began = now();
    const long ready = poll(watched, limit);
    limit = std::max(limit - (now() - began), Duration{});
    for (const auto& [set, event] : std::span{sets}.first(ready >= 0 ? sets.size() : 0)) {
        std::ranges::fill(set, 0);
        for (const pollfd& one : watched) {
            if (one.events == event && one.revents != 0) {
                set[one.fd / NFDBITS] |= 1UL << static_cast<unsigned>(one.fd % NFDBITS);
            }
        }
    }
    return ready;
}

long Calls::epoll_create(int flags) { return process_.add_file(std::make_shared<EpollFile>(), flags); }

long Calls::epoll_ctl(int set, int operation, int descriptor, const epoll_event* event) {
    const auto found = std::dynamic_pointer_cast<EpollFile>(file(set));
    const std::shared_ptr<File> watched = file(descriptor);
    if (!found || !watched || watched == found || (watched->is_ordinary() && !S_ISFIFO(watched->status().st_mode))) {
        return !file(set) || !watched ? -EBADF : found && watched != found ? -EPERM : -EINVAL;
    }
    const auto known = found->interests.find(descriptor);
    if (const bool is_known = known != found->interests.end() && known->second.file.lock() == watched;
        is_known == (operation == EPOLL_CTL_ADD)) {
        return is_known ? -EEXIST : -ENOENT;
    }
    process_.uses_epoll = true;
    found->interests.erase(descriptor);
    if (operation != EPOLL_CTL_DEL) {
        found->interests.emplace(descriptor, EpollFile::Interest{watched, *event});
        process_.machine.file_changes.wake_all();
    }
    return 0;
}

long Calls::epoll_wait(int set, Argument events, int most, Duration limit) {
    const auto found = std::dynamic_pointer_cast<EpollFile>(file(set));
    if (!found || most <= 0) {
        return file(set) ? -EINVAL : -EBADF;
    }
    const std::span<epoll_event> into = events.many<epoll_event>(std::min<long>(most, Process::descriptor_limit));
    const long outcome = until_done(*found, true, limit, [&] {
        const int count = found->collect(into);
        return count > 0 ? count : -EAGAIN;
    });
    return outcome == -EAGAIN ? 0 : outcome == restart_call ? -EINTR : outcome;
}

}  // namespace sluice::posix
