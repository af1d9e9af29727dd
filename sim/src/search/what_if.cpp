#include "what_if.hpp"

#include <fmt/format.h>

#include "strategies/holds.hpp"
#include "text/printable.hpp"
#include "text/varying.hpp"
#include "text/wording.hpp"
#include "trials.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t most_faults = 12;
constexpr std::size_t most_partings = 2;  // More would bury the rest of the explanation.
constexpr std::size_t most_draws = 7;

// The fault's own events differ in any case, and those of bookkeeping say nothing to a reader.
bool shows_a_difference(const Walk& walk) {
    const EventKind kind = walk.event.kind;
    if (kind == EventKind::Waiting || kind == EventKind::Resumed) {
        const Roster::Job* const job = walk.roster.find(walk.event.job);
        return kind == EventKind::Resumed && job != nullptr && !walk.roster.touched_by(*job).empty();
    }
    return kind != EventKind::FaultFired && kind != EventKind::FaultStruck && kind != EventKind::FaultEnded &&
           topic_of(walk.event) != Topic::Routine;
}

bool move_on(Walk& walk) {
    while (walk.next()) {
        if (shows_a_difference(walk)) {
            return true;
        }
    }
    return false;
}

std::string event_words(const Walk& walk) {
    const std::string who = walk.roster.title(walk.event.job);
    return fmt::format("at {}{}{}: {}", to_string(walk.event.time.time_since_epoch()), who.empty() ? "" : ", in ", who,
                       sentence(walk.event, walk.caption, walk.roster));
}

std::string parting_of(const Trace& failed, const Trace& passed) {
    const TraceSource failing_source{failed};
    const TraceSource passing_source{passed};
    Walk failing{failing_source};
    Walk passing{passing_source};
    while (move_on(failing)) {
        const bool has_more = move_on(passing);
        if (!has_more || failing.event != passing.event ||
            !same_caption(failing.event.kind, failing.caption, passing.caption)) {
            return fmt::format("\n  The two runs first differ at event {}, {}\n  The passing run {}", failing.index,
                               event_words(failing),
                               has_more ? "has instead, " + event_words(passing) : "has ended by then.");
        }
    }
    return {};
}

class Questions {
public:
    Questions(const Trial& trial, const Trace& failed, const std::function<bool()>& stop)
        : trial_(trial), failed_(failed), stop_(stop) {}

    void ask_of_faults() {
        std::uint64_t nth = 0;
        for (std::size_t at = 0; at < failed_.events.size() && failed_.events.event(at).kind != EventKind::Failed;
             ++at) {
            if (failed_.events.event(at).kind != EventKind::FaultFired || ++nth > most_faults) {
                continue;
            }
            const Caption fault = failed_.events.caption(at);
            const std::string title =
                fmt::format("the {}{}{} (event {})", text_words(fault.text), fault.name.text().empty() ? "" : " at ",
                            text_words(fault.name.text()), at);
            if (const std::optional<Trace> other =
                    run({.header = failed_.header, .choices = failed_.choices, .spared_fault = nth})) {
                text += fails_alike(*other) ? fmt::format("The failure does not need {}.\n", title)
                                            : fmt::format("The failure needs {}: without it, {}\n", title,
                                                          ending_of(*other, nth <= most_partings));
            }
        }
        text += nth > most_faults ? fmt::format("The {} faults after those were not tried.\n", nth - most_faults) : "";
    }

    void ask_of_the_schedule() {
        Choices rest = failed_.choices;
        if (std::erase_if(rest, [](const Choice& choice) { return choice.key.kind == ChoiceKind::Schedule; }) > 0) {
            if (const std::optional<Trace> other = run({.header = failed_.header, .choices = rest});
                other && !fails_alike(*other)) {
                text += "The failure needs its schedule: if the oldest job always runs first, " +
                        ending_of(*other, true) + "\n";
            }
        }
        for (const Choice& choice : failed_.choices) {
            text += is_hold(choice.key) ? "Its schedule is to " + text_words(choice.label) + ".\n" : "";
        }
    }

    void ask_of_draws() {
        std::size_t tried = 0;
        for (std::size_t at = 0; at < failed_.choices.size() && tried < most_draws; ++at) {
            const Choice& draw = failed_.choices[at];
            if (draw.key.kind != ChoiceKind::Draw || draw.value == 0) {
                continue;
            }
            ++tried;
            Plan plan{.header = failed_.header, .choices = failed_.choices};
            plan.choices[at].value = 0;
            if (const std::optional<Trace> other = run(plan); other && !fails_alike(*other)) {
                text += fmt::format("The failure needs the value {} ({}): with 0, {}\n", draw.value,
                                    text_words(draw.label), ending_of(*other, false));
            }
        }
    }

    std::string text;

private:
    [[nodiscard]] std::optional<Trace> run(const Plan& plan) const {
        Result<Trace, std::string> trace = stop_ && stop_() ? std::unexpected("") : trial_(plan);
        return trace ? std::optional{std::move(*trace)} : std::nullopt;
    }

    [[nodiscard]] bool fails_alike(const Trace& other) const { return same_failure(other.report, failed_.report); }

    [[nodiscard]] std::string ending_of(const Trace& other, bool with_parting) const {
        if (other.report.verdict != Verdict::Passed) {
            return fmt::format("the run fails in another way, as {} \"{}\".", to_string(other.report.verdict),
                               text_words(other.report.property));
        }
        return "the run passes." + (with_parting ? parting_of(failed_, other) : "");
    }

    const Trial& trial_;
    const Trace& failed_;
    const std::function<bool()>& stop_;
};

}  // namespace

std::string what_if(const Trial& trial, const Trace& failed, const std::function<bool()>& stop) {
    Questions questions{trial, failed, stop};
    questions.ask_of_faults();
    questions.ask_of_the_schedule();
    questions.ask_of_draws();
    return std::move(questions.text);
}

}  // namespace sluice::detail
