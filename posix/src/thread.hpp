// One thread of a guest. It is a job with two stacks. The guest's code runs on one, with borrowed thread-local storage
// and its system calls trapped. Whatever it asks for is done "at home", on the job's own stack, where it may wait as
// any job does. To kill a thread, the job just never goes back.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "base/stack_pool.hpp"
#include "hosting/lender.hpp"
#include "hosting/trap.hpp"
#include "kernel/services.hpp"

namespace sluice::posix {

class Process;
class Thread;

// Thrown at home through a call that will never return to the guest.
struct Killed {};

// A call gives this when a signal has ended its wait and SA_RESTART would repeat it. The guest never sees it.
inline constexpr long restart_call = -512;

enum class Woke : std::uint8_t { ByAnother, AtTheLimit, ByASignal };

struct ThreadWait {
    std::string_view what;  // completes "waits for"
    Instant until = Instant::max();
    bool for_a_file = false;  // so it wakes whenever any file changes
    bool interruptible = true;
    const Thread* holder = nullptr;
};

class Thread {
public:
    Thread(Process& its_process, std::string its_name, std::move_only_function<void()> body);

    // The thread whose own code is running, or null.
    static Thread* current();

    // False if the system gives no stack or no thread.
    bool start(std::size_t stack_size);

    // Called from the guest's side.

    // By reference, so that nothing is allocated for a call that may never return.
    void at_home(const auto& function) { go_home(std::cref(function)); }
    long system_call(long number, const Arguments& arguments);
    [[nodiscard]] bool owns_stack(std::uintptr_t address) const;

    // Called at home.

    Woke wait(const ThreadWait& wait);
    void wake();

    // Lets any other thread or job go first.
    void yield();

    // For a call that does not wait. Many in a row take virtual time, so that a loop which polls is no livelock.
    void note_poll();

    // A recorded choice, uniform in [0, bound).
    std::uint64_t choose(std::uint64_t bound, const Name& label);

    [[nodiscard]] Scope& scope() const { return *scope_; }
    [[nodiscard]] const ThreadWait* waiting() const { return waiting_; }
    [[nodiscard]] std::uint64_t deliverable() const { return pending_signals & ~blocked_signals; }

    // When nobody can name it any more.
    void release_storage();

    Process& process;
    const std::string name;
    Lender* lender = nullptr;
    bool finished = false;
    bool detached = false;
    void* result = nullptr;
    Thread* joiner = nullptr;
    std::uint64_t pending_signals = 0;
    std::uint64_t blocked_signals = 0;
    std::vector<std::pair<void (*)(void*), void*>> destructors;  // of its thread_locals

private:
    struct Job;

    static void enter(boost::context::detail::transfer_t transfer);
    void go_home(const std::function<void()>& function);
    void serve(Scope& scope);
    void resume();

    // Gives whether the call that they interrupted is to be repeated.
    bool run_signal_handlers();

    std::move_only_function<void()> body_;
    detail::JobType type_;
    detail::Stack* stack_ = nullptr;
    boost::context::detail::fcontext_t guest_side_ = nullptr;
    boost::context::detail::fcontext_t home_side_ = nullptr;
    const std::function<void()>* request_ = nullptr;  // null once the body has returned
    Scope* scope_ = nullptr;
    WaitList alone_;
    const ThreadWait* waiting_ = nullptr;
    std::uint64_t draws_ = 0;
    std::uint64_t polls_ = 0;
    Duration spun_{};
    bool was_woken_ = false;  // since it last paid for polling
};

// In symbols/pthreads.cpp. They run on the guest's side. The second is for what a killed thread has left.
void destroy_thread_values(Thread& thread);
void forget_thread_values();

}  // namespace sluice::posix
