#include "campaign/reporting.hpp"
#include "campaign/shards.hpp"
#include "commands.hpp"
#include "outputs.hpp"

namespace sluice::runner {

Exit execute(const MergeCommand& command) {
    remove_stale(command.report.junit_file);
    std::vector<std::string> reports;
    for (const std::string& folder : command.folders) {
        const std::vector<std::string> found = reports_in(folder);
        reports.insert(reports.end(), found.begin(), found.end());
    }
    Results results = merge_shards(reports, command.report.folder);
    results.plan.require_coverage = results.plan.require_coverage || command.require_coverage;
    return publish(results, command.report);
}

}  // namespace sluice::runner
