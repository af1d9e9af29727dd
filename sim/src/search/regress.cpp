// A fix changes the run, so an old trace cannot be replayed. And a shrunk one lies at the very edge of its failure, so
// a fix that only moves the edge would pass it. So the old choices are only hints, and nearby choices are tried too.
#include <limits>
#include <map>

#include "executor/chooser.hpp"
#include "executor/generator.hpp"
#include "text/printable.hpp"
#include "trials.hpp"

namespace sluice::detail {
namespace {

std::vector<Choice> unused_hints(const Choices& hints, const Choices& made) {
    std::map<ChoiceKey, std::uint64_t> values;
    for (const Choice& choice : made) {
        values[choice.key] = choice.value;
    }
    Choices unused = hints;
    std::erase_if(unused, [&](const Choice& hint) {
        const auto found = values.find(hint.key);
        return found != values.end() && found->second == hint.value;
    });
    return unused;
}

// The chooser brings a value back into its range.
std::uint64_t nearby(std::uint64_t value, Generator& generator) {
    constexpr std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
    const std::uint64_t reach = generator.one_in(2) ? 3 : std::max<std::uint64_t>(value >> generator.below(6), 8);
    const std::uint64_t change = 1 + generator.below(reach);
    if (generator.one_in(8)) {
        return most;
    }
    return generator.one_in(3) ? value - std::min(value, change) : value + std::min(most - value, change);
}

void edit_one(Choices& choices, const std::vector<std::size_t>& places, Generator& generator) {
    const std::size_t at = places[generator.below(places.size())];
    Choice& choice = choices[at];
    const std::uint64_t occasion = choice.key.nth;
    const bool is_fault = choice.key.kind == ChoiceKind::Fault;
    switch (generator.below(is_fault ? 8 : 4)) {
        case 0:  // no fault, or the seed's own draw
            choice.key.nth = std::numeric_limits<std::uint64_t>::max();
            break;
        case 4: move_fault(choices, at, occasion - std::min(occasion, 1 + generator.geometric(8))); break;
        case 5:
        case 6: move_fault(choices, at, occasion + 1 + generator.geometric(8)); break;
        case 7: {  // the retry meets the same fault
            Choice again = choice;
            again.key.nth += 1 + generator.geometric(8);
            choices.push_back(std::move(again));
            break;
        }
        default: choice.value = nearby(choice.value, generator);
    }
}

}  // namespace
}  // namespace sluice::detail

namespace sluice {

Result<Regression, std::string> regress(const Trial& trial, const Trace& old, const Effort& effort) {
    detail::Trials trials{trial, old.header, effort};
    Trace last = SLUICE_TRY(trials.run(old.choices));
    Regression regression;
    regression.hints = old.choices.size();
    regression.unused = detail::unused_hints(old.choices, last.choices);

    // Faults and draws are edited equally often, however many of each there are.
    std::map<ChoiceKind, std::vector<std::size_t>> places;
    for (std::size_t at = 0; at < old.choices.size(); ++at) {
        if (old.choices[at].key.kind != ChoiceKind::Schedule) {
            places[old.choices[at].key.kind].push_back(at);
        }
    }
    detail::Generator generator{old.header.seed, 8};
    std::uint64_t variation = 0;
    while (last.report.verdict == Verdict::Passed && !trials.spent()) {
        detail::Choices choices = old.choices;
        const bool edited = !places.empty() && !generator.one_in(3);
        for (std::uint64_t edits = edited ? 1 + generator.geometric(3) : 0; edits > 0; --edits) {
            const auto kind = static_cast<std::ptrdiff_t>(generator.below(places.size()));
            detail::edit_one(choices, std::next(places.begin(), kind)->second, generator);
        }
        last = SLUICE_TRY(trials.run(std::move(choices), edited && generator.one_in(2) ? 0 : ++variation));
    }
    regression.runs = trials.runs();
    if (last.report.verdict != Verdict::Passed) {
        regression.failure = SLUICE_TRY(trials.record(last.choices));
        if (!detail::same_failure(regression.failure->report, last.report)) {
            return std::unexpected("a run near it failed, but not when it was made again: " + last.report.message);
        }
    }
    return regression;
}

Result<Regression, std::string> regress(const Scenario& scenario, const Trace& old, const Effort& effort) {
    return regress(detail::trial_of(scenario), old, effort);
}

std::string Regression::warning() const {
    constexpr std::size_t most_named = 3;
    if (unused.empty()) {
        return {};
    }
    std::string text = unused.size() == hints
                           ? "the hints no longer apply"
                           : std::to_string(unused.size()) + " of " + std::to_string(hints) + " hints no longer apply";
    for (std::size_t at = 0; at < std::min(unused.size(), most_named); ++at) {
        text += (at == 0 ? " (" : "; ") + printable(unused[at].label);
    }
    text += unused.size() > most_named ? "; ...)" : ")";
    return text + ", so the old failure may not have been tried: run a campaign too";
}

}  // namespace sluice
