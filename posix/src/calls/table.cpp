// Every system call that a guest may make. Any other fails the run by name.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "calls.hpp"

namespace sluice::posix {

namespace {

// Converts to whatever the call takes in its place.
struct Argument {
    template <class Pointee>
    operator Pointee*() const {
        return pointer<Pointee>(value);
    }
    template <std::integral Number>
    operator Number() const {
        return static_cast<Number>(value);
    }

    long value;
};

std::string name_of_call(long number) {
    switch (number) {
        case SYS_clone:
        case SYS_clone3:
        case SYS_fork:
        case SYS_vfork: return "clone (as posix_spawn does)";
        case SYS_execve: return "execve";
        case SYS_exit: return "pthread_exit";
        case SYS_bind: return "bind";
        case SYS_listen: return "listen";
        case SYS_timer_create: return "timer_create";
        case SYS_setitimer: return "setitimer";
        case SYS_mkdir: return "mkdir";
        case SYS_rename: return "rename";
        case SYS_chdir: return "chdir";
        default: return "system call " + std::to_string(number);
    }
}

}  // namespace

bool is_harmless(long number, const Arguments& arguments) {
    switch (number) {
        case SYS_mmap: return (arguments[3] & MAP_ANONYMOUS) != 0;
        case SYS_sigaltstack: return arguments[0] == 0;  // AddressSanitizer asks at each throw
        case SYS_brk:
        case SYS_munmap:
        case SYS_mremap:
        case SYS_mprotect:
        case SYS_madvise:
        case SYS_getuid:
        case SYS_geteuid:
        case SYS_getgid:
        case SYS_getegid:
        case SYS_getcwd:
        case SYS_uname:
        case SYS_clock_getres:
        case SYS_sched_getaffinity:
        case SYS_readlink: return true;
        default: return false;
    }
}

long Calls::make(long number, const Arguments& arguments) {
    const Argument a{arguments[0]};
    const Argument b{arguments[1]};
    const Argument c{arguments[2]};
    const Argument d{arguments[3]};
    const Argument e{arguments[4]};
    const auto limit_at = [](const timespec* limit) { return limit != nullptr ? length_of(*limit) : Duration::max(); };
    const auto milliseconds = [](int count) {
        return count < 0 ? Duration::max() : Duration{std::chrono::milliseconds{count}};
    };
    struct stat unused{};
    switch (number) {
        case SYS_clock_gettime: return clock_gettime(a, b);
        case SYS_nanosleep: return clock_nanosleep(CLOCK_MONOTONIC, 0, a, b);
        case SYS_clock_nanosleep: return clock_nanosleep(a, b, c, d);
        case SYS_futex: return futex(a, b, c, d);
        case SYS_sched_yield: thread_.yield(); return 0;
        case SYS_getrandom:
            fill_with_entropy(thread_, {pointer<char>(a.value), static_cast<std::size_t>(b.value)});
            return b.value;
        case SYS_getpid:
        case SYS_gettid: return process_.id;
        case SYS_exit_group: process_.exit(a);
        case SYS_prctl:
            if (a.value == PR_SET_NAME) {
                return 0;
            }
            break;

        case SYS_rt_sigaction: return sigaction(a, b, c);
        case SYS_rt_sigprocmask: return sigprocmask(a, b, c);
        case SYS_kill: return kill(a, b);
        case SYS_tgkill: return tgkill(a, b, c);
        case SYS_alarm: return alarm(a);
        case SYS_pause: return pause();

        case SYS_read: return read(a, b, c, 0);
        case SYS_write: return write(a, b, c, 0);
        case SYS_readv: return readv(a, b, c, 0);
        case SYS_writev: return writev(a, b, c, 0);
        case SYS_close: return close(a);
        case SYS_dup: return fcntl(a, F_DUPFD, 0);
        case SYS_dup2:
        case SYS_dup3: return duplicate(a, b);
        case SYS_fcntl: return fcntl(a, b, c);
        case SYS_ioctl: return ioctl(a, b, c);
        case SYS_pipe: return pair(false, a, 0);
        case SYS_pipe2: return pair(false, a, b);
        case SYS_eventfd2: return process_.add_file(event_counter(process_, static_cast<unsigned>(a.value), b));
        case SYS_epoll_create:
        case SYS_epoll_create1: return epoll_create();
        case SYS_epoll_ctl: return epoll_ctl(a, b, c, d);
        case SYS_epoll_wait: return epoll_wait(a, b, c, milliseconds(d));
        case SYS_timerfd_create: return timerfd_create(a, b);
        case SYS_timerfd_settime: return timerfd_settime(a, b, c, d);
        case SYS_timerfd_gettime: return timerfd_settime(a, 0, nullptr, b);
        case SYS_poll: return poll(a, b, milliseconds(c));
        case SYS_ppoll:
            if (d.value != 0) {
                process_.refuse(thread_, "ppoll with a signal mask");
            }
            return poll(a, b, limit_at(c));
        case SYS_pselect6: {
            if (arguments[5] != 0 && *pointer<long>(arguments[5]) != 0) {
                process_.refuse(thread_, "pselect with a signal mask");
            }
            Duration limit = limit_at(e);
            const long ready = select(a, b, c, d, limit);
            if (e.value != 0) {
                *pointer<timespec>(e.value) = timespec_of(limit);
            }
            return ready;
        }

        case SYS_open: return openat(AT_FDCWD, a, b);
        case SYS_openat: return openat(a, b, c);
        case SYS_fstat: return fstatat(a, "", b, AT_EMPTY_PATH);
        case SYS_newfstatat: return fstatat(a, b, c, d);
        case SYS_access: return fstatat(AT_FDCWD, a, &unused, 0);
        case SYS_faccessat:
        case SYS_faccessat2: return fstatat(a, b, &unused, 0);
        case SYS_unlink: return unlinkat(AT_FDCWD, a);
        case SYS_unlinkat: return unlinkat(a, b);
        case SYS_flock: return file(int{a}) ? 0 : -EBADF;
        case SYS_lseek:
        case SYS_pread64:
        case SYS_pwrite64: return on_real_file(number, arguments, 0, -ESPIPE);
        case SYS_fsync:
        case SYS_fdatasync:
        case SYS_ftruncate:
        case SYS_getdents64: return on_real_file(number, arguments, 0, -EINVAL);
        case SYS_mmap: return on_real_file(number, arguments, 4, -ENODEV);

        case SYS_socket: return socket(a, b);
        case SYS_connect: return connect(a, b);
        case SYS_getsockname:
        case SYS_getpeername: return socket_name(a, b, c, number == SYS_getpeername);
        case SYS_getsockopt: return getsockopt(a, b, c, d, e);
        case SYS_setsockopt: return setsockopt(a, b, c, d);
        case SYS_shutdown: return shutdown(a, b);
        case SYS_socketpair:
            if ((b.value & 0xf) == SOCK_STREAM) {
                return pair(true, d, b);
            }
            break;
        case SYS_sendto:
            if (const long error = e.value != 0 ? connect(a, e) : 0; error != 0 && error != -EISCONN) {
                return error;
            }
            return write(a, b, c, d);
        case SYS_recvfrom: {
            const long count = read(a, b, c, d);
            if (count >= 0 && e.value != 0) {
                socket_name(a, e, pointer<socklen_t>(arguments[5]), true);
            }
            return count;
        }
        case SYS_sendmsg:
        case SYS_recvmsg:
            if (const msghdr& message = *pointer<msghdr>(b.value);
                message.msg_name == nullptr && message.msg_controllen == 0) {
                return number == SYS_sendmsg ? writev(a, message.msg_iov, message.msg_iovlen, c)
                                             : readv(a, message.msg_iov, message.msg_iovlen, c);
            }
            break;
        default: break;
    }
    process_.refuse(thread_, name_of_call(number));
}

}  // namespace sluice::posix
