#include "launch.hpp"

#include <fcntl.h>
#include <seccomp.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>

#include "console.hpp"
#include "inside/requests.hpp"
#include "inside/trap.hpp"
#include "system/memory.hpp"

extern "C" [[gnu::visibility("hidden")]] const char sluice_preload_begin;
extern "C" [[gnu::visibility("hidden")]] const char sluice_preload_end;

namespace sluice::rig {

namespace {

using detail::Descriptor;
using detail::or_throw;
using posix::as_argument;

// None of the user's own variables is passed on, so that a run is the same from any terminal.
std::vector<std::string> environment_of(const Command& command) {
    std::map<std::string, std::string> variables = command.environment;
    variables.insert({{"HOME", "/tmp"},
                      {"LANG", "C.UTF-8"},
                      {"PATH", "/usr/local/bin:/usr/bin:/bin"},
                      {"TZ", "UTC"},
                      {"USER", "user"},
                      {"PYTHONDONTWRITEBYTECODE", "1"},
                      {"PYTHONUNBUFFERED", "1"},
                      // Qt would take entropy from the processor, and open a display.
                      {"QT_HASH_SEED", "0"},
                      {"QT_NO_CPU_FEATURE", "rdrnd rdseed"},
                      {"QT_QPA_PLATFORM", "offscreen"}});
    std::string& preload = variables["LD_PRELOAD"];
    preload = "/proc/self/fd/" + std::to_string(preload_descriptor) + (preload.empty() ? "" : ":" + preload);
    std::vector<std::string> entries;
    for (const auto& [name, value] : variables) {
        entries.push_back(name + "=" + value);
    }
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

// Nothing that the preloaded object does needs these. So they matter only if the loader has left it out, and then they
// keep the program from hardware until it is killed. Loading a filter also disarms a set-user-ID bit, under which the
// loader would ignore LD_PRELOAD.
bool forbid_the_outside() {
    const scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (const int call : {SYS_socket, SYS_ioctl, SYS_creat}) {
        seccomp_rule_add_array(filter, SCMP_ACT_KILL_PROCESS, call, 0, nullptr);
    }
    for (const scmp_datum_t mode : {O_WRONLY, O_RDWR}) {
        const scmp_arg_cmp writes{2, SCMP_CMP_MASKED_EQ, O_ACCMODE, mode};
        seccomp_rule_add_array(filter, SCMP_ACT_KILL_PROCESS, SYS_openat, 1, &writes);
    }
    return seccomp_load(filter) == 0;
}

[[noreturn]] void become(const Command& command, pid_t owner, int socket, int image, int errors) {
    std::vector<std::string> words = command.words;
    std::vector<std::string> environment = environment_of(command);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, owner);
    // The runner decides what follows these. The program's own signals are simulated.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        std::signal(signal, SIG_IGN);
    }
    // Addresses are the same each time. The limit on the stack decides where mappings begin.
    personality(ADDR_NO_RANDOMIZE);
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 8U << 20U);
    setrlimit(RLIMIT_STACK, &limit);
    limit = {};
    setrlimit(RLIMIT_CORE, &limit);

    const std::array moves{std::pair{errors, STDIN_FILENO}, std::pair{errors, STDOUT_FILENO},
                           std::pair{errors, STDERR_FILENO},
                           std::pair{fcntl(socket, F_DUPFD, preload_descriptor + 1), socket_descriptor},
                           std::pair{fcntl(image, F_DUPFD, preload_descriptor + 1), preload_descriptor}};
    std::ranges::for_each(moves, [](const auto& move) { dup2(move.first, move.second); });
    close_range(STDERR_FILENO + 1, socket_descriptor - 1, 0);
    closefrom(preload_descriptor + 1);
    if (getppid() == owner && chdir(command.folder.c_str()) == 0 && forbid_the_outside()) {
        execve(words.front().c_str(), pointers_to(words).data(), pointers_to(environment).data());
    }
    std::perror("the system refused");
    _exit(EXIT_FAILURE);
}

Descriptor file_in_memory(std::string_view contents) {
    Descriptor file{or_throw(memfd_create("sluice", MFD_CLOEXEC), "memfd_create")};
    or_throw(static_cast<int>(pwrite(file.get(), contents.data(), contents.size(), 0)), "write");
    return file;
}

bool is_traced(pid_t process) {
    std::ifstream status{"/proc/" + std::to_string(process) + "/status"};
    std::string word;
    while (status >> word && word != "TracerPid:") {
    }
    return status >> word && word != "0";
}

}  // namespace

Launched::Launched(const Command& command) {
    std::array<int, 2> ends{};
    or_throw(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    socket_.reset(ends[0]);
    const Descriptor errors = file_in_memory({});
    {
        const Descriptor theirs{ends[1]};
        image_ = file_in_memory({&sluice_preload_begin, static_cast<std::size_t>(as_argument(&sluice_preload_end) -
                                                                                 as_argument(&sluice_preload_begin))});
        id_ = or_throw(fork(), "fork");
        if (id_ == 0) {
            become(command, owner_, theirs.get(), image_.get(), errors.get());
        }
    }
    const posix::Request started = receive();
    first_thread_ = started.arguments[1];
    std::string why(1000, '\0');
    if (!started.is(posix::Operation::Started)) {
        why.resize(std::max<ssize_t>(pread(errors.get(), why.data(), why.size(), 0), 0));
    } else if (started.arguments[2] == 0) {
        why = posix::needs_a_later_kernel;
    } else {
        try {
            posix::Memory{id_}.at<const char>(as_argument(first_thread_));
            return;
        } catch (const posix::BadAddress&) {
            why = "this system does not let a process read its child's memory (see kernel.yama.ptrace_scope)";
        }
    }
    end();
    throw runner::CommandError{command.words.front() +
                               " did not start: " + why.substr(0, why.find_last_not_of('\n') + 1)};
}

Launched::~Launched() {
    if (owner_ == getpid()) {
        // The user sees where the program was when the run ended, and decides when it is over.
        if (gdb_ > 0 && !has_gone_) {
            kill(id_, SIGTRAP);
        }
        detail::despite_signals([this] { return gdb_ > 0 ? waitpid(gdb_, nullptr, 0) : 0; });
        end();
    }
}

void Launched::end() {
    if (!std::exchange(has_gone_, true)) {
        kill(id_, SIGKILL);
        detail::despite_signals([this] { return waitpid(id_, &status_, 0); });
    }
}

// These pass the runner's guard, which would take them for a job's.
posix::Request Launched::exchange(const Order& order) {
    posix::real_call(SYS_sendto, {socket_.get(), as_argument(&order), sizeof order, MSG_NOSIGNAL});
    return receive();
}

posix::Request Launched::receive() {
    posix::Request request;
    long size = -EINTR;
    while (size == -EINTR) {
        size = posix::real_call(SYS_read, {socket_.get(), as_argument(&request), sizeof request});
    }
    if (size != sizeof request) {
        end();
        return {as_argument(posix::Operation::Died), {status_}};
    }
    return request;
}

void Launched::attach_gdb() {
    std::vector<std::string> words{
        "gdb", "-q",
        "-p",  std::to_string(id_),
        "-ex", "handle SIGSYS nostop noprint pass",
        "-ex", "set breakpoint pending on",
        "-ex", R"(echo The program has not begun. Set breakpoints, and then type `continue`.\n)"};
    // It looks for the preloaded object under the path that the program has loaded it by.
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, image_.get(), preload_descriptor);
    const int error = posix_spawnp(&gdb_, "gdb", &actions, nullptr, pointers_to(words).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw runner::CommandError{std::string{"cannot run gdb: "} + std::strerror(error)};
    }
    std::signal(SIGINT, SIG_IGN);  // it is for gdb
    while (!is_traced(id_) && waitpid(gdb_, nullptr, WNOHANG) == 0) {
        usleep(10'000);
    }
}

}  // namespace sluice::rig
