// The system calls that start, watch and end one helper process.
#pragma once

#include <sys/types.h>

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "descriptor.hpp"
#include "devices/helper_run.hpp"
#include "unshared_descriptor.hpp"

namespace sluice::detail {

class HelperProcess final : public HelperRun {
public:
    HelperProcess(std::vector<std::string> command, Duration grace) : command_(std::move(command)), grace_(grace) {}

    // Both block. One thread calls them in turn, because the system kills the helper when the thread that started it
    // ends. `watch` returns once the process has been reaped.
    void start();
    void watch();

    // After `start`: why it failed, or else the host's end of the helper's input and output.
    [[nodiscard]] const std::string& failure() const { return failure_; }
    Descriptor take_stream() { return std::move(for_the_port_); }

    // From any thread. It ends the helper's input, and `watch` goes on to SIGTERM and SIGKILL.
    void dismiss();
    [[nodiscard]] std::optional<End> end() const override;

private:
    // Gives an errno, or 0.
    int spawn();
    [[nodiscard]] bool is_dismissed() const;
    [[nodiscard]] bool has_exited() const;
    void await_exit();
    void finish(End end);

    std::vector<std::string> command_;
    Duration grace_;
    std::string failure_;
    pid_t id_ = 0;
    Descriptor near_;
    Descriptor for_the_port_;  // a copy of `near_`
    // The helper's end. While it is open here too, the port learns of an exit only together with its status.
    Descriptor far_;
    // The two ends of a pipe that only this process holds. When either closes, the other kills the helper's group.
    std::array<UnsharedDescriptor, 2> lifeline_;

    mutable std::mutex mutex_;
    Descriptor bell_;  // from the start on
    bool dismissed_ = false;
    std::optional<End> end_;
};

}  // namespace sluice::detail
