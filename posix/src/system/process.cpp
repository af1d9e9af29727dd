#include "process.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "call_sites.hpp"
#include "deadlocks.hpp"

namespace sluice::posix {

namespace {

class Processes final : public detail::Extension, private detail::SignalTargets {
public:
    explicit Processes(detail::SimExecutor& executor) : executor_(executor) { executor.guests = this; }

    [[nodiscard]] detail::EventKinds kinds_read() const override { return {EventKind::Note}; }

    void record(const Event& /*event*/, const Caption& caption) override {
        wall_clock_changed_ |= caption.name.text() == "wall clock";
    }

    void between_steps() override {
        const detail::Kernel& kernel = executor_.kernel;
        const bool has_stopped = kernel.state() == detail::Kernel::State::Stopping &&
                                 kernel.detached().children.empty() && kernel.residents().children.empty();
        if (!has_stopped && !std::exchange(wall_clock_changed_, false)) {
            return;
        }
        for (auto& [name, process] : all) {
            has_stopped ? process.end()
                        : static_cast<void>(std::ranges::for_each(process.threads(), &Thread::wall_clock_changed));
        }
    }

    void finish() override {
        for (const auto& [name, process] : all) {
            process.report_coverage();
        }
    }

    Machine machine;
    std::map<std::string, Process, std::less<>> all;

private:
    static bool is_meant(const Process& process, std::string_view name) {
        return !process.has_ended() && (name.empty() || process.name == name);
    }

    [[nodiscard]] bool is_running(std::string_view name) const override {
        return std::ranges::any_of(all, [&](const auto& entry) { return is_meant(entry.second, name); });
    }

    void send(std::string_view name, int signal) override {
        for (auto& [key, process] : all) {
            if (is_meant(process, name)) {
                process.injected_signals |= signal_bit(signal);
                process.signal(signal, nullptr);
            }
        }
    }

    detail::SimExecutor& executor_;
    bool wall_clock_changed_ = false;
};

}  // namespace

Process& process_named(Simulation& sim, std::string_view name) {
    if (name.empty()) {
        throw Misuse("a guest needs a name");
    }
    // Above any real process id, so that a signal to it could never reach one. Its threads have the ids after it.
    constexpr int first_id = 5'000'000;
    constexpr int ids_for_each = 100'000;
    auto& processes = detail::executor_of(sim).extension<Processes>();
    const int id = first_id + (ids_for_each * static_cast<int>(processes.all.size()));
    const std::string key{name};
    return processes.all.try_emplace(key, sim, processes.machine, key, id).first->second;
}

SignalTimer::SignalTimer(Process& process, int its_signal, clockid_t its_clock)
    : alarm(process.executor.world, process.actor), signal(its_signal), clock(its_clock) {}

Process::Process(Simulation& its_sim, Machine& its_machine, std::string its_name, int its_id)
    : sim(its_sim),
      executor(detail::executor_of(its_sim)),
      machine(its_machine),
      name(std::move(its_name)),
      id(its_id),
      actor{name} {}

void Process::begin(Role its_role) {
    if (!ended_) {
        throw Misuse("the guest '" + name + "' is still running");
    }
    role = its_role;
    ended_ = false;
    has_begun_ = true;
    status.reset();
    fatal_signal = 0;
    signal_actions = {};
    pending_signals = injected_signals = 0;
    std::error_code ignored;
    folder = std::filesystem::current_path(ignored);
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        files[descriptor] = {standard_file(descriptor)};
    }
}

Thread& Process::spawn(std::unique_ptr<Side> side) {
    const std::string title = threads_.empty() ? name : name + " thread " + std::to_string(threads_.size() + 1);
    const int thread_id = id + (named_.empty() ? 0 : static_cast<int>(threads_.size()));
    ++machine.live_threads;
    return *named_.emplace_back(&threads_.emplace_back(*this, title, thread_id, std::move(side)));
}

void Process::thread_ended(Thread& thread) {
    thread.finished = true;
    thread.side->finish();
    --machine.live_threads;
    if (thread.detached) {
        forget(thread);
    }
    if (thread.is_killed) {
        return;
    }
    if (thread.joiner != nullptr) {
        thread.joiner->wake();
    }
    abandon_robust_locks(thread);
    const auto other = std::ranges::find(named_, false, &Thread::finished);
    if (executor.kernel.state() == detail::Kernel::State::Halting || !thread.has_returned) {
        end();
    } else if (other == named_.end()) {
        status = 0;
        end();
    } else {
        check_for_deadlock(**other);
    }
}

void Process::forget(Thread& thread) {
    thread.side.reset();
    std::erase(named_, &thread);
}

// The waiters are woken in the order of their threads, since that of the locks depends on addresses.
void Process::abandon_robust_locks(const Thread& holder) {
    for (auto& [address, lock] : machine.locks) {
        lock.is_abandoned = lock.is_abandoned || (lock.is_robust && std::erase(lock.holders, &holder) > 0);
    }
    for (Thread* const thread : named_) {
        if (thread->waiting() != nullptr && thread->waiting()->holder == &holder) {
            thread->wake();
        }
    }
}

void Process::await_end(Duration limit) {
    const Instant deadline = executor.now() + limit;
    for (executor.drive({.time = executor.now()}); !ended_;) {
        const std::optional<Instant> next = executor.kernel.clock.next_due();
        if (!next || (*next > deadline && are_all_stuck(*this))) {
            report_deadlock(*this, "nothing is left that could wake these threads");
        } else if (*next > deadline) {
            fail(Verdict::Unfinished, name, "the guest '" + name + "' was still running after " + to_string(limit));
        } else {
            executor.drive({.time = next});
        }
    }
    executor.drive({.time = executor.now()});
}

Thread* Process::thread_with(pthread_t its_id) const {
    const auto found = std::ranges::find(named_, its_id, [](const Thread* one) { return one->side->id(); });
    return found != named_.end() ? *found : nullptr;
}

void Process::end() {
    if (std::exchange(ended_, true)) {
        return;
    }
    timers.clear();
    while (!files.empty()) {
        files.erase(files.begin());
    }
    const auto is_own = [this](const Thread* thread) { return &thread->process == this; };
    for (auto& [address, lock] : machine.locks) {
        std::erase_if(lock.waiters, is_own);
        std::erase_if(lock.holders, is_own);
    }
    for (Thread* const thread : std::exchange(named_, {})) {
        thread->is_killed = thread->detached = true;
        thread->finished ? thread->side.reset() : thread->wake();
    }
}

void Process::exit(int its_status) {
    if (its_status != 0 && role == Role::RunsFunction && !is_status_read) {
        const std::string call = "exit(" + std::to_string(its_status) + ")";
        fail(Verdict::Panicked, name + ": " + call, "the guest '" + name + "' called " + call);
        throw Killed{};
    }
    status = its_status;
    end();
    throw Killed{};
}

void Process::fail(Verdict verdict, const std::string& property, const std::string& message,
                   const std::string& detail) {
    if (!executor.verdicts.failed()) {
        executor.verdicts.fail({.time = executor.now(), .job = executor.kernel.running_number()}, verdict, property,
                               message);
        executor.verdicts.report.message += executor.verdicts.failed() ? detail : "";
    }
    end();
}

void Process::die_of(int signal, Thread* at_fault) {
    if (role == Role::RunsProgram || (injected_signals & signal_bit(signal)) != 0) {
        const bool is_crash =
            signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
        crash_site = is_crash && at_fault != nullptr ? call_site_of(*at_fault->side) : "";
        fatal_signal = signal;
        status = signalled + signal;
        return end();
    }
    if (signal == SIGABRT) {
        std::abort();
    }
    const std::string cause = name_of_signal(signal);
    fail(Verdict::Panicked, name + ": " + cause,
         "the guest '" + name + "' was killed by " + cause + ", for which it has no handler");
}

void Process::refuse(Thread& caller, const std::string& call, const std::string& advice) {
    const std::string site = call_site_of(*caller.side);
    fail(Verdict::Panicked, name + ": " + call, caller.name + " called " + call + ", which Sluice does not simulate",
         (site.empty() ? "" : "\n  " + site) + (advice.empty() ? "" : "\n  " + advice));
    throw Killed{};
}

bool Process::ignores(int signal) const {
    const std::uintptr_t handler = signal_actions.at(signal).handler;
    return handler == SignalAction::ignore ||
           (handler == SignalAction::by_default &&
            (signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT));
}

void Process::signal(int number, Thread* thread) {
    const auto takes_it = [bit = signal_bit(number)](const Thread* one) {
        return !one->finished && ((~one->blocked_signals | one->awaited_signals) & bit) != 0;
    };
    if (thread == nullptr) {
        const auto found = std::ranges::find_if(named_, takes_it);
        thread = found != named_.end() ? *found : nullptr;
    }
    const bool is_blocked = thread == nullptr || (thread->blocked_signals & signal_bit(number)) != 0;
    if (!is_blocked && ignores(number)) {
        return;
    }
    if (!is_blocked && signal_actions.at(number).handler == SignalAction::by_default) {
        return die_of(number, thread);
    }
    (thread != nullptr ? thread->own_signals : pending_signals) |= signal_bit(number);
    if (thread != nullptr) {
        thread->interrupt();
    }
    if (is_blocked) {
        machine.file_changes.wake_all();  // for a signalfd
    }
}

long Process::add_file(std::shared_ptr<File> file, int flags, long lowest) {
    // A linked guest's streams can outlive it. Their numbers must not be those of the scenario's real descriptors.
    long number = std::max<long>(lowest, role == Role::RunsProgram ? 0 : descriptor_limit / 2);
    for (auto taken = files.lower_bound(number); taken != files.end() && taken->first == number; ++taken) {
        ++number;
    }
    if (number >= descriptor_limit) {
        return -EMFILE;
    }
    files[number] = {std::move(file), (flags & O_CLOEXEC) != 0};
    return number;
}

std::string name_of_signal(int signal) {
    const char* const abbreviation = sigabbrev_np(signal);
    return abbreviation != nullptr ? std::string{"SIG"} + abbreviation : "signal " + std::to_string(signal);
}

}  // namespace sluice::posix
