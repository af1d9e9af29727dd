// Leases and spills on the storages that applications really use: files, and the simulated disk with its faults.
#include <sluice/disk.hpp>
#include <sluice/fault.hpp>
#include <sluice/file_storage.hpp>
#include <sluice/journal.hpp>
#include <sluice/lease.hpp>
#include <sluice/runtime.hpp>
#include <sluice/stream.hpp>

#include <algorithm>

#include "support/schedules.hpp"
#include "traces/support.hpp"

namespace sluice::testing::storages {

struct Instrument {
    struct Resources {
        Lessor lessor;
        Streams telemetry;
    };
};

Builder<Instrument> instrument(auto&& for_journal, auto&& for_spill) {
    using Resources = Instrument::Resources;
    return Builder<Instrument>{}
        .declare(lanes<Lanes>())
        .declare(journal<Instrument>().stored_in(for_journal))
        .declare(lessor("stage", &Resources::lessor))
        .declare(streams(&Resources::telemetry, stream<std::string>("lines", 2).spill_to(for_spill, 1 << 20)));
}

std::string line(std::uint64_t number) { return std::to_string(number) + std::string(2000, '.'); }

// Under a lease, publishes 40 rows and reads back all that it can. It gives how many that was.
auto session(FencingToken& latest) {
    return task([&latest](Scope& scope) -> Result<std::uint64_t> {
        const auto& [stage, telemetry] = scope.resources<Instrument>();
        const Lease lease = SLUICE_TRY(stage.acquire(scope, 10ms));
        CHECK(lease.token() > std::exchange(latest, lease.token()));
        const auto lines = telemetry.of<std::string>();
        auto subscription = lines.subscribe();
        while (lines.published() < 40) {
            lines.publish(line(lines.published()));
            SLUICE_TRY(scope.sleep(500us));
        }
        while (subscription.backlog() > 0) {
            const Batch<std::string> batch = SLUICE_TRY(subscription.read(scope));
            CHECK(std::ranges::all_of(batch.rows, [](const auto& row) { return row.value == line(row.number); }));
        }
        return 40 - subscription.missed();
    });
}

TEST_CASE("in production, tokens rise from one runtime to the next, and rows come back from a file") {
    const trace_support::Folder folder;
    FencingToken latest;
    for (int runs = 0; runs < 2; ++runs) {
        Runtime runtime;
        REQUIRE(runtime.boot(instrument(file_storage(folder / "journal"), file_storage(folder / "spill"))).has_value());
        CHECK(runtime.settle(runtime.submit(session(latest))) == 40);
    }
    CHECK(latest == FencingToken{2});
}

TEST_CASE("whatever a power loss leaves on the disks, the next boot works and its token is higher") {
    std::uint64_t faults = 0;
    for_many_schedules([&](const SimulationOptions& options) {
        FencingToken latest;
        Simulation sim{options};
        sim.inject({.kind = FaultKind::TornWrite, .when = {.chance = 0.5}});
        sim.inject({.kind = FaultKind::LoseUnsynced, .when = {.chance = 0.5}});
        REQUIRE(sim.boot(instrument(disk_named(sim, "journal"), disk_named(sim, "spill"))).has_value());
        for (int boots = 0; boots < 3; ++boots) {
            sim.submit(session(latest));
            sim.advance(sim.random(40) * 500us);
            const auto booted = sim.reboot();
            REQUIRE_MESSAGE(booted.has_value(), booted.error().message);
        }
        CHECK(sim.settle(sim.submit(session(latest))) == 40);
        const Report report = sim.finish();
        CHECK_MESSAGE(report.verdict == Verdict::Passed, report.message);
        faults += report.faults;
    });
    CHECK(faults > 20);
}

}  // namespace sluice::testing::storages
