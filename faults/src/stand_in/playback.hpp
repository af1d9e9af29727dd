// Plays one port's recording, and keeps the order of events among the ports of one trace.
//
// A simulated host is a little quicker than a real one, since it computes in no time and its timers are never late. So
// what was recorded long after its own cue is timed from the host's last action before it on any port. A timer of the
// host's waits a moment for what had come before the action that it leads to, and a write waits a moment for what other
// jobs had written before it. All of this ends once a stand-in is out of step.
#pragma once

#include <sluice/client.hpp>

#include "executor/sim_executor.hpp"
#include "traffic.hpp"

namespace sluice::detail {

class Playback;

class Playbacks final : public Extension {
public:
    explicit Playbacks(SimExecutor& executor) : executor_(executor) {}

    void record(const Event& event, const Caption& caption) override;
    void between_steps() override;
    Duration lateness(const Timer& timer) override;
    void finish() override;

    std::vector<std::shared_ptr<Playback>> all;

private:
    SimExecutor& executor_;
};

class Playback {
public:
    Playback(Simulation& sim, std::shared_ptr<const RecordedTraffic> its_traffic);

    // The length of the first request in these bytes.
    [[nodiscard]] std::size_t first_request(std::string_view bytes) const;

    void start(Device& device);
    void connected();
    // False if the host has to wait with this write.
    bool admits(std::string_view bytes);
    // False if the recording does not have it.
    bool receive(std::string_view request);

    const std::shared_ptr<const RecordedTraffic> traffic;
    std::size_t played = 0;
    std::size_t repeated = 0;
    std::size_t unknown = 0;
    bool in_step = true;

private:
    friend class Playbacks;

    // The host's action, on some port.
    struct Action {
        const Playback* port = nullptr;
        std::size_t cue = 0;

        [[nodiscard]] const RecordedTraffic::Cue& recorded() const { return port->traffic->cues[cue]; }
        [[nodiscard]] std::optional<Instant> done_at() const { return port->done_at_[cue]; }
    };

    struct Pending {
        std::size_t cue;
        std::string bytes;
        Instant due{};
        Device::Timer timer{};
        bool is_put_off = false;
    };

    void skip_to(std::size_t request);
    void play(std::size_t cue, bool again, std::string_view request = {});
    void arm(std::size_t piece, Pending& pending, Instant due);
    void fire(std::size_t piece);
    void happen(std::size_t number, const std::string& bytes);

    // The ports of its trace, or none once one of them is out of step.
    [[nodiscard]] std::vector<Playback*> ensemble() const;
    // The last before that event of the trace, or the first after it. Its port is null if there is none.
    [[nodiscard]] Action action_beside(std::uint64_t event, bool is_after) const;
    [[nodiscard]] bool is_loose(std::size_t piece, std::size_t cue) const;
    [[nodiscard]] Duration worst_delay() const;
    [[nodiscard]] Duration drift_over(Duration length) const;
    [[nodiscard]] bool lacks_action_before(const RecordedTraffic::Cue& write) const;
    void wake_writers();
    void follow(const Action& done);
    [[nodiscard]] Instant holds_timer_until() const;

    Simulation& sim_;
    Playbacks& playbacks_;
    Device* device_ = nullptr;
    SimulatedClient* client_ = nullptr;
    std::string client_name_;
    std::string heard_by_client_;
    std::vector<std::size_t> times_asked_;         // for each distinct request
    std::vector<Instant> due_;                     // for each recorded piece
    std::vector<std::optional<Instant>> done_at_;  // for each cue
    std::map<std::size_t, Pending> pending_;       // by piece
    std::map<std::size_t, Instant> held_until_;    // by the cue of each write that waits
    std::size_t last_done_ = 0;                    // a cue
    std::size_t connections_ = 0;
};

}  // namespace sluice::detail
