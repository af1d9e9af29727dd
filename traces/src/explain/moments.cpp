// Reads a trace up to its failure, and ties each job's events to those of the jobs that moved it.
#include "explain/moments.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>
#include <set>
#include <utility>

#include "explain/wire_causes.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

constexpr std::size_t most_moments = 8000;
constexpr std::size_t most_old_faults = 64;
constexpr std::size_t longest_kept_text = 300;
constexpr std::size_t most_in_a_setting = 16;

// As the message of a deadlock or a livelock does: "name#12".
std::set<JobNumber> jobs_named_in(std::string_view message) {
    std::set<JobNumber> jobs;
    for (std::size_t mark = message.find('#'); mark != std::string_view::npos; mark = message.find('#', mark + 1)) {
        if (JobNumber job = 0; std::from_chars(message.begin() + mark + 1, message.end(), job).ec == std::errc{}) {
            jobs.insert(job);
        }
    }
    return jobs;
}

bool has_word(std::string_view message, std::string_view word) {
    const auto is_in_a_word = [&](std::size_t at) {
        return at < message.size() &&
               (std::isalnum(static_cast<unsigned char>(message[at])) != 0 || message[at] == '_');
    };
    for (std::size_t at = message.find(word); at != std::string_view::npos; at = message.find(word, at + 1)) {
        if (!is_in_a_word(at - 1) && !is_in_a_word(at + word.size())) {
            return true;
        }
    }
    return false;
}

// Events of one subject follow each other, whichever jobs they belong to.
enum class Subject : std::uint8_t { None, Port, State, Lock, Lease, Touched };

Subject subject_of(EventKind kind) {
    switch (kind) {
        case EventKind::Connected:
        case EventKind::Disconnected:
        case EventKind::Sent:
        case EventKind::Read:
        case EventKind::Discarded:
        case EventKind::Listening:
        case EventKind::LineChanged: return Subject::Port;
        case EventKind::DeviceState: return Subject::State;
        case EventKind::Held:
        case EventKind::Released:
        case EventKind::Granted:
        case EventKind::Returned: return Subject::Lock;
        case EventKind::LeaseChanged: return Subject::Lease;
        case EventKind::Resumed: return Subject::Touched;
        default: return Subject::None;
    }
}

bool can_explain(const Event& event, const Caption& caption) {
    switch (event.kind) {
        case EventKind::Waiting:
            return WaitKind{event.code} == WaitKind::Yield ? !caption.name.text().empty()
                                                           : WaitKind{event.code} != WaitKind::Idle;
        case EventKind::Booted: return event.value > 1;
        case EventKind::Resumed:
        case EventKind::Unobserved: return true;
        default: return topic_of(event) != Topic::Routine;
    }
}

class MomentReader {
public:
    void add(const Walk& walk, bool is_last) {
        const Event& event = walk.event;
        if (!is_last && !can_explain(event, walk.caption)) {
            return;
        }
        const Roster::Job* const job = walk.roster.find(event.job);
        const bool resumes = event.kind == EventKind::Resumed && job != nullptr;
        Moment& moment = moments_.emplace_hint(moments_.end(), walk.index, Moment{event})->second;
        moment.name = (resumes ? walk.roster.touched_by(*job) : walk.caption.name.text()).substr(0, longest_kept_text);
        moment.text = event.kind != EventKind::Waiting ? walk.caption.text.substr(0, longest_kept_text) : "";
        moment.who = walk.roster.title(event.job);
        index_ = walk.index;
        wires_.add(index_, moment, walk.caption.text);
        add_cause(moment, job);
        add_sequences(moment, job);
        if (moments_.size() > most_moments) {
            forget_the_oldest();
        }
    }

    Moments finish(std::string_view message) && {
        for (const auto& [job, last] : last_of_job_) {
            if (Moment* const moment = moments_.get(last); moment != nullptr && moment->is(EventKind::Waiting)) {
                moment->is_open = true;
                moment->is_long = moments_.rbegin()->second.event.time - moment->event.time >= std::chrono::seconds{1};
            }
        }
        for (auto& [index, moment] : moments_) {
            const auto is_a = [&](Subject subject) { return last_of_subject_.contains({subject, moment.name}); };
            if (moment.is(EventKind::Resumed) ||
                (moment.is(EventKind::Waiting) && WaitKind{moment.event.code} == WaitKind::Yield)) {
                moment.is_touch = !moment.name.empty() && !is_a(Subject::Port) && !is_a(Subject::Lock);
            } else if (moment.is_open && moment.is(EventKind::Waiting) &&
                       WaitKind{moment.event.code} == WaitKind::Lock) {
                moment.other = last_of_subject_[{Subject::Lock, moment.name}];
            } else if (moment.is(EventKind::FaultFired)) {
                tie(moment, index, moment.request);
            }
        }
        if (!moments_.empty()) {
            add_setting(moments_.rbegin()->second, message);
        }
        return std::move(moments_);
    }

private:
    [[nodiscard]] std::uint64_t last_of(JobNumber job) const {
        const auto found = last_of_job_.find(job);
        return found != last_of_job_.end() ? found->second : no_event;
    }

    void add_cause(Moment& moment, const Roster::Job* job) {
        const Event& event = moment.event;
        switch (event.kind) {
            case EventKind::Submitted:
                return event.value != 0 ? tie(moment, index_, last_of(event.value)) : blame_a_fault(moment);
            case EventKind::Marked:
                wires_.give_up(index_, moment);
                if (MarkCause{event.code} == MarkCause::Parent && job != nullptr) {
                    return tie(moment, index_, last_of(job->parent));
                }
                return event.value != 0 ? tie(moment, index_, last_of(event.value)) : blame_a_fault(moment);
            case EventKind::InDoubt:
            case EventKind::Overdue: return wires_.give_up(index_, moment);
            case EventKind::Waiting:
                if (WaitKind{event.code} == WaitKind::Lock) {
                    moment.other = last_of_subject_.try_emplace({Subject::Lock, moment.name}, no_event).first->second;
                    tie(moment, index_, moment.other);
                }
                return;
            case EventKind::Resumed: return add_waker(moment);
            case EventKind::Settled:
                wires_.forget(event.job);
                last_children_[job != nullptr ? job->parent : 0] = index_;
                last_children_.erase(event.job);
                return;
            case EventKind::FaultFired:
                last_fault_ = index_;
                last_stall_ = moment.text == "stall" ? index_ : last_stall_;
                return tie(moment, index_,
                           last_of_subject_.contains({Subject::State, moment.name}) && moment.text.starts_with("reset")
                               ? last_of_subject_[{Subject::State, moment.name}]
                               : no_event);
            case EventKind::Booted: return tie(moment, index_, last_halt_);
            case EventKind::Halted: last_halt_ = index_; [[fallthrough]];
            case EventKind::Disconnected: return blame_a_fault(moment);
            case EventKind::DeviceState: return event.value == 0 ? blame_a_fault(moment) : void();
            default: return;
        }
    }

    void add_waker(Moment& moment) {
        const Moment* const wait = moments_.get(last_of(moment.event.job));
        const WaitKind kind =
            wait != nullptr && wait->is(EventKind::Waiting) ? WaitKind{wait->event.code} : WaitKind::Yield;
        if (moment.event.value != 0) {
            tie(moment, index_, last_of(moment.event.value));
        } else if ((kind == WaitKind::Answer || kind == WaitKind::Drain) && last_children_.contains(moment.event.job)) {
            tie(moment, index_, last_children_[moment.event.job]);
        }
    }

    // What a fault brings about happens in its own instant.
    void blame_a_fault(Moment& moment) {
        if (const Moment* const fault = moments_.get(last_fault_);
            fault != nullptr && fault->event.time == moment.event.time) {
            moment.fault = last_fault_;
            tie(moment, index_, last_fault_);
        }
    }

    void add_sequences(Moment& moment, const Roster::Job* job) {
        const Event& event = moment.event;
        if (const Moment* const stall = moments_.get(last_stall_);
            stall != nullptr && std::cmp_equal((event.time - stall->event.time).count(), stall->event.value)) {
            tie(moment, index_, last_stall_);
        }
        // The scenario's own code is the job with the number 0. It starts jobs, and goes on when they have ended.
        const bool is_top = job != nullptr && job->parent == 0 && job->origin != Origin::Resident;
        if (event.job != 0) {
            tie(moment, index_, std::exchange(last_of_job_.try_emplace(event.job, no_event).first->second, index_),
                Tie::Sequence);
        }
        if ((is_top && (moment.is(EventKind::Submitted) || moment.is(EventKind::Settled))) ||
            moment.is(EventKind::Booted) || moment.is(EventKind::Healed)) {
            tie(moment, index_, std::exchange(last_of_job_.try_emplace(0, no_event).first->second, index_),
                Tie::Sequence);
        }
        if (moment.is(EventKind::Settled)) {
            last_of_job_.erase(event.job);
        }
        if (const Subject subject = subject_of(event.kind); subject != Subject::None && !moment.name.empty()) {
            const std::uint64_t before =
                std::exchange(last_of_subject_.try_emplace({subject, moment.name}, no_event).first->second, index_);
            tie(moment, index_, before, Tie::Sequence);
            note_change(subject, moment, moments_.get(before));
        }
    }

    void note_change(Subject subject, Moment& moment, Moment* before) {
        if (subject == Subject::State && before != nullptr) {
            moment.other = moment.links.back().to;
            before->is_outdated = before->request == moment.request && before->fault == moment.fault;
        } else if (moment.is(EventKind::Disconnected) || moment.is(EventKind::Connected)) {
            std::uint64_t& ended = last_ends_.try_emplace(moment.name, no_event).first->second;
            if (Moment* const end = moments_.get(ended); end != nullptr && moment.is(EventKind::Connected)) {
                end->is_open = false;
                moment.other = std::exchange(ended, no_event);
                tie(moment, index_, moment.other);
            } else if (end == nullptr && moment.is(EventKind::Disconnected)) {
                moment.is_open = true;
                ended = index_;
            }
        }
    }

    [[nodiscard]] bool is_between_touches(const Moment& wait) const {
        const Moment* const before = wait.links.empty() ? nullptr : moments_.get(wait.links.back().to);
        return wait.is_open && before != nullptr && before->is_touch &&
               last_of_subject_.contains({Subject::Touched, wait.name});
    }

    // A check may look at anything, so the failure is tied to where the devices and the jobs stood.
    void add_setting(Moment& failure, std::string_view message) {
        for (const JobNumber job : jobs_named_in(message)) {
            tie(failure, index_, last_of(job));
        }
        const bool has_a_job = failure.event.job != 0;
        for (Moment::Link& link : failure.links) {
            link.tie = Tie::Cause;
        }
        if (const auto last = std::next(moments_.rbegin());
            !has_a_job && last != moments_.rend() && last->second.event.time == failure.event.time) {
            tie(failure, index_, last->first);
        }
        std::set<std::uint64_t> states;
        std::set<std::uint64_t> others;
        for (const auto& [key, last] : last_of_subject_) {
            if (key.first == Subject::State || key.first == Subject::Lease ||
                (key.first == Subject::Port && !has_a_job)) {
                (key.first == Subject::State ? states : others).insert(last);
            }
        }
        for (const auto& [job, last] : last_of_job_) {
            // In a race, what another job had yet to touch matters as much as what it had touched.
            const Moment* const wait = moments_.get(last);
            if (!has_a_job || (wait != nullptr && wait->is_touch && is_between_touches(*wait))) {
                others.insert(last);
            }
        }
        if (!has_a_job && !states.empty()) {
            blame_states(failure, states, message);
        }
        for (const std::set<std::uint64_t>* const some : {&states, &others}) {
            for (const std::uint64_t one : *some | std::views::reverse | std::views::take(most_in_a_setting)) {
                tie(failure, index_, one, Tie::Setting);
            }
        }
    }

    // Those of the devices that the message names, or else the one that changed last.
    void blame_states(Moment& failure, const std::set<std::uint64_t>& states, std::string_view message) {
        bool names_any = false;
        for (const std::uint64_t index : states) {
            if (Moment* const state = moments_.get(index);
                state != nullptr && state->other != no_event && has_word(message, state->name)) {
                state->is_named = names_any = true;
                tie(failure, index_, index);
            }
        }
        if (!names_any) {
            tie(failure, index_, *states.rbegin());
        }
    }

    // Faults stay, with what they struck, and so does the last of each job and device.
    void forget_the_oldest() {
        std::set<std::uint64_t> kept;
        std::size_t faults = 0;
        for (const auto& [index, moment] : moments_ | std::views::reverse) {
            if (moment.is(EventKind::FaultFired) && ++faults <= most_old_faults) {
                kept.insert({index, moment.request, moment.reply});
            }
        }
        const auto keep_latest = [&](const auto& lasts) {
            for (const auto& [key, last] : lasts | std::views::take(most_moments / 8)) {
                kept.insert(last);
            }
        };
        keep_latest(last_of_job_);
        keep_latest(last_of_subject_);
        const std::uint64_t first_recent = std::prev(moments_.end(), most_moments / 2)->first;
        std::erase_if(moments_,
                      [&](const auto& entry) { return entry.first < first_recent && !kept.contains(entry.first); });
        std::erase_if(last_of_subject_, [&](const auto& entry) { return !moments_.contains(entry.second); });
    }

    Moments moments_;
    WireCauses wires_{moments_};
    std::uint64_t index_ = 0;
    std::map<JobNumber, std::uint64_t> last_of_job_;
    std::map<JobNumber, std::uint64_t> last_children_;  // the latest Settled, by the parent
    std::map<std::pair<Subject, std::string>, std::uint64_t> last_of_subject_;
    std::map<std::string, std::uint64_t> last_ends_;  // by port

    std::uint64_t last_fault_ = no_event;
    std::uint64_t last_stall_ = no_event;
    std::uint64_t last_halt_ = no_event;
};

}  // namespace

Moments moments_of(const TraceSource& trace) {
    MomentReader reader;
    bool is_last = false;
    for (Walk walk{trace}; !is_last && walk.next();) {
        is_last = walk.event.kind == EventKind::Failed || walk.index + 1 == trace.event_count();
        reader.add(walk, is_last);
    }
    return std::move(reader).finish(trace.report().message);
}

}  // namespace sluice::detail::inline traces
