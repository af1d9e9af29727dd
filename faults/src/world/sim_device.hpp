// Runs one model: its requests, its timers and its power, and the faults that strike those.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sluice/detail/frame_cutter.hpp>
#include <sluice/device.hpp>

#include "outbox.hpp"

namespace sluice::detail {

class SimDevice final : public Device, public Target {
public:
    SimDevice(SimExecutor& executor, const std::string& name, SimLink& its_link, std::unique_ptr<AnyModel> model);

    void start();
    void connected();
    void hear(std::string_view bytes);

    void reply(std::string_view bytes) override;
    void after(Duration delay, std::move_only_function<void()> action) override;
    double sense(double truth, Name sensor) override;
    double portion(double whole) override;
    void power_cycle() override;
    std::uint64_t random(std::uint64_t bound) override;
    [[nodiscard]] Instant now() const override { return executor_.now(); }

    [[nodiscard]] bool is_open_to(const Fault& fault) const override;
    void begin(const Strike& strike) override;
    void end(FaultKind kind) override;
    void healed() override { outbox_.end_trickle(); }

private:
    struct Request {
        std::string text;
        std::uint64_t command;
    };

    // One request, and what has been decided about it. Its timers share it.
    struct Execution {
        std::string request;
        std::uint64_t command = 0;
        Duration slowness{};  // is added to the timers and replies that `receive` makes
        std::vector<std::string> slow_replies{};
        bool answered = false;
        bool finished = false;
        bool hung = false;
        bool without_effect = false;
        std::unique_ptr<AnyModel> scratch_copy{};  // receives the effects of a request under `no-effect`
    };

    // At its last reading.
    struct Sensor {
        double truth = 0;
        double reported = 0;
    };

    void take(std::string_view request);
    void admit(Request request);
    void execute_waiting();
    void execute(Request request);
    void enter(std::shared_ptr<Execution> execution, auto&& call);
    void set_timer(Duration delay, std::move_only_function<void()> action);
    void lose_power();
    [[nodiscard]] Operation operation();
    [[nodiscard]] bool deaf() const { return wedged_ > 0 || off_ > 0; }

    SimExecutor& executor_;
    Injector& injector_;
    SimLink& link_;
    std::unique_ptr<AnyModel> model_;
    Framing framing_;
    Actor actor_;
    Pipe<Request> inbox_;
    std::list<Request> waiting_;  // for their turn
    std::size_t unfinished_ = 0;
    Outbox outbox_;
    std::string input_;
    FrameCutter cutter_;
    std::string state_;
    std::shared_ptr<Execution> execution_;  // of the model's code that is running
    std::map<std::uint64_t, Sensor> sensors_;
    std::uint64_t power_cycles_ = 0;
    std::uint64_t draws_ = 0;
    int wedged_ = 0;
    int off_ = 0;
};

}  // namespace sluice::detail
