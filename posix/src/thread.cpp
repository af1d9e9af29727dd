#include "thread.hpp"

#include <bit>

#include "base/sanitizers.hpp"
#include "calls/calls.hpp"
#include "process.hpp"

namespace sluice::posix {

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Thread* own_thread = nullptr;

void leave_guest(const std::function<void()>& function) { own_thread->at_home(function); }

}  // namespace

struct Thread::Job {
    // It runs when the job is destroyed, whether or not that ever started.
    struct Finish {
        void operator()(Thread* gone) const {
            gone->body_ = nullptr;
            detail::release_stack(*gone->stack_);
            gone->process.thread_ended(*gone);
        }
    };

    std::unique_ptr<Thread, Finish> thread;

    Result<void> attempt(Scope& scope) const {
        thread->serve(scope);
        return {};
    }
};

Thread::Thread(Process& its_process, std::string its_name, std::move_only_function<void()> body)
    : process(its_process), name(std::move(its_name)), body_(std::move(body)), type_(detail::erase_type<Job>()) {
    type_.caption.name = name;
    type_.policy.timeout = Duration::max();
}

Thread* Thread::current() { return own_thread; }

bool Thread::start(std::size_t stack_size) {
    lender = borrow_lender();
    stack_ = lender != nullptr ? detail::acquire_stack(stack_size) : nullptr;
    if (stack_ == nullptr) {
        release_storage();
        return false;
    }
    guest_side_ = boost::context::detail::make_fcontext(stack_->top(), stack_->usable(), enter);
    Job job{{this, {}}};
    process.executor.kernel.services.start_resident({type_, &job, nullptr});
    return true;
}

void Thread::release_storage() {
    if (lender != nullptr) {
        return_lender(*std::exchange(lender, nullptr));
    }
}

bool Thread::owns_stack(std::uintptr_t address) const {
    return address - reinterpret_cast<std::uintptr_t>(stack_->bottom) < stack_->usable();
}

// Not instrumented, because a sanitizer may make system calls before `own_thread` is right.
__attribute__((no_sanitize("address"))) void Thread::enter(boost::context::detail::transfer_t transfer) {
    auto& self = *static_cast<Thread*>(transfer.data);
    self.home_side_ = transfer.fctx;
    own_thread = nullptr;  // the lender's last borrower may be gone
#if SLUICE_ASAN
    // The sanitizer takes this for the lender, so it has to be told only once which stack that is on.
    __sanitizer_start_switch_fiber(nullptr, self.stack_->bottom, self.stack_->usable());
    __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
#endif
    reset_thread_locals();
    forget_thread_values();
    own_thread = &self;
    errno = 0;
    self.body_();
    destroy_thread_values(self);
    self.request_ = nullptr;
    boost::context::detail::jump_fcontext(self.home_side_, nullptr);
}

[[gnu::noinline]] void Thread::resume() {
    volatile char& trap = *process.trap;
    const std::uintptr_t home = current_storage();
    process.executor.leave_guest = leave_guest;
    switch_storage(lender->storage);
    trap = 1;
    guest_side_ = boost::context::detail::jump_fcontext(guest_side_, this).fctx;
    trap = 0;
    switch_storage(home);
    process.executor.leave_guest = nullptr;
}

void Thread::serve(Scope& scope) {
    scope_ = &scope;
    try {
        if (!process.has_ended()) {
            process.executor.checkers.guest_started();
        }
        while (!process.has_ended()) {
            resume();
            if (request_ == nullptr) {
                return;
            }
            (*request_)();
        }
    } catch (const Killed&) {
        waiting_ = nullptr;
    }
}

void Thread::go_home(const std::function<void()>& function) {
    request_ = &function;
    home_side_ = boost::context::detail::jump_fcontext(home_side_, nullptr).fctx;
}

long Thread::system_call(long number, const Arguments& arguments) {
    if (is_harmless(number, arguments)) {
        return real_call(number, arguments);
    }
    for (;;) {
        long outcome = 0;
        at_home([&] { outcome = Calls{*this}.make(number, arguments); });
        const bool repeats = deliverable() == 0 || run_signal_handlers();
        if (outcome != restart_call || !repeats) {
            return outcome == restart_call ? -EINTR : outcome;
        }
    }
}

bool Thread::run_signal_handlers() {
    bool repeats = true;
    while (deliverable() != 0) {
        const int number = std::countr_zero(deliverable()) + 1;
        pending_signals &= ~signal_bit(number);
        const SignalAction action = process.signal_actions.at(number);
        if (action.handler == nullptr) {
            at_home([&] { process.die_of(number); });
        } else if (!action.ignores()) {
            repeats = repeats && (action.flags & SA_RESTART) != 0;
            if ((action.flags & SA_RESETHAND) != 0) {
                process.signal_actions.at(number) = {};
            }
            const std::uint64_t own = (action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(number);
            const std::uint64_t before = std::exchange(blocked_signals, blocked_signals | action.mask | own);
            siginfo_t information{};
            information.si_signo = number;
            if ((action.flags & SA_SIGINFO) != 0) {
                std::bit_cast<void (*)(int, siginfo_t*, void*)>(action.handler)(number, &information, nullptr);
            } else {
                action.handler(number);
            }
            blocked_signals = before;
        }
    }
    return repeats;
}

Woke Thread::wait(const ThreadWait& wait) {
    if (wait.interruptible && deliverable() != 0) {
        return Woke::ByASignal;
    }
    waiting_ = &wait;
    const Instant began = process.executor.now();
    process.check_for_deadlock(*this);
    if (process.has_ended()) {
        throw Killed{};
    }
    WaitList& list = wait.for_a_file ? process.file_changes : alone_;
    const auto end = list.wait(*scope_, {.kind = WaitKind::Device, .object = wait.what, .until = wait.until});
    waiting_ = nullptr;
    if (!end || process.has_ended()) {
        process.end();
        throw Killed{};
    }
    if (process.executor.now() > began) {
        polls_ = 0;
        spun_ = {};
    }
    was_woken_ = was_woken_ || *end == WaitEnd::Woken;
    if (wait.interruptible && deliverable() != 0) {
        return Woke::ByASignal;
    }
    return *end == WaitEnd::Expired ? Woke::AtTheLimit : Woke::ByAnother;
}

void Thread::wake() {
    if (const ThreadWait* const wait = std::exchange(waiting_, nullptr)) {
        (wait->for_a_file ? process.file_changes : alone_).wake_all();
    }
}

void Thread::yield() {
    note_poll();
    if (process.has_company() && (!scope_->yield({}, Site{0}) || process.has_ended())) {
        process.end();
        throw Killed{};
    }
}

// The charge grows with the time that has been spun, so a second of polling takes some 50,000 steps and not millions.
void Thread::note_poll() {
    constexpr std::uint64_t free_polls = 1000;
    if (++polls_ > free_polls) {
        const Duration charge = std::max<Duration>(std::chrono::microseconds{1}, spun_ / 10'000);
        const auto [polls, spun] = std::pair{polls_, spun_};
        wait({.what = "time to pass while it polls", .until = process.executor.now() + charge, .interruptible = false});
        // A thread that others wake is working and not spinning. It pays only enough not to be taken for a livelock.
        const bool spins = !std::exchange(was_woken_, false);
        polls_ = spins ? polls : 0;
        spun_ = spins ? spun + charge : Duration{};
    }
}

std::uint64_t Thread::choose(std::uint64_t bound, const Name& label) {
    return bound > 1 ? process.executor.draw(type_.caption.name.hash(), draws_++, bound, label) : 0;
}

}  // namespace sluice::posix

extern "C" bool sluice_runs_guest() { return sluice::posix::Thread::current() != nullptr; }

#if SLUICE_ASAN
// The report needs real files, and starts a symbolizer.
extern "C" void __asan_on_error() {
    if (const sluice::posix::Thread* const thread = sluice::posix::Thread::current()) {
        *thread->process.trap = 0;
        sluice::posix::own_thread = nullptr;
    }
}
#endif
