#include "explain/story.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "text/printable.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

constexpr std::size_t most_sentences = 6;
constexpr std::size_t enough_sentences = 3;

// In these, {0} is the request, {1} the fault's length, and {2} its place.
constexpr auto fault_sentences = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"drop-request", "The request {0} was lost on its way to {2}."},
    {"hold-request", "The request {0} reached {2} {1} late."},
    {"duplicate-request", "The request {0} reached {2} twice."},
    {"corrupt-request", "The request {0} was damaged on its way to {2}."},
    {"cut-request", "The request {0} was cut short on its way to {2}."},
    {"late-reply", "The reply {0} came {1} late."},
    {"drop-reply", "The reply {0} was lost."},
    {"duplicate-reply", "The reply {0} came twice."},
    {"corrupt-reply", "The reply {0} was damaged."},
    {"cut-frame", "The reply {0} was cut short."},
    {"split-frame", "The reply {0} came in two parts, {1} apart."},
    {"merge-frames", "The reply {0} was held back for up to {1}, to come with the next."},
    {"trickle", "The reply {0} trickled in, and never ended."},
    {"slow-execution", "The device {2} took {1} longer than usual over {0}."},
    {"execution-error", "The device {2} answered {0} with an error."},
    {"no-effect", "The device {2} accepted {0}, but did not carry it out."},
    {"partial-effect", "The device {2} carried out only a part of {0}."},
    {"hang", "The device {2} hung over {0}."},
    {"unsolicited", "The device {2} sent bytes that nobody had asked for."},
    {"reset", "The device {2} was reset."},
    {"reset-and-disconnect", "The device {2} was reset, and its connection broke."},
    {"wedge", "The device {2} stopped answering."},
    {"drop-outage", "The link to {2} began to lose all that it carried."},
    {"hold-outage", "The link to {2} began to hold back all that it carried."},
    {"disconnect", "The cable to {2} was pulled."},
    {"stall", "The host stalled."},
    {"power-loss", "The host lost power."},
    {"signal", "The program was sent a signal."},
    {"abort", "The operator pressed abort."},
});

// Plain commands read best without quotes.
std::string message_words(std::string_view bytes) {
    constexpr std::size_t longest = 40;
    const std::string_view line = bytes.substr(0, bytes.find_last_not_of("\r\n") + 1);
    const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
    const bool is_plain = line.size() > 1 && line.size() <= longest && is_capital(line.front()) &&
                          std::ranges::all_of(line, [&](char letter) {
                              return is_capital(letter) || (letter >= '0' && letter <= '9') || letter == ' ';
                          });
    return is_plain ? std::string{line}
                    : "\"" + escaped_bytes((line.empty() ? bytes : line).substr(0, longest)) +
                          (line.size() > longest ? "...\"" : "\"");
}

// A moment has only the start of a long text, so it cannot say how long that is.
std::string opening_of(std::string_view text) {
    constexpr std::size_t longest = 200;
    return printable(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

// To three digits. The table of events has the exact length.
std::string rough_length(std::uint64_t nanoseconds) {
    std::uint64_t unit = 1;
    while (nanoseconds / unit >= 1000) {
        unit *= 10;
    }
    return length_words(((nanoseconds / unit) + (nanoseconds % unit > (unit - 1) / 2 ? 1 : 0)) * unit);
}

// Of a state such as "position = 5, speed = 10", the parts that the one before it lacks.
std::string changed_parts(const std::string& before, std::string_view state) {
    std::string changed;
    for (const auto part : state | std::views::split(std::string_view{", "})) {
        if (const std::string words{part.begin(), part.end()}; !(", " + before + ", ").contains(", " + words + ", ")) {
            changed += (changed.empty() ? "" : ", ") + words;
        }
    }
    return changed.empty() ? std::string{state} : changed;
}

struct Sentence {
    std::string text{};
    bool is_needed = true;
    bool tells_of_a_fault = false;
    bool is_a_touch = false;
};

class Teller {
public:
    Teller(const Moments& moments, const std::vector<Explanation::Step>& steps) : moments_(moments), steps_(steps) {}

    std::vector<std::string> tell() && {
        for (const Explanation::Step& step : steps_) {
            step_ = &step;
            const Moment& moment = moments_.at(step.event);
            // In a race, it matters that a job came back to something.
            if (Sentence sentence = sentence_for(moment);
                !sentence.text.empty() && (sentence.is_needed || !is_at_a_bystander(moment)) &&
                (sentence.is_a_touch || std::ranges::count(told_, sentence.text, &Sentence::text) == 0)) {
                told_.push_back(std::move(sentence));
            }
        }
        for (auto spare = told_.begin();
             told_.size() > enough_sentences &&
             (spare = std::ranges::find(told_, false, &Sentence::is_needed)) != told_.end();) {
            told_.erase(spare);
        }
        // The start says what went wrong first, and the end what came of it.
        const auto middle = [this] { return told_.begin() + (most_sentences / 2); };
        std::size_t untold_faults = 0;
        for (; told_.size() > most_sentences; told_.erase(middle())) {
            untold_faults += middle()->tells_of_a_fault ? 1 : 0;
        }
        if (untold_faults > 0) {
            told_.insert(middle(), {untold_faults == 1 ? "One more fault struck next."
                                                       : fmt::format("{} more faults struck next.", untold_faults)});
        }
        std::vector<std::string> story;
        for (const Sentence& sentence : told_) {
            story.push_back((sentence.is_a_touch && !story.empty() ? "Then " : "") + sentence.text);
        }
        return story;
    }

private:
    [[nodiscard]] bool any_moment(const auto& fits) const {
        return std::ranges::any_of(moments_ | std::views::values, fits);
    }

    [[nodiscard]] std::string bare_words_of(std::uint64_t index) const {
        const Moment* const moment = moments_.get(index);
        return moment != nullptr ? message_words(moment->text) : "";
    }

    // With the port, for a request that went to another one as well.
    [[nodiscard]] std::string words_of(std::uint64_t index) const {
        const Moment* const sent = moments_.get(index);
        const bool is_ambiguous =
            sent != nullptr && sent->is(EventKind::Sent) && any_moment([&](const Moment& other) {
                return other.is(EventKind::Sent) && other.text == sent->text && other.name != sent->name;
            });
        return bare_words_of(index) + (is_ambiguous ? " at " + text_words(sent->name) : "");
    }

    // The failure names some devices, and this is traffic or a state of another.
    [[nodiscard]] bool is_at_a_bystander(const Moment& moment) const {
        const auto is_named_here = [&](const Moment& state) {
            const Moment* const command = moments_.get(state.request);
            return state.is_named &&
                   (state.name == moment.name || (command != nullptr && command->name == moment.name));
        };
        return (moment.is(EventKind::Sent) || moment.is(EventKind::Read) || moment.is(EventKind::DeviceState)) &&
               names_a_device_ && !any_moment(is_named_here);
    }

    [[nodiscard]] bool is_last_shown(const Moment& moment) const {
        return std::none_of(step_ + 1, steps_.data() + steps_.size(), [&](const Explanation::Step& later) {
            return moments_.at(later.event).is(moment.event.kind);
        });
    }

    [[nodiscard]] std::string how_often() const {
        return step_->times > 1 ? fmt::format(" {} times", step_->times) : "";
    }

    Sentence sentence_for(const Moment& moment) {
        const std::string name = text_words(moment.name);
        const std::string text = opening_of(moment.text);
        switch (moment.event.kind) {
            case EventKind::FaultFired: return {.text = of_fault(moment), .tells_of_a_fault = true};
            case EventKind::Sent: return of_sending(moment);
            case EventKind::Read: return of_reading(moment);
            case EventKind::Overdue: return {of_timeout(moment), moment.request != no_event || step_->times == 1};
            case EventKind::Marked: return of_mark(moment);
            case EventKind::DeviceState: return of_state(moment);
            case EventKind::Waiting: return of_wait(moment);
            case EventKind::Resumed: return of_touch(moment);
            case EventKind::DeviceReceived:
                return {fmt::format("The device {} got to {} at {}.", name, message_words(moment.text),
                                    to_string(moment.event.time.time_since_epoch())),
                        step_ + 2 == steps_.data() + steps_.size()};
            case EventKind::Disconnected:
                return {moment.event.value != 0 ? fmt::format("The host could not connect to {}.", name)
                        : moment.is_open && moment.event.code == 0
                            ? fmt::format("The connection to {} ended, and the host never made a new one.", name)
                        : moment.is_open && moment.event.job != 0
                            ? fmt::format("{} closed the connection to {}.", moment.who, name)
                            : "",
                        moment.event.code == 0 || is_last_shown(moment)};
            case EventKind::Connected:
                return {moment.other != no_event ? fmt::format("The host connected to {} again.", name) : ""};
            case EventKind::Booted: return {"The host started again."};
            case EventKind::AttemptStarted: return {fmt::format("{} was tried again.", moment.who), false};
            case EventKind::BodyEnded:
                if (text.empty()) {
                    const bool has_failed = Outcome{moment.event.code} == Outcome::Failed;
                    return {has_failed ? moment.who + " returned an error, of which the trace has no text." : "",
                            false};
                }
                return {fmt::format("{} returned the error \"{}\".", moment.who, text), is_last_shown(moment)};
            case EventKind::CleanupEnded:
                return {fmt::format("The cleanup of {} failed, because {}.", moment.who, text)};
            case EventKind::Threw:
                return {fmt::format("{} threw \"{}\".", moment.who.empty() ? name : moment.who, text)};
            case EventKind::WireTrouble: return {fmt::format("On the link to {}, {}.", name, text)};
            case EventKind::LineChanged:
                return {fmt::format("On the line to {}, {}.", name, text), moment.text.starts_with("XOFF")};
            case EventKind::LeaseChanged:
                return {fmt::format("The lease \"{}\" with the token {} was {}.", name, moment.event.value, text),
                        moment.event.job == 0};
            default: return {};
        }
    }

    std::string of_fault(const Moment& fault) {
        const auto* const known =
            std::ranges::find(fault_sentences, fault.text, &std::pair<std::string_view, std::string_view>::first);
        const bool names_the_place = known == fault_sentences.end() || known->second.contains("{2}");
        const std::string request = names_the_place ? bare_words_of(fault.request) : words_of(fault.request);
        const std::string reply = words_of(fault.reply);
        const Moment* const answer = moments_.get(fault.reply);
        const bool is_one_of_many = answer != nullptr && std::ranges::count_if(moments_, [&](const auto& entry) {
                                                             return entry.second.is(EventKind::DeviceReplied) &&
                                                                    entry.second.request == answer->request;
                                                         }) > 1;
        const std::string struck = answer == nullptr                   ? request
                                   : request.empty() || is_one_of_many ? reply
                                                                       : "to " + request;
        const bool names_it = known != fault_sentences.end() && known->second.contains("{0}");
        std::string text = known != fault_sentences.end() && !(names_it && struck.empty())
                               ? fmt::format(fmt::runtime(known->second), struck, rough_length(fault.event.value),
                                             text_words(fault.name))
                               : fmt::format("The fault {} struck{}.", text_words(fault.text),
                                             fault.name.empty() ? "" : " " + text_words(fault.name));
        if (const std::string lasting = lasting_words(fault.event); !lasting.empty()) {
            text += " That lasted " + lasting +
                    (names_it || struck.empty()
                         ? "."
                         : std::string{", and struck "} + (answer != nullptr ? "the reply " : "") + struck + ".");
        }
        if (fault.text == "power-loss" && !request.empty()) {
            text.insert(text.size() - 1, " while " + request + " was under way");
        }
        told_faults_.push_back(step_->event);
        return text;
    }

    [[nodiscard]] Sentence of_sending(const Moment& sent) const {
        const std::string words = message_words(sent.text);
        const bool has_devices = moments_.has(EventKind::DeviceReceived);
        if (has_devices && !sent.is_heard && sent.is_given_up && sent.fault == no_event) {
            return {fmt::format("The host sent {}{}, and that never reached {}.", words, how_often(),
                                text_words(sent.name))};
        }
        if (const Moment* const first = moments_.get(sent.other)) {
            return {fmt::format("The host sent {} again{}.", words,
                                first->is_heard && sent.is_heard ? ", so the device got it twice" : "")};
        }
        return {fmt::format("{} sent {} to {}{}.", sent.who, words, text_words(sent.name), how_often()), false};
    }

    [[nodiscard]] Sentence of_reading(const Moment& read) const {
        const Moment* const request = moments_.get(read.request);
        const Moment* const asked = moments_.get(read.asked);
        if (request != nullptr && asked != nullptr && request != asked &&
            (request->is_given_up || request->is_out_of_step || request->event.job != read.event.job)) {
            const bool is_told =
                !told_faults_.empty() && told_faults_.back() == request->fault && read.fault == request->fault;
            const std::string taker = words_of(read.asked);
            return {fmt::format("{}{} took {} as its own.", taker.starts_with('"') ? "The request " : "", taker,
                                is_told ? "that reply" : "the reply to " + words_of(read.request))};
        }
        if (read.other != no_event) {
            return {fmt::format("{} read {} after {}, which had been sent later.", read.who, message_words(read.text),
                                words_of(read.other))};
        }
        return {request != nullptr
                    ? fmt::format("The answer to {} was {}.", words_of(read.request), message_words(read.text))
                    : "",
                false};
    }

    [[nodiscard]] std::string of_timeout(const Moment& timeout) const {
        const Moment* const request = moments_.get(timeout.request);
        const Moment* const fault = request != nullptr ? moments_.get(request->fault) : nullptr;
        if (fault != nullptr && fault->text == "late-reply" && !told_faults_.empty() &&
            told_faults_.back() == request->fault) {
            return "The read had timed out by then.";
        }
        const std::string limit = rough_length(timeout.event.value);
        return request != nullptr
                   ? fmt::format("No reply to {} came within {}.", words_of(timeout.request), limit)
                   : fmt::format("{} waited {} for {} in vain.", timeout.who, limit, text_words(timeout.name));
    }

    [[nodiscard]] Sentence of_mark(const Moment& mark) const {
        const std::string when =
            mark.request != no_event ? " before the reply to " + words_of(mark.request) + " had come" : "";
        switch (MarkCause{mark.event.code}) {
            case MarkCause::Cancel: return {fmt::format("{} was cancelled{}.", mark.who, when)};
            case MarkCause::Total:
            case MarkCause::Timeout: return {fmt::format("{} timed out{}.", mark.who, when)};
            case MarkCause::SectionLimit:
                return {fmt::format("A section of {} timed out{}.", mark.who, when),
                        !when.empty() && step_->times == 1};
            default: return {};
        }
    }

    [[nodiscard]] Sentence of_state(const Moment& state) const {
        const Moment* before = moments_.get(state.other);
        while (before != nullptr && before->is_outdated && before->request == state.request &&
               before->other != no_event) {
            before = moments_.get(before->other);
        }
        const std::string request = bare_words_of(state.request);
        const std::string cause = state.fault != no_event    ? "That"
                                  : request.starts_with('"') ? "The request " + request
                                                             : request;
        const std::string change = opening_of(changed_parts(before != nullptr ? before->text : "", state.text));
        // A job knows what it has itself told a device to do.
        const JobNumber judge = moments_.rbegin()->second.event.job;
        const Moment* const command = moments_.get(state.request);
        const bool is_judged = names_a_device_ ? state.is_named
                                               : (judge == 0 || (command != nullptr && command->event.job != judge)) &&
                                                     is_last_shown(state);
        const std::string_view verb =
            state.other == no_event && state.event.time == Instant{} ? "began with" : "changed to";
        return {cause.empty() ? fmt::format("The device {} {} \"{}\".", text_words(state.name), verb, change)
                              : fmt::format("{} changed {} to \"{}\".", cause, text_words(state.name), change),
                state.fault != no_event || is_judged || (command != nullptr && command->other != no_event)};
    }

    [[nodiscard]] Sentence of_wait(const Moment& wait) const {
        if (!wait.is_open || wait.name.empty()) {
            return {};
        }
        if (wait.is_touch) {
            return {fmt::format("{} had yet to touch {}.", wait.who, text_words(wait.name))};
        }
        const Moment* const held = moments_.get(wait.other);
        const bool has_holder = held != nullptr && held->is(EventKind::Held);
        if (!has_holder && !wait.is_long) {
            return {};
        }
        return {fmt::format("{} was still waiting for {}{}.", wait.who, text_words(wait.name),
                            has_holder ? ", which " + held->who + " held" : ""),
                step_->times == 1};
    }

    // One sentence for each job's turn.
    Sentence of_touch(const Moment& touch) {
        if (!touch.is_touch) {
            return {};
        }
        const bool goes_on = std::exchange(toucher_, touch.event.job) == touch.event.job &&
                             std::exchange(touches_at_, told_.size()) == told_.size();
        const bool repeats = std::exchange(touched_, touch.name) == touch.name;
        const bool matters = !moments_.has(EventKind::Sent) && any_moment([&](const Moment& other) {
            return other.is_touch && other.name == touch.name && other.event.job != touch.event.job;
        });
        if (goes_on && !told_.empty()) {
            told_.back().text.insert(told_.back().text.size() - 1, repeats ? "" : ", then " + text_words(touch.name));
            told_.back().is_needed = told_.back().is_needed || matters;
            return {};
        }
        touches_at_ = told_.size() + 1;
        return {.text = fmt::format("{} touched {}.", touch.who, text_words(touch.name)),
                .is_needed = matters,
                .is_a_touch = true};
    }

    const Moments& moments_;
    const std::vector<Explanation::Step>& steps_;
    const bool names_a_device_ = any_moment([](const Moment& state) { return state.is_named; });
    const Explanation::Step* step_ = nullptr;
    std::vector<Sentence> told_;
    std::vector<std::uint64_t> told_faults_;
    JobNumber toucher_ = 0;
    std::string touched_;
    std::size_t touches_at_ = 0;  // how many sentences there were after the last one about a touch
};

}  // namespace

std::vector<std::string> story_of(const Moments& moments, const std::vector<Explanation::Step>& steps) {
    return Teller{moments, steps}.tell();
}

}  // namespace sluice::detail::inline traces
