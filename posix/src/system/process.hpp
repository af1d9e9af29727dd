// A guest as the system sees it: threads, descriptors, signal handlers, and the links that are attached to it.
#pragma once

#include <list>
#include <map>
#include <set>

#include <sluice/link.hpp>
#include <sluice/listener.hpp>

#include "executor/sim_executor.hpp"
#include "files/file.hpp"
#include "machine.hpp"

namespace sluice::posix {

inline std::uint64_t signal_bit(int number) { return std::uint64_t{1} << (number - 1); }

// A shell gives this plus the signal's number as the status of a program that a signal has ended.
inline constexpr int signalled = 128;

// Such as "SIGINT".
std::string name_of_signal(int signal);

// `alarm`, `setitimer` or `timer_create`.
struct SignalTimer {
    SignalTimer(Process& process, int its_signal, clockid_t its_clock);

    detail::World::Alarm alarm;
    int signal;
    clockid_t clock;
    Duration period{};
    std::optional<long> value{};  // for its handler; an `alarm` has none
    bool is_pending = false;
    std::int64_t unsent = 0;   // periods that have passed without a signal of their own
    std::int64_t overrun = 0;  // those, as of the last signal that was taken
};

// The links and listeners that a guest can reach.
struct Attachments {
    // The address that a name stands for, if it is attached, is "localhost" or is a number.
    [[nodiscard]] std::optional<std::uint32_t> host_named(const std::string& name) const;

    std::map<std::string, Link*, std::less<>> devices;  // by path
    std::map<Address, Link*> peers;
    std::map<Address, PortListener*> listeners;
    std::vector<std::string> host_names;
    std::vector<std::string> as_given;
};

class Process {
public:
    enum class Role : std::uint8_t {
        RunsFunction,
        HostsCalls,   // of a boundary, so a stop ends it only after the residents, which make such calls
        RunsProgram,  // whose rig judges how it ends
    };

    struct OpenFile {
        std::shared_ptr<File> file;
        bool closes_on_exec = false;
    };

    Process(Simulation& its_sim, Machine& its_machine, std::string its_name, int its_id);

    // These throw `Misuse`.
    void attach(std::string_view where, Link& link);
    void attach(std::string_view where, PortListener& listener);

    // Gives it the state of a process that has just started, and no thread. It throws `Misuse` if it is running.
    void begin(Role its_role);
    Thread& spawn(std::unique_ptr<Side> side);
    void thread_ended(Thread& thread);
    // Nobody can name that thread any more.
    void forget(Thread& thread);

    // Drives the simulation until it has ended. If that takes longer than the limit, the run fails.
    void await_end(Duration limit);

    [[nodiscard]] Thread* thread_with(pthread_t its_id) const;
    // Those that run, or can still be joined.
    [[nodiscard]] const std::vector<Thread*>& threads() const { return named_; }

    // Its threads die when they next run, and its descriptors close.
    void end();
    [[nodiscard]] bool has_ended() const { return ended_; }

    // These end it too. `detail` is no part of any event, so it may differ from build to build.
    void fail(Verdict verdict, const std::string& property, const std::string& message, const std::string& detail = {});
    void die_of(int signal, Thread* at_fault);
    [[noreturn]] void exit(int its_status);
    [[noreturn]] void refuse(Thread& caller, const std::string& call, const std::string& advice = {});

    // To this thread, or with null to any that does not block it.
    void signal(int number, Thread* thread);
    [[nodiscard]] bool ignores(int signal) const;

    // It has reached something that is attached, or has tried to reach something that is not.
    void reached(const std::string& what);
    void missed(const std::string& what);
    void report_coverage() const;

    // Gives the lowest free number from `lowest` on, or a negative error. Of the flags, only O_CLOEXEC counts.
    long add_file(std::shared_ptr<File> file, int flags, long lowest = 0);

    static constexpr long descriptor_limit = FD_SETSIZE;

    Simulation& sim;
    detail::SimExecutor& executor;
    Machine& machine;
    const std::string name;
    const int id;
    Role role = Role::RunsFunction;
    Attachments attached;
    std::set<std::string> misses;

    std::map<long, OpenFile> files;
    std::string folder;           // its working directory
    bool is_status_read = false;  // by the caller of its function
    bool uses_epoll = false;
    Duration time_spun{};  // in loops that poll, which is all the processor time that it uses

    std::array<SignalAction, 65> signal_actions{};
    std::uint64_t pending_signals = 0;   // that every thread blocks
    std::uint64_t injected_signals = 0;  // by faults
    detail::Actor actor;
    std::map<int, SignalTimer> timers;

    // How it ended. A guest that was killed, and not by a signal, has no status.
    std::optional<int> status;
    int fatal_signal = 0;
    std::string crash_site;

    // If it is set, it gets what the guest writes to its standard output, or with true its standard error.
    std::function<void(bool, std::string_view)> on_output;

    // It is set while a program starts up, in which time no time passes.
    std::function<void(Thread&, const Request&)> before_request;

private:
    Address parse_address(std::string_view where);
    void abandon_robust_locks(const Thread& holder);

    std::list<Thread> threads_;  // all that there have been, since events refer to their names
    std::vector<Thread*> named_;
    std::set<std::string> reached_;
    bool ended_ = true;
    bool has_begun_ = false;
};

// The first use of a name makes it. An empty name throws `Misuse`.
Process& process_named(Simulation& sim, std::string_view name);

}  // namespace sluice::posix
