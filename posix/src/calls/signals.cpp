// Signals. None of this reaches the real process: a handler runs when a call of its thread returns.
#include "calls.hpp"

namespace sluice::posix {

namespace {

bool is_signal(int number) { return number >= 1 && number <= 64; }

}  // namespace

long Calls::sigaction(int number, const SignalAction* action, SignalAction* old) {
    if (!is_signal(number) || (action != nullptr && (number == SIGKILL || number == SIGSTOP))) {
        return -EINVAL;
    }
    SignalAction& kept = process_.signal_actions.at(number);
    const SignalAction before = std::exchange(kept, action != nullptr ? *action : kept);
    if (old != nullptr) {
        *old = before;
    }
    return 0;
}

long Calls::sigprocmask(int how, const std::uint64_t* mask, std::uint64_t* old) {
    const std::uint64_t before = thread_.blocked_signals;
    if (mask != nullptr) {
        const std::uint64_t wanted = how == SIG_BLOCK ? before | *mask : how == SIG_UNBLOCK ? before & ~*mask : *mask;
        thread_.blocked_signals = wanted & ~signal_bit(SIGKILL);
    }
    if (old != nullptr) {
        *old = before;
    }
    return 0;
}

long Calls::kill(int target, int number) {
    if (target != process_.id || (number != 0 && !is_signal(number))) {
        return target != process_.id ? -ESRCH : -EINVAL;
    }
    if (number != 0) {
        process_.signal(number, (thread_.blocked_signals & signal_bit(number)) == 0 ? &thread_ : nullptr);
    }
    return 0;
}

// The C library names another thread by the id of its lender.
long Calls::tgkill(int target, int system_id, int number) {
    Thread* const other = process_.thread_with([&](const Lender& lender) { return lender.system_id == system_id; });
    if (target != process_.id || (number != 0 && !is_signal(number))) {
        return target != process_.id ? -ESRCH : -EINVAL;
    }
    if (number != 0) {
        process_.signal(number, other != nullptr ? other : &thread_);
    }
    return 0;
}

long Calls::alarm(unsigned seconds) {
    const Instant before = process_.alarm.due();
    process_.alarm.set(seconds != 0 ? now() + std::chrono::seconds{seconds} : Instant::max(),
                       [&process = process_] { process.signal(SIGALRM, nullptr); });
    return before == Instant::max()
               ? 0
               : std::max<long>(std::chrono::round<std::chrono::seconds>(before - now()).count(), 1);
}

long Calls::pause() {
    while (thread_.wait({.what = "a signal"}) != Woke::ByASignal) {
    }
    return -EINTR;
}

}  // namespace sluice::posix
