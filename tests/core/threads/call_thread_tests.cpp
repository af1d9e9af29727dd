// The threads that blocking calls run on.
#include <unistd.h>

#include <set>
#include <vector>

#include "core/host/stand.hpp"

namespace sluice::testing::call_thread_tests {

auto asks_thread(const Boundary& boundary) {
    return task([boundary](Scope& scope) { return boundary.call(scope, "gettid", gettid); });
}

TEST_CASE("the pool runs no more calls at once than it has threads, and reuses them") {
    Production host{application(), {.hold_limit = Duration::max(), .pool_threads = 2}};
    const auto stand = std::make_shared<Stand>(host.runtime);
    std::vector<Handle<int, DeviceError>> jobs;
    jobs.reserve(4);
    for (int index = 0; index < 4; ++index) {
        jobs.push_back(host.runtime.submit(moves({"stand", stand, OnCancel::StopBeforeDispatch}, index)));
    }
    REQUIRE(run_until(host.runtime, [&] { return stand->calls == 2; }));
    host.runtime.advance(10ms);
    jobs[2].cancel();
    CHECK(host.runtime.settle(jobs[2]).error() == Refusal::Cancelled);
    CHECK(stand->calls == 2);
    stand->released = true;
    CHECK(host.runtime.settle(jobs[3]) == 3);
    CHECK(stand->calls == 3);

    std::set<int> threads;
    for (int round = 0; round < 20; ++round) {
        threads.insert(host.runtime.settle(host.runtime.submit(asks_thread({"any", OnCancel::Drain}))).value());
    }
    CHECK(threads.size() <= 2);
    CHECK(!threads.contains(gettid()));
}

TEST_CASE("a pinned boundary keeps one thread of its own, from one runtime to the next") {
    const Boundary pinned{"camera", OnCancel::Drain, {.pinned = true}};
    std::set<int> own;
    for (int round = 0; round < 3; ++round) {
        Production host;
        own.insert(host.runtime.settle(host.runtime.submit(asks_thread(pinned))).value());
        CHECK(!own.contains(host.runtime.settle(host.runtime.submit(asks_thread({"any", OnCancel::Drain}))).value()));
    }
    CHECK(own.size() == 1);
}

TEST_CASE("a hung device takes one thread however often it is called, and the pool still serves the others") {
    Production host{application(), {.hold_limit = Duration::max(), .pool_threads = 1}};
    const auto stand = std::make_shared<Stand>(host.runtime);
    const Sdk<Stand> sdk{"stand", stand, OnCancel::StopWaiting, {.hung_after = 5ms}};
    auto first = host.runtime.submit(moves(sdk, 0));
    CHECK(host.runtime.settle(host.runtime.submit(asks_thread({"other", OnCancel::Drain}))).has_value());
    for (int round = 0; round < 50; ++round) {
        CHECK(failed_as(host.runtime.settle(host.runtime.submit(moves(sdk, 0))), Trouble::WorkerLost, Effect::NotSent));
    }
    CHECK(soon([&] { return stand->calls == 1; }));
    stand->released = true;
    CHECK(run_until(host.runtime, [&] { return !sdk.quarantined(); }));
}

TEST_CASE("a call may outlive its runtime and its boundary, and frees its object when it returns") {
    for (const bool pinned : {false, true}) {
        std::shared_ptr<Stand> stand;
        {
            Production host;
            stand = std::make_shared<Stand>(host.runtime);
            host.runtime.submit(moves({"stand", stand, OnCancel::StopWaiting, {.pinned = pinned}}, 1));
            REQUIRE(run_until(host.runtime, [&] { return stand->calls == 1; }));
        }
        CHECK(stand.use_count() == 2);
        stand->released = true;
        CHECK(soon([&] { return stand.use_count() == 1; }));
    }
}

TEST_CASE("an interrupt that came too early is repeated") {
    Production host;
    const auto stand = std::make_shared<Stand>(host.runtime);
    const auto deaf_at_first = [](Stand& it) { it.released = ++it.aborts > 1; };
    auto move = host.runtime.submit(moves({"stand", stand, OnCancel::Interrupt, {}, deaf_at_first}, 1));
    REQUIRE(run_until(host.runtime, [&] { return stand->calls == 1; }));
    move.cancel();
    CHECK(host.runtime.settle(move).error() == Refusal::Cancelled);
    CHECK(stand->aborts >= 2);
}

}  // namespace sluice::testing::call_thread_tests
