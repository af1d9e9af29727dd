// Signals. None of this reaches the real process: a handler runs when a call of its thread returns.
#include <sys/signalfd.h>

#include <cstring>

#include "calls.hpp"

namespace sluice::posix {

namespace {

bool is_signal(int number) { return number >= 1 && number <= 64; }

class SignalFile final : public File {
public:
    SignalFile(Process& process, int its_flags) : File(O_RDWR | (its_flags & O_NONBLOCK)), process_(process) {}

    [[nodiscard]] std::string title() const override { return "a signalfd"; }

    unsigned events() override {
        return std::ranges::any_of(process_.threads(),
                                   [this](const Thread* one) { return (one->pending() & signals) != 0; })
                   ? POLLIN
                   : 0;
    }

    long read(Thread& caller, std::span<char> into, Envelope& /*envelope*/) override {
        signalfd_siginfo information{};
        if (into.size() < sizeof information) {
            return -EINVAL;
        }
        information.ssi_signo = caller.take_signal(signals);
        if (information.ssi_signo == 0) {
            return -EAGAIN;
        }
        information.ssi_code = caller.timer_value ? SI_TIMER : SI_USER;
        information.ssi_ptr = caller.timer_value.value_or(0);
        information.ssi_int = static_cast<int>(information.ssi_ptr);
        std::memcpy(into.data(), &information, sizeof information);
        return sizeof information;
    }

    std::uint64_t signals = 0;

private:
    Process& process_;
};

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
    if (action != nullptr && process_.ignores(number)) {
        process_.pending_signals &= ~signal_bit(number);
        for (Thread* const thread : process_.threads()) {
            thread->own_signals &= ~signal_bit(number);
        }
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

long Calls::kill(bool is_own_process, Thread* thread, int number) {
    if (!is_own_process || (number != 0 && !is_signal(number))) {
        return is_own_process ? -EINVAL : -ESRCH;
    }
    if (number != 0 && (thread == nullptr || !thread->finished)) {
        const bool takes_it_itself = thread == nullptr && (thread_.blocked_signals & signal_bit(number)) == 0;
        process_.signal(number, takes_it_itself ? &thread_ : thread);
    }
    return 0;
}

long Calls::pause() {
    while (thread_.wait({.what = "a signal"}) != Woke::ByASignal) {
    }
    return -EINTR;
}

long Calls::sigtimedwait(std::uint64_t signals, siginfo_t* information, const timespec* limit) {
    const Duration longest = limit != nullptr ? length_of(checked(*limit)) : Duration::max();
    thread_.yield();
    thread_.awaited_signals = signals;
    const Woke woke = thread_.wait({.what = "a signal", .until = now() + longest});
    thread_.awaited_signals = 0;
    const int number = thread_.take_signal(signals);
    if (number != 0 && information != nullptr) {
        *information = {};
        information->si_signo = number;
        information->si_code = thread_.timer_value ? SI_TIMER : SI_USER;
        information->si_value.sival_ptr = pointer<void>(thread_.timer_value.value_or(0));
    }
    return number != 0 ? number : woke == Woke::ByASignal ? -EINTR : -EAGAIN;
}

long Calls::signalfd(int descriptor, std::uint64_t signals, int flags) {
    const auto found = descriptor == -1 ? std::make_shared<SignalFile>(process_, flags)
                                        : std::dynamic_pointer_cast<SignalFile>(file(descriptor));
    if (!found) {
        return file(descriptor) ? -EINVAL : -EBADF;
    }
    found->signals = signals;
    return descriptor == -1 ? process_.add_file(found, flags) : descriptor;
}

}  // namespace sluice::posix
