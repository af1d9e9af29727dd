// A simulated disk: storage whose syncs take time, and which the disk faults strike.
//
//     builder.declare(sluice::journal<App, Dosed>().stored_in(sluice::disk_named(sim, "ssd")));
//     sim.inject({.kind = FaultKind::TornWrite, .at = "ssd", .when = {.chance = 0.5}});
//
// An append is a "write" and then a "sync"; a boot makes a "read" and a "sync". A trigger's `match` picks among those.
// A compaction is a "write" and two of "sync". It leaves the old bytes until the second, which only `lose-unsynced` or
// an error takes back, and it is never torn.
//
//     disk-error     a read, a write or a sync fails; a failed sync loses what it was to keep
//     disk-full      a write keeps only its first part, and fails
//     slow-disk      a sync, or a read in a job, takes `length` longer
//     torn-write     a power loss during a sync keeps the first part of its write, or the fraction `amount`; the rest
//                    is missing or reads as zeros
//     lose-unsynced  a power loss during a sync keeps none of its write; with neither fault, it keeps all
//     flip-bit       when the disk is opened, or read in a job, one stored bit has changed for good
#pragma once

#include <string_view>

#include <sluice/storage.hpp>
#include <sluice/time.hpp>

namespace sluice {

class Simulation;

class Disk : public MemoryStorage {
public:
    using MemoryStorage::MemoryStorage;

    Duration sync_time = std::chrono::milliseconds{2};
};

/// Made empty at the first call with that name. It lives as long as the simulation, through every power loss.
Disk& disk_named(Simulation& sim, std::string_view name);

}  // namespace sluice
