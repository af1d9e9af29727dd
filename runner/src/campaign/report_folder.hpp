// The place of a report in an output folder, which other campaigns may use too, earlier or at the same time.
#pragma once

#include <string>

#include "host/descriptor.hpp"
#include "results.hpp"

namespace sluice::runner {

// "report.json" for a whole campaign. Shards have names of their own, so that they can share a folder.
std::string report_file_name(const Shard& shard);
std::string index_file_name(const Shard& shard);

// Other campaigns wait to touch the folder's reports while this object lives. Its functions throw CommandError.
class ReportFolder {
public:
    ReportFolder(const std::string& folder, const Shard& shard);

    // Only if the report there is from the same build and options, and so is about to be made again.
    void remove_report_of(const CampaignPlan& plan) const;

    // Renames the report that is there, and its page, and says so. The new name depends on the report's options alone,
    // so a folder does not fill up with the reports of each rebuild.
    void set_report_aside() const;

    const std::string report;
    const std::string index;

private:
    detail::Descriptor lock_;
};

}  // namespace sluice::runner
