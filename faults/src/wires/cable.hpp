// The path between the host and what is at the other end, whatever runs over it, and the faults that happen to it.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "engine/injector.hpp"

namespace sluice::detail {

class CableUser {
public:
    virtual ~CableUser() = default;

    // Around the start and the end of an outage of that kind.
    virtual void outage_will_change() {}
    virtual void outage_changed(FaultKind kind, bool began) = 0;

    virtual void unplugged() = 0;
    virtual void host_lost_power() {}

    [[nodiscard]] virtual bool runs_a_helper() const { return false; }
    // A signal is negative.
    virtual void helper_exits(int /*status_or_signal*/) {}
};

class Cable final : public Target {
public:
    // A device may have the link's name, and their timers need different keys. With a trunk, it stands for one more
    // socket on that cable: faults strike the trunk, and reach it from there.
    Cable(SimExecutor& its_executor, const std::string& name, Cable* its_trunk = nullptr)
        : Target(Place::Link, name),
          executor(its_executor),
          injector(its_executor.extension<Injector>()),
          trunk(its_trunk != nullptr ? *its_trunk : *this),
          actor_name_("the link " + name) {
        link = this;
        actor.name = actor_name_;
        trunk.branches_.push_back(this);
        if (its_trunk == nullptr) {
            injector.add(*this);
        }
    }

    [[nodiscard]] Instant now() const { return executor.now(); }
    [[nodiscard]] Duration latency(Duration usual = std::chrono::milliseconds{1}) const {
        return trunk.given_latency.value_or(usual);
    }
    [[nodiscard]] bool drops() const { return trunk.dropping_ > 0; }
    [[nodiscard]] bool holds() const { return trunk.holding_ > 0; }
    [[nodiscard]] bool is_unplugged() const { return trunk.unplugged_ > 0; }

    void unplug() {
        ++trunk.unplugged_;
        tell_users([](CableUser& one) { one.unplugged(); });
    }
    void plug_in() { --trunk.unplugged_; }

    // For a user that has come in the middle of outages.
    void catch_up() const {
        for (int left = trunk.dropping_ + trunk.holding_; left > 0; --left) {
            user->outage_changed(left > trunk.holding_ ? FaultKind::DropOutage : FaultKind::HoldOutage, true);
        }
    }

    void report(EventKind kind, std::string_view text, std::uint64_t value = 0) const {
        executor.kernel.announce(kind, {label(), text}, 0, value);
    }

    SimExecutor& executor;
    Injector& injector;
    Cable& trunk;  // itself, unless it is a branch
    Actor actor;
    CableUser* user = nullptr;
    std::optional<Duration> given_latency;

private:
    [[nodiscard]] bool is_open_to(const Fault& fault) const override {
        return fault.kind != FaultKind::HelperExit || user->runs_a_helper();
    }

    void begin(const Strike& strike) override {
        if (strike.fault->kind == FaultKind::HelperExit) {
            return user->helper_exits(static_cast<int>(strike.fault->amount.value_or(-SIGSEGV)));
        }
        change(strike.fault->kind, 1);
    }

    void end(const Fault& fault) override { change(fault.kind, -1); }
    void host_lost_power() override {
        tell_users([](CableUser& one) { one.host_lost_power(); });
    }

    void tell_users(const auto& tell) const {
        for (const Cable* const branch : std::vector{trunk.branches_}) {
            tell(*branch->user);
        }
    }

    void change(FaultKind kind, int by) {
        if (kind == FaultKind::Disconnect) {
            by > 0 ? unplug() : plug_in();
        } else if (kind == FaultKind::DropOutage || kind == FaultKind::HoldOutage) {
            tell_users([](CableUser& one) { one.outage_will_change(); });
            (kind == FaultKind::DropOutage ? dropping_ : holding_) += by;
            tell_users([&](CableUser& one) { one.outage_changed(kind, by > 0); });
        }
    }

    std::string actor_name_;
    std::vector<Cable*> branches_;  // of a trunk, itself first
    int dropping_ = 0;
    int holding_ = 0;
    int unplugged_ = 0;
};

inline constexpr std::string_view cable_broke = "the connection broke";

}  // namespace sluice::detail
