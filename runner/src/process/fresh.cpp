#include "fresh.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "console.hpp"
#include "host/descriptor.hpp"
#include "probe.hpp"
#include "runs/parcel.hpp"

namespace sluice::runner {

// 512 runs show state that changes one run in a hundred, 99 times in 100. A fork under a sanitizer costs far more.
std::uint64_t fresh_sample_size() { return can_find_leaks() ? 64 : 512; }

bool is_compared_with_fresh(std::uint64_t nth) {
    constexpr std::uint64_t later_one_in = 4093;
    return nth < fresh_sample_size() || nth % later_one_in == 0;
}

void fork_each_run() {
    detail::call_in_copy = [](const std::function<std::string()>& work) {
        const detail::Descriptor file{detail::or_throw(::memfd_create("a run's results", MFD_CLOEXEC), "memfd_create")};
        const FreshProcess copy{[&] {
            const std::string results = work();
            if (::pwrite(file.get(), results.data(), results.size(), 0) != std::ssize(results)) {
                throw_errno("cannot hand back the results of a run");
            }
            return results.size();
        }};
        std::string results(copy.join(), '\0');
        if (::pread(file.get(), results.data(), results.size(), 0) != std::ssize(results)) {
            throw_errno("cannot read the results of a run");
        }
        return results;
    };
}

// An exception out of the body goes up the copy's stack, and is reported as the child's own would be.
FreshProcess::FreshProcess(const std::function<std::uint64_t()>& body) : outer_(own_pulse().fresh_process) {
    Pulse& pulse = own_pulse();
    const pid_t parent = ::getpid();
    pid_ = ::fork();
    if (pid_ < 0) {
        throw_errno("cannot start a fresh process");
    }
    if (pid_ > 0) {
        return;
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() == parent) {
        pulse.fresh_process = ::getpid();
        pulse.answer = body();
        std::cout.flush();
        std::fflush(stdout);
        pulse.answered = true;
    }
    ::_exit(EXIT_SUCCESS);
}

std::uint64_t FreshProcess::join() const {
    Pulse& pulse = own_pulse();
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pulse.fresh_process = outer_;
    if (pulse.answered.exchange(false)) {
        return pulse.answer;
    }
    if (WIFSIGNALED(status)) {
        std::signal(WTERMSIG(status), SIG_DFL);
        std::raise(WTERMSIG(status));
    }
    ::_exit(WEXITSTATUS(status));
}

}  // namespace sluice::runner
