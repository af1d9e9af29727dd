#include "wall_clock.hpp"

#include <string>

#include "sim_executor.hpp"

namespace sluice {
namespace detail {
namespace {

constexpr std::int64_t parts_per_million = 1'000'000;

class WallClock final : public Extension {
public:
    explicit WallClock(const SimExecutor& executor) : kernel_(executor.kernel) {}

    [[nodiscard]] WallTime read() const {
        // In two parts, so that the product is exact and fits.
        const Duration elapsed = kernel_.clock.time() - set_at_;
        const Duration gained = (Duration{elapsed.count() / parts_per_million} * skew_) +
                                Duration{elapsed.count() % parts_per_million * skew_ / parts_per_million};
        return set_to_ + (elapsed + gained);
    }

    void set(const WallTime& time) {
        set_to_ = time;
        set_at_ = kernel_.clock.time();
    }

    void skew(std::int64_t ppm) {
        set(read());
        skew_ = ppm;
    }

private:
    const Kernel& kernel_;
    WallTime set_to_{.since_1970 = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}.time_since_epoch()};
    Instant set_at_;
    std::int64_t skew_ = 0;
};

}  // namespace

WallTime SimExecutor::wall_time() { return extension<WallClock>().read(); }

void set_wall_clock(SimExecutor& executor, const WallTime& time) {
    executor.extension<WallClock>().set(time);
    executor.kernel.announce(EventKind::Note, {"wall clock", "set to " + to_string(time)});
}

}  // namespace detail

WallTime Simulation::wall_time() const { return executor().wall_time(); }

void Simulation::set_wall_clock(const WallTime& time) {
    if (time.uncertainty < Duration{}) {
        throw Misuse("set_wall_clock() was given an uncertainty of " + to_string(time.uncertainty) +
                     ": give zero or more");
    }
    detail::set_wall_clock(detail::executor_of(*this), time);
}

void Simulation::step_wall_clock(Duration by) { set_wall_clock(wall_time() + by); }

void Simulation::skew_wall_clock(std::int64_t ppm) {
    if (ppm < -detail::parts_per_million || ppm > detail::parts_per_million) {
        throw Misuse("skew_wall_clock() was given " + std::to_string(ppm) +
                     " parts per million: give from -1000000, which stops the clock, to 1000000");
    }
    detail::executor_of(*this).extension<detail::WallClock>().skew(ppm);
    executor().kernel.announce(EventKind::Note, {"wall clock", "gains " + std::to_string(ppm) + " ppm"});
}

}  // namespace sluice
