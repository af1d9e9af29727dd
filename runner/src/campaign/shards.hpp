// Putting the shards of a campaign together again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results.hpp"

namespace sluice::runner {

// The reports of the shards in a folder or, if it has none, of its whole campaign. Given a file, it gives just that
// file.
std::vector<std::string> reports_in(const std::string& folder);

// What two shards must agree on and do not, such as "builds (A and B)".
std::optional<std::string> disagreement(const CampaignPlan& left, const CampaignPlan& right);

// The results that one machine would have given. With a folder, the traces and pages are copied there.
// It throws CommandError if a shard is missing, repeated, unfinished or from another campaign.
Results merge_shards(const std::vector<std::string>& reports, const std::string& folder);

// "2, 5-7", as Slurm spells it but for the separator. Both ends of each pair are included.
std::string ranges_text(const std::vector<std::pair<std::uint64_t, std::uint64_t>>& ranges, std::string_view separator);

}  // namespace sluice::runner
