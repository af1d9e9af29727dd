// The determinism guard: waits on real descriptors. A call is stopped if it could block, even where the data happens
// to be there already, so that the result does not depend on how quick the other end was. So is a write that could
// reach real hardware.
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "guard.hpp"

namespace sluice::runner {
namespace {

constexpr const char* for_waits =
    "that waits for the real world, so the run would test nothing; talk through a Port, or put a model behind the "
    "Boundary";

constexpr const char* for_writes =
    "that could reach real hardware; talk through a Port, or put a model behind the Boundary";

// A terminal or a network socket, other than the program's own output.
bool may_lead_to_hardware(int descriptor) {
    int domain = 0;
    socklen_t size = sizeof domain;
    const int error = errno;
    const bool leads_out =
        descriptor > STDERR_FILENO && (::getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0
                                           ? domain != AF_UNIX && domain != AF_NETLINK
                                           : ::isatty(descriptor) == 1);
    errno = error;
    return leads_out;
}

// Files never make a reader wait, nor /dev/null and its relatives.
bool can_keep_waiting(int descriptor) {
    constexpr unsigned memory_devices = 1;
    struct stat status{};
    return ::fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) &&
           !S_ISBLK(status.st_mode) && !(S_ISCHR(status.st_mode) && major(status.st_rdev) == memory_devices);
}

bool is_blocking(int descriptor, int flags = 0) {
    return (flags & MSG_DONTWAIT) == 0 && can_keep_waiting(descriptor) &&
           (::fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
}

bool has_handshake(int socket) {
    int type = 0;
    socklen_t size = sizeof type;
    return ::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type != SOCK_DGRAM;
}

bool may_wait(int milliseconds) { return milliseconds != 0; }
bool may_wait(const timespec* limit) { return limit == nullptr || limit->tv_sec != 0 || limit->tv_nsec != 0; }
bool may_wait(const timeval* limit) { return limit == nullptr || limit->tv_sec != 0 || limit->tv_usec != 0; }

// A file is always ready, so a wait that includes one ends at once.
bool has_no_file(const pollfd* watched, nfds_t count) {
    return std::ranges::all_of(std::span{watched, count}, [](const pollfd& each) {
        return each.fd < 0 || (each.events & (POLLIN | POLLOUT)) == 0 || can_keep_waiting(each.fd);
    });
}

bool has_no_file(int count, const fd_set* reading, const fd_set* writing) {
    for (int each = 0; each < std::min(count, FD_SETSIZE); ++each) {
        const auto is_in = [each](const fd_set* set) { return set != nullptr && FD_ISSET(each, set); };
        if ((is_in(reading) || is_in(writing)) && !can_keep_waiting(each)) {
            return false;
        }
    }
    return true;
}

}  // namespace

// It goes on through a sanitizer's own definition, if there is one, which checks the call's buffers.
// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists
#define SLUICE_GUARD_IF(symbol, shown, instead, blocks, Returned, parameters, arguments)                         \
    [[gnu::weak, gnu::visibility("default")]] Returned sanitized_##symbol parameters __asm__(                    \
        "__interceptor_" #symbol);                                                                               \
    SLUICE_DECLARE_GUEST_CALL(symbol, Returned, parameters)                                                      \
    SLUICE_GUARD_LINKAGE Returned guarded_##symbol parameters __asm__(#symbol);                                  \
    Returned guarded_##symbol parameters {                                                                       \
        static constinit std::atomic<void*> known = nullptr;                                                     \
        SLUICE_GIVE_TO_GUEST(symbol, arguments)                                                                  \
        if (is_guarded() && (blocks)) {                                                                          \
            forbid(shown, instead);                                                                              \
        }                                                                                                        \
        return (sanitized_##symbol != nullptr ? sanitized_##symbol                                               \
                                              : next_definition<Returned parameters>(known, #symbol)) arguments; \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define SLUICE_GUARD_WRITE(symbol, ...) \
    SLUICE_GUARD_IF(symbol, #symbol, for_writes, may_lead_to_hardware(to), ssize_t, __VA_ARGS__)
#define SLUICE_GUARD_WAIT_AS(symbol, shown, ...) SLUICE_GUARD_IF(symbol, shown, for_waits, __VA_ARGS__)
#define SLUICE_GUARD_WAIT(symbol, ...) SLUICE_GUARD_WAIT_AS(symbol, #symbol, __VA_ARGS__)

SLUICE_GUARD_WAIT(poll, may_wait(limit) && has_no_file(watched, count), int,
                  (pollfd * watched, nfds_t count, int limit), (watched, count, limit))
SLUICE_GUARD_WAIT(ppoll, may_wait(limit) && has_no_file(watched, count), int,
                  (pollfd * watched, nfds_t count, const timespec* limit, const sigset_t* mask),
                  (watched, count, limit, mask))
SLUICE_GUARD_WAIT(select, may_wait(limit) && has_no_file(count, in, out), int,
                  (int count, fd_set* in, fd_set* out, fd_set* urgent, timeval* limit), (count, in, out, urgent, limit))
SLUICE_GUARD_WAIT(pselect, may_wait(limit) && has_no_file(count, in, out), int,
                  (int count, fd_set* in, fd_set* out, fd_set* urgent, const timespec* limit, const sigset_t* mask),
                  (count, in, out, urgent, limit, mask))
SLUICE_GUARD_WAIT(epoll_wait, may_wait(limit), int, (int set, epoll_event* events, int most, int limit),
                  (set, events, most, limit))
SLUICE_GUARD_WAIT(epoll_pwait, may_wait(limit), int,
                  (int set, epoll_event* events, int most, int limit, const sigset_t* mask),
                  (set, events, most, limit, mask))
SLUICE_GUARD_WAIT(epoll_pwait2, may_wait(limit), int,
                  (int set, epoll_event* events, int most, const timespec* limit, const sigset_t* mask),
                  (set, events, most, limit, mask))

SLUICE_GUARD_WAIT(read, is_blocking(from), ssize_t, (int from, void* bytes, size_t size), (from, bytes, size))
SLUICE_GUARD_WAIT(readv, is_blocking(from), ssize_t, (int from, const iovec* parts, int count), (from, parts, count))
SLUICE_GUARD_WAIT(recv, is_blocking(from, flags), ssize_t, (int from, void* bytes, size_t size, int flags),
                  (from, bytes, size, flags))
SLUICE_GUARD_WAIT(recvfrom, is_blocking(from, flags), ssize_t,
                  (int from, void* bytes, size_t size, int flags, sockaddr* peer, socklen_t* length),
                  (from, bytes, size, flags, peer, length))
SLUICE_GUARD_WAIT(recvmsg, is_blocking(from, flags), ssize_t, (int from, msghdr* message, int flags),
                  (from, message, flags))
SLUICE_GUARD_WAIT(recvmmsg, is_blocking(from, flags), int,
                  (int from, mmsghdr* messages, unsigned count, int flags, timespec* limit),
                  (from, messages, count, flags, limit))
SLUICE_GUARD_WAIT(accept, is_blocking(from), int, (int from, sockaddr* peer, socklen_t* length), (from, peer, length))
SLUICE_GUARD_WAIT(accept4, is_blocking(from), int, (int from, sockaddr* peer, socklen_t* length, int flags),
                  (from, peer, length, flags))
SLUICE_GUARD_WAIT(connect, is_blocking(from) && has_handshake(from), int,
                  (int from, const sockaddr* peer, socklen_t length), (from, peer, length))

SLUICE_GUARD_WRITE(write, (int to, const void* bytes, size_t size), (to, bytes, size))
SLUICE_GUARD_WRITE(writev, (int to, const iovec* parts, int count), (to, parts, count))
SLUICE_GUARD_WRITE(send, (int to, const void* bytes, size_t size, int flags), (to, bytes, size, flags))
SLUICE_GUARD_WRITE(sendto, (int to, const void* bytes, size_t size, int flags, const sockaddr* peer, socklen_t length),
                   (to, bytes, size, flags, peer, length))
SLUICE_GUARD_WRITE(sendmsg, (int to, const msghdr* message, int flags), (to, message, flags))

// Code that is built with _FORTIFY_SOURCE, as Debian's libraries are, may call these instead.
SLUICE_GUARD_WAIT_AS(__poll_chk, "poll", may_wait(limit) && has_no_file(watched, count), int,
                     (pollfd * watched, nfds_t count, int limit, size_t room), (watched, count, limit, room))
SLUICE_GUARD_WAIT_AS(__ppoll_chk, "ppoll", may_wait(limit) && has_no_file(watched, count), int,
                     (pollfd * watched, nfds_t count, const timespec* limit, const sigset_t* mask, size_t room),
                     (watched, count, limit, mask, room))
SLUICE_GUARD_WAIT_AS(__read_chk, "read", is_blocking(from), ssize_t, (int from, void* bytes, size_t size, size_t room),
                     (from, bytes, size, room))
SLUICE_GUARD_WAIT_AS(__recv_chk, "recv", is_blocking(from, flags), ssize_t,
                     (int from, void* bytes, size_t size, size_t room, int flags), (from, bytes, size, room, flags))
SLUICE_GUARD_WAIT_AS(__recvfrom_chk, "recvfrom", is_blocking(from, flags), ssize_t,
                     (int from, void* bytes, size_t size, size_t room, int flags, sockaddr* peer, socklen_t* length),
                     (from, bytes, size, room, flags, peer, length))

void link_io_guard() {}

}  // namespace sluice::runner
