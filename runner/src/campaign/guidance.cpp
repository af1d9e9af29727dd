#include "guidance.hpp"

#include <algorithm>
#include <bit>

#include "corpus_folder.hpp"
#include "text/tallies.hpp"

namespace sluice::runner {

Guidance::Guidance(const CampaignPlan& plan, std::string scenario, std::string folder)
    : plan_(plan), folder_(std::move(folder)), growth_{.scenario = std::move(scenario), .shard = plan.shard.index} {
    std::size_t choices = 0;
    read_stored_runs(folder_, growth_.scenario, [&](Trace run) {
        choices += run.choices.size() + 1;
        leads_.push_back(
            {run.header.seed, std::make_shared<const std::vector<Choice>>(std::move(run.choices)), UINT64_MAX});
        return choices < detail::Corpus::most_choices;
    });
    growth_.stored = leads_.size();
    if (leads_.empty()) {
        begin_round();
    }
}

std::uint64_t Guidance::batch_size() const { return std::max<std::uint64_t>(leads_.size() / 32, 16); }

std::string Guidance::packed(std::uint64_t position, detail::Find find) {
    detail::Parcel parcel;
    parcel.carry(position, find);
    return std::move(parcel.bytes);
}

void Guidance::hear(std::string_view bytes) {
    std::uint64_t position = 0;
    detail::Find find;
    detail::Parcel{std::string{bytes}}.carry(position, find);
    finds_.insert_or_assign(position, std::move(find));
}

void Guidance::end_round(Results& results) {
    for (auto& [position, find] : std::exchange(finds_, {})) {
        const std::uint64_t first_seed = find.first_seed;
        const auto before = corpus_.counts();
        const std::vector<Choice>* const choices = corpus_.add(std::move(find));
        last_find_ = choices != nullptr ? position : last_find_;
        if (choices != nullptr && position >= growth_.stored) {
            SimulationOptions options = plan_.options;
            options.seed = first_seed;
            store_run(folder_, {header_of({growth_.scenario, {}}, options), *choices});
            ++growth_.added;
        }
        if (const auto& [sometimes, states, faults, code] = corpus_.counts(); corpus_.counts() != before) {
            // One row stands for each doubling of the runs.
            std::vector<Growth::Row>& rows = growth_.rows;
            if (!rows.empty() && std::bit_width(rows.back().run - 1) == std::bit_width(position)) {
                rows.pop_back();
            }
            rows.push_back({position + 1, sometimes, states, faults, code});
        }
    }
    for (Failure& failure : results.failures) {
        if (failure.scenario == growth_.scenario && !failure.lead) {
            failure.lead = lead_at(plan_.position_of(failure.seed));
            failure.guided_run = failure.lead->choices ? plan_.position_of(failure.seed) + 1 : 0;
        }
    }
    growth_.runs = results.scenario(growth_.scenario).runs;
    growth_.is_full = corpus_.is_full();
    results.add(growth_);
}

void Guidance::close(Results& results) {
    end_round(results);
    if (growth_.stored > 0 && growth_.runs <= growth_.stored) {
        const Tally gap{Tally::Kind::Job, "anything new", 1, 0, "the campaign ended while it repeated its corpus"};
        detail::add_tallies(results.scenario(growth_.scenario).exercised, {&gap, 1});
    }
}

// Rounds are short while there is progress to build on, and long once there is not, so that workers seldom wait.
void Guidance::begin_round() {
    round_first_ = round_end();
    const std::uint64_t size =
        std::clamp<std::uint64_t>(std::max(round_first_ - last_find_, round_first_ / 32), 128, 16'384);
    leads_.clear();
    for (std::uint64_t position = round_first_; leads_.size() < size && position < end(); ++position) {
        leads_.push_back(corpus_.next_lead(plan_.seed_at(position)));
    }
    // A rig starts its program again for a seed that is far from the last.
    std::ranges::stable_sort(leads_, {}, &detail::Lead::first_seed);
}

}  // namespace sluice::runner
