// A campaign's results for people and for CI: text, JSON, JUnit XML, TAP and the index page.
#pragma once

#include <string>

#include "commands/commands.hpp"
#include "results.hpp"

namespace sluice::runner {

// Before the first run: proves that the files can be written, and takes those of an earlier campaign out of the way.
void prepare_outputs(const ReportSettings& settings, const CampaignPlan& plan);

// Writes the files and prints the report. A file that cannot be written makes the campaign unfinished.
Exit publish(Results results, const ReportSettings& settings);

// Whether it is worth going on.
std::string describe_growth(const Growth& growth);
std::string describe_failure(const Failure& failure);
std::string describe_unreached(const ScenarioResults& scenario);
std::string describe_uncovered(const ScenarioResults& scenario);
std::string describe_campaign(const Results& results);
std::string tap_text(const Results& results);
std::string junit_text(const Results& results);

// "3.2 days"
std::string rough_time(double seconds);

}  // namespace sluice::runner
