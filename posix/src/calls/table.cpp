// Sends each request to its family. One that no family knows fails the run by name.
#include <seccomp.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "calls.hpp"

namespace sluice::posix {

namespace {

Duration limit_in(const timespec* limit) { return limit != nullptr ? length_of(checked(*limit)) : Duration::max(); }

Duration limit_in_milliseconds(int count) {
    return count < 0 ? Duration::max() : Duration{std::chrono::milliseconds{count}};
}

}  // namespace

bool is_cancellation_point(long number) {
    switch (number) {
        case static_cast<long>(Operation::AwaitCondition):
        case static_cast<long>(Operation::AwaitPost):
        case static_cast<long>(Operation::Join):
        case static_cast<long>(Operation::TestCancel):
        case SYS_nanosleep:
        case SYS_clock_nanosleep:
        case SYS_pause:
        case SYS_rt_sigsuspend:
        case SYS_rt_sigtimedwait:
        case SYS_read:
        case SYS_readv:
        case SYS_write:
        case SYS_writev:
        case SYS_poll:
        case SYS_ppoll:
        case SYS_select:
        case SYS_pselect6:
        case SYS_epoll_wait:
        case SYS_epoll_pwait:
        case SYS_connect:
        case SYS_accept:
        case SYS_accept4:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_sendto:
        case SYS_sendmsg: return true;
        default: return false;
    }
}

long Calls::make(const Request& request) {
    request_ = request;
    try {
        std::optional<long> outcome;
        if (request.number >= static_cast<long>(Operation::Yield)) {
            outcome = operate();
        }
        for (const auto family : {&Calls::call_on_descriptors, &Calls::call_on_time, &Calls::call_on_sockets,
                                  &Calls::call_on_paths, &Calls::call_on_signals, &Calls::call_on_process}) {
            outcome = outcome ? outcome : (this->*family)();
        }
        if (!outcome) {
            refuse_request();
        }
        memory_.copy_back();
        return *outcome;
    } catch (const BadAddress&) {
        return -EFAULT;
    } catch (const BadTime&) {
        return -EINVAL;
    }
}

void Calls::refuse_request() {
    constexpr long clone_thread = 0x10000;
    const long number = request_.number;
    const auto release = [](char* text) { std::free(text); };
    const std::unique_ptr<char, decltype(release)> known{
        seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, static_cast<int>(number))};
    std::string name = known ? known.get() : "system call " + std::to_string(number);
    if (number == SYS_fork && argument(1).value == SYS_fork) {
        name = argument(0).text();  // as inside/threads.cpp passes it
    }
    if (number == SYS_clone3 && (argument(0).one<const std::uint64_t>() & clone_thread) != 0) {
        name += " to start a thread without pthread_create";
    } else if (number == SYS_fork || number == SYS_vfork || number == SYS_clone || number == SYS_clone3 ||
               number == SYS_execve || number == SYS_execveat) {
        name += " to start another program";
    }
    process_.refuse(
        thread_, name,
        number != SYS_execve
            ? ""
            : "That program is " + argument(0).text() +
                  ". If the command is only a wrapper, such as a shim of pyenv, name the real program in its place.");
}

std::optional<long> Calls::call_on_time() {
    const auto [a, b, c, d, e, f] = arguments();
    switch (request_.number) {
        case SYS_clock_gettime: return clock_gettime(a, b.one<timespec>());
        case SYS_nanosleep: return clock_nanosleep(CLOCK_MONOTONIC, 0, a.one<const timespec>(), b);
        case SYS_clock_nanosleep: return clock_nanosleep(a, b, c.one<const timespec>(), d);
        case SYS_futex: return futex(a, b, c, d.value);
        case SYS_sched_yield: thread_.yield(); return 0;
        case SYS_alarm: return alarm(a);
        case SYS_setitimer: return setitimer(a, b, c);
        case SYS_getitimer: return setitimer(a, nullptr, b);
        case SYS_timer_create: return timer_create(a, b, c.one<int>());
        case SYS_timer_settime: return timer_settime(a, b, c, d);
        case SYS_timer_gettime: return timer_settime(a, 0, nullptr, b);
        case SYS_timer_getoverrun: return process_.timers.contains(a) ? process_.timers.at(a).overrun : -EINVAL;
        case SYS_timer_delete: return process_.timers.erase(int{a}) != 0 ? 0 : -EINVAL;
        case SYS_timerfd_create: return timerfd_create(a, b);
        case SYS_timerfd_settime: return timerfd_settime(a, b, c, d);
        case SYS_timerfd_gettime: return timerfd_settime(a, 0, nullptr, b);
        default: return std::nullopt;
    }
}

std::optional<long> Calls::call_on_signals() {
    const auto [a, b, c, d, e, f] = arguments();
    // The C library gives a thread's real id only for the thread that calls.
    const auto thread_numbered = [this](int id) {
        const auto found = std::ranges::find(process_.threads(), id, &Thread::id);
        return found != process_.threads().end() ? *found : &thread_;
    };
    switch (request_.number) {
        case SYS_rt_sigaction: return sigaction(a, b, c);
        case SYS_rt_sigprocmask: return sigprocmask(a, b, c);
        case SYS_rt_sigpending: a.one<std::uint64_t>() = thread_.pending(); return 0;
        case SYS_sigaltstack: return 0;
        case SYS_kill: return kill(int{a} == 0 || std::abs(int{a}) == process_.id, nullptr, b);
        case SYS_tkill: return kill(true, thread_numbered(a), b);
        case SYS_tgkill: return kill(int{a} == process_.id, thread_numbered(b), c);
        case SYS_rt_sigsuspend: thread_.block_until_return(a.one<const std::uint64_t>()); return pause();
        case SYS_pause: return pause();
        case SYS_rt_sigtimedwait: return sigtimedwait(a.one<const std::uint64_t>(), b, c);
        case SYS_signalfd4: return signalfd(a, b.one<const std::uint64_t>(), d);
        default: return std::nullopt;
    }
}

std::optional<long> Calls::call_on_descriptors() {
    const auto [a, b, c, d, e, f] = arguments();
    const std::array buffer{iovec{pointer<void>(b.value), static_cast<std::size_t>(c.value)}};
    const auto block = [this](const std::uint64_t* signals) {
        if (signals != nullptr) {
            thread_.block_until_return(*signals);
        }
    };
    switch (Envelope plain; request_.number) {
        case SYS_read: return read(a, buffer, plain);
        case SYS_write: return write(a, buffer, plain);
        case SYS_readv: return read(a, b.many<const iovec>(int{c}), plain);
        case SYS_writev: return write(a, b.many<const iovec>(int{c}), plain);
        case SYS_close: return process_.files.erase(int{a}) != 0 ? 0 : -EBADF;
        case SYS_close_range: return close_range(a, b, c);
        case SYS_dup: return fcntl(a, F_DUPFD, {memory_, 0});
        case SYS_dup2: return duplicate(a, b, 0);
        case SYS_dup3: return int{a} == int{b} ? -EINVAL : duplicate(a, b, c);
        case SYS_fcntl: return fcntl(a, b, c);
        case SYS_ioctl: return ioctl(a, b, c);
        case SYS_pipe: return add_pair(pipe_ends(process_, 0), a.many<int>(2), 0);
        case SYS_pipe2: return add_pair(pipe_ends(process_, b), a.many<int>(2), b);
        case SYS_eventfd2: return process_.add_file(event_counter(process_, unsigned{a}, b), b);

        case SYS_epoll_create: return epoll_create(0);
        case SYS_epoll_create1: return epoll_create(a);
        case SYS_epoll_ctl: return epoll_ctl(a, b, c, d);
        case SYS_epoll_pwait: block(e); [[fallthrough]];
        case SYS_epoll_wait: return epoll_wait(a, b, c, limit_in_milliseconds(d));
        case SYS_epoll_pwait2: block(e); return epoll_wait(a, b, c, limit_in(d));
        case SYS_poll: return poll(a.many<pollfd>(b), limit_in_milliseconds(c));
        case SYS_ppoll: block(d); return poll(a.many<pollfd>(b), limit_in(c));
        case SYS_select: {
            timeval* const time = e;
            Duration limit = time != nullptr ? length_of(*time) : Duration::max();
            const long ready = select(a, b, c, d, limit);
            return time != nullptr ? (*time = timeval_of(limit), ready) : ready;
        }
        case SYS_pselect6: {
            block(Argument{memory_, f.value != 0 ? f.one<const long>() : 0});
            timespec* const time = e;
            Duration limit = limit_in(time);
            const long ready = select(a, b, c, d, limit);
            return time != nullptr ? (*time = timespec_of(limit), ready) : ready;
        }
        default: return std::nullopt;
    }
}

std::optional<long> Calls::call_on_paths() {
    const auto [a, b, c, d, e, f] = arguments();
    const auto here = [this](Argument path) { return absolute(AT_FDCWD, path); };
    const auto if_open = [this](int descriptor, long outcome) { return file(descriptor) ? outcome : -EBADF; };
    switch (request_.number) {
        case SYS_open: return open(here(a), b);
        case SYS_creat: return open(here(a), O_WRONLY | O_CREAT | O_TRUNC);
        case SYS_openat: return open(absolute(a, b), c);
        case SYS_stat: return stat(AT_FDCWD, a, b.one<struct stat>(), 0);
        case SYS_lstat: return stat(AT_FDCWD, a, b.one<struct stat>(), AT_SYMLINK_NOFOLLOW);
        case SYS_fstat: return stat(a, {memory_, 0}, b.one<struct stat>(), AT_EMPTY_PATH);
        case SYS_newfstatat: return stat(a, b, c.one<struct stat>(), d);
        case SYS_access: return access(here(a), b);
        case SYS_faccessat:
        case SYS_faccessat2: return access(absolute(a, b), c);
        case SYS_readlink: return readlink(here(a), b, c);
        case SYS_readlinkat: return readlink(absolute(a, b), c, d);
        case SYS_getdents64: return getdents(a, b, unsigned{c});

        case SYS_unlink: return remove(here(a), false);
        case SYS_rmdir: return remove(here(a), true);
        case SYS_unlinkat: return remove(absolute(a, b), (int{c} & AT_REMOVEDIR) != 0);
        case SYS_mkdir: return add_node(here(a), Node::Kind::Folder);
        case SYS_mkdirat: return add_node(absolute(a, b), Node::Kind::Folder);
        case SYS_symlink: return add_node(here(b), Node::Kind::Link, a.text());
        case SYS_symlinkat: return add_node(absolute(b, c), Node::Kind::Link, a.text());
        case SYS_link: return link(here(a), here(b), false, false);
        case SYS_linkat: return link(absolute(a, b), absolute(c, d), false, false);
        case SYS_rename: return link(here(a), here(b), true, true);
        case SYS_renameat: return link(absolute(a, b), absolute(c, d), true, true);
        case SYS_renameat2:
            return unsigned{e} > RENAME_NOREPLACE ? -EINVAL
                                                  : link(absolute(a, b), absolute(c, d), true, unsigned{e} == 0);
        case SYS_chdir: return chdir(here(a));
        case SYS_fchdir: return file(int{a}) ? chdir(file(int{a})->title()) : -EBADF;
        case SYS_getcwd:
            if (process_.folder.size() >= std::size_t{b}) {
                return -ERANGE;
            }
            memory_.store(a.value, {process_.folder.c_str(), process_.folder.size() + 1});
            return process_.folder.size() + 1;

        case SYS_lseek: return lseek(a, b, c);
        case SYS_pread64:
        case SYS_pwrite64: return at_offset(request_.number == SYS_pread64, a, b, c, d);
        case SYS_ftruncate:
        case SYS_fallocate: note_change(a); return on_real_file(-EINVAL);
        case SYS_fsync:
        case SYS_fdatasync: return if_open(a, file(int{a}) && file(int{a})->is_ordinary() ? 0 : -EINVAL);

        case SYS_utimensat: return utimensat(a, b, c, d);
        case SYS_statfs: return statfs(access(here(a), F_OK), b.one<struct statfs>());
        case SYS_fstatfs: return statfs(if_open(a, 0), b.one<struct statfs>());

        // Owners and modes are not kept, and there is no other process to hold a lock.
        case SYS_chmod:
        case SYS_chown:
        case SYS_lchown: return access(here(a), F_OK);
        case SYS_fchmodat:
        case SYS_fchownat: return access(absolute(a, b), F_OK);
        case SYS_fchmod:
        case SYS_fchown:
        case SYS_flock:
        case SYS_fadvise64: return if_open(a, 0);
        case SYS_sync: return 0;

        // Some systems lack these, so their callers know another way.
        case SYS_statx:
        case SYS_sendfile:
        case SYS_copy_file_range: return -ENOSYS;
        case SYS_getxattr:
        case SYS_lgetxattr:
        case SYS_fgetxattr:
        case SYS_listxattr:
        case SYS_llistxattr:
        case SYS_flistxattr: return -ENOTSUP;
        default: return std::nullopt;
    }
}

}  // namespace sluice::posix
