// The requests of a guest: its system calls, as the kernel defines them, and the operations of inside/protocol.hpp.
// Each gives an error as its negative number. table.cpp says which are simulated and which are refused.
#pragma once

#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/time.h>
#include <sys/uio.h>

#include <csignal>

#include "system/process.hpp"
#include "system/times.hpp"

namespace sluice::posix {

class Socket;

bool is_cancellation_point(long number);

// Thrown for a time that is negative, or whose fraction is not below a second. The call gives -EINVAL.
struct BadTime {};
timespec checked(const timespec& time);

// One request of one thread.
class Calls {
public:
    explicit Calls(Thread& thread) : thread_(thread), process_(thread.process), memory_(thread.side->process()) {}

    long make(const Request& request);

private:
    // table.cpp. Each of these gives nothing for a call that is not of its family.
    std::optional<long> call_on_time();
    std::optional<long> call_on_signals();
    std::optional<long> call_on_descriptors();
    std::optional<long> call_on_paths();
    [[noreturn]] void refuse_request();

    // process_calls.cpp
    std::optional<long> call_on_process();

    // threading.cpp
    long operate();
    long lock(long address, long kind, bool waits, const Limit& until, bool is_interruptible = true);
    long unlock(long address, long kind);
    long await_condition(long condition, long mutex, long kind, const Limit& until);
    long await_post(long semaphore, const Limit& until);
    long notify(long address, bool all);
    long futex(long word, int operation, std::uint32_t value, long limit);
    long wake_waiters(long address, std::size_t most, Lock* held_mutex = nullptr);
    long spawn(bool is_detached);
    long join(Thread* other, long* result, bool waits, const Limit& until);
    long detach(Thread* other);

    // time.cpp
    // When that clock will show this. Null is never.
    [[nodiscard]] Limit limit_at(clockid_t clock, const timespec* time) const;
    // A time of zero disarms a timer.
    [[nodiscard]] Instant first_expiry(clockid_t clock, bool is_absolute, const timespec& time) const;
    long clock_gettime(clockid_t clock, timespec& time);
    long clock_nanosleep(clockid_t clock, int flags, const timespec& time, timespec* left);
    long timer_create(clockid_t clock, const sigevent* event, int& id);
    // Without `wanted`, these only read the timer.
    long timer_settime(int id, int flags, const itimerspec* wanted, itimerspec* old);
    long setitimer(int which, const itimerval* wanted, itimerval* old);
    long alarm(unsigned seconds);
    long timerfd_create(clockid_t clock, int flags);
    long timerfd_settime(int descriptor, int flags, const itimerspec* wanted, itimerspec* old);

    // signals.cpp
    long sigaction(int number, const SignalAction* action, SignalAction* old);
    long sigprocmask(int how, const std::uint64_t* mask, std::uint64_t* old);
    // With no thread, it is for the process.
    long kill(bool is_own_process, Thread* thread, int number);
    long pause();
    long sigtimedwait(std::uint64_t signals, siginfo_t* information, const timespec* limit);
    long signalfd(int descriptor, std::uint64_t signals, int flags);

    // descriptors.cpp
    long read(int descriptor, std::span<const iovec> parts, Envelope& envelope);
    long write(int descriptor, std::span<const iovec> parts, const Envelope& envelope);
    long close_range(unsigned first, unsigned last, unsigned flags);
    long duplicate(int descriptor, int wanted, int flags);
    long fcntl(int descriptor, int command, Argument argument);
    long ioctl(int descriptor, unsigned request, Argument argument);
    long add_pair(const std::pair<std::shared_ptr<File>, std::shared_ptr<File>>& pair, std::span<int> ends, int flags);
    // Repeats the attempt while it gives -EAGAIN.
    long until_done(File& file, bool blocks, Duration limit, const std::function<long()>& attempt);

    // readiness.cpp
    long poll(std::span<pollfd> watched, Duration limit);
    long select(int count, Argument reading, Argument writing, Argument urgent, Duration& limit);
    long epoll_create(int flags);
    long epoll_ctl(int set, int operation, int descriptor, const epoll_event* event);
    long epoll_wait(int set, Argument events, int most, Duration limit);

    // paths.cpp
    [[nodiscard]] std::string absolute(int folder, Argument path);
    [[nodiscard]] Node look_up(const std::string& path, bool follows = true) const;
    [[nodiscard]] long error_for_new(const std::string& path) const;
    long open(const std::string& path, int flags);
    long stat(int folder, Argument path, struct stat& status, int flags);
    long access(const std::string& path, int mode);
    long readlink(const std::string& path, Argument into, std::size_t size);
    long remove(const std::string& path, bool is_folder);
    long add_node(const std::string& path, Node::Kind kind, const std::string& target = {});
    long link(const std::string& from, const std::string& to, bool moves, bool replaces);
    long chdir(const std::string& path);
    std::vector<std::pair<std::string, Node>> listing_of(const std::string& folder);
    long getdents(int descriptor, Argument into, std::size_t size);
    long lseek(int descriptor, long offset, int whence);
    long at_offset(bool reads, int descriptor, Argument bytes, std::size_t size, long offset);
    void note_change(int descriptor) const;
    long utimensat(int folder, Argument path, Argument times, int flags);
    static long statfs(long error, struct statfs& disk);
    long on_real_file(long otherwise);

    // sockets.cpp
    std::optional<long> call_on_sockets();
    long socket(int family, int type);
    long socketpair(int family, int type, std::span<int> ends);
    long call_on(Socket& socket);
    long connect(Socket& socket, Argument address, std::size_t size);
    long accept(Socket& socket, Argument address, socklen_t* size, int flags);
    long receive(Socket& socket, std::span<const iovec> parts, int& flags, Argument address, socklen_t* size);
    long send(std::span<const iovec> parts, int flags, Argument address, std::size_t size);
    long getsockopt(Socket& socket, int level, int option, Argument value, socklen_t& size);

    // Null if there is none.
    [[nodiscard]] std::shared_ptr<File> file(long descriptor) const;
    [[nodiscard]] Instant now() const { return process_.executor.now(); }
    [[nodiscard]] Argument argument(std::size_t at) { return {memory_, request_.arguments.at(at)}; }
    [[nodiscard]] std::array<Argument, 6> arguments() {
        return {argument(0), argument(1), argument(2), argument(3), argument(4), argument(5)};
    }

    Thread& thread_;
    Process& process_;
    Memory memory_;
    Request request_;
};

}  // namespace sluice::posix
