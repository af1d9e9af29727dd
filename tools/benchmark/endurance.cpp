// Production under load, for long enough to show whether anything grows. Its files go in the current folder.
#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <string>
#include <thread>

#include <sluice/compaction.hpp>
#include <sluice/file_storage.hpp>
#include <sluice/flight_recorder.hpp>
#include <sluice/host_ports.hpp>
#include <sluice/stream.hpp>

#include "lanes.hpp"
#include "scratch_folder.hpp"

namespace sluice::benchmark::endurance {

using namespace std::chrono_literals;
using application::Lanes;

constexpr std::int64_t spill_limit = 1 << 20;

struct Plant {
    struct Resources {
        Streams telemetry;
    };
    struct State {
        std::uint64_t rounds = 0;
    };
};

struct Round {
    std::uint64_t number;

    void apply(Plant::State& state) const { state.rounds = number; }
};

template <class Body>
struct Loop {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    Body body;
    Duration pause;

    DeviceResult<> attempt(Scope& scope) {
        for (;;) {
            SLUICE_TRY(body(scope));
            SLUICE_TRY(scope.sleep(pause));
        }
    }
};

struct Chore {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1min};

    Duration pause;

    Result<void> attempt(Scope& scope) const {
        std::array<volatile char, 16384> frame{};
        return frame[0] == 0 && pause > 0s ? scope.sleep(pause) : Result<void>{};
    }
};

DeviceResult<> echo(Scope& scope, Port& port) {
    SLUICE_TRY(port.connect(scope));
    const std::string reply = SLUICE_TRY(port.exchange(scope, "ping\n", Framing::delimited(), 30s));
    return reply == "ping" ? DeviceResult<>{} : garbled(reply);
}

struct Usage {
    double megabytes = 1e9;  // the least, which is what a burst leaves behind
    double peak_megabytes = 0;
    double descriptors = 1e9;
    double spill = 0;    // the most
    double journal = 0;  // the most
};

Usage run_for(Runtime& runtime, Duration length, const std::filesystem::path& folder) {
    const auto kilobytes = [&](const char* name) {
        return static_cast<double>(std::filesystem::file_size(folder / name)) / 1000;
    };
    Usage usage;
    for (const Instant end = runtime.now() + length; runtime.now() < end;) {
        runtime.advance(100ms);
        const auto descriptors = std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/fd"});
        usage = {.megabytes = std::min(usage.megabytes, resident_megabytes()),
                 .peak_megabytes = std::max(usage.peak_megabytes, resident_megabytes()),
                 .descriptors = std::min(usage.descriptors, static_cast<double>(descriptors)),
                 .spill = std::max(usage.spill, kilobytes("spill")),
                 .journal = std::max(usage.journal, kilobytes("journal"))};
    }
    return usage;
}

// Each tenth of the run has one burst. The first is preceded by one more, in which the recorder's window fills.
void endure(Duration tenth) {
    const ScratchFolder scratch{"."};
    const std::filesystem::path& folder = scratch.path;
    FlightRecorder recorder{{.program = "endurance", .file = folder / "ring"}};
    TcpListener listener{"server", "127.0.0.1", 0};
    std::optional<TcpPort> client;
    HelperPort helper{"helper", {"cat"}};
    std::uint64_t rounds = 0;
    std::uint64_t rows = 0;
    std::uint64_t missed = 0;
    Runtime runtime{{.hold_limit = 10s}};
    runtime.observe(recorder);
    runtime
        .boot(Builder<Plant>{}
                  .declare(lanes<Lanes>())
                  .declare(journal<Plant, Round>().stored_in(file_storage(folder / "journal")))
                  .declare(compaction<Plant>({.every = 200, .keep = 100}))
                  .declare(
                      streams(&Plant::Resources::telemetry,
                              stream<std::string>("rows", 16).spill_to(file_storage(folder / "spill"), spill_limit))))
        .value();

    std::vector<Handle<void, DeviceError>> loops;
    const auto repeat = [&]<class Body>(Duration pause, Body body) {
        loops.push_back(runtime.submit(Loop<Body>{std::move(body), pause}));
    };
    repeat(0s, [&](Scope& scope) -> DeviceResult<> {
        if (!client) {
            SLUICE_TRY(listener.listen(scope));
            client.emplace("client", "127.0.0.1", listener.port_number());
        }
        const auto session = SLUICE_TRY(listener.accept(scope));
        while (const auto line = session->read(scope, Framing::delimited(), 1min)) {
            SLUICE_TRY(session->write(scope, *line + "\n"));
        }
        return {};
    });
    runtime.advance(100ms);
    repeat(10ms, [&](Scope& scope) -> DeviceResult<> {
        if (++rounds % 100 == 0) {
            client->disconnect();
            helper.disconnect();
        }
        SLUICE_TRY(echo(scope, *client));
        SLUICE_TRY(echo(scope, helper));
        SLUICE_TRY(scope.journal<Plant>().record(Round{rounds}));
        SLUICE_TRY(scope.journal<Plant>().flush());
        return {};
    });
    repeat(2ms, [](Scope& scope) -> DeviceResult<> {
        scope.resources<Plant>().telemetry.of<std::string>().publish(std::string(1000, '.'));
        return {};
    });
    repeat(0s, [&](Scope& scope) -> DeviceResult<> {
        auto subscription = scope.resources<Plant>().telemetry.of<std::string>().subscribe_from(0);
        for (;;) {
            SLUICE_TRY(scope.sleep(200ms));
            while (subscription.backlog() > 0) {
                rows += SLUICE_TRY(subscription.read(scope)).rows.size();
            }
            missed = subscription.missed();
        }
    });
    const std::jthread submitter{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            runtime.submit(Chore{1ms});
            std::this_thread::sleep_for(500us);
        }
    }};

    std::vector<Usage> tenths;
    while (tenths.size() < 11) {
        for (int job = 0; job < 20'000; ++job) {
            runtime.submit(Chore{500ms});
        }
        tenths.push_back(run_for(runtime, tenths.empty() ? std::min<Duration>(tenth, 10s) : tenth, folder));
    }
    require(std::ranges::none_of(loops, [](const auto& loop) { return loop.done(); }), "every loop went on");
    require(rounds > 100 && rows * 1000 > 2 * spill_limit, "the ports and the stream were kept busy");
    const Usage& first = tenths[1];
    const Usage& last = tenths.back();
    report("memory between bursts, at first", first.megabytes, "MB");
    report("memory in a burst", last.peak_megabytes, "MB");
    report("growth of memory", last.megabytes - first.megabytes, "MB");
    report("growth of descriptors", last.descriptors - first.descriptors, "descriptors");
    report("growth of the spill", last.spill - first.spill, "kB");
    report("growth of the journal", last.journal - first.journal, "kB");
    report("rows read", static_cast<double>(rows), "rows");
    report("rows missed", static_cast<double>(missed), "rows");
}

SLUICE_BENCHMARK("production/ten-minutes") { endure(1min); }

SLUICE_BENCHMARK("production/one-minute") { endure(6s); }

SLUICE_BENCHMARK("production/burst") {
    Runtime runtime;
    runtime.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    report("resident before", resident_megabytes(), "MB");
    for (int job = 0; job < 20'000; ++job) {
        runtime.submit(Chore{1s});
    }
    require(runtime.settle(runtime.submit(Chore{1s})).has_value(), "the last job ran");
    report("resident after 20,000 jobs at once", resident_megabytes(), "MB");
    runtime.advance(5s);
    report("resident 5 s later", resident_megabytes(), "MB");
}

SLUICE_BENCHMARK("production/flood") {
    Duration latest{};
    int ticks = 0;
    std::atomic<std::uint64_t> submits = 0;
    Runtime runtime{{.hold_limit = 10s}};
    runtime.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    const auto tick = [&](Scope& scope) -> DeviceResult<> {
        const Instant due = scope.now() + 10ms;
        SLUICE_TRY(scope.sleep_until(due));
        latest = std::max(latest, scope.now() - due);
        ++ticks;
        return {};
    };
    runtime.submit(Loop<decltype(tick)>{tick, 0s});
    const std::jthread flood{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++submits) {
            runtime.submit(Chore{});
        }
    }};
    runtime.advance(3s);
    require(ticks > 0, "the timer fired");
    report("submits in 3 s", static_cast<double>(submits), "jobs");
    report("most that a 10 ms timer was late", static_cast<double>(latest.count()) / 1e6, "ms");
    report("peak memory", peak_megabytes(), "MB");
}

}  // namespace sluice::benchmark::endurance
