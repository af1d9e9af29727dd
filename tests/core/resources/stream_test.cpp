#include <sluice/stream.hpp>

#include "support/schedules.hpp"
#include "troubled_storage.hpp"

namespace sluice::testing::streaming {

struct Reading {
    std::uint64_t index = 0;
};

// About a thousand bytes when it spills.
struct Frame {
    std::string pixels;

    static Frame numbered(std::uint64_t number) { return {std::to_string(number) + std::string(990, '.')}; }
};

struct Camera {
    struct Resources {
        Streams telemetry;
    };
};

template <class... Types>
Builder<Camera> camera(StreamLine<Types>... lines) {
    return Builder<Camera>{}
        .declare(lanes<Lanes>())
        .declare(streams(&Camera::Resources::telemetry, std::move(lines)...));
}

template <class T>
Stream<T> stream_of(Rig& rig) {
    return rig.run([](Scope& scope) -> Result<Stream<T>> { return scope.resources<Camera>().telemetry.of<T>(); })
        .value();
}

template <class T>
auto reads(Subscription<T>& subscription, std::size_t most = 1024) {
    return [&subscription, most](Scope& scope) { return subscription.read(scope, most); };
}

struct Small {
    void publish(std::uint64_t count) const {
        for (; count > 0; --count) {
            readings.publish({readings.published()});
        }
    }

    Rig rig{camera(stream<Reading>("readings", 4))};
    Stream<Reading> readings = stream_of<Reading>(rig);
};

TEST_CASE_FIXTURE(Small, "every subscriber gets each row from its subscription on, with its number and time") {
    publish(1);
    auto first = readings.subscribe();
    auto second = readings.subscribe();
    auto waits = rig.sim.submit(task(reads(first)));
    rig.sim.advance(1s);
    CHECK_FALSE(waits.done());
    publish(3);
    CHECK(rig.sim.settle(waits).value().rows.size() == 3);
    CHECK(second.backlog() == 3);
    const Batch<Reading> some = rig.run(reads(second, 2)).value();
    CHECK(some.missed == 0);
    REQUIRE(some.rows.size() == 2);
    CHECK(some.rows[1].number == 2);
    CHECK(some.rows[1].value.index == 2);
    CHECK(some.rows[1].time == at(1s));
    CHECK(second.backlog() == 1);
}

TEST_CASE_FIXTURE(Small, "a subscriber that falls out of the window is told what it missed") {
    auto slow = readings.subscribe();
    publish(10);
    const Batch<Reading> batch = rig.run(reads(slow)).value();
    CHECK(batch.missed == 6);
    CHECK(batch.rows.front().value.index == 6);
    CHECK(slow.missed() == 6);
    CHECK(rig.events.of(EventKind::Lost).at(0).name == "readings");
    auto late = readings.subscribe_from(5);
    CHECK(rig.run(reads(late)).value().missed == 1);
    CHECK(readings.subscribe_from(99).backlog() == 0);
}

TEST_CASE_FIXTURE(Small, "a source can rest until there is demand") {
    auto source = rig.sim.submit(task([&](Scope& scope) {
        return readings.demand().until(scope, [](std::size_t subscribers) { return subscribers > 0; });
    }));
    rig.sim.advance(1s);
    CHECK_FALSE(source.done());
    {
        const auto subscription = readings.subscribe();
        CHECK(rig.sim.settle(source) == 1);
        CHECK(readings.subscribe().demand().get() == 2);
    }
    CHECK(readings.demand().get() == 0);
}

TEST_CASE_FIXTURE(Small, "a refused read takes nothing, and one whose subscription goes is refused") {
    std::optional subscription{readings.subscribe()};
    auto cancelled = rig.sim.submit(task(reads(*subscription)));
    rig.sim.advance(1s);
    cancelled.cancel();
    publish(1);
    CHECK(rig.sim.settle(cancelled).error() == Refusal::Cancelled);
    CHECK(rig.run(reads(*subscription)).value().rows.size() == 1);
    rig.sim.after(1s, [&] { subscription.reset(); });
    CHECK(rig.run(reads(*subscription)).error() == Refusal::Unavailable);
}

TEST_CASE_FIXTURE(Small, "a stream belongs to its boot") {
    auto subscription = readings.subscribe();
    publish(2);
    REQUIRE(rig.sim.reboot().has_value());
    publish(1);
    CHECK(readings.published() == 2);
    CHECK(rig.run(reads(subscription)).error() == Refusal::Unavailable);
    CHECK(stream_of<Reading>(rig).published() == 0);
}

TEST_CASE_FIXTURE(Small, "asking for a type that no stream carries, or for no rows, is a misuse") {
    auto subscription = readings.subscribe();
    const auto misuses = [&](Scope& scope) -> Result<void> {
        CHECK_THROWS_AS(static_cast<void>(scope.resources<Camera>().telemetry.of<Frame>()), Misuse);
        CHECK_THROWS_AS(static_cast<void>(Streams{}.of<Reading>()), Misuse);
        CHECK_THROWS_AS(subscription.read(scope, 0).value(), Misuse);
        return {};
    };
    CHECK(rig.run(misuses).has_value());
}

TEST_CASE("a catalog that makes no sense refuses the boot, and says why") {
    MemoryStorage notes{"someone's notes", "notes.txt"};
    MemoryStorage disk;
    Simulation sim;
    const auto why = [&](Builder<Camera> builder) { return sim.boot(std::move(builder)).error().message; };
    const auto second = streams(&Camera::Resources::telemetry, stream<Frame>("a", 1));
    CHECK(mentions(why(camera(stream<Reading>("a", 1)).declare(second)), "id 'a' is a duplicate"));
    CHECK(mentions(why(camera(stream<Frame>("a", 1), stream<Frame>("b", 1))), "'a' and 'b' both carry Frame"));
    CHECK(mentions(why(camera(stream<Frame>("a", 0))), "'a' has a window of 0 rows"));
    CHECK(mentions(why(camera(stream<Frame>("", 1))), "empty id"));
    CHECK(mentions(why(camera(stream<Frame>("a", 1).spill_to(disk, 0))), "spill limit of 0"));
    CHECK(mentions(why(camera(stream<Frame>("a", 1).spill_to(nullptr, 9))), "null storage"));
    CHECK(mentions(why(camera(stream<Frame>("a", 1).spill_to(disk, 9), stream<Reading>("b", 1).spill_to(disk, 9))),
                   "another writer"));
    CHECK(mentions(why(camera(stream<Frame>("a", 1).spill_to(notes, 9))), "'notes.txt': it holds something"));
    CHECK(notes.bytes() == "someone's notes");
    CHECK(sim.boot(camera(stream<Reading>("b", 1).spill_to(disk, 9)).declare(second)).has_value());
}

struct Spilling {
    explicit Spilling(std::int64_t limit = 1 << 30, const SimulationOptions& options = {.strategy = Strategy::Fifo})
        : rig(camera(stream<Frame>("frames", 4).spill_to(disk, limit)), options) {}

    void publish(std::uint64_t count, Duration pause = 1ms) {
        for (; count > 0; --count) {
            frames.publish(Frame::numbered(frames.published()));
            rig.sim.advance(pause);
        }
    }

    // Reads to the end, checks each row and each gap, and gives how many rows it got.
    std::uint64_t read_all() {
        auto subscription = frames.subscribe_from(0);
        std::uint64_t next = 0;
        bool sound = true;
        while (subscription.backlog() > 0) {
            const Batch<Frame> batch = rig.run(reads(subscription, 7)).value();
            next += batch.missed;
            for (const Row<Frame>& row : batch.rows) {
                sound = sound && row.number == next && row.value.pixels == Frame::numbered(next).pixels;
                ++next;
            }
        }
        CHECK(sound);
        CHECK(next == frames.published());
        return next - subscription.missed();
    }

    [[nodiscard]] std::string first_note() const { return rig.events.of(EventKind::Note).at(0).text; }

    TroubledStorage disk;
    Rig rig;
    Stream<Frame> frames = stream_of<Frame>(rig);
};

TEST_CASE_FIXTURE(Spilling, "rows that leave the window come back from the storage, which the next boot empties") {
    publish(100);
    CHECK(disk.bytes().size() > 80'000);
    CHECK(read_all() == 100);
    auto subscription = frames.subscribe_from(20);
    CHECK(rig.run(reads(subscription)).value().rows.front().time == at(20ms));
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(disk.bytes().empty());
}

TEST_CASE("a spill stops at its limit, and later rows are missed") {
    Spilling limited{30'500};
    limited.publish(100);
    CHECK(limited.disk.bytes().size() > 29'500);
    CHECK(limited.disk.bytes().size() <= 30'500);
    CHECK(limited.read_all() == 30 + 4);
    CHECK(mentions(limited.first_note(), "limit of 30500 bytes"));
}

TEST_CASE("a full spill makes room of the rows that all have read, so a subscriber that always lags misses none") {
    for_many_schedules([](const SimulationOptions& options) {
        Spilling limited{200'000, options};
        limited.disk.delay = 3ms;
        auto quick = limited.frames.subscribe();
        auto slow = limited.frames.subscribe();
        std::size_t largest = 0;
        const auto follows = [&](Subscription<Frame>& subscription, std::uint64_t lag) {
            return task([&, lag](Scope& scope) -> Result<bool> {
                bool sound = true;
                for (std::uint64_t next = 0; next < 500; ++next) {
                    while (subscription.backlog() <= lag) {
                        SLUICE_TRY(scope.sleep(4ms));
                    }
                    const Batch<Frame> batch = SLUICE_TRY(subscription.read(scope, 1));
                    sound = sound && batch.rows.at(0).value.pixels == Frame::numbered(next).pixels;
                    largest = std::max(largest, limited.disk.bytes().size());
                }
                return sound;
            });
        };
        auto first = limited.rig.sim.submit(follows(quick, 0));
        auto second = limited.rig.sim.submit(follows(slow, 40));
        limited.publish(540);
        limited.rig.sim.advance(1s);
        second.cancel();  // if it has missed rows, it still waits for more
        CHECK(limited.rig.sim.settle(first) == true);
        CHECK(limited.rig.sim.settle(second) == true);
        CHECK(largest > 150'000);
        CHECK(largest <= 200'000);
        CHECK_FALSE(limited.disk.overlapped);
    });
}

TEST_CASE("a spill that a stalled subscriber has filled takes rows again once that one has gone") {
    Spilling limited{100'000};
    auto stalled = std::optional{limited.frames.subscribe()};
    limited.publish(200);
    CHECK(limited.rig.run(reads(*stalled)).value().missed == 0);
    auto late = limited.frames.subscribe();
    stalled.reset();
    limited.publish(50);
    CHECK(limited.disk.bytes().size() < 60'000);
    CHECK(limited.rig.run(reads(late)).value().rows.front().number == 200);
    CHECK(limited.read_all() == 50 + 4);
}

TEST_CASE_FIXTURE(Spilling, "damaged rows are missed, never handed out") {
    publish(100);
    disk.flip_bit(20'000);
    CHECK(read_all() == 100 - 17);
    CHECK(mentions(first_note(), "17 spilled rows cannot be read from memory: they are damaged"));
}

TEST_CASE_FIXTURE(Spilling, "a failed write ends the spill, and what it had taken can still be read") {
    publish(30);
    disk.failing = true;
    publish(70);
    disk.failing = false;
    CHECK(read_all() == (2 * 17) + 4);
    CHECK(mentions(first_note(), "input/output error"));
}

TEST_CASE_FIXTURE(Spilling, "a slow storage costs rows, not memory, and the spill goes on when it has caught up") {
    disk.delay = 1s;
    publish(4400, 0s);
    rig.sim.advance(10s);
    publish(50);
    disk.delay = 0s;
    const std::uint64_t kept = read_all();
    CHECK(kept > 4200 + 50);
    CHECK(kept < 4300);
}

TEST_CASE("readers and the writer take turns at the storage, and a read that times out there loses nothing") {
    for_many_schedules([](const SimulationOptions& options) {
        std::uint64_t got = 0;
        Spilling busy{1 << 30, options};
        busy.disk.delay = 10ms;
        busy.publish(40);
        for (int readers = 0; readers < 2; ++readers) {
            busy.rig.sim.submit(task([&](Scope& scope) -> Result<void> {
                auto subscription = busy.frames.subscribe_from(0);
                while (!scope.marked()) {
                    const auto batch = scope.within((1 + scope.random(8)) * 5ms, reads(subscription));
                    got += batch ? batch->rows.size() : 0;
                }
                return {};
            }));
        }
        busy.publish(20);
        busy.rig.sim.advance(500ms);
        CHECK(got == 2 * 60);
        CHECK_FALSE(busy.disk.overlapped);
    });
}

}  // namespace sluice::testing::streaming
