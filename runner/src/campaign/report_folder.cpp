#include "report_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <filesystem>
#include <optional>

#include <sluice/name.hpp>

#include "json.hpp"
#include "outputs.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

std::string file_stem(const Shard& shard, std::string_view if_whole) {
    return shard.count == 1 ? std::string{if_whole} : fmt::format("shard-{}-of-{}", shard.index, shard.count);
}

// A link or a pipe was set up by the user, so it is written to and not replaced.
bool is_plain_file(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(std::filesystem::symlink_status(path, ignored));
}

std::optional<CampaignPlan> plan_in(const std::string& report) {
    try {
        return is_plain_file(report) ? std::optional{read_results(report).plan} : std::nullopt;
    } catch (const CommandError&) {
        return std::nullopt;
    }
}

std::string rename_with_prefix(const std::filesystem::path& file, const std::string& prefix) {
    const std::filesystem::path renamed = file.parent_path() / (prefix + file.filename().string());
    std::error_code error;
    std::filesystem::rename(file, renamed, error);
    if (error) {
        throw CommandError{fmt::format("cannot move the earlier {} aside: {}", file.string(), error.message())};
    }
    return renamed;
}

}  // namespace

std::string report_file_name(const Shard& shard) { return file_stem(shard, "report") + ".json"; }

std::string index_file_name(const Shard& shard) { return file_stem(shard, "index") + ".html"; }

ReportFolder::ReportFolder(const std::string& folder, const Shard& shard)
    : report(folder + "/" + report_file_name(shard)),
      index(folder + "/" + index_file_name(shard)),
      lock_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    // Where a file system has no locks, only two campaigns that end at the same moment are at risk.
    ::flock(lock_.get(), LOCK_EX);
}

void ReportFolder::remove_report_of(const CampaignPlan& plan) const {
    if (const std::optional<CampaignPlan> earlier = plan_in(report); earlier && pack(*earlier) == pack(plan)) {
        remove_stale(report);
    }
}

void ReportFolder::set_report_aside() const {
    if (!is_plain_file(report)) {
        return remove_stale(index);
    }
    CampaignPlan plan = plan_in(report).value_or(CampaignPlan{});
    plan.build.clear();
    const std::string prefix = fmt::format("earlier-{:08x}-", Name{pack(plan)}.hash() >> 32U);
    const std::string renamed = rename_with_prefix(report, prefix);
    if (is_plain_file(index)) {
        rename_with_prefix(index, prefix);
    }
    tell(printable(fmt::format("note: {} was the report of another campaign, and is now {}", report, renamed)) + "\n");
}

}  // namespace sluice::runner
