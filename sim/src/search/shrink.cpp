// Edits a failing run's choices, and keeps each edit after which it is simpler and still fails in the same way. It
// keeps the choices that the new run really made, so an edit also removes the choices that it made unused.
#include <limits>
#include <ranges>
#include <set>
#include <tuple>

#include "base/hash.hpp"
#include "executor/chooser.hpp"
#include "generated/cases.hpp"
#include "likely_holds.hpp"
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

std::vector<std::size_t> places_of(const Choices& choices, ChoiceKind kind) {
    std::vector<std::size_t> places;
    for (std::size_t at = 0; at < choices.size(); ++at) {
        if (choices[at].key.kind == kind) {
            places.push_back(at);
        }
    }
    return places;
}

// Resets the choices of that kind that are set, from `first` up to `last`, to their defaults.
Choices with_defaults(const Choices& choices, ChoiceKind kind, std::size_t first, std::size_t last) {
    Choices kept;
    kept.reserve(choices.size());
    std::size_t nth = 0;
    for (const Choice& choice : choices) {
        nth += is_set(choice, kind) ? 1 : 0;
        const bool hit = is_set(choice, kind) && nth > first && nth <= last;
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
            hold_jobs(best);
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
            trials_.skip(choices);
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
        if (candidate == best) {
            trials_.skip(best);
            return false;
        }
        std::optional<Choices> made = try_run(std::move(candidate), 0);
        if (!made || complexity_of(best) < complexity_of(*made)) {
            return false;
        }
        best = std::move(*made);
        return true;
    }

    // An order in which one job overtakes many takes a choice for each of them, but only one hold, or two. A run that
    // fails by never ending is left alone, because a hold can bring that about by itself.
    void hold_jobs(Choices& best) {
        constexpr std::size_t readable = 8;
        constexpr std::size_t most_paired = 10;
        if (count_of(best, ChoiceKind::Schedule) <= readable || trials_.spent() ||
            failure_.verdict == Verdict::Livelock || failure_.verdict == Verdict::Unfinished) {
            return;
        }
        const std::vector<ChoiceKey> holds = likely_holds(trials_.record(best).value_or(Trace{}).events);
        const Choices unscheduled = with_defaults(best, ChoiceKind::Schedule, 0, best.size());
        const auto helps = [&](std::initializer_list<Choice> some) {
            Choices candidate = trials_.spent() ? Choices{} : unscheduled;
            candidate.insert(candidate.end(), some);
            return trials_.spent() || offer(best, std::move(candidate));
        };
        if (std::ranges::any_of(holds, [&](const ChoiceKey& hold) { return helps({{hold, 1}}); })) {
            return;
        }
        for (const ChoiceKey& longer : holds | std::views::take(most_paired)) {
            for (const ChoiceKey& shorter : holds | std::views::take(most_paired)) {
                if (longer != shorter && helps({{longer, 2}, {shorter, 1}})) {
                    return;
                }
            }
        }
    }

    // Resets ranges of choices to their defaults: all, then halves, and so on down to one. It works from the end, where
    // an edit leaves the earlier choices in place.
    void thin(Choices& best, ChoiceKind kind) {
        for (std::size_t length = count_set(best, kind); length > 0; length = length == 1 ? 0 : (length + 1) / 2) {
            for (std::size_t last = count_set(best, kind); last > 0 && !trials_.spent();) {
                const std::size_t first = last - std::min(last, length);
                offer(best, with_defaults(best, kind, first, last));
                last = std::min(first, count_set(best, kind));
            }
        }
    }

    void lower_each(Choices& best, ChoiceKind kind, Number which) {
        std::vector<std::size_t> places = places_of(best, kind);
        for (std::size_t nth = 0; nth < places.size() && !trials_.spent(); ++nth) {
            const Choice& choice = best[places[nth]];
            lower(which == Number::Value ? choice.value : choice.key.nth, [&](std::uint64_t number) {
                if (nth >= places.size() || trials_.spent()) {
                    return true;
                }
                Choices candidate = best;
                if (which == Number::Value) {
                    candidate[places[nth]].value = number;
                } else {
                    move_fault(candidate, places[nth], number);
                }
                const bool fails = offer(best, std::move(candidate));
                places = places_of(best, kind);
                return fails;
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
        constexpr std::uint64_t longest_item = 4;
        std::vector<std::size_t> places = places_of(best, ChoiceKind::Draw);
        std::size_t zeros = 0;
        for (std::size_t nth = places.size(); nth-- > 0 && !trials_.spent(); nth = std::min(nth, places.size())) {
            // It makes no difference where in a long run of zeros the cut is.
            zeros = best[places[nth]].value == 0 ? zeros + 1 : 0;
            for (std::uint64_t length = 1; length <= longest_item && zeros <= longest_item; ++length) {
                for (std::size_t counter = 0; counter <= most_counts && nth < places.size(); ++counter) {
                    if (offer(best, without_item(best, places[nth], length, counter))) {
                        places = places_of(best, ChoiceKind::Draw);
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
        for (std::size_t nth = count_of(best, ChoiceKind::Fault); nth-- > 0 && !trials_.spent();) {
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
        for (std::uint64_t variation = 1; variation <= variations && !trials_.spent(); ++variation) {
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
