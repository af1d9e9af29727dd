#include "helper_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

namespace sluice::detail {
namespace {

constexpr int first_unused_number = 3;
// CLOSE_RANGE_CLOEXEC, from Linux 5.11.
constexpr unsigned close_range_on_exec = 4;

struct Launch {
    char* const* arguments;
    pid_t parent;
    int stream;
    std::array<int, 2> lifeline;
    int errors;  // takes the errno of a start that fails
};

// When a pipe loses its last reader or its last writer, the system signals the owner of the other end. A controller
// that dies closes the ends in no known order, so both are armed.
bool arm_lifeline(int end) {
    return fcntl(end, F_SETOWN, -getpid()) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
}

// It shares its parent's memory, so it only makes system calls.
[[noreturn]] void become_helper(const Launch& launch) {
    struct sigaction by_default{};
    by_default.sa_handler = SIG_DFL;
    for (int number = 1; number < NSIG; ++number) {
        sigaction(number, &by_default, nullptr);
    }
    sigset_t none;
    sigemptyset(&none);
    // In a controller that has closed its standard descriptors, these may have the numbers that are about to be used.
    const int errors = fcntl(launch.errors, F_DUPFD_CLOEXEC, first_unused_number);
    const int stream = fcntl(launch.stream, F_DUPFD_CLOEXEC, first_unused_number);
    // In a session of its own, it is spared the Ctrl-C after which the controller's cleanups still need it. The death
    // signal reaches only this process, and the lifeline its whole group.
    if (errors >= 0 && stream >= 0 && setsid() >= 0 &&
        prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL)) == 0 && getppid() == launch.parent &&
        arm_lifeline(launch.lifeline[0]) && arm_lifeline(launch.lifeline[1]) && dup2(stream, STDIN_FILENO) >= 0 &&
        dup2(stream, STDOUT_FILENO) >= 0) {
        syscall(SYS_close_range, first_unused_number, ~0U, close_range_on_exec);
        pthread_sigmask(SIG_SETMASK, &none, nullptr);
        execvp(launch.arguments[0], launch.arguments);
    }
    const int error = errno;
    [[maybe_unused]] const ssize_t told = write(errors >= 0 ? errors : launch.errors, &error, sizeof error);
    _exit(127);
}

// posix_spawn cannot ask for a death signal, and a fork would hold up every thread while it copies the page tables.
[[gnu::noinline]] pid_t launch_helper(const Launch& launch) {
    const pid_t id = vfork();  // NOLINT(bugprone-unsafe-functions)
    if (id == 0) {
        become_helper(launch);
    }
    return id;
}

template <class End>
bool make_pipe(End& read_end, End& write_end) {
    std::array<int, 2> ends{-1, -1};
    const bool made = pipe2(ends.data(), O_CLOEXEC) == 0;
    read_end = Descriptor{ends[0]};
    write_end = Descriptor{ends[1]};
    return made;
}

// The status is lost in a program that ignores SIGCHLD, or that waits for any child.
DeviceError::Exit reap(pid_t id) {
    int status = 0;
    if (despite_signals([&] { return waitpid(id, &status, 0); }) != id) {
        return {.status = -1};
    }
    return WIFSIGNALED(status) ? DeviceError::Exit{.status = -1, .signal = WTERMSIG(status)}
                               : DeviceError::Exit{.status = WEXITSTATUS(status)};
}

}  // namespace

void HelperProcess::start() {
    int error = 0;
    {
        const std::scoped_lock lock{mutex_};
        if (dismissed_) {
            return;
        }
        bell_.reset(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
        error = bell_ ? 0 : errno;
    }
    error = error != 0 ? error : spawn();
    if (error != 0) {
        failure_ = std::system_category().message(error);
        finish({});
    }
}

// A socket and not two pipes, because only a socket can be written to with no risk of SIGPIPE.
int HelperProcess::spawn() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        return errno;
    }
    near_.reset(ends[0]);
    far_.reset(ends[1]);
    for_the_port_.reset(fcntl(near_.get(), F_DUPFD_CLOEXEC, 0));
    Descriptor errors;
    Descriptor its_errors;
    if (!for_the_port_ || fcntl(near_.get(), F_SETFL, O_NONBLOCK) != 0 || !make_pipe(lifeline_[0], lifeline_[1]) ||
        !make_pipe(errors, its_errors)) {
        return errno;
    }
    std::vector<char*> arguments(command_.size() + 1);
    std::ranges::transform(command_, arguments.begin(), [](std::string& word) { return word.data(); });

    // No handler of the controller's may run in the child.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t id = launch_helper(
        {arguments.data(), getpid(), far_.get(), {lifeline_[0].get(), lifeline_[1].get()}, its_errors.get()});
    int error = id < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);

    its_errors.reset();
    if (id > 0 && despite_signals([&] { return read(errors.get(), &error, sizeof error); }) > 0) {
        reap(id);
    }
    id_ = error == 0 ? id : 0;
    return error;
}

void HelperProcess::watch() {
    if (id_ == 0) {
        return;
    }
    await_exit();
    kill(-id_, SIGKILL);  // what it has started; until it is reaped, the number is no one else's
    const DeviceError::Exit exit = reap(id_);
    int unread = 0;
    finish({exit, ioctl(far_.get(), FIONREAD, &unread) == 0 && unread > 0});
}

void HelperProcess::await_exit() {
    using Time = std::chrono::steady_clock;
    // Before Linux 5.3 there is no such descriptor, and the loop looks at intervals.
    const Descriptor exited{static_cast<int>(syscall(SYS_pidfd_open, id_, 0))};
    const int longest_wait = exited ? -1 : 10;
    std::array<pollfd, 2> watched{{{exited.get(), POLLIN, 0}, {bell_.get(), POLLIN, 0}}};
    while (!has_exited() && !is_dismissed()) {
        ::poll(watched.data(), watched.size(), longest_wait);
    }
    shutdown(near_.get(), SHUT_WR);
    // Its output is read and dropped, so that a reply cannot keep it from the requests that are left.
    watched[1].fd = is_dismissed() ? near_.get() : -1;
    const Time::time_point asked = Time::now();
    for (const auto& [after, number] : {std::pair{grace_ / 2, SIGTERM}, {grace_, SIGKILL}}) {
        const Time::time_point due = asked + std::chrono::nanoseconds{after};
        while (Time::now() < due) {
            if (has_exited()) {
                return;
            }
            const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Time::now()).count();
            ::poll(watched.data(), watched.size(), static_cast<int>(std::clamp<std::int64_t>(left, 0, 10)));
            if (std::array<char, 16384> dropped{};
                watched[1].revents != 0 && read(near_.get(), dropped.data(), dropped.size()) == 0) {
                watched[1].fd = -1;
            }
        }
        kill(-id_, number);
    }
}

// It leaves the process unreaped.
bool HelperProcess::has_exited() const {
    siginfo_t info{};
    return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void HelperProcess::dismiss() {
    const std::scoped_lock lock{mutex_};
    dismissed_ = true;
    if (bell_) {
        eventfd_write(bell_.get(), 1);
    } else {
        end_ = End{};  // it will never start
    }
}

bool HelperProcess::is_dismissed() const {
    const std::scoped_lock lock{mutex_};
    return dismissed_;
}

void HelperProcess::finish(End end) {
    const std::scoped_lock lock{mutex_};
    end_ = end;
}

std::optional<HelperRun::End> HelperProcess::end() const {
    const std::scoped_lock lock{mutex_};
    return end_;
}

}  // namespace sluice::detail
