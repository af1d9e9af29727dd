// Reading and writing, whatever a descriptor refers to, and the table of descriptors.
#include <linux/close_range.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>

#include "calls.hpp"
#include "inside/trap.hpp"

namespace sluice::posix {

std::shared_ptr<File> Calls::file(long descriptor) const {
    const auto found = process_.files.find(descriptor);
    return found != process_.files.end() ? found->second.file : nullptr;
}

long Calls::until_done(File& file, bool blocks, Duration limit, const std::function<long()>& attempt) {
    const Instant until = now() + limit;
    if (!file.is_ordinary()) {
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

long Calls::read(int descriptor, std::span<const iovec> parts, Envelope& envelope) {
    const std::shared_ptr<File> from = file(descriptor);
    if (!from || (from->flags & O_ACCMODE) == O_WRONLY) {
        return -EBADF;
    }
    std::string joined;
    for (const iovec& part : parts.size() != 1 ? parts : parts.first(0)) {
        joined.append(part.iov_len, '\0');
    }
    const std::span<char> room =
        parts.size() == 1 ? memory_.room(reinterpret_cast<long>(parts[0].iov_base), parts[0].iov_len) : joined;
    const bool blocks = from->blocks() && (envelope.flags & MSG_DONTWAIT) == 0;
    std::size_t done = 0;
    long count = 0;
    do {
        const auto attempt = [&] { return from->read(thread_, room.subspan(done), envelope); };
        count = until_done(*from, blocks, from->read_limit, std::cref(attempt));
        done += std::max(count, 0L);
    } while (count > 0 && done < room.size() && (envelope.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
             envelope.whole_size == 0);
    // A short count tells that a stream is drained, so what is left has to come with a new edge.
    if (process_.uses_epoll && done > 0 && done < room.size() && envelope.whole_size == 0 &&
        (envelope.flags & MSG_PEEK) == 0) {
        ++from->times_emptied;
        process_.machine.file_changes.wake_all();
    }
    std::string_view rest{room.data(), done};
    for (const iovec& part : parts) {
        memory_.store(reinterpret_cast<long>(part.iov_base), rest.substr(0, part.iov_len));
        rest.remove_prefix(std::min(rest.size(), part.iov_len));
    }
    return done > 0 ? static_cast<long>(done) : count;
}

long Calls::write(int descriptor, std::span<const iovec> parts, const Envelope& envelope) {
    const std::shared_ptr<File> to = file(descriptor);
    if (!to || (to->flags & O_ACCMODE) == O_RDONLY) {
        return -EBADF;
    }
    std::string joined;
    std::string_view bytes;
    for (const iovec& part : parts) {
        bytes = Argument{memory_, reinterpret_cast<long>(part.iov_base)}.bytes(part.iov_len);
        bytes = parts.size() > 1 ? joined += bytes : bytes;
    }
    const bool blocks = to->blocks() && (envelope.flags & MSG_DONTWAIT) == 0;
    for (std::size_t done = 0;;) {
        const auto attempt = [&] { return to->write(thread_, bytes.substr(done), envelope); };
        const long count = until_done(*to, blocks, to->write_limit, std::cref(attempt));
        done += std::max(count, 0L);
        if (count == -EPIPE && (envelope.flags & MSG_NOSIGNAL) == 0) {
            process_.signal(SIGPIPE, &thread_);
        }
        if (process_.uses_epoll && count > 0 && done < bytes.size()) {
            ++to->times_filled;  // as after a short read
            process_.machine.file_changes.wake_all();
        }
        if (count <= 0 || done == bytes.size() || !blocks) {
            return done > 0 ? static_cast<long>(done) : count;
        }
    }
}

long Calls::close_range(unsigned first, unsigned last, unsigned flags) {
    if ((flags & CLOSE_RANGE_CLOEXEC) == 0) {
        std::erase_if(process_.files, [&](const auto& entry) { return entry.first >= first && entry.first <= last; });
    }
    return first <= last ? 0 : -EINVAL;
}

long Calls::duplicate(int descriptor, int wanted, int flags) {
    const std::shared_ptr<File> original = file(descriptor);
    if (!original || wanted < 0 || wanted >= Process::descriptor_limit) {
        return -EBADF;
    }
    process_.files[wanted] = {original, (flags & O_CLOEXEC) != 0};
    return wanted;
}

long Calls::fcntl(int descriptor, int command, Argument argument) {
    const auto found = process_.files.find(descriptor);
    if (found == process_.files.end()) {
        return -EBADF;
    }
    auto& [open, closes_on_exec] = found->second;
    switch (command) {
        case F_DUPFD: return process_.add_file(open, 0, int{argument});
        case F_DUPFD_CLOEXEC: return process_.add_file(open, O_CLOEXEC, int{argument});
        case F_GETFD: return closes_on_exec ? FD_CLOEXEC : 0;
        case F_SETFD: closes_on_exec = (int{argument} & FD_CLOEXEC) != 0; return 0;
        case F_GETFL: return open->flags;
        case F_SETFL:
            if ((int{argument} & O_ASYNC) != 0) {
                process_.refuse(thread_, "fcntl with O_ASYNC");
            }
            open->flags = (open->flags & O_ACCMODE) | (int{argument} & (O_NONBLOCK | O_APPEND));
            return open->real() >= 0 ? real_call(SYS_fcntl, {open->real(), F_SETFL, open->flags & O_APPEND}) : 0;
        case F_GETPIPE_SZ: return open->size_pipe({});
        case F_SETPIPE_SZ: return open->size_pipe(unsigned{argument});
        // There is no other process to hold a lock.
        case F_GETLK:
        case F_OFD_GETLK: argument.one<struct flock>().l_type = F_UNLCK; return 0;
        case F_SETLK:
        case F_SETLKW:
        case F_OFD_SETLK:
        case F_OFD_SETLKW: return 0;
        default: process_.refuse(thread_, "fcntl command " + std::to_string(command));
    }
}

long Calls::ioctl(int descriptor, unsigned request, Argument argument) {
    if (request == FIOCLEX || request == FIONCLEX) {
        return fcntl(descriptor, F_SETFD, {memory_, request == FIOCLEX ? FD_CLOEXEC : 0});
    }
    const std::shared_ptr<File> found = file(descriptor);
    if (found && request == FIONBIO) {
        found->flags = (found->flags & ~O_NONBLOCK) | (argument.one<const int>() != 0 ? O_NONBLOCK : 0);
        return 0;
    }
    if (found && !found->is_ordinary()) {
        thread_.yield();
    }
    return found ? found->control(thread_, request, argument) : -EBADF;
}

long Calls::add_pair(const std::pair<std::shared_ptr<File>, std::shared_ptr<File>>& pair, std::span<int> ends,
                     int flags) {
    const long first = process_.add_file(pair.first, flags);
    const long second = process_.add_file(pair.second, flags);
    if (second < 0) {
        process_.files.erase(first);
        return second;
    }
    ends[0] = static_cast<int>(first);
    ends[1] = static_cast<int>(second);
    return 0;
}

}  // namespace sluice::posix
