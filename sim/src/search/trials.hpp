// The runs that shrinking and regression make from one trace, counted against the effort that is allowed.
#pragma once

#include <algorithm>
#include <utility>

#include "runs/plan.hpp"

namespace sluice::detail {

using Choices = std::vector<Choice>;

// A crash that follows the failure counts, so that shrinking does not lose it.
inline bool same_failure(const Report& left, const Report& right) {
    return left.verdict == right.verdict && left.property == right.property &&
           left.crash.empty() == right.crash.empty();
}

inline std::size_t count_of(const Choices& choices, ChoiceKind kind) {
    return std::ranges::count(choices, kind, [](const Choice& choice) { return choice.key.kind; });
}

inline Trial trial_of(const Scenario& scenario) {
    return [&scenario](const Plan& plan) { return follow(scenario, plan); };
}

class Trials {
public:
    Trials(const Trial& trial, const TraceHeader& header, const Effort& effort)
        : trial_(trial), effort_(effort), plan_{.header = header} {}

    [[nodiscard]] std::uint64_t runs() const { return runs_; }
    // The header for later runs.
    TraceHeader& header() { return plan_.header; }

    // Once true, it stays so.
    bool spent() {
        spent_ = spent_ || runs_ >= effort_.runs || steps_ >= effort_.steps || (effort_.stop && effort_.stop());
        return spent_;
    }

    // An edit that turns out to need no run has still cost a look at each choice.
    void skip(const Choices& choices) { steps_ += choices.size(); }

    Result<Trace, std::string> run(Choices choices, std::uint64_t variation = 0) {
        return make(std::move(choices), variation, false);
    }

    Result<Trace, std::string> record(Choices choices) { return make(std::move(choices), 0, true); }

private:
    Result<Trace, std::string> make(Choices choices, std::uint64_t variation, bool recorded) {
        plan_.choices = std::move(choices);
        plan_.variation = variation;
        plan_.recorded = recorded;
        ++runs_;
        Result<Trace, std::string> trace = trial_(plan_);
        steps_ += trace ? trace->report.steps : 0;
        return trace;
    }

    const Trial& trial_;
    const Effort& effort_;
    Plan plan_;
    std::uint64_t runs_ = 0;
    std::uint64_t steps_ = 0;
    bool spent_ = false;
};

}  // namespace sluice::detail
