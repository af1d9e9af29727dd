// The system calls of a guest, as the kernel defines them. Each runs at home, and gives an error as its negative
// number. table.cpp says which are simulated, passed on and refused.
#pragma once

#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "process.hpp"

namespace sluice::posix {

// It touches nothing but the process's own memory, so it goes to the kernel as it is.
bool is_harmless(long number, const Arguments& arguments);

Duration length_of(const timespec& time);
timespec timespec_of(Duration length);

class Calls {
public:
    explicit Calls(Thread& thread) : thread_(thread), process_(thread.process) {}

    long make(long number, const Arguments& arguments);

    // time.cpp
    // The virtual time at which that clock will show this.
    [[nodiscard]] Instant instant_at(clockid_t clock, const timespec& time) const;
    long clock_gettime(clockid_t clock, timespec* time);
    long clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left);
    long futex(std::uint32_t* word, int operation, std::uint32_t value, const timespec* limit);

    // signals.cpp
    long sigaction(int number, const SignalAction* action, SignalAction* old);
    long sigprocmask(int how, const std::uint64_t* mask, std::uint64_t* old);
    long kill(int target, int number);
    long tgkill(int target, int system_id, int number);
    long alarm(unsigned seconds);
    long pause();

    // descriptors.cpp
    long read(int descriptor, char* bytes, std::size_t size, int message_flags);
    long write(int descriptor, const char* bytes, std::size_t size, int message_flags);
    long readv(int descriptor, const iovec* parts, std::size_t count, int message_flags);
    long writev(int descriptor, const iovec* parts, std::size_t count, int message_flags);
    long close(int descriptor);
    long duplicate(int descriptor, int wanted);
    long fcntl(int descriptor, int command, long argument);
    long ioctl(int descriptor, unsigned request, long argument);
    long pair(bool is_socket, int* ends, int flags);
    long poll(pollfd* watched, nfds_t count, Duration limit);
    long select(int count, fd_set* reading, fd_set* writing, fd_set* urgent, Duration& limit);

    // event_files.cpp
    long epoll_create();
    long epoll_ctl(int set, int operation, int descriptor, const epoll_event* event);
    long epoll_wait(int set, epoll_event* events, int most, Duration limit);
    long timerfd_create(clockid_t clock, int flags);
    // Without `wanted`, it only reads the timer.
    long timerfd_settime(int descriptor, int flags, const itimerspec* wanted, itimerspec* old);

    // paths.cpp
    long openat(int folder, const char* path, int flags);
    long fstatat(int folder, const char* path, struct stat* status, int flags);
    long unlinkat(int folder, const char* path);
    // The argument at `place` is a descriptor. It goes to the kernel if that is of an ordinary file.
    long on_real_file(long number, Arguments arguments, std::size_t place, long otherwise);

    // sockets.cpp
    long socket(int family, int type);
    long connect(int descriptor, const sockaddr* address);
    long socket_name(int descriptor, sockaddr* address, socklen_t* size, bool of_the_peer);
    long getsockopt(int descriptor, int level, int option, void* value, socklen_t* size);
    long setsockopt(int descriptor, int level, int option, const void* value);
    long shutdown(int descriptor, int how);

private:
    // Null if there is none.
    [[nodiscard]] std::shared_ptr<File> file(long descriptor) const;

    // Repeats the attempt while it gives -EAGAIN.
    long until_done(File& file, bool blocks, Duration limit, const std::function<long()>& attempt);

    [[nodiscard]] std::string absolute(int folder, const char* path) const;
    [[nodiscard]] Instant now() const { return process_.executor.now(); }

    Thread& thread_;
    Process& process_;
};

}  // namespace sluice::posix
