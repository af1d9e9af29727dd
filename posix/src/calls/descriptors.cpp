// Reading, writing and waiting, whatever a descriptor refers to.
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "calls.hpp"

namespace sluice::posix {

std::shared_ptr<File> Calls::file(long descriptor) const {
    const auto found = process_.files.find(descriptor);
    return found != process_.files.end() ? found->second : nullptr;
}

long Calls::until_done(File& file, bool blocks, Duration limit, const std::function<long()>& attempt) {
    const Instant until = now() + limit;
    // The C library reads some files only in a process's first run, so those must not count as steps.
    if (file.real() < 0) {
        thread_.yield();
    }
    for (;;) {
        const long outcome = attempt();
        if (process_.uses_epoll) {
            const unsigned events = file.events();
            file.times_emptied += (events & POLLIN) == 0 ? 1 : 0;
            file.times_filled += (events & POLLOUT) == 0 ? 1 : 0;
        }
        if (outcome != -EAGAIN || !blocks || now() >= until) {
            return outcome;
        }
        if (const std::string title = file.title();
            thread_.wait({.what = title, .until = until, .for_a_file = true}) == Woke::ByASignal) {
            return limit == Duration::max() ? restart_call : -EINTR;
        }
    }
}

long Calls::read(int descriptor, char* bytes, std::size_t size, int message_flags) {
    const std::shared_ptr<File> from = file(descriptor);
    if (!from) {
        return -EBADF;
    }
    if ((message_flags & ~(MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL)) != 0) {
        process_.refuse(thread_, "recv with the flags " + std::to_string(message_flags));
    }
    const bool blocks = from->blocks() && (message_flags & MSG_DONTWAIT) == 0;
    for (std::size_t done = 0;;) {
        const long count = until_done(*from, blocks, from->read_limit,
                                      [&] { return from->read(thread_, {bytes + done, size - done}); });
        done += std::max(count, 0L);
        if (count <= 0 || done == size || (message_flags & MSG_WAITALL) == 0) {
            return done > 0 ? static_cast<long>(done) : count;
        }
    }
}

long Calls::write(int descriptor, const char* bytes, std::size_t size, int message_flags) {
    const std::shared_ptr<File> to = file(descriptor);
    if (!to) {
        return -EBADF;
    }
    const bool blocks = to->blocks() && (message_flags & MSG_DONTWAIT) == 0;
    for (std::size_t done = 0;;) {
        const long count =
            until_done(*to, blocks, to->write_limit, [&] { return to->write(thread_, {bytes + done, size - done}); });
        done += std::max(count, 0L);
        if (count == -EPIPE && (message_flags & MSG_NOSIGNAL) == 0) {
            process_.signal(SIGPIPE, &thread_);
        }
        if (count <= 0 || done == size) {
            return done > 0 ? static_cast<long>(done) : count;
        }
    }
}

long Calls::readv(int descriptor, const iovec* parts, std::size_t count, int message_flags) {
    std::string all;
    std::ranges::for_each(std::span{parts, count}, [&](const iovec& part) { all.append(part.iov_len, '\0'); });
    const long outcome = read(descriptor, all.data(), all.size(), message_flags);
    std::string_view rest = std::string_view{all}.substr(0, std::max(outcome, 0L));
    for (const iovec& part : std::span{parts, count}) {
        rest.remove_prefix(rest.copy(static_cast<char*>(part.iov_base), part.iov_len));
    }
    return outcome;
}

long Calls::writev(int descriptor, const iovec* parts, std::size_t count, int message_flags) {
    std::string all;
    for (const iovec& part : std::span{parts, count}) {
        all.append(static_cast<const char*>(part.iov_base), part.iov_len);
    }
    return write(descriptor, all.data(), all.size(), message_flags);
}

long Calls::close(int descriptor) { return process_.files.erase(descriptor) != 0 ? 0 : -EBADF; }

long Calls::duplicate(int descriptor, int wanted) {
    const std::shared_ptr<File> original = file(descriptor);
    if (!original || wanted < 0 || wanted >= Process::descriptor_limit) {
        return -EBADF;
    }
    process_.files.insert_or_assign(wanted, original);
    return wanted;
}

long Calls::fcntl(int descriptor, int command, long argument) {
    const std::shared_ptr<File> found = file(descriptor);
    if (!found) {
        return -EBADF;
    }
    switch (command) {
        case F_DUPFD:
        case F_DUPFD_CLOEXEC: return process_.add_file(found, argument);
        case F_GETFL: return found->flags;
        case F_SETFL: found->flags = (found->flags & ~O_NONBLOCK) | (static_cast<int>(argument) & O_NONBLOCK); return 0;
        // There is no exec, and no other process to hold a lock.
        case F_GETFD:
        case F_SETFD:
        case F_SETLK:
        case F_SETLKW: return 0;
        default: process_.refuse(thread_, "fcntl command " + std::to_string(command));
    }
}

long Calls::ioctl(int descriptor, unsigned request, long argument) {
    const std::shared_ptr<File> found = file(descriptor);
    if (found && request == FIONBIO) {
        return fcntl(descriptor, F_SETFL, *pointer<int>(argument) != 0 ? O_NONBLOCK : 0);
    }
    if (found && found->real() < 0) {
        thread_.yield();
    }
    return found ? found->control(thread_, request, argument) : -EBADF;
}

long Calls::pair(bool is_socket, int* ends, int flags) {
    const auto [one, other] = connected_pair(process_, is_socket, flags & O_NONBLOCK);
    const long first = process_.add_file(one);
    const long second = process_.add_file(other);
    if (second < 0) {
        process_.files.erase(first);
        return second;
    }
    ends[0] = static_cast<int>(first);
    ends[1] = static_cast<int>(second);
    return 0;
}

long Calls::poll(pollfd* watched, nfds_t count, Duration limit) {
    const Instant until = now() + limit;
    thread_.yield();
    for (;;) {
        long ready = 0;
        std::string awaited;
        for (pollfd& one : std::span{watched, count}) {
            const std::shared_ptr<File> found = file(one.fd);
            const unsigned events = found ? found->events() : one.fd >= 0 ? POLLNVAL : 0;
            one.revents = static_cast<short>(events & (one.events | POLLERR | POLLHUP | POLLNVAL));
            ready += one.revents != 0 ? 1 : 0;
            awaited += !found ? "" : (awaited.empty() ? "" : " or ") + found->title();
        }
        if (ready > 0 || now() >= until) {
            return ready;
        }
        if (thread_.wait({.what = awaited, .until = until, .for_a_file = true}) == Woke::ByASignal) {
            return -EINTR;
        }
    }
}

long Calls::select(int count, fd_set* reading, fd_set* writing, fd_set* urgent, Duration& limit) {
    const auto has = [](const fd_set* set, int descriptor) { return set != nullptr && FD_ISSET(descriptor, set); };
    std::vector<pollfd> watched;
    for (const auto& [number, open] : process_.files) {
        const auto descriptor = static_cast<int>(number);
        const int events =
            descriptor < count ? (has(reading, descriptor) ? POLLIN : 0) | (has(writing, descriptor) ? POLLOUT : 0) : 0;
        if (events != 0) {
            watched.push_back({descriptor, static_cast<short>(events), 0});
        }
    }
    // Each set holds only as many words as `count` needs.
    const std::size_t words = (std::clamp(count, 0, FD_SETSIZE) + NFDBITS - 1) / NFDBITS;
    for (const fd_set* const set : {reading, writing, urgent}) {
        for (std::size_t word = 0; set != nullptr && word < words; ++word) {
            for (auto bits = static_cast<unsigned long>(set->fds_bits[word]); bits != 0; bits &= bits - 1) {
                if (const auto descriptor = static_cast<long>(word * NFDBITS) + std::countr_zero(bits);
                    descriptor < count && !file(descriptor)) {
                    return -EBADF;
                }
            }
        }
    }
    const Instant began = now();
    const long outcome = poll(watched.data(), watched.size(), limit);
    limit = std::max(limit - (now() - began), Duration{});
    if (outcome < 0) {
        return outcome;
    }
    for (fd_set* const set : {reading, writing, urgent}) {
        if (set != nullptr) {
            std::memset(set, 0, words * sizeof(fd_mask));
        }
    }
    long ready = 0;
    for (const pollfd& one : watched) {
        for (const auto& [set, event] : {std::pair{reading, POLLIN}, {writing, POLLOUT}}) {
            if ((one.events & event) != 0 && (one.revents & (event | POLLERR | POLLHUP)) != 0) {
                FD_SET(one.fd, set);
                ++ready;
            }
        }
    }
    return ready;
}

}  // namespace sluice::posix
