#include "shards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "corpus_folder.hpp"
#include "export/timeline.hpp"
#include "file/whole_file.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "report_folder.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_copy_in_mib = 4096;

Results read_shard(const std::string& path) {
    Results shard = read_results(path);
    if (!shard.unfinished.empty()) {
        throw CommandError{fmt::format("{}: shard {} is not complete ({}); run it again", path, shard.plan.shard.index,
                                       shard.unfinished)};
    }
    const fs::path folder = fs::path{path}.parent_path();
    for (Failure& failure : shard.failures) {
        failure.folder = folder.empty() ? "." : folder.string();
        if (failure.trace_file.contains('/') || failure.timeline_file.contains('/')) {
            throw CommandError{path + ": it names a file outside its folder"};
        }
    }
    return shard;
}

void require_every_shard(const std::map<std::uint64_t, std::string>& seen, std::uint64_t count) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> missing;
    std::uint64_t last = 0;
    for (const auto& [index, path] : seen) {
        if (index > last + 1) {
            missing.emplace_back(last + 1, index - 1);
        }
        last = index;
    }
    if (last < count) {
        missing.emplace_back(last + 1, count);
    }
    if (!missing.empty()) {
        const bool one = count - seen.size() == 1;
        throw CommandError{fmt::format("{} {} of {} {} missing", one ? "shard" : "shards", ranges_text(missing, ", "),
                                       count, one ? "is" : "are")};
    }
}

// The command still names the program that the shard ran, which need not be this one.
void update_replay_command(Failure& failure) {
    // The stored command is `PROGRAM replay TRACE OPTIONS`, and no option holds the name of the file.
    const std::size_t verb = failure.replay.find(" replay ");
    const std::size_t file = failure.replay.rfind(failure.trace_file);
    if (verb != std::string::npos && file != std::string::npos) {
        const std::size_t options = std::min(failure.replay.find(' ', file), failure.replay.size());
        failure.replay = fmt::format("{} replay {}{}", failure.replay.substr(0, verb),
                                     shell_command({path_argument(failure.path_of(failure.trace_file))}),
                                     failure.replay.substr(options));
    }
}

void relocate(Failure& failure, const std::string& folder) {
    if (failure.trace_file.empty()) {
        return;
    }
    const std::string original = failure.path_of(failure.trace_file);
    const TraceSource trace = require(TraceSource::open(original));
    if (std::error_code ignored; !fs::exists(failure.path_of(failure.timeline_file), ignored)) {
        failure.timeline_file.clear();
    }
    if (folder.empty()) {
        return update_replay_command(failure);
    }
    failure.folder = folder;
    update_replay_command(failure);
    require(write_whole_file(failure.path_of(failure.trace_file), read_small_file(original, largest_copy_in_mib)));
    // A copy of the shard's page would lead to the shard's index, and replay the shard's trace.
    if (!failure.timeline_file.empty()) {
        require(detail::export_timeline(trace, {index_file_name({}), failure.replay},
                                        failure.path_of(failure.timeline_file)));
    }
}

}  // namespace

std::vector<std::string> reports_in(const std::string& folder) {
    std::error_code error;
    if (fs::is_regular_file(folder, error)) {
        return {folder};
    }
    std::vector<std::string> reports;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, error}) {
        if (entry.path().filename().string().starts_with("shard-") && entry.path().extension() == ".json") {
            reports.push_back(entry.path().string());
        }
    }
    if (error) {
        throw CommandError{fmt::format("cannot read the folder {}: {}", folder, error.message())};
    }
    if (const fs::path whole = fs::path{folder} / report_file_name({}); reports.empty() && fs::exists(whole, error)) {
        reports.push_back(whole.string());
    }
    if (reports.empty()) {
        throw CommandError{folder + " holds no campaign's report: its shard is missing, or did not finish"};
    }
    std::ranges::sort(reports);
    return reports;
}

std::optional<std::string> disagreement(const CampaignPlan& left, const CampaignPlan& right) {
    std::optional<std::string> found;
    const auto compare = [&](std::string_view what, const auto& one, const auto& other) {
        if (!found && one != other) {
            found = fmt::format("{} ({} and {})", what, one, other);
        }
    };
    // A report holds only the printable form of text that is not UTF-8.
    const auto same_text = [](const std::string& one, const std::string& other) {
        return printable(one) == printable(other);
    };
    compare("builds", left.build, right.build);
    compare("numbers of shards", left.shard.count, right.shard.count);
    compare("first seeds", left.options.seed, right.options.seed);
    compare("numbers of runs", left.runs, right.runs);
    compare("time limits", to_string(left.time_limit), to_string(right.time_limit));
    compare("strategies", to_string(left.options.strategy), to_string(right.options.strategy));
    compare("step limits", left.options.step_limit, right.options.step_limit);
    compare("settings of --max-steps", left.options.max_steps, right.options.max_steps);
    compare("lane widths", left.options.extra_lane_width, right.options.extra_lane_width);
    compare("limits on shrinking", left.shrink_runs, right.shrink_runs);
    compare("settings of --fail-fast", left.fail_fast, right.fail_fast);
    compare("settings of --guided", left.guided, right.guided);
    if (!found && !same_text(left.options.script, right.options.script)) {
        found = "scripts";
    }
    if (!found && !std::ranges::equal(left.scenarios, right.scenarios, same_text)) {
        found = "scenarios";
    }
    return found;
}

Results merge_shards(const std::vector<std::string>& reports, const std::string& folder) {
    Results whole;
    std::map<std::uint64_t, std::string> seen;
    for (const std::string& path : reports) {
        const Results shard = read_shard(path);
        if (seen.empty()) {
            whole.plan = shard.plan;
        } else if (const auto differing = disagreement(whole.plan, shard.plan)) {
            throw CommandError{fmt::format("{} and {} come from different {}", reports.front(), path, *differing)};
        }
        if (const auto [earlier, is_new] = seen.emplace(shard.plan.shard.index, path); !is_new) {
            throw CommandError{fmt::format("shard {} of {} is repeated, in {} and {}", earlier->first,
                                           shard.plan.shard.count, earlier->second, path)};
        }
        whole.add(shard);
        whole.plan.require_coverage = whole.plan.require_coverage || shard.plan.require_coverage;
        whole.workers += shard.workers;
        whole.seconds = std::max(whole.seconds, shard.seconds);  // as if they had run side by side
    }
    require_every_shard(seen, whole.plan.shard.count);
    whole.plan.shard = {};
    if (!folder.empty()) {
        make_folder(folder);
        for (const std::string& path : whole.plan.guided ? reports : std::vector<std::string>{}) {
            copy_stored_runs(corpus_in(fs::path{path}.parent_path()), corpus_in(folder));
        }
    }
    for (Failure& failure : whole.failures) {
        relocate(failure, folder);
    }
    return whole;
}

std::string ranges_text(const std::vector<std::pair<std::uint64_t, std::uint64_t>>& ranges,
                        std::string_view separator) {
    std::string text;
    for (const auto& [first, last] : ranges) {
        text += fmt::format("{}{}", text.empty() ? "" : separator, first);
        text += last > first ? fmt::format("-{}", last) : "";
    }
    return text;
}

}  // namespace sluice::runner
