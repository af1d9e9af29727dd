// A forked process that runs users' code, under a watchdog. The runner's own process never runs a scenario.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <sluice/time.hpp>

#include "host/descriptor.hpp"
#include "mailbox.hpp"

namespace sluice::runner {

using Clock = std::chrono::steady_clock;

struct Isolation {
    static constexpr Duration default_watchdog = std::chrono::seconds{10};

    Duration watchdog = default_watchdog;         // for one step; zero is none
    bool guard = true;                            // catch real clocks, entropy, sleeps and threads
    bool echo = false;                            // pass on what the child prints, to standard error
    bool in_process = false;                      // no child at all, for a debugger
    bool fork_each_run = false;                   // so that no run sees what another has left in its process
    std::string rig_file{};                       // whose program has a process of its own in each run
    bool under_gdb = false;                       // that program
    std::optional<Clock::time_point> deadline{};  // a run that goes on for `grace` past it is given up

    // Whether a sample of the runs has to be compared with runs in fresh processes.
    [[nodiscard]] bool looks_for_kept_state() const { return guard && !keeps_runs_apart(); }
    [[nodiscard]] bool keeps_runs_apart() const { return fork_each_run || !rig_file.empty(); }

    // Once the time is up, a run that hangs must still meet the watchdog, or it would pass unseen.
    [[nodiscard]] Duration grace() const { return (watchdog * 2) + default_watchdog; }
};

struct Death {
    enum class Kind : std::uint8_t { Signalled, Exited, Hung, Forbidden };

    Kind kind{};
    int code = 0;  // the signal or the exit status
    std::uint64_t run = 1;
    std::uint64_t seed = 0;
    std::uint64_t step = unknown_step;
    std::string text{};  // what the guard said, or else the last that the child printed
};

class Child {
public:
    // The child is killed when this object goes, or the runner does.
    Child(const Isolation& isolation, const std::function<void(Mailbox&)>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    // Waits briefly for messages from these children, reads them, and kills the children that hang.
    static void attend(std::span<Child* const> children);

    void send(std::string_view bytes);
    // Valid until the next call. The child's own errors are thrown from here.
    std::optional<Message> next_message();

    // Set once the process has gone. Its last messages may still be waiting.
    [[nodiscard]] const std::optional<Death>& death() const { return death_; }
    [[nodiscard]] Pulse& pulse() const { return *pulse_; }

    // This step of this run has already outlasted the watchdog once, so a short stall there is proof enough.
    void expect_hang(const Death& earlier) { known_hang_ = {earlier.run, earlier.step}; }

private:
    using Place = std::pair<std::uint64_t, std::uint64_t>;  // run and step

    bool read_messages();
    bool read_output();
    void reap();
    void watch();

    Isolation isolation_;
    std::unique_ptr<Pulse, void (*)(Pulse*)> pulse_;
    detail::Descriptor socket_;
    detail::Descriptor output_;
    pid_t pid_ = -1;

    std::string inbox_;
    std::size_t taken_ = 0;
    std::uint64_t received_ = 0;
    std::string printed_;
    std::optional<Death> death_;

    Place place_{0, unknown_step};
    std::optional<Place> known_hang_;
    Clock::time_point looked_ = Clock::now();
    Duration stalled_;
    Duration asked_at_;  // how long it had stalled when it was last asked for its step
    bool hung_ = false;
};

}  // namespace sluice::runner
