// The page that links a campaign's failures to their timelines.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sluice/report.hpp>
#include <sluice/result.hpp>

namespace sluice {

// What a campaign's index page shows. Every string is plain text, in any bytes.
struct CampaignIndex {
    struct Failure {
        std::string scenario{};
        std::uint64_t seed = 0;
        Report report{};              // of the smallest trace
        std::uint64_t count = 0;      // runs that failed in this way
        std::string timeline_file{};  // relative to the index page; may be empty
        std::string trace_file{};     // likewise
        std::string replay_command{};
    };

    struct ScenarioRuns {
        std::string name{};
        std::uint64_t runs = 0;
        std::uint64_t failed = 0;
        std::vector<Tally> tallies{};         // summed over its runs; those never hit are marked
        std::vector<std::string> warnings{};  // each way in which it tested nothing
    };

    std::vector<std::pair<std::string, std::string>> totals{};  // such as {"runs", "2,000"}
    std::vector<std::pair<std::string, std::string>> facts{};   // such as {"runs a second", "41,000"}
    std::string shard{};                                        // such as "1 of 4"; empty for a whole campaign
    std::string warning{};  // why the campaign is not complete, if it is not: interrupted, or a shard is missing
    std::vector<Failure> failures{};
    std::vector<ScenarioRuns> scenarios{};
    bool covered = true;  // false if a scenario has warnings, or lacks the coverage that was required
};

[[nodiscard]] Result<void, std::string> write_campaign_index(const CampaignIndex& index, const std::string& path);

}  // namespace sluice
