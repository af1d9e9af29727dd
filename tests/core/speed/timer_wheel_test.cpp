#include "base/timer_wheel.hpp"

#include <doctest/doctest.h>

#include <deque>
#include <map>
#include <utility>

#include "base/hash.hpp"

namespace timer_wheel_test {

using sluice::Duration;
using sluice::Instant;
using namespace sluice::detail;

// Does the same to a wheel and to a sorted map.
class Twins {
public:
    [[nodiscard]] std::size_t size() const { return sorted_.size(); }

    void add(Duration delay, std::uint64_t order) {
        Timer& timer = timers_.emplace_back();
        timer.due = now_ + delay;
        timer.order = order;
        wheel_.add(timer);
        sorted_.emplace(std::pair{timer.due, order}, &timer);
    }

    bool remove(std::size_t rank) {
        const auto entry = std::next(sorted_.begin(), static_cast<std::ptrdiff_t>(rank));
        Timer& timer = *entry->second;
        sorted_.erase(entry);
        const bool was_held = TimerWheel::holds(timer);
        wheel_.remove(timer);
        return was_held && !TimerWheel::holds(timer) && !timer.linked();
    }

    bool agree_on_earliest() {
        const Timer* const earliest = wheel_.earliest();
        return sorted_.empty() ? earliest == nullptr
                               : earliest != nullptr && earliest->due == sorted_.begin()->first.first;
    }

    bool agree_on_what_is_taken() {
        now_ = wheel_.earliest()->due;
        List<Timer, Step> taken;
        wheel_.take_earliest(taken);
        for (; !sorted_.empty() && sorted_.begin()->first.first == now_; sorted_.erase(sorted_.begin())) {
            if (taken.empty() || &taken.pop_front() != sorted_.begin()->second) {
                return false;
            }
        }
        return taken.empty();
    }

    [[nodiscard]] bool agree_on_size() const {
        std::size_t count = 0;
        wheel_.for_each([&](const Timer& /*timer*/) { return ++count > 0; });
        return count == sorted_.size();
    }

private:
    TimerWheel wheel_;
    std::deque<Timer> timers_;
    std::map<std::pair<Instant, std::uint64_t>, Timer*> sorted_;
    Instant now_;
};

// Half of the timers come in crowds, which make the wheel look ahead of the clock.
bool survives_random_use(std::uint64_t seed) {
    std::uint64_t draws = 0;
    const auto below = [&](std::uint64_t bound) { return scale(combine(seed, ++draws), bound); };
    const auto delay = [&](std::uint64_t bits) { return Duration{static_cast<std::int64_t>(1 + below(1ULL << bits))}; };
    Twins twins;
    bool agreed = true;
    for (int step = 0; step < 1500 && agreed; ++step) {
        const std::uint64_t action = below(200);
        if (action == 0) {
            const Duration far = delay(below(50));
            const std::uint64_t spread = below(20);
            for (int count = 0; count < 80; ++count) {
                twins.add(far + delay(spread), (below(1000) << 32U) + draws);
            }
        } else if (action < 80 || twins.size() == 0) {
            twins.add(delay(below(52)), (below(1000) << 32U) + draws);
        } else if (action < 140) {
            agreed = twins.remove(below(2) == 0 ? 0 : below(twins.size()));
        } else {
            agreed = action < 170 ? twins.agree_on_what_is_taken() : twins.agree_on_earliest();
        }
    }
    agreed = agreed && twins.agree_on_size();
    while (agreed && twins.size() > 0) {
        agreed = twins.agree_on_what_is_taken();
    }
    return agreed && twins.agree_on_earliest();
}

TEST_CASE("the timer wheel gives timers in the order of a sorted map") {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        CHECK(survives_random_use(seed));
    }
}

TEST_CASE("the timer wheel holds a timer that is due at the end of time") {
    Twins twins;
    twins.add(Duration::max(), 2);
    twins.add(Duration::max(), 1);
    twins.add(Duration{1}, 3);
    CHECK(twins.agree_on_what_is_taken());
    CHECK(twins.size() == 2);
    CHECK(twins.agree_on_what_is_taken());
    CHECK(twins.size() == 0);
}

}  // namespace timer_wheel_test
