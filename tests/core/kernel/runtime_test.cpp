// Contract R1 and R2, on one thread. Each case runs on both executors.
#include <optional>
#include <tuple>

#include <sluice/runtime.hpp>

#include "support/bodies.hpp"

namespace sluice::testing::runtime_test {

using namespace bodies;

TEST_CASE_TEMPLATE("R1: jobs run only inside settle, advance or stop, and a job that calls those gets Misuse", Executor,
                   Simulation, Runtime) {
    Lines lines;
    Executor runtime;
    REQUIRE(runtime.boot(application()).has_value());
    auto handle = runtime.submit(task([&](Scope& scope) {
        auto other = runtime.submit(task(succeeds));
        CHECK_THROWS_AS(std::ignore = runtime.settle(other), Misuse);
        CHECK_THROWS_AS(runtime.advance(1ms), Misuse);
        CHECK_THROWS_AS(runtime.stop(), Misuse);
        return logs(lines, "ran")(scope);
    }));
    CHECK(lines.empty());
    CHECK(runtime.settle(handle).has_value());
    CHECK(lines == Lines{"ran"});
}

// Runs jobs until one has written a line.
void run_until_started(RuntimeBase& runtime, const Lines& lines) {
    while (lines.empty()) {
        runtime.advance(1ms);
    }
}

TEST_CASE_TEMPLATE("R2: stop refuses detached work, cancels every job and waits for drains and cleanups", Executor,
                   Simulation, Runtime) {
    Lines lines;
    Executor runtime;
    REQUIRE(runtime.boot(application()).has_value());
    const auto cleanup = [&, work = runtime.work()](Scope& scope) -> Result<void> {
        CHECK(work.submit(task(succeeds)).take() == refused(Refusal::Unavailable));
        SLUICE_TRY(scope.sleep(1ms));
        lines.emplace_back("cleaned up");
        return {};
    };
    auto running = runtime.submit(task<Lanes::Serial>(
        [&](Scope& scope) { return scope.submit(task(logs(lines, "started", 1min), cleanup)).await(); }));
    auto queued = runtime.submit(task<Lanes::Serial>(logs(lines, "queued")));
    run_until_started(runtime, lines);

    runtime.stop();
    CHECK(lines == Lines{"started", "cleaned up"});
    CHECK(running.take() == refused(Refusal::Cancelled));
    CHECK(queued.take() == refused(Refusal::Cancelled));
    runtime.stop();
    CHECK(runtime.settle(runtime.submit(task(succeeds))) == refused(Refusal::Unavailable));
}

TEST_CASE_TEMPLATE("R2: destroying a running runtime stops it, but its unfinished jobs answer Unavailable", Executor,
                   Simulation, Runtime) {
    Lines lines;
    std::optional<Executor> runtime{std::in_place};
    REQUIRE(runtime->boot(application()).has_value());
    const Work work = runtime->work();
    auto unsafe = work.submit(task(sleeps(1min), gives_up));
    auto running = work.submit(task<Lanes::Serial>(logs(lines, "started", 1min), logs(lines, "cleanup", 1ms)));
    auto queued = work.submit(task<Lanes::Serial>(logs(lines, "queued")));
    run_until_started(*runtime, lines);

    runtime.reset();
    CHECK(lines == Lines{"started", "cleanup"});
    CHECK(running.take() == refused(Refusal::Unavailable));
    CHECK(queued.take() == refused(Refusal::Unavailable));
    CHECK(unsafe.take() == refused(Refusal::CleanupFailed));
    CHECK(work.submit(task(succeeds)).take() == refused(Refusal::Unavailable));
}

TEST_CASE_TEMPLATE("R2: a Work belongs to one boot, which is the next if it was taken while there was none", Executor,
                   Simulation, Runtime) {
    Executor runtime;
    runtime.stop();
    const Work early = runtime.work();
    CHECK(runtime.settle(early.submit(task(succeeds))) == refused(Refusal::Unavailable));
    REQUIRE(runtime.boot(application()).has_value());
    CHECK(runtime.settle(early.submit(task(succeeds))).has_value());
    runtime.stop();
    REQUIRE(runtime.boot(application()).has_value());
    CHECK(runtime.settle(early.submit(task(succeeds))) == refused(Refusal::Unavailable));
    CHECK(runtime.settle(runtime.submit(task(succeeds))).has_value());
}

struct Owning {
    using Resources = OnExit;
};

TEST_CASE_TEMPLATE("R2: the resources outlive the last cleanup, and go with the stop", Executor, Simulation, Runtime) {
    Lines lines;
    Executor runtime;
    const auto make = [&] { return OnExit{[&] { lines.emplace_back("resources destroyed"); }}; };
    REQUIRE(runtime.boot(Builder<Owning>{make}.declare(lanes<Lanes>())).has_value());
    runtime.submit(task(logs(lines, "started", 1min), logs(lines, "cleanup", 1ms)));
    run_until_started(runtime, lines);
    runtime.stop();
    CHECK(lines == Lines{"started", "cleanup", "resources destroyed"});
}

}  // namespace sluice::testing::runtime_test
