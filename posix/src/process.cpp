#include "process.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "process/probe.hpp"
#include "wires/medium.hpp"

namespace sluice {

namespace posix {

namespace {

constexpr std::size_t main_stack = std::size_t{8} << 20U;

struct Guests final : detail::Extension {
    explicit Guests(detail::SimExecutor& its_executor) : executor(its_executor) {}

    // A driver that never reaches its device sees only errors, so every safety property would hold.
    void finish() override {
        for (const auto& [name, guest] : all) {
            std::string attached;
            for (const auto& [where, link] : guest.attached) {
                attached += (attached.empty() ? "" : ", ") + where;
            }
            const std::string cause =
                "it is not attached; the guest '" + name + "' has " + (attached.empty() ? "nothing" : attached);
            for (const std::string& wanted : guest.hints()) {
                executor.verdicts.report.exercised.push_back({Tally::Kind::Job, wanted, 1, 0, cause});
            }
        }
    }

    detail::SimExecutor& executor;
    Machine machine;
    std::map<std::string, Process, std::less<>> all;
};

}  // namespace

Process::Process(Simulation& sim, Machine& its_machine, std::string its_name, int its_id)
    : executor(detail::executor_of(sim)),
      machine(its_machine),
      name(std::move(its_name)),
      id(its_id),
      actor{name},
      alarm(executor.world, actor),
      sim_(sim) {
    runner::link_guard();  // its symbols hand a guest's calls over
}

Process::~Process() { std::ranges::for_each(named_, &Thread::release_storage); }

std::string Process::address_of(const std::string& host) const {
    const auto found = std::ranges::find(host_names_, host);
    return found != host_names_.end() ? "198.18.0." + std::to_string(found - host_names_.begin() + 1)
           : host == "localhost"      ? "127.0.0.1"
                                      : "";
}

void Process::attach(std::string_view where, Link& link) {
    const std::string_view maker = static_cast<detail::Medium&>(detail::PortAccess::medium(link)).maker();
    const std::size_t colon = where.rfind(':');
    if (where.starts_with('/') ? maker != "serial_link"
                               : colon == std::string_view::npos || (maker != "tcp_link" && maker != "udp_link")) {
        throw Misuse(
            "attach() takes a path with a sim.serial_link(), or HOST:PORT with a sim.tcp_link() or a sim.udp_link(), "
            "but got '" +
            std::string{where} + "' with a sim." + std::string{maker} + "()");
    }
    std::string key{where};
    if (!where.starts_with('/')) {
        const std::string host{where.substr(0, colon)};
        in_addr parsed{};
        const bool is_numeric = inet_pton(AF_INET, host.c_str(), &parsed) == 1;
        if (!is_numeric && address_of(host).empty()) {
            host_names_.push_back(host);
        }
        key = (is_numeric ? host : address_of(host)) + std::string{where.substr(colon)};
    }
    attached.insert_or_assign(key, &link);
}

void Process::start(std::move_only_function<void()> function) { launch(std::move(function), false); }

void Process::launch(std::move_only_function<void()> function, bool is_awaited) {
    if (!ended_ || std::ranges::any_of(named_, [](const Thread* thread) { return !thread->finished; })) {
        throw Misuse("the guest '" + name + "' is still running");
    }
    trap = prepare_trap();
    if (trap == nullptr) {
        throw Misuse("a guest needs Syscall User Dispatch, which came with Linux 5.11, to keep it from real hardware");
    }
    if (!sim_.booted()) {
        sim_.boot(Builder<>{}).value();
    }
    std::ranges::for_each(std::exchange(named_, {}), &Thread::release_storage);
    ended_ = false;
    status_.reset();
    signal_actions = {};
    files = standard_files();
    auto first = [this, is_awaited, body = std::move(function)]() mutable {
        std::exception_ptr thrown;
        try {
            body();
        } catch (...) {
            thrown = std::current_exception();
        }
        Thread& self = *Thread::current();
        destroy_thread_values(self);
        self.at_home([&] {
            if (is_awaited) {
                thrown_ = std::exchange(thrown, nullptr);
            } else if (thrown) {
                executor.world.guarded(name, [&] { std::rethrow_exception(std::exchange(thrown, nullptr)); });
            }
            exit(0);
        });
    };
    if (spawn(std::move(first), main_stack) == nullptr) {
        end();
        throw GuestKilled{"the system gave no stack or no thread for the guest '" + name + "'"};
    }
}

int Process::run_to_end(std::move_only_function<void()> function, Duration limit) {
    detail::Kernel::require_outside("Guest::run");
    launch(std::move(function), true);
    const Instant deadline = executor.now() + limit;
    for (executor.drive({.time = executor.now()}); !ended_;) {
        if (const std::optional<Instant> next = executor.kernel.clock.next_due(); !next) {
            report_deadlock("nothing is left that could wake these threads");
        } else if (*next > deadline) {
            fail(Verdict::Unfinished, name, "the guest '" + name + "' was still running after " + to_string(limit));
        } else {
            executor.drive({.time = next});
        }
    }
    executor.drive({.time = executor.now()});
    if (thrown_) {
        std::rethrow_exception(std::exchange(thrown_, nullptr));
    }
    if (!status_) {
        throw GuestKilled{"the guest '" + name + "' was killed before its function returned"};
    }
    return *status_;
}

Thread* Process::spawn(std::move_only_function<void()> body, std::size_t stack_size) {
    const std::string title = threads_.empty() ? name : name + " thread " + std::to_string(threads_.size() + 1);
    Thread& thread = threads_.emplace_back(*this, title, std::move(body));
    if (!thread.start(stack_size)) {
        return nullptr;
    }
    ++machine.live_threads;
    return named_.emplace_back(&thread);
}

void Process::thread_ended(Thread& thread) {
    thread.finished = true;
    --machine.live_threads;
    if (thread.joiner != nullptr) {
        thread.joiner->wake();
    }
    if (thread.detached) {
        thread.release_storage();
    }
    std::erase_if(named_, [](const Thread* one) { return one->lender == nullptr; });
    if (executor.kernel.state() != detail::Kernel::State::Running) {
        end();
    } else if (const auto other = std::ranges::find(named_, false, &Thread::finished); other != named_.end()) {
        check_for_deadlock(**other);
    }
}

Thread* Process::thread_with(const std::function<bool(const Lender&)>& wanted) const {
    const auto found =
        std::ranges::find_if(named_, [&](const Thread* one) { return one->lender != nullptr && wanted(*one->lender); });
    return found != named_.end() ? *found : nullptr;
}

bool Process::has_company() const { return machine.live_threads > 1 || !executor.kernel.detached().children.empty(); }

void Process::end() {
    if (std::exchange(ended_, true)) {
        return;
    }
    alarm.cancel();
    files.clear();
    for (auto entry = machine.locks.begin(); entry != machine.locks.end();) {
        Machine::Lock& lock = entry->second;
        std::erase_if(lock.waiters, [this](const Thread* waiter) { return &waiter->process == this; });
        const bool is_free = lock.waiters.empty() && (lock.holder == nullptr || &lock.holder->process == this);
        entry = is_free ? machine.locks.erase(entry) : std::next(entry);
    }
    std::ranges::for_each(named_, &Thread::wake);
}

void Process::exit(int status) {
    status_ = status;
    end();
    throw Killed{};
}

void Process::fail(Verdict verdict, const std::string& property, const std::string& message) {
    executor.verdicts.fail({.time = executor.now(), .job = executor.kernel.running_number()}, verdict, property,
                           message);
    end();
}

void Process::die_of(int signal) {
    if (signal == SIGABRT) {
        std::abort();
    }
    const char* const abbreviation = sigabbrev_np(signal);
    const std::string cause =
        abbreviation != nullptr ? std::string{"SIG"} + abbreviation : "signal " + std::to_string(signal);
    fail(Verdict::Panicked, name + ": " + cause,
         "the guest '" + name + "' was killed by " + cause + ", for which it has no handler");
    throw Killed{};
}

void Process::refuse(const Thread& caller, const std::string& call) {
    fail(Verdict::Panicked, name + ": " + call, caller.name + " called " + call + ", which Sluice does not simulate");
    throw Killed{};
}

void Process::signal(int number, Thread* thread) {
    const SignalAction& action = signal_actions.at(number);
    if (action.ignores() || (action.handler == nullptr &&
                             (number == SIGCHLD || number == SIGURG || number == SIGWINCH || number == SIGCONT))) {
        return;
    }
    if (thread == nullptr) {
        const auto takes_it = [&](const Thread* one) {
            return !one->finished && (one->blocked_signals & signal_bit(number)) == 0;
        };
        const auto found = std::ranges::find_if(named_, takes_it);
        thread = found != named_.end() ? *found : named_.front();
    }
    thread->pending_signals |= signal_bit(number);
    if (thread->deliverable() != 0 && thread->waiting() != nullptr && thread->waiting()->interruptible) {
        thread->wake();
    }
}

void Process::check_for_deadlock(const Thread& thread) {
    const auto is_stuck = [](const Thread* one) {
        return one->waiting() != nullptr && one->waiting()->until == Instant::max() && !one->waiting()->for_a_file;
    };
    const Thread* at = &thread;
    for (std::size_t hops = 0; !ended_ && at != nullptr && is_stuck(at) && hops < machine.live_threads; ++hops) {
        at = at->waiting()->holder;
        if (at == &thread) {
            report_deadlock("threads wait for each other in a circle");
        }
    }
    const auto stuck = static_cast<std::size_t>(std::ranges::count_if(named_, is_stuck));
    if (!ended_ && stuck == machine.live_threads && alarm.due() == Instant::max()) {
        report_deadlock("every thread waits for another");
    }
}

void Process::report_deadlock(std::string_view headline) {
    std::string message = "deadlock: " + std::string{headline};
    for (const Thread* const thread : named_) {
        if (const ThreadWait* const wait = thread->waiting()) {
            message += "\n  " + thread->name + " waits for " + std::string{wait->what};
            message += wait->holder != nullptr ? ", and so for " + wait->holder->name : "";
        }
    }
    fail(Verdict::Deadlock, "deadlock", message);
}

void Process::hint(const std::string& wanted) {
    if (hints_.insert(wanted).second) {
        executor.kernel.announce(EventKind::Note, {name, wanted + " is not attached"});
    }
}

long Process::add_file(std::shared_ptr<File> file, long lowest) {
    long number = std::max(lowest, first_descriptor);
    for (auto taken = files.lower_bound(number); taken != files.end() && taken->first == number; ++taken) {
        ++number;
    }
    if (number >= descriptor_limit) {
        return -EMFILE;
    }
    files.emplace(number, std::move(file));
    return number;
}

}  // namespace posix

Guest& guest(Simulation& sim, std::string_view name) {
    if (name.empty()) {
        throw Misuse("a guest needs a name");
    }
    // Above any real process id, so that a signal to it could never reach one.
    constexpr int first_id = 5'000'000;
    auto& guests = detail::executor_of(sim).extension<posix::Guests>();
    const std::string key{name};
    return guests.all.try_emplace(key, sim, guests.machine, key, first_id + static_cast<int>(guests.all.size()))
        .first->second;
}

}  // namespace sluice
