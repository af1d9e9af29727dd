// One set of rules, run against every kind of wait.
#include <sluice/channel.hpp>
#include <sluice/flag.hpp>
#include <sluice/mutex.hpp>
#include <sluice/periodic.hpp>
#include <sluice/runtime.hpp>

#include "support/schedules.hpp"

namespace sluice::testing::waits {

// Each blocks until `open()`, and `taken()` says whether a wait has used up what that gave.
struct Locking {
    std::optional<Mutex> object{"thing"};
    std::optional<Mutex::Guard> outside = object->try_lock();
    std::optional<Mutex::Guard> got;

    void open() { outside.reset(); }
    Result<void> wait(Scope& scope) {
        got.emplace(SLUICE_TRY(object->lock(scope)));
        return {};
    }
    [[nodiscard]] bool taken() const { return object->locked(); }
};

struct Flagging {
    std::optional<Flag> object{"thing"};
    bool got = false;

    void open() { object->set(); }
    Result<void> wait(Scope& scope) {
        SLUICE_TRY(object->wait(scope));
        got = true;
        return {};
    }
    [[nodiscard]] bool taken() const { return got; }
};

struct Watching {
    std::optional<Watch<int>> object{"thing"};
    std::uint64_t seen = 0;

    void open() { object->set(1); }
    Result<void> wait(Scope& scope) {
        SLUICE_TRY(object->changed(scope, seen));
        return {};
    }
    [[nodiscard]] bool taken() const { return seen != 0; }
};

struct Receiving {
    std::optional<Channel<int>> object{std::in_place, "thing", 1};

    void open() { object->try_send(1); }
    Result<void> wait(Scope& scope) {
        SLUICE_TRY(object->receive(scope));
        return {};
    }
    [[nodiscard]] bool taken() const { return object->size() == 0; }
};

struct Sending {
    std::optional<Channel<int>> object{std::in_place, "thing", 1};

    Sending() { object->try_send(1); }
    void open() { CHECK(object->try_receive() == 1); }
    Result<void> wait(Scope& scope) {
        SLUICE_TRY(object->send(scope, 2));
        return {};
    }
    [[nodiscard]] bool taken() const { return object->size() == 1; }
};

template <class Kind>
auto waiter(Kind& kind) {
    return task([&kind](Scope& scope) { return kind.wait(scope); });
}

TEST_CASE_TEMPLATE_DEFINE("every wait keeps the rules of waiting", Kind, rules) {
    Kind kind;

    SUBCASE("it ends when the scenario acts, and not before") {
        Rig rig;
        auto job = rig.sim.submit(waiter(kind));
        rig.sim.advance(1s);
        CHECK_FALSE(job.done());
        kind.open();
        CHECK(rig.sim.settle(job).has_value());
        CHECK(rig.sim.now() == at(1s));
        CHECK(kind.taken());
    }
    SUBCASE("it ends when the world acts") {
        Rig rig;
        rig.sim.after(2s, [&] { kind.open(); });
        CHECK(rig.sim.settle(rig.sim.submit(waiter(kind))).has_value());
        CHECK(rig.sim.now() == at(2s));
    }
    SUBCASE("one that is ready lets others run, and names its object") {
        bool other_ran = false;
        bool other_ran_first = false;
        Rig rig;
        kind.open();
        auto job = rig.sim.submit(task([&](Scope& scope) {
            const auto result = kind.wait(scope);
            other_ran_first = other_ran;
            return result;
        }));
        rig.sim.submit(task([&](Scope&) -> Result<bool> { return other_ran = true; }));
        CHECK(rig.sim.settle(job).has_value());
        CHECK(other_ran_first);
        CHECK(rig.events.of(EventKind::Waiting).at(0).name == "thing");
    }
    SUBCASE("a marked scope refuses it although it is ready") {
        Rig rig;
        kind.open();
        const auto answer = rig.run_under({.timeout = 1s}, [&](Scope& scope) {
            CHECK(scope.sleep(2s) == refused(Refusal::TimedOut));
            CHECK(kind.wait(scope) == refused(Refusal::TimedOut));
            return Result<void>{};
        });
        CHECK(answer == refused(Refusal::TimedOut));
        CHECK_FALSE(kind.taken());
    }
    SUBCASE("a cancel that comes first takes nothing") {
        Rig rig;
        auto job = rig.sim.submit(waiter(kind));
        rig.sim.advance(1s);
        job.cancel();
        kind.open();
        CHECK(rig.sim.settle(job) == refused(Refusal::Cancelled));
        CHECK_FALSE(kind.taken());
    }
    SUBCASE("a wake that comes first wins over a cancel") {
        Rig rig;
        auto job = rig.sim.submit(waiter(kind));
        rig.sim.advance(1s);
        kind.open();
        job.cancel();
        CHECK(rig.sim.settle(job).has_value());
    }
    SUBCASE("under any schedule it has taken something exactly if it succeeded") {
        int successes = 0;
        int refusals = 0;
        for_many_schedules([&](const SimulationOptions& options) {
            Kind raced;
            Rig rig{options};
            auto job = rig.sim.submit(waiter(raced));
            rig.sim.after(0s, [&] { raced.open(); });
            rig.sim.after(0s, [&] { rig.sim.after(0s, [&] { job.cancel(); }); });
            rig.sim.advance(1s);
            const bool succeeded = job.take().has_value();
            CHECK(succeeded == raced.taken());
            ++(succeeded ? successes : refusals);
        });
        CHECK(successes > 0);
        CHECK(refusals > 0);
    }
    SUBCASE("destroying the object refuses it") {
        for_many_schedules([&](const SimulationOptions& options) {
            Kind doomed;
            Rig rig{options};
            auto job = rig.sim.submit(task([&](Scope& scope) {
                rig.sim.after(0s, [&] { doomed.object.reset(); });
                return doomed.wait(scope);
            }));
            CHECK(rig.sim.settle(job) == refused(Refusal::Unavailable));
        });
    }
    SUBCASE("the object may go between the wake and the job's next step") {
        Rig rig;
        auto job = rig.sim.submit(waiter(kind));
        rig.sim.advance(1s);
        kind.open();
        kind.object.reset();
        CHECK(rig.sim.settle(job).has_value());
    }
    SUBCASE("the object may move while a job waits") {
        Rig rig;
        auto job = rig.sim.submit(waiter(kind));
        rig.sim.advance(1s);
        auto elsewhere = std::move(*kind.object);
        kind.object.emplace(std::move(elsewhere));
        kind.open();
        CHECK(rig.sim.settle(job).has_value());
    }
    SUBCASE("a power loss takes nothing, and the object works after the reboot") {
        Rig rig;
        auto before = rig.sim.submit(waiter(kind));
        rig.sim.advance(1s);
        REQUIRE(rig.sim.reboot().has_value());
        CHECK(before.take() == refused(Refusal::Unavailable));
        kind.open();
        CHECK_FALSE(kind.taken());
        CHECK(rig.sim.settle(rig.sim.submit(waiter(kind))).has_value());
    }
    SUBCASE("it works in production") {
        Runtime runtime;
        REQUIRE(runtime.boot(application()).has_value());
        auto job = runtime.submit(waiter(kind));
        runtime.advance(1ms);
        CHECK_FALSE(job.done());
        kind.open();
        CHECK(runtime.settle(job).has_value());
    }
}
TEST_CASE_TEMPLATE_INVOKE(rules, Locking, Flagging, Watching, Receiving, Sending);

TEST_CASE_TEMPLATE("a wait that nothing can end is a deadlock that names the object", Kind, Flagging, Watching,
                   Receiving, Sending) {
    Kind kind;
    Rig rig;
    rig.expected = Verdict::Deadlock;
    CHECK(rig.sim.settle(rig.sim.submit(waiter(kind))) == refused(Refusal::TimedOut));
    CHECK(mentions(rig.sim.finish().message, "task#1 waits for 'thing'"));
}

TEST_CASE("an object without a name, or one that was moved from, is a misuse") {
    CHECK_THROWS_AS(Mutex{""}, Misuse);
    CHECK_THROWS_AS(Flag{""}, Misuse);
    CHECK_THROWS_AS((Channel<int>{"", 1}), Misuse);
    CHECK_THROWS_AS((Periodic{"", 1s}), Misuse);
    Flag flag{"flag"};
    const Flag other = std::move(flag);
    CHECK_THROWS_AS(flag.set(), Misuse);  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

}  // namespace sluice::testing::waits
