// The wire between a Port and its devices, and the faults of the link itself.
#pragma once

#include <string>
#include <vector>

#include <sluice/link.hpp>

#include "engine/injector.hpp"
#include "pipe.hpp"

namespace sluice::detail {

class SimDevice;

class SimLink final : public sluice::Link, public Target {
public:
    SimLink(SimExecutor& executor, const std::string& its_name);

    void set_latency(Duration latency) override;
    void attach(SimDevice& device) { devices_.push_back(&device); }
    [[nodiscard]] bool has_devices() const { return !devices_.empty(); }
    [[nodiscard]] bool was_opened() const { return closings_ != 0; }
    void carry_to_host(std::string bytes) { to_host_.post(std::move(bytes), latency_); }

    // Breaks the connection, and refuses new ones until each has had its `plug_in`.
    void unplug();
    void plug_in() { --unplugged_; }

    void begin(const Strike& strike) override;
    void end(FaultKind kind) override;

private:
    void open(Scope& scope) override;
    void close() noexcept override { ++closings_; }
    std::size_t transmit(std::string_view bytes) override;

    SimExecutor& executor_;
    Injector& injector_;
    std::string actor_name_;  // a device may have the link's name, and their timers need different keys
    Actor actor_;
    Pipe<std::string> to_devices_;
    Pipe<std::string> to_host_;
    std::vector<SimDevice*> devices_;
    Duration latency_ = std::chrono::milliseconds{1};
    std::uint64_t closings_ = 0;
    int dropping_ = 0;
    int unplugged_ = 0;
};

}  // namespace sluice::detail
