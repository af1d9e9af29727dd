// Runs a whole program as a guest. It starts up once, as far as its first request that depends on a run, and each run
// gets a fork of it from there.
#pragma once

#include "launch.hpp"
#include "system/process.hpp"

namespace sluice::rig {

class Program {
public:
    Program(Command command, bool under_gdb) : command_(std::move(command)), under_gdb_(under_gdb) {}

    // The simulation must be booted, and the process must have its attachments and its `on_output`.
    void start_in(posix::Process& process);

private:
    // All that the program's start-up has left in the simulation.
    struct StartedUp {
        std::shared_ptr<Launched> launched;
        std::uint64_t entropy = 0;
        posix::Request request{};  // the first that it has not been answered
        std::map<long, posix::Process::OpenFile> files{};
        std::string folder{};
        std::array<posix::SignalAction, 65> signal_actions{};
        std::uint64_t blocked_signals = 0;
        std::optional<std::uint64_t> listing_order{};
        bool has_drawn = false;
        std::set<std::string> misses{};
        std::vector<std::pair<bool, std::string>> output{};
    };

    [[nodiscard]] StartedUp start_up(const posix::Process& model, std::uint64_t entropy) const;

    Command command_;
    bool under_gdb_;
    std::optional<StartedUp> started_;
};

}  // namespace sluice::rig
