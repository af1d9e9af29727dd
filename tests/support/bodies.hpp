// Small bodies and probes that the tests of the contract are put together from.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "rig.hpp"

namespace sluice::testing::bodies {

enum class Flaw : std::uint8_t { Noisy, Fatal };
using Error = std::variant<Refusal, Flaw>;
using Lines = std::vector<std::string>;
using Times = std::vector<Instant>;

inline std::unexpected<Error> error(Error held) { return std::unexpected(held); }

inline Result<void> succeeds(Scope& /*scope*/) { return {}; }
inline Result<void, Error> fails(Scope& /*scope*/) { return error(Flaw::Noisy); }
inline Result<void> throws(Scope& /*scope*/) { throw std::runtime_error("lamp on fire"); }
// As a cleanup, it makes its job answer CleanupFailed.
inline Result<void> gives_up(Scope& /*scope*/) { return refused(Refusal::Unavailable); }

// Adds a line when it starts, and then sleeps.
inline auto logs(Lines& lines, std::string line, Duration length = {}) {
    return [&lines, line = std::move(line), length](Scope& scope) {
        lines.push_back(line);
        return scope.sleep(length);
    };
}

// Sleeps in a section that no cancel enters.
inline auto insists(Duration length) {
    return [length](Scope& scope) { return scope.uninterrupted(1h, sleeps(length)); };
}

// Once started, it takes that long to settle after a cancel.
template <Lanes Lane = Lanes::Any>
auto slow_to_end(Duration length) {
    return task<Lane>(sleeps(30min), sleeps(length));
}

// Submits a child whose handle is of no interest.
void spawn(Scope& scope, auto child) { [[maybe_unused]] const auto dropped = scope.submit(std::move(child)); }

// Calls a function when it is destroyed, unless it was moved from.
class OnExit {
public:
    explicit OnExit(std::move_only_function<void()> action) : action_(std::move(action)) {}
    OnExit(OnExit&& other) noexcept : action_(std::exchange(other.action_, nullptr)) {}
    OnExit& operator=(OnExit&&) = delete;
    ~OnExit() {
        if (action_) {
            action_();
        }
    }

private:
    std::move_only_function<void()> action_;
};

// Submits the job, cancels it after `delay`, and gives its answer.
auto cancelled_after(Rig& rig, Duration delay, auto job) {
    auto handle = rig.sim.submit(std::move(job));
    rig.sim.advance(delay);
    handle.cancel();
    return rig.sim.settle(handle);
}

// A lane of a catalog that `application()` does not declare.
enum class Foreign : std::uint8_t { Any, Single };

constexpr auto lane_catalog(Foreign /*tag*/) {
    return LaneCatalog{default_lane(Foreign::Any, "foreign"), serial(Foreign::Single, "single")};
}

struct Stranger {
    static constexpr auto lane = Foreign::Single;
    static constexpr Policy policy{.timeout = 1s};

    static Result<std::string> attempt(Scope& scope) { return std::string{scope.lane()}; }
};

}  // namespace sluice::testing::bodies
