#include <sluice/host_model.hpp>

#include <map>

#include "call_host.hpp"
#include "devices/blocking_call.hpp"
#include "kernel/signal_router.hpp"
#include "sim_executor.hpp"

namespace sluice {
namespace detail {
namespace {

// Each blocking call is a step of the world, so it races with jobs as a thread would.
class SimulatedCalls final : public Extension, public CallRunner {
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
        calls_.emplace(number, RunningCall{.call = std::move(call), .actor = &actor, .fails = disturbance.fails});
        after(number, disturbance.delay, &SimulatedCalls::run);
    }

    void interrupt(BlockingCall& call, const std::function<void()>& function) override {
        if (const auto host = hosts.find(call.boundary_name); host != hosts.end()) {
            return host->second->interrupt(function);
        }
        if (calls_.at(call.number).interruptible) {
            after(call.number, {}, &SimulatedCalls::finish_call);
        }
        function();
    }

    void power_lost() override { lose_all(); }

    void block_for(Duration length) {
        if (!blocked_) {
            throw Misuse("block_for() is for a model's function while a Boundary or an Sdk calls it");
        }
        *blocked_ += std::max(length, Duration{});
    }

    std::map<std::string, CallHost*> hosts;  // by the boundary's name

private:
    struct RunningCall {
        std::shared_ptr<BlockingCall> call;
        Actor* actor;
        bool fails;
        bool interruptible = false;
    };

    void after(std::uint64_t number, Duration delay, void (SimulatedCalls::*step)(std::uint64_t)) {
        if (delay != Duration::max()) {
            executor_.world.at(*calls_.at(number).actor, executor_.now() + delay, [this, number, step] {
                if (calls_.contains(number)) {
                    (this->*step)(number);
                }
            });
        }
    }

    void run(std::uint64_t number) {
        RunningCall& running = calls_.at(number);
        if (const auto host = hosts.find(running.call->boundary_name); host != hosts.end() && !running.fails) {
            return run_in(*host->second, running.call);
        }
        blocked_ = Duration{};
        executor_.running_call = running.call.get();
        running.fails ? running.call->fail(Trouble::Exception, "a fault was injected") : running.call->run();
        executor_.running_call = nullptr;
        const Duration blocked = *std::exchange(blocked_, std::nullopt);
        if (blocked == Duration{}) {
            return finish_call(number);
        }
        running.call->returned = false;
        running.interruptible = blocked != Duration::max();
        after(number, blocked, &SimulatedCalls::finish_call);
    }

    void run_in(CallHost& host, const std::shared_ptr<BlockingCall>& call) {
        host.run([&running = *call] { running.run(); },
                 [this, call](bool returned) {
                     if (!calls_.contains(call->number)) {
                         return;
                     }
                     if (!returned) {
                         call->fail(Trouble::WorkerLost, "the guest that ran it has ended");
                     }
                     after(call->number, {}, &SimulatedCalls::finish_call);
                 });
    }

    void finish_call(std::uint64_t number) {
        const std::shared_ptr<BlockingCall> call = std::move(calls_.extract(number).mapped().call);
        call->returned = true;
        call->end();
    }

    // The threads die with the process.
    void lose_all() {
        for (auto& [number, running] : std::exchange(calls_, {})) {
            running.call->fail(Trouble::WorkerLost, "the power was lost");
        }
    }

    SimExecutor& executor_;
    std::map<std::string, Actor> actors_;
    std::map<std::uint64_t, RunningCall> calls_;
    std::optional<Duration> blocked_;  // while a model's function runs
};

}  // namespace

void set_call_host(SimExecutor& executor, const std::string& boundary, CallHost& host) {
    executor.extension<SimulatedCalls>().hosts.insert_or_assign(boundary, &host);
}

CallRunner& SimExecutor::call_runner() { return extension<SimulatedCalls>(); }

}  // namespace detail

void block_for(Simulation& sim, Duration length) {
    detail::executor_of(sim).extension<detail::SimulatedCalls>().block_for(length);
}

void send_signal(Simulation& sim, ProcessSignal signal) {
    detail::SimExecutor& executor = detail::executor_of(sim);
    if (auto* const router = detail::SignalRouter::of(executor.kernel); router != nullptr && router->catches(signal)) {
        router->deliver(signal);
    } else if (executor.kernel.state() != detail::Kernel::State::Down) {
        executor.kernel.announce(EventKind::Note, {"signal", to_string(signal)});
        sim.crash();
    }
}

}  // namespace sluice
