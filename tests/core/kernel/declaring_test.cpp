// Contract D1, D2, D4 and D5. The mistakes of D3 are in mistakes/.
#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

#include "support/bodies.hpp"

namespace sluice::testing::declaring_test {

using namespace bodies;

template <Lanes Lane>
int most_at_once() {
    int now = 0;
    int most = 0;
    Rig rig;
    for (int count = 0; count < 5; ++count) {
        rig.sim.submit(task<Lane>([&](Scope& scope) {
            most = std::max(most, ++now);
            const OnExit leaves{[&] { --now; }};
            return scope.sleep(1s);
        }));
    }
    rig.sim.advance(10s);
    return most;
}

TEST_CASE("D1: a catalog gives each lane its capacity") {
    CHECK(most_at_once<Lanes::Serial>() == 1);
    CHECK(most_at_once<Lanes::Pair>() == 2);
    CHECK(most_at_once<Lanes::Open>() == 5);
    CHECK(most_at_once<Lanes::Any>() == 5);
}

enum class Sparse : std::int16_t { Narrow = -7, Rest = 900 };

constexpr auto lane_catalog(Sparse /*tag*/) {
    return LaneCatalog{concurrent(Sparse::Narrow, "narrow", 1), default_lane(Sparse::Rest, "rest")};
}

struct Nests {
    static constexpr auto lane = Sparse::Narrow;
    static constexpr Policy policy{.timeout = 1s};

    static Result<void> attempt(Scope& scope) { return scope.submit(Nests{}).await(); }
};

TEST_CASE("D1: width 1 is serial, and enumerators may have any values") {
    Rig rig{Builder<>{}.declare(lanes<Sparse>())};
    CHECK(rig.sim.settle(rig.sim.submit(Nests{})) == refused(Refusal::SelfLane));
}

template <class T>
struct Boxed final {
    using lanes = Sparse;
    static constexpr auto policy = Policy{.timeout = 1s};

    std::unique_ptr<T> content;
    std::string name = "only data";

    Result<std::unique_ptr<T>> attempt(Scope& scope) {
        CHECK(scope.lane() == "rest");
        return std::move(content);
    }
};

TEST_CASE("D2: a job and its answer need only move, and `lanes` means the catalog's default") {
    Rig rig{Builder<>{}.declare(lanes<Sparse>())};
    const auto answer = rig.sim.settle(rig.sim.submit(Boxed<int>{.content = std::make_unique<int>(7)}));
    REQUIRE(answer.has_value());
    CHECK(**answer == 7);
}

TEST_CASE("D2: a job's name is its own, or its type's with no scope or template arguments") {
    Rig rig{application().declare(lanes<Sparse>())};
    rig.sim.submit(sleeper(1s));
    rig.sim.submit(Nests{});
    rig.sim.submit(Boxed<std::pair<int, Nests>>{.content = nullptr});
    Lines names;
    for (const Seen& seen : rig.events.of(EventKind::Submitted)) {
        names.push_back(seen.name);
    }
    CHECK(names == Lines{"task", "Nests", "Boxed"});
}

struct alignas(128) Bulky {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1s};

    std::array<char, 5000> bytes{};

    Result<bool> attempt(Scope& /*scope*/) { return reinterpret_cast<std::uintptr_t>(this) % 128 == 0; }
};

TEST_CASE("D2: a large, over-aligned job keeps its alignment") {
    Rig rig;
    CHECK(rig.sim.settle(rig.sim.submit(Bulky{})) == true);
    CHECK(rig.sim.settle(rig.sim.submit(job(Bulky{}).under({.timeout = 2s}))) == true);
}

struct Wrapped {
    Wrapped(Refusal its_refusal) : refusal(its_refusal) {}
    Refusal refusal;
};

TEST_CASE("D2: any type that a Refusal converts to is an error type") {
    static_assert(AbsorbsRefusal<Refusal> && AbsorbsRefusal<Error> && AbsorbsRefusal<Wrapped> && !AbsorbsRefusal<Flaw>);
    Rig rig;
    const auto answer = rig.run([](Scope& scope) -> Result<int, Wrapped> {
        SLUICE_TRY(scope.sleep(2h));
        return 1;
    });
    REQUIRE_FALSE(answer.has_value());
    CHECK(answer.error().refusal == Refusal::TimedOut);
}

TEST_CASE("D4: catalogs add up, and each keeps its own slots") {
    Rig rig{application().declare(lanes<Foreign>())};
    rig.sim.submit(sleeper<Lanes::Serial>(1s));
    CHECK(rig.sim.settle(rig.sim.submit(Stranger{})) == "single");
    CHECK(rig.sim.now() == at(0s));
}

enum class Clashing : std::uint8_t { Any, Pair };
enum class Nameless : std::uint8_t { Any, Blank };

constexpr auto lane_catalog(Clashing /*tag*/) {
    return LaneCatalog{default_lane(Clashing::Any, "spare"), serial(Clashing::Pair, "pair")};
}
constexpr auto lane_catalog(Nameless /*tag*/) {
    return LaneCatalog{default_lane(Nameless::Any, "spare"), serial(Nameless::Blank, "")};
}

TEST_CASE("D4: a duplicate or empty lane name refuses the boot, and is named") {
    Simulation sim;
    const auto refusal_of = [&](const Builder<>& builder) {
        const auto booted = sim.boot(builder);
        return booted ? "" : booted.error().message;
    };
    CHECK(refusal_of(application().declare(lanes<Clashing>())).contains("'pair'"));
    CHECK(refusal_of(application().declare(lanes<Lanes>())).contains("'any'"));
    CHECK(refusal_of(application().declare(lanes<Nameless>())).contains("lane 2 in the catalog of Nameless"));
    CHECK(sim.settle(sim.submit(sleeper(1s))) == refused(Refusal::Unavailable));

    CHECK(refusal_of(application()).empty());
    CHECK(sim.settle(sim.submit(sleeper(1s))).has_value());
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("D4: after boot the lane set never changes") {
    Builder<> builder = application();
    Rig rig{builder};
    builder.declare(lanes<Foreign>());
    CHECK_FALSE(rig.sim.boot(builder).has_value());
    CHECK(rig.sim.settle(rig.sim.submit(Stranger{})) == refused(Refusal::Unavailable));
    CHECK(rig.run(succeeds).has_value());
}

struct Counting {
    struct Resources {
        int count = 0;
    };
};

Result<int> counts(Scope& scope) { return ++scope.resources<Counting>().count; }

TEST_CASE("D4: a Resources value is copied at each boot") {
    const auto builder = Builder<Counting>{{.count = 10}}.declare(lanes<Lanes>());
    Rig rig{builder};
    CHECK(rig.run(counts) == 11);
    CHECK(rig.run(counts) == 12);
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.run(counts) == 11);
    Rig other{builder};
    CHECK(other.run(counts) == 11);
}

TEST_CASE("D4: a function makes the Resources of each boot") {
    int boots = 0;
    const auto builder = Builder<Counting>{[&] { return Counting::Resources{100 * ++boots}; }}.declare(lanes<Lanes>());
    CHECK(boots == 0);
    Rig rig{builder};
    CHECK(rig.run(counts) == 101);
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.run(counts) == 201);
}

TEST_CASE("D5: a scope gives the lane, the clock and entropy, and cannot be copied or moved") {
    static_assert(!std::is_move_constructible_v<Scope> && !std::is_move_assignable_v<Scope>);
    Rig rig;
    rig.sim.advance(3s);
    const auto drawn = rig.run<Lanes::Pair>([](Scope& scope) -> Result<unsigned> {
        CHECK(scope.lane() == "pair");
        CHECK(scope.now() == at(3s));
        CHECK_THROWS_AS(scope.random(0), Misuse);
        CHECK_THROWS_AS(scope.random(-1), Misuse);
        unsigned values = 0;
        for (int count = 0; count < 200; ++count) {
            values |= 1U << scope.random(5U);
        }
        return values;
    });
    CHECK(drawn == 0b11111U);
}

TEST_CASE("D5: naming another application throws Misuse") {
    Rig rig;
    rig.sim.expect_panic("resources<Counting>() names another application");
    CHECK(rig.run(counts) == refused(Refusal::Panicked));
}

void check_unusable(Scope& scope) {
    CHECK_THROWS_AS(std::ignore = scope.sleep(1s), Misuse);
    CHECK_THROWS_AS(std::ignore = scope.yield(), Misuse);
    CHECK_THROWS_AS(std::ignore = scope.submit(sleeper(1s)), Misuse);
    CHECK_THROWS_AS(std::ignore = scope.within(1s, succeeds), Misuse);
    CHECK_THROWS_AS(std::ignore = scope.uninterrupted(1s, succeeds), Misuse);
}

TEST_CASE("D5: waiting or submitting on any but the running job's innermost scope throws Misuse") {
    Scope* leaked = nullptr;
    Rig rig;
    auto handle = rig.sim.submit(task([&](Scope& scope) -> Result<void> {
        leaked = &scope;
        const auto misuses = [&](Scope& /*inner*/) -> Result<void> {
            check_unusable(scope);
            return {};
        };
        SLUICE_TRY(scope.within(1s, misuses));
        SLUICE_TRY(scope.submit(task(misuses)).await());
        return scope.sleep(2s);
    }));
    rig.sim.advance(1s);
    check_unusable(*leaked);
    CHECK(rig.sim.settle(handle).has_value());
}

}  // namespace sluice::testing::declaring_test
