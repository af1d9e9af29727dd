// Clocks and `std::random_device` make no system call, so they have to be interposed. The other calls here would be
// trapped anyway, and only save the few microseconds that that takes.
#include <poll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <ctime>

#include "interpose.hpp"

namespace sluice::posix {

namespace {

timespec read_wall_clock() {
    timespec time{};
    call(SYS_clock_gettime, CLOCK_REALTIME, &time);
    return time;
}

int time_of_day(timeval* time) {
    const timespec now = read_wall_clock();
    if (time != nullptr) {
        *time = {now.tv_sec, now.tv_nsec / 1000};
    }
    return 0;
}

time_t whole_seconds(time_t* copy) {
    const time_t now = read_wall_clock().tv_sec;
    return copy != nullptr ? *copy = now : now;
}

unsigned random_word() {
    unsigned value = 0;
    call(SYS_getrandom, &value, sizeof value);
    return value;
}

int sleep_for(useconds_t microseconds) {
    constexpr long a_second = 1'000'000;
    const timespec length{microseconds / a_second, microseconds % a_second * 1000};
    return as_status(call(SYS_nanosleep, &length));
}

}  // namespace

SLUICE_INTERPOSE_GUARDED(clock_gettime, int, (clockid_t clock, timespec* time), (clock, time),
                         as_status(call(SYS_clock_gettime, clock, time)))
SLUICE_INTERPOSE_GUARDED(gettimeofday, int, (timeval * time, [[maybe_unused]] void* zone), (time, zone),
                         time_of_day(time))
SLUICE_INTERPOSE_GUARDED(time, time_t, (time_t* copy), (copy), whole_seconds(copy))
SLUICE_INTERPOSE_GUARDED(timespec_get, int, (timespec * time, int base), (time, base),
                         (*time = read_wall_clock(), base == TIME_UTC ? base : 0))
SLUICE_INTERPOSE_GUARDED(_ZNSt13random_device9_M_getvalEv, unsigned, (void* device), (device),
                         (static_cast<void>(device), random_word()))

SLUICE_INTERPOSE_GUARDED(nanosleep, int, (const timespec* length, timespec* left), (length, left),
                         as_status(call(SYS_nanosleep, length, left)))
SLUICE_INTERPOSE_GUARDED(usleep, int, (useconds_t length), (length), sleep_for(length))
SLUICE_INTERPOSE_GUARDED(read, ssize_t, (int from, void* bytes, size_t size), (from, bytes, size),
                         with_errno(call(SYS_read, from, bytes, size)))
SLUICE_INTERPOSE_GUARDED(write, ssize_t, (int to, const void* bytes, size_t size), (to, bytes, size),
                         with_errno(call(SYS_write, to, bytes, size)))
SLUICE_INTERPOSE_GUARDED(recv, ssize_t, (int from, void* bytes, size_t size, int flags), (from, bytes, size, flags),
                         with_errno(call(SYS_recvfrom, from, bytes, size, flags)))
SLUICE_INTERPOSE_GUARDED(send, ssize_t, (int to, const void* bytes, size_t size, int flags), (to, bytes, size, flags),
                         with_errno(call(SYS_sendto, to, bytes, size, flags)))
SLUICE_INTERPOSE_GUARDED(poll, int, (pollfd * watched, nfds_t count, int limit), (watched, count, limit),
                         as_status(call(SYS_poll, watched, count, limit)))
SLUICE_INTERPOSE_GUARDED(select, int, (int count, fd_set* reading, fd_set* writing, fd_set* urgent, timeval* limit),
                         (count, reading, writing, urgent, limit),
                         as_status(call(SYS_select, count, reading, writing, urgent, limit)))

}  // namespace sluice::posix
