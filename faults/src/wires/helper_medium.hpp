// A helper process: each connect starts the model afresh, and it is off from its exit to the next one.
#pragma once

#include <csignal>

#include "devices/helper_run.hpp"
#include "medium.hpp"

namespace sluice::detail {

class HelperMedium final : public Medium {
public:
    HelperMedium(Port& its_port, Cable& its_cable, const HelperSettings& its_settings)
        : Medium(its_port, its_cable),
          settings(its_settings),
          input_(its_cable.executor, its_cable.actor, [this](const std::string& bytes) { hear(bytes); }),
          output_(its_cable.executor, its_cable.actor, [this](const std::string& bytes) { tell_host(bytes); }),
          starting_(its_cable.executor.world, its_cable.actor),
          ending_(its_cable.executor.world, its_cable.actor) {}

    [[nodiscard]] std::string_view maker() const override { return "helper_link"; }
    [[nodiscard]] std::size_t default_buffer() const override { return SIZE_MAX; }
    [[nodiscard]] std::optional<Duration> helper_grace() const override { return settings.grace; }

    void open() override {
        wanted_ = true;
        start_when_free();
    }

    void close() noexcept override {
        wanted_ = false;
        starting_.cancel();
        output_.clear();
        if (!std::exchange(connected_, false)) {
            return;
        }
        if (running()) {
            killed_at_ = cable().now() + settings.grace;
            input_.post(cable().latency()).clear();
            await_end();
        }
        see_helper_out(cable().executor.kernel.services, {std::string{port().name()}}, run_, settings.grace);
    }

    std::size_t transmit(std::string_view bytes) override {
        if (running()) {
            ++run_->writes_on_their_way;
            input_.post(cable().latency()) = bytes;
        } else {
            run_->ended->left_input = true;
        }
        return bytes.size();
    }

    void carry(Connection& from, std::string_view bytes) override {
        if (connected_ && !bytes.empty() && std::ranges::count(connections_, &from) > 0) {
            output_.post(cable().latency()) = bytes;
        }
    }

    [[nodiscard]] bool can_hang_up() const override { return true; }

    // In a step of its own, because the model's code is running.
    void hang_up(Connection& /*connection*/) override {
        cable().executor.world.at(cable().actor, cable().now(), [this, run = run_] {
            if (run == run_) {
                exit({});
            }
        });
    }

    [[nodiscard]] bool runs_a_helper() const override { return running(); }

    void helper_exits(int status_or_signal) override {
        exit({.status = std::max(status_or_signal, -1), .signal = std::max(-status_or_signal, 0)});
    }

    void outage_changed(FaultKind kind, bool began) override {
        if (kind == FaultKind::HoldOutage) {
            began ? input_.hold() : input_.release();
            began ? output_.hold() : output_.release();
        }
    }

    void unplugged() override { PortAccess::lost(port(), cable_broke); }

    void host_lost_power() override {
        input_.clear();
        ending_.set(cable().now(), [this] { exit(killed); });
        powerless_ = running();
    }

    HelperSettings settings;

private:
    struct Run final : HelperRun {
        [[nodiscard]] std::optional<End> end() const override { return ended; }

        std::optional<End> ended;
        std::size_t writes_on_their_way = 0;
        bool ignored_input = false;
        bool input_has_ended = false;
    };

    static constexpr DeviceError::Exit killed{.status = -1, .signal = SIGKILL};

    [[nodiscard]] bool running() const { return run_ && !run_->ended; }

    void start_when_free() {
        if (wanted_ && !connected_ && !running()) {
            starting_.set(cable().now() + cable().latency(), [this] { start(); });
        }
    }

    void start() {
        if (!can_connect()) {
            return;
        }
        run_ = std::make_shared<Run>();
        helper_started(cable().executor.kernel.services, {std::string{port().name()}});
        connected_ = true;
        PortAccess::opened(port());
        for (SimDevice* const device : devices()) {
            connections_.push_back(&device->add_connection(*this));
        }
        std::ranges::for_each(std::exchange(switched_off_, {}), &SimDevice::come_back);
        for (Connection* const connection : connections_) {
            connection->device.connected(*connection);
        }
    }

    // No bytes stand for the end of its input.
    void hear(const std::string& bytes) {
        if (bytes.empty()) {
            run_->input_has_ended = true;
            // A fault that its last request has triggered happens between two steps, and has to come first.
            return ending_.set(cable().now(), [this] { await_end(); });
        }
        --run_->writes_on_their_way;
        for (Connection* const connection : connections_) {
            run_->ignored_input = run_->ignored_input || connection->device.deaf() || cable().drops();
            if (!cable().drops()) {
                connection->hear(bytes, cable().now(), cable().now());
            }
        }
    }

    // No bytes stand for its exit, which so follows its last words.
    void tell_host(const std::string& bytes) {
        if (bytes.empty()) {
            PortAccess::exited(port(), describe(run_->ended->exit), run_->ended->exit);
        } else if (!cable().drops()) {
            PortAccess::arrived(port(), bytes);
        }
    }

    [[nodiscard]] bool is_busy() const {
        return std::ranges::any_of(devices(), [](const SimDevice* device) {
            return device->deaf() || !device->reading() || device->is_answering() || device->has_hung() ||
                   device->is_winding_up();
        });
    }

    // It is taken to ignore SIGTERM.
    void await_end() {
        if (powerless_) {
            return;
        }
        if (run_->input_has_ended && !is_busy()) {
            for (Connection* const connection : connections_) {
                connection->device.closed(*connection, true);
            }
        }
        // Its `on_disconnect` may just have set timers.
        if (run_->input_has_ended && !is_busy()) {
            exit({});
        } else if (run_->input_has_ended && cable().now() < killed_at_) {
            ending_.set(std::min(killed_at_, cable().now() + std::chrono::milliseconds{10}), [this] { await_end(); });
        } else {
            ending_.set(killed_at_, [this] { exit(killed); });
        }
    }

    void exit(DeviceError::Exit how) {
        if (!running()) {
            return;
        }
        const bool has_unread = std::ranges::any_of(connections_, &Connection::has_unread);
        run_->ended = {how, run_->writes_on_their_way > 0 || run_->ignored_input || has_unread};
        powerless_ = false;
        ending_.cancel();
        input_.clear();
        for (Connection* const connection : std::exchange(connections_, {})) {
            connection->device.closed(*connection, false);
            connection->device.lose_power();
            switched_off_.push_back(&connection->device);
        }
        if (connected_) {
            output_.post(cable().latency()).clear();
        }
        start_when_free();
    }

    Pipe<std::string> input_;
    Pipe<std::string> output_;
    World::Alarm starting_;
    World::Alarm ending_;
    std::shared_ptr<Run> run_;
    std::vector<Connection*> connections_;
    std::vector<SimDevice*> switched_off_;
    Instant killed_at_;
    bool wanted_ = false;
    bool connected_ = false;  // the port belongs to `run_`
    bool powerless_ = false;  // `run_` is about to end with the host
};

}  // namespace sluice::detail
