#include "program.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>

namespace sluice::rig {

namespace {

using posix::Operation;
using posix::Request;

// To wake a process on another processor costs several times what a call does. So for the length of a run, the
// simulation stays on the processor where it is, and takes the program there.
class OneProcessor {
public:
    explicit OneProcessor(pid_t program) {
        cpu_set_t here{};
        CPU_SET(std::max(sched_getcpu(), 0), &here);
        sched_getaffinity(0, sizeof before_, &before_);
        sched_setaffinity(0, sizeof here, &here);
        sched_setaffinity(program, sizeof here, &here);
    }
    OneProcessor(const OneProcessor&) = delete;
    OneProcessor& operator=(const OneProcessor&) = delete;
    ~OneProcessor() { sched_setaffinity(0, sizeof before_, &before_); }

private:
    cpu_set_t before_{};
};

// One real process of the program.
class Copy {
public:
    // Without a request, it is the launched process, which has not begun. With one, it has been stopped there.
    Copy(std::shared_ptr<Launched> launched, std::optional<Request> unanswered, bool forks)
        : launched_(std::move(launched)), unanswered_(unanswered), id_(launched_->id()), is_fork_(forks) {
        if (forks) {
            request_ = launched_->exchange({});
            has_died_ = !request_.is(Operation::Started);
            id_ = has_died_ ? id_ : static_cast<pid_t>(request_.arguments[0]);
        }
    }

    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;

    // Its parent has not reaped it until it has said so, and so the id is still its own.
    ~Copy() {
        if (is_fork_ && !has_died_) {
            kill(id_, SIGKILL);
            while (!launched_->receive().is(Operation::Died)) {
            }
        }
    }

    const Request& resume(pthread_t thread, const posix::Reply& reply) {
        if (!has_died_) {
            request_ = unanswered_ ? *std::exchange(unanswered_, std::nullopt) : launched_->exchange({thread, reply});
            has_died_ = request_.is(Operation::Died);
        }
        return request_;
    }

    [[nodiscard]] pid_t id() const { return id_; }

private:
    std::shared_ptr<Launched> launched_;
    OneProcessor together_{launched_->id()};
    std::optional<Request> unanswered_;
    Request request_;
    pid_t id_;
    bool is_fork_;
    bool has_died_ = false;
};

class RemoteSide final : public posix::Side {
public:
    RemoteSide(std::shared_ptr<Copy> copy, pthread_t thread) : copy_(std::move(copy)), thread_(thread) {}

    const Request& resume(const posix::Reply& reply) override { return copy_->resume(thread_, reply); }

    std::unique_ptr<Side> spawn(const posix::Arguments& arguments) override {
        return std::make_unique<RemoteSide>(copy_, arguments[0]);
    }

    [[nodiscard]] pthread_t id() const override { return thread_; }
    [[nodiscard]] pid_t process() const override { return copy_->id(); }

private:
    std::shared_ptr<Copy> copy_;
    pthread_t thread_;
};

bool only_reads(const posix::Thread& thread, long path, long flags) {
    try {
        const std::string whole =
            posix::normal_path(thread.process.folder, posix::Memory{thread.side->process()}.text(path));
        const posix::Node node = thread.process.machine.files.look_up(thread.process, thread.side->process(), whole);
        return (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY && node.kind != posix::Node::Kind::Terminal &&
               !whole.starts_with("/proc/");
    } catch (const posix::BadAddress&) {
        return false;
    }
}

// Whether the request cannot wait, and leaves nothing that `StartedUp` does not keep.
bool belongs_to_start_up(const posix::Thread& thread, const Request& request) {
    constexpr long futex_wake = 1;
    const posix::Arguments& arguments = request.arguments;
    switch (request.number) {
        case SYS_openat:
            return static_cast<int>(arguments[0]) == AT_FDCWD && only_reads(thread, arguments[1], arguments[2]);
        case SYS_read:
        case SYS_pread64:
        case SYS_write:
        case SYS_writev:
        case SYS_ioctl: {
            const auto found = thread.process.files.find(static_cast<int>(arguments[0]));
            return found == thread.process.files.end() || found->second.file->is_ordinary();
        }
        case SYS_futex: return (arguments[1] & 0x7f) == futex_wake;
        case SYS_socket: return static_cast<int>(arguments[0]) != AF_INET;
        case static_cast<long>(Operation::RealDescriptor):
        case static_cast<long>(Operation::LookUp):
        case static_cast<long>(Operation::Yield):
        case SYS_clock_gettime:
        case SYS_getrandom:
        case SYS_rt_sigaction:
        case SYS_rt_sigprocmask:
        case SYS_sigaltstack:
        case SYS_close:
        case SYS_dup:
        case SYS_fcntl:
        case SYS_lseek:
        case SYS_epoll_create1:
        case SYS_fstat:
        case SYS_newfstatat:
        case SYS_statx:
        case SYS_statfs:
        case SYS_access:
        case SYS_readlink:
        case SYS_getdents64:
        case SYS_getcwd:
        case SYS_getpid:
        case SYS_gettid:
        case SYS_getppid:
        case SYS_uname:
        case SYS_sysinfo:
        case SYS_prlimit64:
        case SYS_prctl:
        case SYS_sched_getaffinity: return true;
        default: return false;
    }
}

// Descriptors that shared a file share its copy.
std::map<long, posix::Process::OpenFile> copies_of(std::map<long, posix::Process::OpenFile> files) {
    std::map<std::shared_ptr<posix::File>, std::shared_ptr<posix::File>> copies;
    for (auto& [number, open] : files) {
        std::shared_ptr<posix::File>& copy = copies[open.file];
        copy = copy ? copy : open.file->copy();
        if (!copy) {
            throw std::runtime_error{"cannot open again a file that the program has opened while it started up"};
        }
        copy->flags = open.file->flags;
        open.file = copy;
    }
    return files;
}

}  // namespace

// A simulation of its own serves the start-up, so that no run has steps that another lacks.
Program::StartedUp Program::start_up(const posix::Process& model, std::uint64_t entropy) const {
    // No time passes in it, so a loop that waits for the clock has to end it.
    constexpr std::uint64_t most_polls = 20'000;
    StartedUp started{std::make_shared<Launched>(command_), entropy};
    if (under_gdb_) {
        started.launched->attach_gdb();
    }
    std::vector<Choice> choices;
    Simulation sim{{.seed = entropy}};
    sim.boot(Builder<>{}).value();
    posix::Process& process = posix::process_named(sim, model.name);
    process.executor.chooser.record_into(choices, false);
    process.attached = model.attached;
    process.begin(posix::Process::Role::RunsProgram);
    process.folder = command_.folder;
    process.on_output = [&](bool is_error, std::string_view text) { started.output.emplace_back(is_error, text); };
    std::uint64_t polls = 0;
    process.before_request = [&](posix::Thread& thread, const Request& request) {
        polls +=
            request.number == SYS_clock_gettime || request.is(Operation::Yield) || request.number == SYS_write ? 1 : 0;
        if (polls > most_polls || !belongs_to_start_up(thread, request)) {
            started.request = request;
            started.files = process.files;
            started.folder = process.folder;
            started.signal_actions = process.signal_actions;
            started.blocked_signals = thread.blocked_signals;
            started.listing_order = process.machine.files.listing_order;
            started.has_drawn = detail::count_set(choices, ChoiceKind::Draw) > 0;
            started.misses = process.misses;
            process.exit(0);
        }
    };
    process.spawn(std::make_unique<RemoteSide>(std::make_shared<Copy>(started.launched, std::nullopt, false),
                                               started.launched->first_thread()));
    process.await_end(std::chrono::seconds{1});
    if (const Report report = sim.finish(); report.verdict != Verdict::Passed) {
        throw std::runtime_error{"while the program started up, " + report.message};
    }
    return started;
}

void Program::start_in(posix::Process& process) {
    // What a program draws as it starts up, such as Python's order of hashes, changes after this many seeds.
    constexpr std::uint64_t seeds_for_each_start = 256;
    const std::uint64_t entropy = process.executor.chooser.seed() / seeds_for_each_start;
    if (!started_ || started_->entropy != entropy || !started_->launched->is_usable()) {
        started_.reset();
        started_ = start_up(process, entropy);
    }
    process.begin(posix::Process::Role::RunsProgram);
    process.files = copies_of(started_->files);
    process.folder = started_->folder;
    process.signal_actions = started_->signal_actions;
    process.machine.files.listing_order = started_->listing_order;
    if (started_->has_drawn) {
        process.executor.chooser.note(detail::Seeded::DrawAtStartUp);
    }
    for (const auto& [is_error, text] : started_->output) {
        process.on_output(is_error, text);
    }
    std::ranges::for_each(started_->misses, [&](const std::string& what) { process.missed(what); });
    auto copy =
        std::make_shared<Copy>(started_->launched, started_->request, !under_gdb_ && started_->launched->is_usable());
    process.spawn(std::make_unique<RemoteSide>(std::move(copy), started_->launched->first_thread())).blocked_signals =
        started_->blocked_signals;
    if (under_gdb_) {
        started_.reset();  // so that the process ends with this run
    }
}

}  // namespace sluice::rig
