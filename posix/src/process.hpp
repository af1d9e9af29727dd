// A guest as the system sees it: threads, descriptors, signal handlers, and the links that are attached to it.
#pragma once

#include <exception>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include <sluice/posix.hpp>

#include "executor/sim_executor.hpp"
#include "files/file.hpp"
#include "host/descriptor.hpp"
#include "thread.hpp"

namespace sluice::posix {

inline std::uint64_t signal_bit(int number) { return std::uint64_t{1} << (number - 1); }

// As the kernel lays it out.
struct SignalAction {
    [[nodiscard]] bool ignores() const { return reinterpret_cast<std::uintptr_t>(handler) == 1; }

    void (*handler)(int) = nullptr;  // with SA_SIGINFO it takes three arguments
    unsigned long flags = 0;
    void* restorer = nullptr;
    std::uint64_t mask = 0;
};

// What all the guests of a simulation share, because they share memory and a file system. Locks are found by their
// addresses, and are here only while they are held or awaited, so a guest that is killed leaves none locked.
struct Machine {
    struct Lock {
        Thread* holder = nullptr;
        std::uint64_t depth = 0;
        std::vector<Thread*> waiters;
    };

    std::unordered_map<const void*, Lock> locks;        // mutexes, conditions and futexes; never iterated in order
    std::map<std::string, detail::Descriptor> written;  // files, by absolute path; an empty one has been removed
    std::size_t live_threads = 0;
};

class Process final : public Guest {
public:
    Process(Simulation& sim, Machine& its_machine, std::string its_name, int its_id);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() override;

    void attach(std::string_view where, Link& link) override;
    void start(std::move_only_function<void()> function) override;
    [[nodiscard]] bool running() const override { return !ended_; }

    // Null if the system gives no stack or no thread.
    Thread* spawn(std::move_only_function<void()> body, std::size_t stack_size);
    void thread_ended(Thread& thread);
    [[nodiscard]] Thread* thread_with(const std::function<bool(const Lender&)>& wanted) const;

    // Whether the order of threads and jobs could matter now.
    [[nodiscard]] bool has_company() const;

    // Its threads die when they next run, and its descriptors close.
    void end();
    [[nodiscard]] bool has_ended() const { return ended_; }

    // These end it, and do not return.
    [[noreturn]] void exit(int status);
    [[noreturn]] void die_of(int signal);
    [[noreturn]] void refuse(const Thread& caller, const std::string& call);

    // To this thread, or with null to any that does not block it.
    void signal(int number, Thread* thread);

    // The thread is about to wait.
    void check_for_deadlock(const Thread& thread);

    // It tried to reach a device or an address that is not attached.
    void hint(const std::string& wanted);
    [[nodiscard]] const std::set<std::string>& hints() const { return hints_; }

    // Gives the lowest free number from `lowest` on, or a negative error.
    long add_file(std::shared_ptr<File> file, long lowest = first_descriptor);

    // The address that a name which is attached stands for, or an empty string.
    [[nodiscard]] std::string address_of(const std::string& host) const;

    // The host's own descriptors lie below, so a stream that outlives its guest cannot reach one. FD_SET ends above.
    static constexpr long first_descriptor = 512;
    static constexpr long descriptor_limit = 1024;

    detail::SimExecutor& executor;
    Machine& machine;
    const std::string name;
    const int id;
    volatile char* trap = nullptr;
    std::map<std::string, Link*, std::less<>> attached;  // by path, or by "ADDRESS:PORT"
    WaitList file_changes;
    std::map<long, std::shared_ptr<File>> files;
    std::array<SignalAction, 65> signal_actions{};
    bool uses_epoll = false;
    detail::Actor actor;
    detail::World::Alarm alarm;

private:
    int run_to_end(std::move_only_function<void()> function, Duration limit) override;
    void launch(std::move_only_function<void()> function, bool is_awaited);
    void fail(Verdict verdict, const std::string& property, const std::string& message);
    void report_deadlock(std::string_view headline);

    Simulation& sim_;
    std::list<Thread> threads_;   // all that there have been, since events refer to their names
    std::vector<Thread*> named_;  // those that run, or can still be joined
    std::vector<std::string> host_names_;
    std::set<std::string> hints_;
    std::optional<int> status_;
    std::exception_ptr thrown_;
    bool ended_ = true;
};

}  // namespace sluice::posix
