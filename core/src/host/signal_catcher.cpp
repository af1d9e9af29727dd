// A signalfd would need the signals blocked in every thread of the application, so this uses a handler.
#include "signal_catcher.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "kernel/signal_router.hpp"

namespace sluice::detail {
namespace {

// In the order of ProcessSignal.
constexpr std::array<int, process_signal_count> signal_numbers{SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

// The handler reads the list with no lock.
struct Catchers {
    std::mutex mutex;
    std::atomic<SignalCatcher*> first = nullptr;
    std::atomic<int> handlers_running = 0;
    std::array<int, process_signal_count> users{};
    std::array<struct sigaction, process_signal_count> earlier{};
};

constinit Catchers catchers;

constexpr std::uint32_t signal_bit(std::size_t index) { return 1U << index; }

}  // namespace

void SignalCatcher::handle(int number) {
    const std::uint32_t bit = signal_bit(std::ranges::find(signal_numbers, number) - signal_numbers.begin());
    ++catchers.handlers_running;
    for (SignalCatcher* catcher = catchers.first; catcher != nullptr; catcher = catcher->next_) {
        if ((catcher->wanted_ & bit) != 0) {
            catcher->arrived_ |= bit;
            catcher->poller_.wake();
        }
    }
    --catchers.handlers_running;
}

Result<void, BootError> SignalCatcher::add(ProcessSignal signal) {
    const std::size_t index = std::to_underlying(signal);
    const std::scoped_lock lock{catchers.mutex};
    if (wanted_.fetch_or(signal_bit(index)) == 0) {
        next_ = catchers.first.load();
        catchers.first = this;
    }
    struct sigaction action{};
    action.sa_handler = handle;
    action.sa_flags = SA_RESTART | SA_ONSTACK;  // a job's own stack may have no room for a signal's frame
    if (catchers.users[index]++ == 0 && sigaction(signal_numbers[index], &action, &catchers.earlier[index]) != 0) {
        return std::unexpected(
            BootError{std::string{to_string(signal)} + " cannot be caught: " + std::system_category().message(errno)});
    }
    return {};
}

void SignalCatcher::release() {
    if (wanted_ == 0) {
        return;
    }
    const std::scoped_lock lock{catchers.mutex};
    for (std::size_t index = 0; index < process_signal_count; ++index) {
        if ((wanted_ & signal_bit(index)) != 0 && --catchers.users[index] == 0) {
            sigaction(signal_numbers[index], &catchers.earlier[index], nullptr);
        }
    }
    std::atomic<SignalCatcher*>* link = &catchers.first;
    while (link->load() != this) {
        link = &link->load()->next_;
    }
    *link = next_.load();
    while (catchers.handlers_running != 0) {
        std::this_thread::yield();
    }
    wanted_ = 0;
    arrived_ = 0;
}

bool SignalCatcher::take(ProcessSignal signal) {
    const std::uint32_t bit = signal_bit(std::to_underlying(signal));
    return (arrived_.load() & bit) != 0 && (arrived_.fetch_and(~bit) & bit) != 0;
}

}  // namespace sluice::detail
