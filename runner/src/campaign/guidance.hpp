// The runs of one scenario in a guided campaign. They are made in rounds, and each round is planned from what the
// earlier ones found, so that the result does not depend on how the workers share a round out.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "guided/corpus.hpp"
#include "results.hpp"

namespace sluice::runner {

class Guidance {
public:
    // The first round makes the runs in the folder again, to see what they reach in this build. They are not among
    // the runs that the plan asks for, or a corpus that had grown would leave none to search with.
    Guidance(const CampaignPlan& plan, std::string scenario, std::string folder);

    [[nodiscard]] std::uint64_t end() const { return std::max(plan_.share(), plan_.share() + growth_.stored); }
    [[nodiscard]] std::uint64_t round_end() const { return round_first_ + leads_.size(); }
    // A batch is a process, and code that runs once in a process shows in its first run. So this is not set by timing.
    [[nodiscard]] std::uint64_t batch_size() const;
    [[nodiscard]] const detail::Lead& lead_at(std::uint64_t position) const {
        return leads_.at(position - round_first_);
    }
    [[nodiscard]] const detail::Landmarks& known() const { return corpus_.known(); }

    // From a worker to the runner.
    static std::string packed(std::uint64_t position, detail::Find find);
    void hear(std::string_view bytes);

    // Keeps what the round has found, gives the failures their leads, and notes the growth in the results.
    void end_round(Results& results);
    void begin_round();
    // After the last round, which may not be whole.
    void close(Results& results);

private:
    const CampaignPlan& plan_;
    std::string folder_;
    detail::Corpus corpus_;
    Growth growth_;
    std::uint64_t round_first_ = 0;
    std::uint64_t last_find_ = 0;
    std::vector<detail::Lead> leads_;
    std::map<std::uint64_t, detail::Find> finds_;  // of this round, by position
};

}  // namespace sluice::runner
