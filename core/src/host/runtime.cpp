// The production executor: the monotonic clock, the system's entropy, and the oldest step first.
#include <sluice/runtime.hpp>

#include <sys/random.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include "executor.hpp"

namespace sluice {
namespace detail {
namespace {

class HostExecutor final : public Executor {
public:
    HostExecutor() {
        kernel.gate = std::make_shared<Gate>(kernel);
        if (getentropy(&entropy_, sizeof entropy_) != 0) {
            throw std::system_error(errno, std::system_category(), "getentropy");
        }
    }

    void record(const Event& /*event*/, const Caption& /*caption*/) override {}
    Instant now() override { return Instant{std::chrono::steady_clock::now() - started_}; }
    void offer(Step& step) override { ready_.push_back(step); }
    void withdraw(Step& step) override { step.unlink(); }

    Step* next() override {
        kernel.release_due(now());
        return ready_.empty() || kernel.drained() || met() ? nullptr : &ready_.pop_front();
    }

    std::uint64_t draw(std::uint64_t /*who*/, std::uint64_t /*nth*/, std::uint64_t bound,
                       const Name& /*label*/) override {
        return scale(combine(entropy_, ++draws_), bound);
    }

    void drive(const Goal& goal) override {
        goal_ = goal;
        for (kernel.run(); !met(); kernel.run()) {
            const Instant until =
                std::min(kernel.next_due().value_or(Instant::max()), goal.time.value_or(Instant::max()));
            std::this_thread::sleep_for(std::chrono::nanoseconds{until - now()});
        }
    }

private:
    [[nodiscard]] bool met() const {
        if (goal_.answer != nullptr) {
            return goal_.answer->done.load(std::memory_order_relaxed);
        }
        return goal_.time ? kernel.time() >= *goal_.time && ready_.empty() : kernel.state() == Kernel::State::Down;
    }

    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    List<Step> ready_;
    Goal goal_;
    std::uint64_t entropy_ = 0;
    std::uint64_t draws_ = 0;
};

}  // namespace
}  // namespace detail

Runtime::Runtime() : RuntimeBase(std::make_unique<detail::HostExecutor>()) {}

Runtime::~Runtime() { shut_down(); }

}  // namespace sluice
