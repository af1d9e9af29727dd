// A driver for the axes of sluice::models::Stage that share one port.
#pragma once

#include <utility>
#include <vector>

#include "text_line.hpp"

namespace drivers {

// `axis` counts the driver's addresses from 0.

struct MoveTo {
    std::int64_t position;
    std::size_t axis = 0;
};

struct Step {
    static constexpr auto timeout = 1min;
    std::int64_t distance;
    std::size_t axis = 0;
};

struct SendGoal {
    std::int64_t position;
    std::size_t axis = 0;
};

struct CancelGoal {
    std::int64_t id;
    std::size_t axis = 0;
};

struct Stop {
    static constexpr auto urgency = sluice::Urgency::Overtakes;
    std::size_t axis = 0;
};

template <sluice::Urgency Rank>
struct Abort {
    static constexpr auto urgency = Rank;
    std::size_t axis = 0;
    Duration limit = 2s;
};

struct AskStatus {
    static constexpr bool query = true;
    std::size_t axis = 0;
};

struct AxisStatus {
    bool idle;
    std::int64_t position;
};

class StageDriver {
public:
    // With a speed, every axis gets it at each set-up.
    explicit StageDriver(sluice::Port& port, std::vector<std::string> addresses = {""}, std::int64_t speed = 0)
        : line_(port), addresses_(std::move(addresses)), speed_(speed) {}

    // An urgent call has to wait for `set_up`, which has to wait for any earlier STEP. This driver stops that motion
    // first.
    [[nodiscard]] StageDriver stopping_first() const {
        StageDriver changed = *this;
        changed.stops_first_ = true;
        return changed;
    }

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(line_.port().reconnect(scope));
        for (std::size_t axis = 0; axis < addresses_.size() && stops_first_; ++axis) {
            SLUICE_TRY(line_.port().write(scope, to(axis, "STOP\n")));
        }
        SLUICE_TRY(resynchronise(scope));
        for (std::size_t axis = 0; axis < addresses_.size() && speed_ != 0; ++axis) {
            SLUICE_TRY(line_.command(scope, to(axis, "SPEED " + std::to_string(speed_))));
            // A damaged command may have set another speed.
            SLUICE_TRY(line_.command(scope, to(axis, "SPEED?"), std::to_string(speed_)));
        }
        return {};
    }

    DeviceResult<> resynchronise(Scope& scope) const {
        for (std::size_t axis = 0; axis < addresses_.size(); ++axis) {
            SLUICE_TRY(line_.get_in_step(scope, to(axis, ""), 15s));
        }
        return {};
    }

    DeviceResult<> serve(Scope& scope, const MoveTo& move) const {
        return line_.command(scope, to(move.axis, "MOVE " + std::to_string(move.position)));
    }

    DeviceResult<> serve(Scope& scope, const Step& step) const {
        return line_.command(scope, to(step.axis, "STEP " + std::to_string(step.distance)), "DONE", Step::timeout);
    }

    DeviceResult<std::int64_t> serve(Scope& scope, const SendGoal& goal) const {
        const std::string reply =
            SLUICE_TRY(line_.ask(scope, to(goal.axis, "GOAL " + std::to_string(goal.position)), 2s));
        sluice::models::Words words{reply};
        const bool is_goal = words.next() == "GOAL";
        const auto id = words.number();
        return is_goal && id ? DeviceResult<std::int64_t>{*id} : sluice::garbled("a goal was answered with " + reply);
    }

    DeviceResult<> serve(Scope& scope, const CancelGoal& cancel) const {
        return line_.command(scope, to(cancel.axis, "CANCEL " + std::to_string(cancel.id)), "OK", 2s);
    }

    DeviceResult<> serve(Scope& scope, const Stop& stop) const { return line_.command(scope, to(stop.axis, "STOP")); }

    template <sluice::Urgency Rank>
    DeviceResult<> serve(Scope& scope, const Abort<Rank>& abort) const {
        return line_.insist(scope, to(abort.axis, "ABORT"), "ABORTED", abort.limit);
    }

    DeviceResult<AxisStatus> serve(Scope& scope, const AskStatus& ask) const {
        const std::string reply = SLUICE_TRY(line_.ask(scope, to(ask.axis, "STATUS"), 2s));
        sluice::models::Words words{reply};
        const std::string_view state = words.next();
        if (const auto position = words.number(); position && (state == "IDLE" || state == "MOVING")) {
            return AxisStatus{.idle = state == "IDLE", .position = *position};
        }
        return sluice::garbled("STATUS was answered with " + reply);
    }

private:
    [[nodiscard]] std::string to(std::size_t axis, const std::string& request) const {
        return addresses_.at(axis).empty() ? request : addresses_[axis] + " " + request;
    }

    TextLine line_;
    std::vector<std::string> addresses_;
    std::int64_t speed_;
    bool stops_first_ = false;
};

// Polls until the axis is at rest; with a position, until it is at rest there.
inline DeviceResult<> wait_for_rest(Scope& scope, const sluice::Resident<StageDriver>& stage,
                                    std::optional<std::int64_t> position = {}, std::size_t axis = 0) {
    for (;;) {
        SLUICE_TRY(scope.sleep(50ms));
        const AxisStatus status = SLUICE_TRY(stage.call(scope, AskStatus{.axis = axis}));
        if (status.idle && status.position == position.value_or(status.position)) {
            return {};
        }
    }
}

// One try. An acknowledgement may be lost, stale or untrue, so only the axis's status counts.
template <sluice::Urgency Rank = sluice::Urgency::Interrupts>
DeviceResult<> abort_and_confirm(Scope& scope, const sluice::Resident<StageDriver>& stage, std::size_t axis,
                                 Duration limit) {
    static_cast<void>(stage.call(scope, Abort<Rank>{.axis = axis, .limit = 50ms}));
    return scope.within(limit, [&](Scope& inner) { return wait_for_rest(inner, stage, {}, axis); });
}

}  // namespace drivers
