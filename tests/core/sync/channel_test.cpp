#include <sluice/channel.hpp>

#include <algorithm>
#include <memory>

#include "support/schedules.hpp"

namespace sluice::testing::channels {

std::vector<int> drain(Channel<int>& channel) {
    std::vector<int> all;
    while (const auto message = channel.try_receive()) {
        all.push_back(*message);
    }
    return all;
}

TEST_CASE("a full channel does what it declared, and counts and announces each loss") {
    struct Case {
        WhenFull rule;
        std::vector<int> kept;
        Delivery last;
    };
    for (const Case& expected :
         {Case{WhenFull::Reject, {1, 2}, Delivery::Full}, Case{WhenFull::DropNewest, {1, 2}, Delivery::Dropped},
          Case{WhenFull::DropOldest, {8, 9}, Delivery::Queued}, Case{WhenFull::Sample, {5, 8}, Delivery::Dropped}}) {
        Channel<int> channel{"readings", 2, expected.rule, 3};
        Rig rig;
        const auto last = rig.run([&](Scope& scope) -> Result<Delivery> {
            for (int reading = 1; reading < 9; ++reading) {
                SLUICE_TRY(channel.send(scope, reading));
            }
            return channel.send(scope, 9);
        });
        CHECK(last == expected.last);
        CHECK(drain(channel) == expected.kept);
        CHECK(channel.lost() == 7);
        const auto losses = rig.events.of(EventKind::Lost);
        REQUIRE(losses.size() == 7);
        CHECK(losses.back().name == "readings");
        CHECK(losses.back().value == 7);
    }
}

TEST_CASE("losses outside any job are announced too") {
    Channel<int> channel{"readings", 1, WhenFull::DropOldest};
    Rig rig;
    channel.try_send(1);
    channel.try_send(2);
    CHECK(rig.run([&](Scope& scope) { return channel.receive(scope); }) == 2);
    CHECK(rig.events.count(EventKind::Lost) == 1);
    channel.try_send(3);
    channel.try_send(4);
    CHECK(rig.events.of(EventKind::Lost).back().value == 2);
}

TEST_CASE("a message that was not sent stays with its sender") {
    Channel<std::unique_ptr<int>> channel{"boxes", 1};
    auto box = std::make_unique<int>(2);
    Rig rig;
    CHECK(channel.try_send(std::make_unique<int>(1)) == Delivery::Queued);
    // NOLINTBEGIN(bugprone-use-after-move): that nothing moves is the point
    const auto sends = [&](Scope& scope) {
        return scope.within(5s, [&](Scope& inner) { return channel.send(inner, std::move(box)); });
    };
    CHECK(channel.try_send(std::move(box)) == Delivery::Full);
    CHECK(rig.run(sends) == refused(Refusal::TimedOut));
    rig.sim.after(1s, [&] { channel.close(); });
    CHECK(rig.run(sends) == Delivery::Closed);
    CHECK(channel.try_send(std::move(box)) == Delivery::Closed);
    CHECK(static_cast<bool>(box));
    // NOLINTEND(bugprone-use-after-move)
    CHECK(channel.lost() == 0);
}

TEST_CASE("a closed channel gives what it holds, and then nothing") {
    Channel<int> channel{"readings", 2};
    const auto receives = [&](Scope& scope) { return channel.receive(scope); };
    Rig rig;
    auto first = rig.sim.submit(task(receives));
    auto second = rig.sim.submit(task(receives));
    rig.sim.advance(1s);
    channel.try_send(1);
    channel.close();
    CHECK(rig.sim.settle(first) == 1);
    CHECK(rig.sim.settle(second) == std::nullopt);

    channel = Channel<int>{"readings", 2};
    channel.try_send(2);
    channel.close();
    CHECK(rig.run(receives) == 2);
    CHECK(rig.run(receives) == std::nullopt);
}

TEST_CASE("senders that wait go first, in order") {
    Channel<int> channel{"readings", 1};
    Rig rig;
    for (int message = 1; message <= 4; ++message) {
        rig.sim.submit(task([&, message](Scope& scope) { return channel.send(scope, message); }));
    }
    rig.sim.advance(1s);
    CHECK(channel.try_receive() == 1);
    CHECK(channel.try_send(9) == Delivery::Full);
    CHECK(drain(channel) == std::vector{2, 3, 4});
}

TEST_CASE("with senders and receivers cancelled at random, each message that was sent arrives once") {
    for_many_schedules([](const SimulationOptions& options) {
        Channel<int> channel{"readings", 2};
        std::vector<int> sent;
        std::vector<int> received;
        Rig rig{options};
        for (int pair = 0; pair < 3; ++pair) {
            const auto sender = rig.sim.submit(task([&, pair](Scope& scope) -> Result<void> {
                for (int message = pair * 100;; ++message) {
                    SLUICE_TRY(channel.send(scope, message));
                    sent.push_back(message);
                    SLUICE_TRY(scope.sleep(scope.random(2) * 1s));
                }
            }));
            const auto receiver = rig.sim.submit(task([&](Scope& scope) -> Result<void> {
                while (const auto message = SLUICE_TRY(channel.receive(scope))) {
                    received.push_back(*message);
                    SLUICE_TRY(scope.sleep(scope.random(2) * 1s));
                }
                return {};
            }));
            rig.sim.after((1 + rig.sim.random(3)) * 1s, [job = sender.canceller()] { job.cancel(); });
            rig.sim.after((1 + rig.sim.random(3)) * 1s, [job = receiver.canceller()] { job.cancel(); });
        }
        rig.sim.advance(5s);
        std::ranges::copy(drain(channel), std::back_inserter(received));
        std::ranges::sort(sent);
        std::ranges::sort(received);
        CHECK(sent.size() >= 3);
        CHECK(sent == received);
    });
}

TEST_CASE("a channel with no room, or that samples none, is a misuse") {
    CHECK_THROWS_WITH_AS((Channel<int>{"readings", 0}),
                         "the channel 'readings' has a capacity of 0: give it at least 1", Misuse);
    CHECK_THROWS_AS((Channel<int>{"readings", -1}), Misuse);
    CHECK_THROWS_AS((Channel<int>{"readings", 1, WhenFull::Sample, 0}), Misuse);
}

}  // namespace sluice::testing::channels
