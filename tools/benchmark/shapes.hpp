// Races of other shapes than the bundled ones, for the benchmark and the tests. All their jobs are of one type, which
// gives a search the least to go on.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "races/race.hpp"

namespace sluice::shapes {

using namespace std::chrono_literals;

using Body = std::function<Result<void>(Scope&)>;

struct Task : races::Racer {
    explicit Task(Body its_body) : body(std::move(its_body)) {}

    Result<void> attempt(Scope& scope) const { return body(scope); }

    Body body;
};

struct Shared {
    int a = 0;
    int b = 0;
    std::string order;
};

// A parent starts them one at a time, yielding between them.
inline Scenario family(std::string name, std::function<std::vector<Body>(Shared&)> make,
                       std::function<bool(const Shared&)> holds = {}) {
    const auto scenario = [make = std::move(make), holds = std::move(holds)](Simulation& sim) {
        sim.boot(Builder<>{}.declare(lanes<races::Lanes>())).value();
        Shared& shared = sim.make<Shared>();
        sim.submit(Task([bodies = make(shared)](Scope& scope) -> Result<void> {
            for (const Body& body : bodies) {
                static_cast<void>(scope.submit(Task(body)));
                SLUICE_TRY(scope.yield());
            }
            return scope.sleep(30s);
        }));
        sim.advance(1min);
        always(sim, !holds || holds(shared), "the end is right");
    };
    return {std::move(name), scenario};
}

// Adds its letter to the order that many times.
inline Body writes(Shared& shared, char letter, int times, const char* object = "order") {
    return [=, &shared](Scope& scope) -> Result<void> {
        for (int time = 0; time < times; ++time) {
            SLUICE_TRY(scope.yield(object));
            shared.order += letter;
        }
        return {};
    };
}

// Two jobs write their letters, and one order is wrong.
inline Scenario exact_order(const std::string& wrong) {
    const auto times = [wrong](char letter) { return static_cast<int>(std::ranges::count(wrong, letter)); };
    return family(
        "order " + wrong,
        [times](Shared& shared) {
            return std::vector{writes(shared, 'a', times('a')), writes(shared, 'b', times('b'))};
        },
        [wrong](const Shared& shared) { return shared.order != wrong; });
}

// The reader must see a first stage done and no second. Every wait is unnamed, and on one line.
inline Scenario two_stages(int writers) {
    return family("two stages, unnamed, " + std::to_string(writers), [writers](Shared& shared) {
        const auto access = [](Scope& scope) { return scope.yield(); };
        std::vector<Body> bodies(writers, [access, &shared](Scope& scope) -> Result<void> {
            SLUICE_TRY(access(scope));
            shared.a = 1;
            SLUICE_TRY(access(scope));
            shared.b = 1;
            return {};
        });
        bodies.emplace_back([&shared](Scope& scope) -> Result<void> {
            SLUICE_TRY(scope.yield());
            always(scope, shared.a == shared.b, "both stages or none");
            return {};
        });
        return bodies;
    });
}

// Every worker passes a check before any acts on it, after some steps of its own.
inline Scenario stampede(int workers) {
    return family(
        "stampede of " + std::to_string(workers),
        [workers](Shared& shared) {
            return std::vector<Body>(workers, [&shared](Scope& scope) -> Result<void> {
                SLUICE_TRY(writes(shared, 'x', 3, "log")(scope));
                SLUICE_TRY(scope.yield("cache"));
                if (shared.a == 0) {
                    SLUICE_TRY(scope.yield("cache"));
                    ++shared.a;
                }
                return {};
            });
        },
        [workers](const Shared& shared) { return shared.a < workers; });
}

// The first job to start is the last to write.
inline Scenario straggler(int others) {
    return family(
        "straggler behind " + std::to_string(others),
        [others](Shared& shared) {
            std::vector<Body> bodies(others + 1, writes(shared, 'b', 3));
            bodies.front() = writes(shared, 'a', 1);
            return bodies;
        },
        [](const Shared& shared) { return shared.order.back() != 'a'; });
}

// The first job to start is the last to end, of several that each take many steps.
inline Scenario reversed(int jobs) {
    std::string wrong;
    for (int job = jobs; job-- > 0;) {
        wrong += static_cast<char>('a' + job);
    }
    return family(
        "ends reversed, " + std::to_string(jobs),
        [jobs](Shared& shared) {
            std::vector<Body> bodies;
            bodies.reserve(jobs);
            for (int job = 0; job < jobs; ++job) {
                bodies.emplace_back([job, &shared](Scope& scope) -> Result<void> {
                    for (int step = 0; step < 10; ++step) {
                        SLUICE_TRY(scope.yield());
                    }
                    return writes(shared, static_cast<char>('a' + job), 1)(scope);
                });
            }
            return bodies;
        },
        [wrong](const Shared& shared) { return shared.order != wrong; });
}

// Many sleeps end exactly at their limits, and every one times out.
inline Scenario timer_ties(int jobs) {
    return family(
        "timer ties, " + std::to_string(jobs),
        [jobs](Shared& shared) {
            return std::vector<Body>(jobs, [&shared](Scope& scope) -> Result<void> {
                shared.a += scope.within(1s, [](Scope& inner) { return inner.sleep(1s); }) ? 1 : 0;
                return {};
            });
        },
        [](const Shared& shared) { return shared.a > 0; });
}

// A cancel comes after the work is done and before its answer, among bystanders.
inline Scenario cancel_at_completion() {
    return family("cancel at completion", [](Shared& shared) {
        std::vector<Body> bodies(5, writes(shared, 'x', 4));
        bodies.emplace_back([&shared](Scope& scope) -> Result<void> {
            auto work = scope.submit(Task([&shared](Scope& inner) -> Result<void> {
                SLUICE_TRY(inner.sleep(1s));
                SLUICE_TRY(writes(shared, 'x', 4)(inner));
                shared.a = 1;
                return inner.yield();
            }));
            SLUICE_TRY(scope.sleep(1s));
            work.cancel();
            const bool cancelled = !work.await();
            always(scope, !cancelled || shared.a == 0, "cancelled work was not done");
            return {};
        });
        return bodies;
    });
}

// The race comes after a hundred other waits, each on an object of its own.
inline Scenario late_race() {
    return family("late race", [](Shared& shared) {
        const auto warm_up = [](Scope& scope) -> Result<void> {
            for (int well = 0; well < 100; ++well) {
                SLUICE_TRY(scope.yield("well " + std::to_string(well)));
            }
            return {};
        };
        const Body writer = [warm_up, &shared](Scope& scope) -> Result<void> {
            SLUICE_TRY(warm_up(scope));
            SLUICE_TRY(scope.yield("a"));
            shared.a = 1;
            SLUICE_TRY(scope.yield("b"));
            shared.b = 1;
            return {};
        };
        const Body reader = [warm_up, &shared](Scope& scope) -> Result<void> {
            SLUICE_TRY(warm_up(scope));
            SLUICE_TRY(scope.yield("b"));
            always(scope, shared.a == shared.b, "both stages or none");
            return {};
        };
        return std::vector{writer, writer, writer, reader};
    });
}

inline std::vector<Scenario> all() {
    return {exact_order("bababa"),
            exact_order("aaaaaaabaaa"),
            exact_order("bbbbbbbbbbaaaaaaaaaa"),
            exact_order("aaaaabbbbbbbbbbaaaaa"),
            exact_order("aaabbbbaaaaabbbb"),
            two_stages(20),
            stampede(20),
            straggler(30),
            reversed(4),
            timer_ties(20),
            cancel_at_completion(),
            late_race()};
}

}  // namespace sluice::shapes
