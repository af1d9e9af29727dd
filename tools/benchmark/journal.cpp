// The journal in a real file: how fast it replays, and how much concurrent committers gain by sharing syncs.
// The files go in the current folder, because a temporary one is often in memory, where a sync costs nothing.
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include <sluice/file_storage.hpp>

#include "lanes.hpp"

namespace sluice::benchmark::journal_cases {

using namespace std::chrono_literals;
using application::Lanes;

struct Totals {
    std::uint64_t readings = 0;
    std::uint64_t sum = 0;
};

struct Survey {
    struct Resources {};
    using State = Totals;
};

struct Reading {
    std::uint64_t point;
    double value;
    std::string sensor;

    void apply(Totals& totals) const {
        ++totals.readings;
        totals.sum += point;
    }
};

struct Take {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    std::uint64_t count;
    std::uint64_t per_flush;

    Result<void> attempt(Scope& scope) const {
        const auto journal = scope.journal<Survey>();
        for (std::uint64_t point = 1; point <= count; ++point) {
            SLUICE_TRY(journal.record(Reading{point, 0.5, "photodiode"}));
            if (point % per_flush == 0) {
                SLUICE_TRY(journal.flush());
            }
        }
        return {};
    }
};

class ScratchJournal {
public:
    ScratchJournal() = default;
    ScratchJournal(const ScratchJournal&) = delete;
    ScratchJournal& operator=(const ScratchJournal&) = delete;
    ~ScratchJournal() { std::remove(path_.c_str()); }

    [[nodiscard]] double megabytes() const { return static_cast<double>(std::filesystem::file_size(path_)) / 1e6; }

    void boot(Runtime& runtime, bool compacted = false) const {
        auto builder = Builder<Survey>{}
                           .declare(lanes<Lanes>())
                           .declare(journal<Survey, Reading>().stored_in(file_storage(path_)));
        const auto booted = runtime.boot(compacted ? std::move(builder).declare(compaction<Survey>()) : builder);
        require(booted.has_value(), booted ? "" : "it boots: " + booted.error().message);
    }

private:
    std::string path_ = "benchmark-" + std::to_string(getpid()) + ".journal";
};

double seconds_to_replay(std::uint64_t entries) {
    const ScratchJournal file;
    Runtime runtime;
    file.boot(runtime);
    require(runtime.settle(runtime.submit(Take{entries, 100'000})).has_value(), "every entry was committed");
    runtime.stop();

    const double took = wall_seconds_for([&] { file.boot(runtime); });
    const Totals totals = runtime.journal<Survey>().state();
    require(totals.readings == entries && totals.sum == entries * (entries + 1) / 2, "replay rebuilt the state");
    return took;
}

SLUICE_BENCHMARK("journal/replay") {
    const double million = seconds_to_replay(1'000'000);
    const double ten_million = seconds_to_replay(10'000'000);
    report("a million entries", million, "s");
    report("ten million entries", ten_million, "s");
    report("ten million against one", ten_million / million, "times");
    report("peak memory", peak_megabytes(), "MB");
}

// The history ends just short of a compaction, which is the worst moment to boot.
double seconds_to_boot_compacted() {
    constexpr std::uint64_t entries = 10'099'000;
    const ScratchJournal file;
    Runtime runtime;
    file.boot(runtime, true);
    require(runtime.settle(runtime.submit(Take{entries, 1000})).has_value(), "every entry was committed");
    runtime.stop();

    const double took = wall_seconds_for([&] { file.boot(runtime, true); });
    const Totals totals = runtime.journal<Survey>().state();
    require(totals.readings == entries && totals.sum == entries * (entries + 1) / 2, "the boot rebuilt the state");
    require(runtime.journal<Survey>().recovery().entries == 99'000, "it replayed nearly the most that it can have to");
    report("file", file.megabytes(), "MB");
    return took;
}

SLUICE_BENCHMARK("journal/compacted") {
    const double took = seconds_to_boot_compacted();
    report("boot after ten million entries", took, "s");
    report("peak memory, writing them included", peak_megabytes(), "MB");
    const double uncompacted = seconds_to_replay(10'000'000);
    report("boot without compaction", uncompacted, "s");
    report("without against with", uncompacted / took, "times");
}

double commits_a_second(std::uint64_t committers) {
    constexpr std::uint64_t each = 1000;
    const ScratchJournal file;
    Runtime runtime;
    file.boot(runtime);
    const double took = wall_seconds_for([&] {
        std::vector<Handle<void>> handles;
        handles.reserve(committers);
        while (handles.size() < committers) {
            handles.push_back(runtime.submit(Take{each, 1}));
        }
        for (Handle<void>& handle : handles) {
            require(runtime.settle(handle).has_value(), "every commit was acknowledged");
        }
    });
    require(runtime.journal<Survey>().durable() == Position{committers * each}, "every entry is durable");
    return static_cast<double>(committers * each) / took;
}

SLUICE_BENCHMARK("journal/group-commit") {
    const double alone = commits_a_second(1);
    const double together = commits_a_second(100);
    report("one sync per commit", alone, "commits/s");
    report("100 committers", together, "commits/s");
    report("100 committers against one", together / alone, "times");
}

}  // namespace sluice::benchmark::journal_cases
