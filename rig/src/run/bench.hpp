// A rig's devices in one simulation, and the checks on their state.
#pragma once

#include "executor/sim_executor.hpp"
#include "file/rig.hpp"

namespace sluice::rig {

class Bench final : public detail::Extension {
public:
    explicit Bench(detail::SimExecutor& executor) : executor_(executor) {}

    // It throws ScriptError for a setting that a model refuses, or a part of a state that is not there.
    static Bench& set_up(Simulation& sim, const Rig& rig);

    // Lets the devices go on until the last command has arrived and has been carried out.
    void await_quiet();
    void check_the_end();

    [[nodiscard]] State::Part part(std::string_view device, std::string_view name) const;

    void record(const Event& event, const Caption& caption) override;
    void finish() override;

    std::vector<Link*> links;  // for each of the rig's wires

private:
    using Parts = std::vector<std::pair<const Condition*, State::Part>>;

    void add_device(Simulation& sim, const Rig& rig, const RigDevice& device);
    void add_check(Simulation& sim, const Check& check);
    void refuse_impossible(const Condition& condition, const std::string& first_value) const;
    // Only the first call in a run does anything.
    void note_unknown_requests();
    void fail(const std::string& check, const std::string& why);

    detail::SimExecutor& executor_;
    std::map<std::string, State, std::less<>> states_;
    std::vector<const Device*> devices_;
    std::vector<std::pair<std::string, Parts>> at_end_;
    std::map<std::string, std::uint64_t, std::less<>> requests_;  // to each device that is checked
    Instant busy_until_;
    std::vector<Tally> unknown_requests_;
    bool has_noted_unknown_ = false;
};

// As `read_rig`, but it also finds the mistakes that show only once the devices are made.
Rig read_and_try_rig(std::string_view text, const std::string& folder);

}  // namespace sluice::rig
