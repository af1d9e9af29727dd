// Edits a failing run's choices, and keeps each edit after which it is simpler and still fails in the same way. It
// keeps the choices that the new run really made, so an edit also removes the choices that it made unused.
#include <limits>
#include <set>
#include <tuple>

#include "base/hash.hpp"
#include "executor/chooser.hpp"
#include "generated/cases.hpp"
#include "runs/release.hpp"
#include "trials.hpp"
#include "what_if.hpp"

namespace sluice::detail {
namespace {

// A lower value means a simpler run.
auto complexity_of(const Choices& choices) {
    std::vector<std::uint64_t> draws;
    Wide lateness = 0;
    Wide severity = 0;
    for (const Choice& choice : choices) {
        if (choice.key.kind == ChoiceKind::Draw) {
            draws.push_back(choice.value);
        } else if (choice.key.kind == ChoiceKind::Fault) {
            lateness += choice.key.nth;
            severity += choice.value;
        }
    }
    return std::tuple{count_of(choices, ChoiceKind::Fault),
                      count_of(choices, ChoiceKind::Schedule),
                      draws.size(),
                      draws,
                      lateness,
                      severity};
}

std::uint64_t fingerprint_of(const Choices& choices, std::uint64_t variation) {
    std::uint64_t hash = variation;
    for (const Choice& choice : choices) {
        hash = combine(combine(combine(combine(hash, choice.key.who), choice.key.where), choice.key.nth), choice.value);
    }
    return hash;
}

// Where the n-th choice of that kind is, or the size.
std::size_t place_of(const Choices& choices, ChoiceKind kind, std::size_t nth) {
    std::size_t at = 0;
    while (at < choices.size() && (choices[at].key.kind != kind || nth-- > 0)) {
        ++at;
    }
    return at;
}

// Resets the choices of that kind, from `first` up to `last`, to their defaults.
Choices with_defaults(const Choices& choices, ChoiceKind kind, std::size_t first, std::size_t last) {
    Choices kept;
    kept.reserve(choices.size());
    std::size_t nth = 0;
    for (const Choice& choice : choices) {
        nth += choice.key.kind == kind ? 1 : 0;
        const bool hit = choice.key.kind == kind && nth > first && nth <= last;
        if (!hit) {
            kept.push_back(choice);
        } else if (kind == ChoiceKind::Draw) {
            kept.push_back({.key = choice.key});
        }
    }
    return kept;
}

class Shrinker {
public:
    Shrinker(Trials& trials, const Report& failure) : trials_(trials), failure_(failure) {}

    void shrink(Choices& best) {
        // The cheap edits come first. The expensive ones are tried only when those no longer help.
        while (!trials_.spent()) {
            const auto before = complexity_of(best);
            offer(best, with_defaults(best, ChoiceKind::Schedule, 0, best.size()));
            for (const ChoiceKind kind : {ChoiceKind::Fault, ChoiceKind::Schedule, ChoiceKind::Draw}) {
                thin(best, kind);
            }
            lower_each(best, ChoiceKind::Draw, Number::Value);
            lower_each(best, ChoiceKind::Fault, Number::Occasion);
            lower_each(best, ChoiceKind::Fault, Number::Value);
            for (const auto edit : {&Shrinker::merge_faults, &Shrinker::cut_draws, &Shrinker::edit_and_reschedule}) {
                if (complexity_of(best) == before) {
                    (this->*edit)(best);
                }
            }
            if (complexity_of(best) == before) {
                return;
            }
        }
    }

private:
    enum class Number : std::uint8_t { Value, Occasion };

    // The choices made, if the run fails in the same way.
    std::optional<Choices> try_run(Choices choices, std::uint64_t variation) {
        const std::uint64_t fingerprint = fingerprint_of(choices, variation);
        if (useless_.contains(fingerprint) || trials_.spent()) {
            return std::nullopt;
        }
        Result<Trace, std::string> trace = trials_.run(std::move(choices), variation);
        if (!trace || !same_failure(trace->report, failure_)) {
            useless_.insert(fingerprint);
            return std::nullopt;
        }
        return std::move(trace->choices);
    }

    // Gives true if the candidate fails and is no worse, which includes one that gives the very same run.
    bool offer(Choices& best, Choices candidate) {
        std::optional<Choices> made = candidate == best ? std::nullopt : try_run(std::move(candidate), 0);
        if (!made || complexity_of(best) < complexity_of(*made)) {
            return false;
        }
        best = std::move(*made);
        return true;
    }

    // Resets ranges of choices to their defaults: all, then halves, and so on down to one. It works from the end, where
    // an edit leaves the earlier choices in place.
    void thin(Choices& best, ChoiceKind kind) {
        for (std::size_t length = count_of(best, kind); length > 0; length = length == 1 ? 0 : (length + 1) / 2) {
            for (std::size_t last = count_of(best, kind); last > 0 && !trials_.spent();) {
                const std::size_t first = last - std::min(last, length);
                offer(best, with_defaults(best, kind, first, last));
                last = std::min(first, count_of(best, kind));
            }
        }
    }

    void lower_each(Choices& best, ChoiceKind kind, Number which) {
        for (std::size_t nth = 0; nth < count_of(best, kind) && !trials_.spent(); ++nth) {
            const Choice& choice = best[place_of(best, kind, nth)];
            lower(which == Number::Value ? choice.value : choice.key.nth, [&](std::uint64_t number) {
                Choices candidate = best;
                const std::size_t at = place_of(candidate, kind, nth);
                if (at == candidate.size()) {
                    return true;
                }
                if (which == Number::Value) {
                    candidate[at].value = number;
                } else {
                    move_fault(candidate, at, number);
                }
                return offer(best, std::move(candidate));
            });
        }
    }

    // Halving finds a threshold. The smallest numbers are tried as well, for a failure that needs an odd one, say.
    static void lower(std::uint64_t failing, const auto& fails) {
        std::uint64_t passing = 0;
        for (; passing < std::min<std::uint64_t>(failing, 8); ++passing) {
            if (fails(passing)) {
                return;
            }
        }
        for (--passing; failing > 8 && failing - passing > 1;) {
            const std::uint64_t middle = passing + ((failing - passing) / 2);
            (fails(middle) ? failing : passing) = middle;
        }
    }

    // Removes one fault and compensates for it. The retries that it caused had raised the occasion numbers of later
    // faults, or the other faults have to be longer.
    void merge_faults(Choices& best) {
        for (std::size_t nth = count_of(best, ChoiceKind::Fault); nth-- > 0 && !trials_.spent();) {
            for (std::uint64_t shift = 0; shift <= 4 && nth < count_of(best, ChoiceKind::Fault); ++shift) {
                Choices candidate = with_defaults(best, ChoiceKind::Fault, nth, nth + 1);
                std::size_t place = 0;
                for (std::size_t at = 0; at < candidate.size(); ++at) {
                    Choice& choice = candidate[at];
                    if (choice.key.kind == ChoiceKind::Fault && shift == 0) {
                        choice.value = std::numeric_limits<std::uint64_t>::max();
                    } else if (choice.key.kind == ChoiceKind::Fault && place++ >= nth) {
                        move_fault(candidate, at, choice.key.nth - std::min(choice.key.nth, shift));
                    }
                }
                offer(best, std::move(candidate));
            }
        }
    }

    // A workload is often a drawn count and then that many items. This takes out one item's draws, moves the later
    // ones up, and lowers an earlier draw that may be the count.
    void cut_draws(Choices& best) {
        constexpr std::size_t most_counts = 3;
        for (std::size_t nth = count_of(best, ChoiceKind::Draw); nth-- > 0 && !trials_.spent();) {
            for (std::uint64_t length = 1; length <= 4; ++length) {
                for (std::size_t counter = 0; counter <= most_counts; ++counter) {
                    if (const std::size_t at = place_of(best, ChoiceKind::Draw, nth); at < best.size()) {
                        offer(best, without_item(best, at, length, counter));
                    }
                }
            }
        }
    }

    // `counter` says which of the earlier draws above 0 is lowered, from 1. 0 is none.
    static Choices without_item(const Choices& choices, std::size_t at, std::uint64_t length, std::size_t counter) {
        const ChoiceKey item = choices[at].key;
        Choices kept;
        bool moved_any = false;
        for (Choice choice : choices) {
            const bool is_draw = choice.key.kind == ChoiceKind::Draw;
            if (is_draw && choice.key.who == item.who && choice.key.nth >= item.nth) {
                if (choice.key.nth < item.nth + length) {
                    continue;
                }
                choice.key.nth -= length;
                moved_any = moved_any || choice.value > 0;
            } else if (is_draw && kept.size() < at && choice.value > 0 && counter > 0) {
                --counter;
                choice.value -= counter == 0 ? 1 : 0;
            }
            kept.push_back(std::move(choice));
        }
        return moved_any && counter == 0 ? kept : choices;
    }

    // With one fault fewer or a smaller workload, a race is often still there, but under another schedule.
    void edit_and_reschedule(Choices& best) {
        if (count_of(best, ChoiceKind::Schedule) == 0) {
            return;
        }
        for (std::size_t nth = count_of(best, ChoiceKind::Fault); nth-- > 0;) {
            if (reschedule(best, with_defaults(best, ChoiceKind::Fault, nth, nth + 1))) {
                return;
            }
        }
        for (std::size_t at = 0; at < best.size() && !trials_.spent(); ++at) {
            const std::uint64_t value = best[at].key.kind == ChoiceKind::Draw ? best[at].value : 0;
            for (const std::uint64_t smaller : std::set<std::uint64_t>{0, value / 2, value - 1}) {
                if (smaller >= value) {
                    break;
                }
                Choices candidate = best;
                candidate[at].value = smaller;
                if (reschedule(best, candidate)) {
                    return;
                }
            }
        }
        reschedule(best, with_defaults(best, ChoiceKind::Schedule, 0, best.size()));
    }

    bool reschedule(Choices& best, const Choices& candidate) {
        constexpr std::uint64_t variations = 64;
        // `thin` takes a few runs for each choice, which is worthwhile only if the result is likely to beat the best so
        // far.
        const std::size_t most_choices = std::max<std::size_t>(48, count_of(best, ChoiceKind::Schedule));
        for (std::uint64_t variation = 1; variation <= variations; ++variation) {
            std::optional<Choices> made = try_run(candidate, variation);
            if (!made || count_of(*made, ChoiceKind::Schedule) > most_choices) {
                continue;
            }
            // A trial that crashed may have given back the plan, which does not fail without its variation.
            made = try_run(std::move(*made), 0);
            if (made) {
                thin(*made, ChoiceKind::Schedule);
                if (complexity_of(*made) < complexity_of(best)) {
                    best = std::move(*made);
                    return true;
                }
            }
        }
        return false;
    }

    Trials& trials_;
    const Report& failure_;
    std::set<std::uint64_t> useless_;  // fingerprints of plans that did not fail in that way
};

std::string ending_of(const Report& report) {
    return std::string{to_string(report.verdict)} + (report.property.empty() ? "" : " \"" + report.property + "\"");
}

}  // namespace
}  // namespace sluice::detail

namespace sluice {

Result<Shrunk, std::string> shrink(const Trial& trial, const Trace& failed, const Effort& effort) {
    if (failed.report.verdict == Verdict::Passed) {
        return std::unexpected("its run passed, so there is no failure to shrink");
    }
    detail::Trials trials{trial, failed.header, effort};
    Trace best = SLUICE_TRY(trials.run(failed.choices));
    if (!detail::ends_as(failed, best.report)) {
        return std::unexpected("it no longer fails in the same way: it was recorded as " +
                               detail::ending_of(failed.report) + ", and now ends as " +
                               detail::ending_of(best.report));
    }
    // The failure as this build reports it, which may be more exact than the trace.
    const Trace failure{.events = failed.events, .report = best.report};
    detail::shrink_cases(trials, failure, best.choices);
    do {
        detail::Shrinker{trials, failure.report}.shrink(best.choices);
    } while (detail::shrink_cases(trials, failure, best.choices));
    const bool finished = !trials.spent();
    best = SLUICE_TRY(trials.record(std::move(best.choices)));
    if (!detail::same_failure(best.report, failure.report)) {
        return std::unexpected("the program is not deterministic: the same choices ended as " +
                               detail::ending_of(failure.report) + ", and then as " + detail::ending_of(best.report));
    }
    if (effort.runs > 0) {
        best.what_if = detail::what_if(trial, best, effort.stop);
    }
    return Shrunk{.trace = std::move(best), .runs = trials.runs(), .finished = finished};
}

Result<Shrunk, std::string> shrink(const Scenario& scenario, const Trace& failed, const Effort& effort) {
    return shrink(detail::trial_of(scenario), failed, effort);
}

}  // namespace sluice
