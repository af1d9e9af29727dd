// Gathers the runs of one search into its findings.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <sluice/search.hpp>

namespace sluice::detail {

// "1 run", "2 runs".
std::string counted(std::uint64_t count, std::string_view noun);

// If set, it is shown each run of this thread's searches. The runner makes a sample of them again in fresh processes.
inline thread_local std::function<void(const Report& report, const std::function<Trace()>& trace_of)> search_observer;

class Collector {
public:
    Collector(const Scenario& scenario, const SearchOptions& options, Findings& findings)
        : scenario_(scenario), options_(options), findings_(findings) {}

    // Whether the search may make another run. Call it only when there is one to make, because false marks the findings
    // as unfinished.
    bool goes_on();

    // `trace_of` is called for a failure of a new kind, and need give no more than the header and the choices.
    void add(const Report& report, const std::function<Trace()>& trace_of);

private:
    void save(Finding& finding);

    const Scenario& scenario_;
    const SearchOptions& options_;
    Findings& findings_;
    std::map<std::pair<Tally::Kind, std::string>, std::size_t> tally_places_;
};

}  // namespace sluice::detail
