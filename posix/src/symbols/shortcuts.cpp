// Calls that come from the runner's guard. Clocks and `std::random_device` make no system call, so they have to. The
// others would be trapped anyway, and only save the few microseconds that that takes.
#include <netdb.h>
#include <sys/syscall.h>

#include "calls/calls.hpp"
#include "interpose.hpp"

namespace sluice::posix {

namespace {

long as_argument(std::integral auto number) { return static_cast<long>(number); }
long as_argument(const void* address) { return reinterpret_cast<long>(address); }

long simulated(long number, auto... arguments) {
    const long outcome = Thread::current()->system_call(number, {as_argument(arguments)...});
    if (outcome < 0) {
        errno = static_cast<int>(-outcome);
    }
    return std::max(outcome, -1L);
}

timespec read_clock(clockid_t clock) {
    timespec time{};
    simulated(SYS_clock_gettime, clock, &time);
    return time;
}

// The C library builds the list, so that its `freeaddrinfo` frees it. It is given only numbers, and so asks nobody.
int look_up(Thread& self, const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
    static constinit std::atomic<void*> known = nullptr;
    addrinfo numeric = hints != nullptr ? *hints : addrinfo{};
    numeric.ai_flags = (numeric.ai_flags & ~AI_ADDRCONFIG) | AI_NUMERICHOST;
    const std::string attached = host != nullptr ? self.process.address_of(host) : "";
    const int error = runner::next_definition<int(const char*, const char*, const addrinfo*, addrinfo**)>(
        known, "getaddrinfo")(attached.empty() ? host : attached.c_str(), service, &numeric, found);
    if (error == EAI_NONAME && host != nullptr) {
        self.at_home([&] { self.process.hint(std::string{"the host "} + host); });
    }
    return error;
}

}  // namespace

SLUICE_INTERPOSE(getaddrinfo, int, (const char* host, const char* service, const addrinfo* hints, addrinfo** found),
                 (host, service, hints, found), look_up(*self, host, service, hints, found))

extern "C" {

int sluice_guest_clock_gettime(clockid_t clock, timespec* time) {
    return static_cast<int>(simulated(SYS_clock_gettime, clock, time));
}

int sluice_guest_gettimeofday(timeval* time, void* /*zone*/) {
    const timespec now = read_clock(CLOCK_REALTIME);
    *time = {now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

time_t sluice_guest_time(time_t* copy) {
    const time_t now = read_clock(CLOCK_REALTIME).tv_sec;
    return copy != nullptr ? *copy = now : now;
}

int sluice_guest_timespec_get(timespec* time, int base) {
    *time = read_clock(CLOCK_REALTIME);
    return base == TIME_UTC ? base : 0;
}

unsigned sluice_guest__ZNSt13random_device9_M_getvalEv(void* /*device*/) {
    unsigned value = 0;
    simulated(SYS_getrandom, &value, sizeof value);
    return value;
}

int sluice_guest_nanosleep(const timespec* length, timespec* left) {
    return static_cast<int>(simulated(SYS_nanosleep, length, left));
}

int sluice_guest_usleep(useconds_t length) {
    const timespec time = timespec_of(std::chrono::microseconds{length});
    return sluice_guest_nanosleep(&time, nullptr);
}

ssize_t sluice_guest_read(int from, void* bytes, size_t size) { return simulated(SYS_read, from, bytes, size); }
ssize_t sluice_guest_write(int to, const void* bytes, size_t size) { return simulated(SYS_write, to, bytes, size); }
ssize_t sluice_guest_recv(int from, void* bytes, size_t size, int flags) {
    return simulated(SYS_recvfrom, from, bytes, size, flags);
}
ssize_t sluice_guest_send(int to, const void* bytes, size_t size, int flags) {
    return simulated(SYS_sendto, to, bytes, size, flags);
}
int sluice_guest_poll(pollfd* watched, nfds_t count, int limit) {
    return static_cast<int>(simulated(SYS_poll, watched, count, limit));
}

int sluice_guest_select(int count, fd_set* reading, fd_set* writing, fd_set* urgent, timeval* limit) {
    timespec left = limit != nullptr ? timespec{limit->tv_sec, limit->tv_usec * 1000} : timespec{};
    const long ready = simulated(SYS_pselect6, count, reading, writing, urgent, limit != nullptr ? &left : nullptr);
    if (limit != nullptr) {
        *limit = {left.tv_sec, left.tv_nsec / 1000};
    }
    return static_cast<int>(ready);
}

}  // extern "C"

}  // namespace sluice::posix
