#include "thread.hpp"

#include <bit>
#include <climits>
#include <csignal>

#include "calls/calls.hpp"
#include "deadlocks.hpp"
#include "process.hpp"

namespace sluice::posix {

struct Thread::Job {
    // It runs when the job is destroyed, whether or not that ever started.
    struct Finish {
        void operator()(Thread* gone) const { gone->process.thread_ended(*gone); }
    };

    std::unique_ptr<Thread, Finish> thread;

    Result<void> attempt(Scope& scope) const {
        thread->serve(scope);
        return {};
    }
};

Thread::Thread(Process& its_process, std::string its_name, int its_id, std::unique_ptr<Side> its_side)
    : process(its_process),
      name(std::move(its_name)),
      id(its_id),
      side(std::move(its_side)),
      type_(detail::erase_type<Job>()) {
    type_.caption.name = name;
    type_.policy.timeout = Duration::max();
    Job job{{this, {}}};
    detail::Services& services = process.executor.kernel.services;
    if (process.role == Process::Role::HostsCalls) {
        services.start_background({type_, &job, nullptr});
    } else {
        services.start_resident({type_, &job, nullptr});
    }
}

void Thread::serve(Scope& scope) {
    scope_ = &scope;
    try {
        if (!is_killed) {
            process.executor.checkers.guest_started();
        }
        for (const Request* request = nullptr; !is_killed;) {
            const Reply reply = request != nullptr ? answer(*request) : Reply{};
            if (is_killed) {
                return;
            }
            request = &side->resume(reply);
            if (request->is(Operation::Ended)) {
                result = request->arguments[0];
                has_returned = true;
                return;
            }
        }
    } catch (const Killed&) {
        waiting_ = nullptr;
    }
}

Reply Thread::answer(const Request& request) {
    if (process.before_request) {
        process.before_request(*this, request);
    }
    site_ = request.site;
    at_cancellation_point_ = is_cancellation_point(request.number);
    Reply reply;
    if (is_cancel_due()) {
        reply.then = Reply::Then::Cancel;
        return reply;
    }
    reply.value = Calls{*this}.make(request);
    check_alive(true);
    // The mask of a `ppoll` lets a signal in only if that has ended the wait.
    if (reply.value != -EINTR) {
        blocked_signals = std::exchange(blocked_after_return_, std::nullopt).value_or(blocked_signals);
    }
    if (is_cancel_due() && (reply.value == -EINTR || reply.value == restart_call || reply.value == repeat_call)) {
        reply.then = Reply::Then::Cancel;
    } else if ((pending() & ~blocked_signals) != 0) {
        add_signal(reply);
    }
    blocked_signals = std::exchange(blocked_after_return_, std::nullopt).value_or(blocked_signals);
    reply.value = reply.value == restart_call ? repeat_call : reply.value;
    return reply;
}

void Thread::add_signal(Reply& reply) {
    while (const int number = take_signal(~blocked_signals)) {
        const SignalAction action = process.signal_actions.at(number);
        if (process.ignores(number)) {
            continue;
        }
        if (action.handler == SignalAction::by_default) {
            process.die_of(number, this);
            throw Killed{};
        }
        if ((action.flags & SA_RESETHAND) != 0) {
            process.signal_actions.at(number) = {};
        }
        reply = {reply.value == restart_call && (action.flags & SA_RESTART) == 0 ? -EINTR : reply.value,
                 Reply::Then::RunHandler,
                 number,
                 action.handler,
                 std::exchange(blocked_after_return_, std::nullopt).value_or(blocked_signals),
                 timer_value};
        blocked_signals |= action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(number));
        return;
    }
}

std::uint64_t Thread::pending() const { return own_signals | process.pending_signals; }

int Thread::take_signal(std::uint64_t among) {
    if ((pending() & among) == 0) {
        return 0;
    }
    const int number = std::countr_zero(pending() & among) + 1;
    ((own_signals & signal_bit(number)) != 0 ? own_signals : process.pending_signals) &= ~signal_bit(number);
    // Each timer's signal arrives, even where several send the same one.
    timer_value.reset();
    for (auto& [timer_id, timer] : process.timers) {
        if (timer.is_pending && timer.signal == number && timer_value) {
            own_signals |= signal_bit(number);
        } else if (timer.is_pending && timer.signal == number) {
            timer.is_pending = false;
            timer.overrun = std::min<std::int64_t>(std::exchange(timer.unsent, 0), INT_MAX);
            timer_value = timer.value;
        }
    }
    return number;
}

void Thread::block_until_return(std::uint64_t signals) {
    blocked_after_return_ = std::exchange(blocked_signals, signals & ~signal_bit(SIGKILL));
}

bool Thread::is_interrupted() const {
    return (pending() & (~blocked_signals | awaited_signals)) != 0 || is_cancel_due();
}

void Thread::interrupt() {
    if (waiting_ != nullptr && waiting_->interruptible && is_interrupted()) {
        wake();
    }
}

Instant Thread::instant_of(const Limit& limit) const {
    return limit.on_wall_clock
               ? process.executor.now() + (*limit.on_wall_clock - process.executor.wall_time().since_1970)
               : limit.at;
}

bool Thread::has_passed(const Limit& limit) const { return process.executor.now() >= instant_of(limit); }

// Sites are numbered as they are met, so that no search can depend on an address.
Site Thread::site() const {
    auto& sites = process.machine.sites;
    return Site{sites.try_emplace(site_, static_cast<std::uint32_t>(sites.size() + 1)).first->second};
}

void Thread::check_alive(bool was_resumed) {
    if (!was_resumed && !is_killed) {
        process.end();
    }
    if (is_killed) {
        throw Killed{};
    }
}

Woke Thread::wait(ThreadWait wait) {
    if (wait.interruptible && is_interrupted()) {
        return Woke::ByASignal;
    }
    const Instant began = process.executor.now();
    waiting_ = &wait;
    if (wait.until.is_endless() && !wait.for_a_file) {
        check_for_deadlock(*this);
    }
    WaitList& list = wait.for_a_file ? process.machine.file_changes : alone_;
    bool was_woken = false;
    // A step of the wall clock wakes the list, and leaves `waiting_` as it is.
    do {
        check_alive(true);
        const auto end = list.wait(
            *scope_, {.kind = WaitKind::Device, .object = wait.what, .until = instant_of(wait.until), .site = site()});
        check_alive(end.has_value());
        was_woken = *end == WaitEnd::Woken && (waiting_ == nullptr || wait.for_a_file);
    } while (!was_woken && waiting_ != nullptr && !has_passed(wait.until));
    waiting_ = nullptr;
    if (process.executor.now() > began) {
        polls_ = 0;
        spun_ = {};
    }
    was_woken_ = was_woken_ || was_woken;
    if (!was_woken && !wait.is_a_sleep && !is_interrupted()) {
        process.executor.kernel.remark(EventKind::Overdue, {.name = wait.what}, 0,
                                       static_cast<std::uint64_t>((process.executor.now() - began).count()));
    }
    return wait.interruptible && is_interrupted() ? Woke::ByASignal : was_woken ? Woke::ByAnother : Woke::AtTheLimit;
}

void Thread::wake() {
    if (const ThreadWait* const wait = std::exchange(waiting_, nullptr)) {
        (wait->for_a_file ? process.machine.file_changes : alone_).wake_all();
    }
}

void Thread::await_mutex_of(const Thread& holder) {
    if (waiting_ != nullptr) {
        static constexpr Name a_mutex{"a mutex"};
        waiting_->what = a_mutex;
        waiting_->holder = &holder;
    }
}

void Thread::wall_clock_changed() {
    if (waiting_ != nullptr && waiting_->until.on_wall_clock) {
        alone_.wake_all();
    }
}

void Thread::yield() {
    note_poll();
    if (!process.executor.ready().empty()) {
        check_alive(scope_->yield({}, site()).has_value());
    }
}

// The charge grows with the time that has been spun, so a second of polling takes some 50,000 steps and not millions.
void Thread::note_poll() {
    constexpr std::uint64_t free_polls = 1000;
    if (!process.before_request && ++polls_ > free_polls) {
        const Duration charge = std::max<Duration>(std::chrono::microseconds{1}, spun_ / 10'000);
        const auto [polls, spun] = std::pair{polls_, spun_};
        wait({.what = "time to pass while it polls",
              .until = process.executor.now() + charge,
              .interruptible = false,
              .is_a_sleep = true});
        process.time_spun += charge;
        // A thread that others wake is working and not spinning. It pays only enough not to be taken for a livelock.
        const bool spins = !std::exchange(was_woken_, false);
        polls_ = spins ? polls : 0;
        spun_ = spins ? spun + charge : Duration{};
    }
}

std::uint64_t Thread::choose(std::uint64_t bound, const Name& label) {
    return bound > 1 ? process.executor.draw(type_.caption.name.hash(), draws_++, bound, label) : 0;
}

bool Thread::chooses_the_unusual(const Name& label) {
    constexpr std::uint64_t one_in = 16;
    return choose(one_in, label) == one_in - 1;
}

}  // namespace sluice::posix
