// A lane catalog for tests, and jobs that wrap lambdas.
//
//     auto handle = sim.submit(task<Lanes::Serial>([&](Scope& scope) -> Result<int> { ... }));
//     auto other = sim.submit(job(task(body)).under({.timeout = 1s, .retries = 2}));
#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <functional>
#include <type_traits>
#include <utility>

#include <sluice/builder.hpp>
#include <sluice/scope.hpp>

namespace sluice::testing {

using namespace std::chrono_literals;

enum class Lanes : std::uint8_t { Any, Serial, Other, Pair, Tight, Open };

constexpr auto lane_catalog(Lanes /*tag*/) {
    return LaneCatalog{
        default_lane(Lanes::Any, "any"),    serial(Lanes::Serial, "serial"),        serial(Lanes::Other, "other"),
        concurrent(Lanes::Pair, "pair", 2), serial(Lanes::Tight, "tight").queue(1), unbounded(Lanes::Open, "open"),
    };
}

inline Builder<> application() { return Builder<>{}.declare(lanes<Lanes>()); }

// One attempt of at most an hour.
template <class Answer, Lanes Lane>
struct Task {
    static constexpr auto name = "task";
    static constexpr auto lane = Lane;
    static constexpr auto policy = Policy{.timeout = 1h};

    std::move_only_function<Answer(Scope&)> body;

    Answer attempt(Scope& scope) { return body(scope); }
};

template <class Answer, Lanes Lane>
struct TidyTask : Task<Answer, Lane> {
    static constexpr auto cleanup_timeout = 10s;
    using Tidied = Result<void, typename Answer::error_type>;

    std::move_only_function<Tidied(Scope&)> tidy;

    Tidied cleanup(Scope& scope) { return tidy(scope); }
};

// `body` returns a Result.
template <Lanes Lane = Lanes::Any, class Body>
Task<std::invoke_result_t<Body&, Scope&>, Lane> task(Body body) {
    return {std::move(body)};
}

// With a cleanup, which has 10 s.
template <Lanes Lane = Lanes::Any, class Body, class Cleanup>
TidyTask<std::invoke_result_t<Body&, Scope&>, Lane> task(Body body, Cleanup cleanup) {
    return {{std::move(body)}, std::move(cleanup)};
}

// A body or a cleanup that only sleeps.
inline auto sleeps(Duration length) {
    return [length](Scope& scope) { return scope.sleep(length); };
}

template <Lanes Lane = Lanes::Any>
auto sleeper(Duration length) {
    return task<Lane>(sleeps(length));
}

// To compare an answer with: `CHECK(answer == refused(Refusal::TimedOut))`.
constexpr std::unexpected<Refusal> refused(Refusal refusal) { return std::unexpected(refusal); }

constexpr Instant at(Duration since_start) { return Instant{since_start}; }

}  // namespace sluice::testing
