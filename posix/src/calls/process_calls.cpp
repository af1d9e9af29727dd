// What a guest can ask about its process and its machine. The answers are the same on every machine.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <algorithm>
#include <climits>

#include "calls.hpp"

namespace sluice::posix {

namespace {

rlimit limit_on(int resource) {
    constexpr rlim_t stack = 8U << 20U;
    const rlim_t most = resource == RLIMIT_NOFILE  ? Process::descriptor_limit
                        : resource == RLIMIT_STACK ? stack
                                                   : RLIM_INFINITY;
    return {most, most};
}

struct sysinfo system_information() {
    struct sysinfo information{};
    information.totalram = information.freeram = std::uint64_t{16} << 30U;
    information.mem_unit = 1;
    return information;
}

}  // namespace

std::optional<long> Calls::call_on_process() {
    const auto [a, b, c, d, e, f] = arguments();
    switch (request_.number) {
        case SYS_exit_group: process_.exit(process_.role == Process::Role::RunsProgram ? std::uint8_t{a} : int{a});
        case SYS_getpid:
        case SYS_getpgrp:
        case SYS_getpgid:
        case SYS_getsid:
        case SYS_setsid: return process_.id;
        case SYS_gettid: return thread_.id;
        case SYS_getppid: return 1;
        case SYS_wait4:
        case SYS_waitid: return -ECHILD;
        case SYS_umask: return S_IWGRP | S_IWOTH;
        case SYS_getrandom: {
            const std::span<char> bytes = memory_.room(a.value, b);
            fill_with_entropy(thread_, bytes);
            memory_.store(a.value, {bytes.data(), bytes.size()});
            return std::ssize(bytes);
        }
        case SYS_uname: a.one<utsname>() = {"Linux", "localhost", "6.1.0", "#1", "x86_64", ""}; return 0;
        case SYS_sysinfo: a.one<struct sysinfo>() = system_information(); return 0;
        case SYS_getrlimit: b.one<rlimit>() = limit_on(a); return 0;
        case SYS_prlimit64:
            if (d.value != 0) {
                d.one<rlimit>() = limit_on(b);
            }
            return 0;
        case SYS_getrusage: b.one<rusage>() = {}; return 0;
        case SYS_times:
            if (a.value != 0) {
                a.one<tms>() = {};
            }
            thread_.note_poll();
            return now().time_since_epoch() / std::chrono::milliseconds{10};
        case SYS_sched_getaffinity: c.one<std::uint64_t>() = 0xf; return sizeof(std::uint64_t);
        case SYS_sched_getparam: b.one<sched_param>() = {}; return 0;
        case SYS_capget: std::ranges::fill(b.many<std::uint32_t>(b.value != 0 ? 3 : 0), 0); return 0;
        case SYS_pkey_alloc:
        case SYS_membarrier: return -ENOSYS;
        case SYS_getpriority: return NZERO;
        case SYS_prctl:
            if (int{a} == PR_GET_NAME) {
                b.one<char>() = '\0';
            }
            return int{a} == PR_SET_NAME || int{a} == PR_GET_NAME || int{a} == PR_SET_PDEATHSIG ||
                           int{a} == PR_SET_TIMERSLACK
                       ? 0
                       : -EINVAL;

        // These change only how quick a real process is, and a search tries every order anyway.
        case SYS_sched_getscheduler:
        case SYS_sched_setscheduler:
        case SYS_sched_setparam:
        case SYS_sched_setaffinity:
        case SYS_setpriority:
        case SYS_setrlimit:
        case SYS_setpgid:
        case SYS_mlock:
        case SYS_munlock:
        case SYS_mlockall:
        case SYS_munlockall: return 0;
        default: return std::nullopt;
    }
}

}  // namespace sluice::posix
