#include <sluice/host_model.hpp>

#include <map>

#include "blocking_call.hpp"
#include "signal_desk.hpp"
#include "sim_executor.hpp"

namespace sluice {
namespace detail {
namespace {

// Each blocking call is a step of the world, so it races with jobs as a thread would.
class SimulatedCalls final : public Part, public CallRunner {
public:
    explicit SimulatedCalls(SimExecutor& executor) : executor_(executor) {}
    ~SimulatedCalls() override { lose_all(); }

    void dispatch(std::shared_ptr<BlockingCall> call, std::shared_ptr<void>* /*pinned*/) override {
        if (!call->begin()) {
            return;
        }
        auto& [name, actor] = *actors_.try_emplace(call->boundary_name).first;
        actor.name = name;
        const Disturbance disturbance = executor_.disturb(actor.name, call->what);
        const std::uint64_t number = call->number;
        flights_.emplace(number, Flight{.call = std::move(call), .actor = &actor, .fails = disturbance.fails});
        after(number, disturbance.delay, &SimulatedCalls::run);
    }

    void interrupted(BlockingCall& call) override {
        if (flights_.at(call.number).interruptible) {
            after(call.number, {}, &SimulatedCalls::finish_call);
        }
    }

    void power_lost() override { lose_all(); }

    void block_for(Duration length) {
        if (!blocked_) {
            throw Misuse("block_for() is for a model's function while a Boundary or an Sdk calls it");
        }
        *blocked_ += std::max(length, Duration{});
    }

private:
    struct Flight {
        std::shared_ptr<BlockingCall> call;
        Actor* actor;
        bool fails;
        bool interruptible = false;
    };

    void after(std::uint64_t number, Duration delay, void (SimulatedCalls::*step)(std::uint64_t)) {
        if (delay != Duration::max()) {
            executor_.world.at(*flights_.at(number).actor, executor_.now() + delay, [this, number, step] {
                if (flights_.contains(number)) {
                    (this->*step)(number);
                }
            });
        }
    }

    void run(std::uint64_t number) {
        Flight& flight = flights_.at(number);
        blocked_ = Duration{};
        executor_.running_call = flight.call.get();
        flight.fails ? flight.call->fail(Trouble::Exception, "a fault was injected") : flight.call->run();
        executor_.running_call = nullptr;
        const Duration blocked = *std::exchange(blocked_, std::nullopt);
        if (blocked == Duration{}) {
            return finish_call(number);
        }
        flight.call->returned = false;
        flight.interruptible = blocked != Duration::max();
        after(number, blocked, &SimulatedCalls::finish_call);
    }

    void finish_call(std::uint64_t number) {
        const std::shared_ptr<BlockingCall> call = std::move(flights_.extract(number).mapped().call);
        call->returned = true;
        call->end();
    }

    // The threads die with the process.
    void lose_all() {
        for (auto& [number, flight] : std::exchange(flights_, {})) {
            flight.call->fail(Trouble::WorkerLost, "the power was lost");
        }
    }

    SimExecutor& executor_;
    std::map<std::string, Actor> actors_;
    std::map<std::uint64_t, Flight> flights_;
    std::optional<Duration> blocked_;  // while a model's function runs
};

}  // namespace

CallRunner& SimExecutor::call_runner() { return part<SimulatedCalls>(); }

}  // namespace detail

void block_for(Simulation& sim, Duration length) {
    detail::executor_of(sim).part<detail::SimulatedCalls>().block_for(length);
}

void send_signal(Simulation& sim, ProcessSignal signal) {
    detail::SimExecutor& executor = detail::executor_of(sim);
    if (executor.signal_desk != nullptr && executor.signal_desk->catches(signal)) {
        executor.signal_desk->deliver(signal);
    } else if (executor.kernel.state() != detail::Kernel::State::Down) {
        executor.kernel.announce(EventKind::Note, {"signal", to_string(signal)});
        sim.crash();
    }
}

}  // namespace sluice
