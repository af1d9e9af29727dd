// Runs one model: its requests, its timers and its power, and the faults that strike those.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include <sluice/device.hpp>

#include "checkers/invariants.hpp"
#include "connection.hpp"
#include "executions.hpp"

namespace sluice::detail {

// What a piece of the model's code is running for. Both may be null.
struct ModelContext {
    std::shared_ptr<Execution> execution{};
    Connection* connection = nullptr;
    bool follows_a_disconnect = false;  // it is `on_disconnect`, or a timer that stems from that
};

struct DeviceTimer : ListNode<DeviceTimer> {
    DeviceTimer(SimDevice& its_device, World& world, Actor& actor, ModelContext its_context,
                std::move_only_function<void()>&& its_action)
        : device(its_device), alarm(world, actor), context(std::move(its_context)), action(std::move(its_action)) {}

    SimDevice& device;
    World::Alarm alarm;
    ModelContext context;
    std::move_only_function<void()> action;
    std::uint64_t turn = 0;        // in which it was set
    bool follows_a_timer = false;  // another timer's action set it
    bool handed_over = false;      // to another request, whose faults have yet to act on it
    bool is_pending = true;
    std::shared_ptr<DeviceTimer> self;  // while it is on its device's list
};

class SimDevice final : public Device, public Target {
public:
    SimDevice(SimExecutor& executor, const std::string& name, Target& its_link, std::unique_ptr<AnyModel> model);
    ~SimDevice() override;

    // sim_device.cpp: power and connections.
    void start();
    void power_cycle() override;
    // It is off until each loss has had its `come_back`.
    void lose_power();
    void come_back();
    Connection& add_connection(Carrier& carrier);
    void connected(Connection& connection);
    // `by_the_host` is false where the device knows already.
    void closed(Connection& connection, bool by_the_host);
    // Its link has been given another medium.
    void withdraw(Connection& connection);
    void close(std::uint64_t number);
    void reconnecting();
    void line_changed(ControlLine line, bool asserted);
    void configure(const Interface& interface);
    void set_reading(bool reading);
    void discard_input();
    void on_fault(std::string_view name, std::function<void()> begin, std::function<void()> end);

    [[nodiscard]] const Interface& interface() const { return interface_; }
    [[nodiscard]] bool reading() const { return reading_; }
    [[nodiscard]] bool is_off() const { return off_ > 0; }
    [[nodiscard]] bool deaf() const { return wedged_ > 0 || off_ > 0; }
    [[nodiscard]] bool is_answering() const { return !executions_.all_answered() || !waiting_.empty(); }
    // Whether a command has hung since the power came on.
    [[nodiscard]] bool has_hung() const { return has_hung_; }
    // Whether a timer that stems from `on_disconnect` has yet to run.
    [[nodiscard]] bool is_winding_up() const;
    [[nodiscard]] bool takes_a_connection() const;
    [[nodiscard]] bool accepts(std::string_view request) const { return model_->accepts(request); }

    [[nodiscard]] bool is_open_to(const Fault& fault) const override;
    void begin(const Strike& strike) override;
    void end(const Fault& fault) override;
    void healed() override { reconnecting(); }

    // model_calls.cpp: requests, replies and timers.
    void note_command() { asked_since_message_ = true; }
    void admit(ReceivedRequest& request);
    void reply(std::string_view bytes) override;
    void push(std::string_view bytes, std::uint64_t number);
    void after(Duration delay, std::move_only_function<void()> action) override;
    // Null if the timer is not set, because the request has hung or has no effect.
    DeviceTimer* timer(Duration delay, std::move_only_function<void()>&& action);
    void cancel(DeviceTimer& timer);
    std::shared_ptr<Execution> keep();
    void resume(const std::shared_ptr<Execution>& execution, std::move_only_function<void()> action);
    [[nodiscard]] std::uint64_t connection() const {
        return turn_->context.connection != nullptr ? turn_->context.connection->number : 0;
    }
    double sense(double truth, Name sensor) override;
    double portion(double whole) override;
    std::uint64_t random(std::uint64_t bound) override;
    [[nodiscard]] Instant now() const override { return executor_.now(); }

    // Whether the code that is running is that of a copy of the model, which must have no effect.
    [[nodiscard]] bool runs_a_copy() const {
        return turn_->context.execution && turn_->context.execution->scratch_copy;
    }

    // Why a fault here may have struck the wrong reply, if it may have.
    [[nodiscard]] const std::string& guess() const { return guess_; }

    Actor actor;
    const Framing framing;
    std::vector<Carrier*> carriers;
    Invariants::Watch* watch = nullptr;
    std::function<void()> when_disconnected;
    std::function<void(ControlLine, bool)> when_line_changes;

private:
    // What one call into the model has done so far.
    struct Turn {
        ModelContext context{};
        bool is_timer = false;
        bool follows_a_timer = false;
        bool replied = false;
        bool has_timers = false;
        std::uint64_t number = 0;
    };

    struct ModelFault {
        std::function<void()> begin;
        std::function<void()> end;
        int in_force = 0;  // they may overlap
    };

    // At its last reading.
    struct Sensor {
        double truth = 0;
        double reported = 0;
    };

    void changing(const std::function<void()>& change);
    [[nodiscard]] std::vector<Connection*> open_connections() const;

    // Runs the model's code, and notes what it did to the true state.
    void enter(Turn turn, auto call) {
        Turn* const outer = std::exchange(turn_, &turn);
        turn.number = ++turns_;
        executor_.world.guarded(label(), [&] {
            // What the call holds may be all that keeps a request unanswered, so it goes before that is judged.
            auto once = std::move(call);
            once();
            note_state();
        });
        leave(outer);
    }
    void note_state();
    void leave(Turn* outer);
    void hand_over_timers();
    void release_a_held_error();
    std::optional<Strike> strike_request(FaultKind kind);
    bool execute_past_faults(const ReceivedRequest& request);
    void reply_slowly(Execution& execution, std::string_view bytes);
    DeviceTimer* set_slow_timer(Duration delay, std::move_only_function<void()>&& action);
    void after_answers();
    void execute_waiting();
    void execute(const ReceivedRequest& request);
    std::shared_ptr<Execution> begin_execution(const ReceivedRequest& request);
    void fail_in_turn(const Fault& fault);
    void send(Connection& connection, std::string_view bytes, const Execution* answering, bool pushed);
    DeviceTimer* set_timer(Duration delay, std::move_only_function<void()>&& action);
    void arm(DeviceTimer& timer, Duration delay);
    void fire(DeviceTimer& timer);
    void discard(DeviceTimer& timer);
    void check_guess(const Execution* taken, const Execution& other);
    void note_guess(std::string why);
    [[nodiscard]] Operation operation_of(const Execution* execution);

    SimExecutor& executor_;
    Injector& injector_;
    std::unique_ptr<AnyModel> model_;
    Interface interface_;
    std::list<Connection> connections_;
    std::map<std::uint64_t, Connection*> open_;
    std::uint64_t connections_made_ = 0;
    std::map<std::string, ModelFault, std::less<>> own_faults_;

    Executions executions_;
    std::list<ReceivedRequest> waiting_;  // for their turn
    std::list<std::pair<std::shared_ptr<Execution>, std::string>> held_errors_;
    List<DeviceTimer> timers_;
    Turn outside_;  // for calls that the scenario makes
    Turn* turn_ = &outside_;
    std::uint64_t turns_ = 0;
    bool busy_ = false;  // a request was unanswered when `after_answers` last looked
    bool has_hung_ = false;
    bool keeps_requests_ = false;
    bool asked_since_message_ = false;
    std::string guess_;

    std::string state_;
    std::map<std::uint64_t, Sensor> sensors_;
    std::uint64_t power_cycles_ = 0;
    std::uint64_t draws_ = 0;
    bool reading_ = true;
    World::Alarm resuming_;
    int wedged_ = 0;
    int off_ = 0;
};

}  // namespace sluice::detail
