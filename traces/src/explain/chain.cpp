// Nearly all of a run is a cause of its failure in some way, so each moment is weighed: by how closely the failure
// follows from it, by how closely it follows from a fault, and by how much an event of its sort tells a reader.
#include "explain/chain.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "text/varying.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

// How much an event tells, from 0 to 1.
namespace tells {
constexpr double nothing = 0;
constexpr double little = 0.3;
constexpr double something = 0.55;
constexpr double much = 0.85;
constexpr double most = 1;
}  // namespace tells

// What is left of a weight after a link. A sequence loses that much only past an event that tells something new.
constexpr double over_a_cause = 0.97;
constexpr double over_a_setting = 0.8;
constexpr double back_over_a_sequence = 0.88;
constexpr double on_over_a_sequence = 0.7;
constexpr double least_shown = 0.33;

double worth_of_traffic(const Moment& moment, const Moments& moments) {
    const Moment* const request = moments.get(moment.request);
    switch (moment.event.kind) {
        case EventKind::Arrived:
            return moment.is_heard || moment.text.find_first_not_of("\r\n") == std::string::npos ? tells::nothing
                                                                                                 : tells::something;
        case EventKind::Sent:
            return moment.has_effect || moment.is_given_up || moment.fault != no_event ? tells::much : tells::something;
        case EventKind::Read:
            if (moment.is_outdated || moment.text.empty()) {
                return tells::nothing;
            }
            return moment.fault != no_event || moment.request != moment.asked ? tells::much : tells::something;
        case EventKind::DeviceState:
            if (moment.is_outdated || moment.other == no_event) {
                return tells::nothing;
            }
            return request != nullptr || moment.fault != no_event ? tells::much : tells::something;
        case EventKind::DeviceReceived: return request == nullptr ? tells::something : tells::nothing;
        case EventKind::DeviceReplied: return moment.fault != no_event ? tells::something : tells::nothing;
        case EventKind::Connected:
            return moment.other != no_event || moment.name.contains('#') ? tells::much : tells::little;
        case EventKind::Disconnected:
            return moment.event.code != 0 && moment.event.job == 0 ? tells::little : tells::much;
        // The frames of a traceback would push all else out.
        case EventKind::Printed:
            return moment.event.code != 0 && moment.text.starts_with(' ') ? tells::nothing : tells::something;
        case EventKind::Called:
        case EventKind::CallEnded:
        case EventKind::Listening: return tells::little;
        case EventKind::StatusChanged:
        case EventKind::FaultEnded: return tells::something;
        case EventKind::FaultStruck: return tells::nothing;
        default: return tells::much;
    }
}

double worth_of_wait(const Moment& wait, bool has_traffic) {
    if (WaitKind{wait.event.code} == WaitKind::Yield) {
        return wait.is_open && wait.is_touch && !has_traffic ? tells::much : tells::nothing;
    }
    if (WaitKind{wait.event.code} == WaitKind::Lock) {
        return wait.is_open ? tells::much : has_traffic ? tells::little : tells::something;
    }
    if (wait.is_open) {
        return wait.name.empty() ? tells::little : wait.is_long ? tells::much : tells::something;
    }
    return wait.name.empty() || has_traffic ? tells::nothing : tells::something;
}

double worth_of_progress(const Moment& moment, bool has_traffic) {
    const Event& event = moment.event;
    switch (event.kind) {
        case EventKind::Resumed:
            return moment.is_touch                    ? (has_traffic ? tells::little : tells::much)
                   : event.value != 0 && !has_traffic ? tells::something
                                                      : tells::nothing;
        case EventKind::Waiting: return worth_of_wait(moment, has_traffic);
        case EventKind::AttemptStarted: return event.value > 1 ? tells::much : tells::nothing;
        case EventKind::Submitted: return moment.fault != no_event ? tells::much : tells::little;
        case EventKind::BodyEnded:
            return !moment.text.empty()                     ? tells::much
                   : Outcome{event.code} == Outcome::Failed ? tells::something
                                                            : tells::little;
        case EventKind::Held: return has_traffic ? tells::little : tells::something;
        case EventKind::Note:
        case EventKind::CleanupStarted:
        case EventKind::Healed: return tells::something;
        case EventKind::Booted:
        case EventKind::Unobserved:
        case EventKind::LeaseChanged:
        case EventKind::Lost: return tells::much;
        case EventKind::Refused:
        case EventKind::Released: return tells::nothing;
        default: return tells::little;
    }
}

double worth_of(const Moment& moment, const Moments& moments, bool has_traffic) {
    switch (topic_of(moment.event)) {
        case Topic::Fault: return moment.is(EventKind::Halted) ? tells::nothing : tells::most;
        case Topic::Interrupt:
            return moment.is(EventKind::InDoubt) ||
                           (moment.is(EventKind::Marked) && MarkCause{moment.event.code} == MarkCause::Halt)
                       ? tells::something
                       : tells::most;
        case Topic::Wire:
        case Topic::Device: return worth_of_traffic(moment, moments);
        default: return worth_of_progress(moment, has_traffic);
    }
}

struct Candidate {
    std::uint64_t index;
    const Moment* moment;
    double worth;
    std::size_t group = 0;  // of those that say the same
    double to_failure = 0;
    double from_fault = 0;
    bool is_picked = false;
    bool is_key = false;  // it is shown even if others say the same
    std::uint64_t times = 1;

    [[nodiscard]] double weight() const {
        return worth * (std::max(to_failure, from_fault) + (std::min(to_failure, from_fault) / 4));
    }
};

class Chain {
public:
    explicit Chain(const Moments& moments) : has_traffic_(moments.has(EventKind::Sent)) {
        for (const auto& [index, moment] : moments) {
            all_.push_back({index, &moment, worth_of(moment, moments, has_traffic_)});
        }
        form_groups();
        mark_keys();
        weigh();
    }

    std::vector<Explanation::Step> steps(std::size_t limit) {
        pick(limit);
        count_repeats();
        std::vector<Explanation::Step> steps;
        // For each candidate, the latest picked one that it is or follows from.
        std::vector<std::uint64_t> nearest(all_.size(), no_event);
        for (std::size_t at = 0; at < all_.size(); ++at) {
            std::map<Tie, std::set<std::uint64_t>> reached;
            for (const Moment::Link& link : all_[at].moment->links) {
                if (const Candidate* const cause = find(link.to);
                    cause != nullptr && nearest[cause - all_.data()] != no_event) {
                    reached[link.tie].insert(nearest[cause - all_.data()]);
                }
            }
            const std::set<std::uint64_t> causes =
                reached.empty() ? std::set<std::uint64_t>{} : reached.begin()->second;
            nearest[at] = all_[at].is_picked ? all_[at].index : causes.empty() ? no_event : *causes.rbegin();
            if (all_[at].is_picked) {
                steps.push_back({all_[at].index, all_[at].times, {causes.begin(), causes.end()}});
                if (const Moment& read = *all_[at].moment; read.is_joined) {
                    steps.back().what =
                        "reads " + wire_words(read.text) + " from " + text_words(read.name) + ", in parts";
                }
            }
        }
        return steps;
    }

private:
    Candidate* find(std::uint64_t index) {
        const auto found = std::ranges::lower_bound(all_, index, {}, &Candidate::index);
        return found != all_.end() && found->index == index ? &*found : nullptr;
    }

    // Events fold if three say just the same, or five do apart from their numbers. None folds across a fault. The order
    // of touches is what explains a race, so they fold only with those of other jobs that have come as far.
    void form_groups() {
        const auto without_count = [](const std::string& title) { return title.substr(0, title.rfind('#')); };
        const auto key_of = [&](const Moment& moment, std::uint64_t round, bool is_exact) {
            const std::string words = without_count(moment.name) + '\n' + moment.text;
            return std::tuple{round,
                              is_exact,
                              moment.event.kind,
                              moment.event.code,
                              without_count(moment.who),
                              is_exact ? words : without_numbers(words)};
        };
        std::map<decltype(key_of({}, 0, false)), std::vector<std::size_t>> alike;
        std::map<JobNumber, std::uint64_t> touches;
        std::uint64_t faults = 0;
        for (std::size_t at = 0; at + 1 < all_.size(); ++at) {
            const Moment& moment = *all_[at].moment;
            faults += moment.is(EventKind::FaultFired) ? 1 : 0;
            const std::uint64_t round = moment.is_touch && !has_traffic_ ? ++touches[moment.event.job] : faults;
            alike[key_of(moment, round, true)].push_back(at);
            alike[key_of(moment, round, false)].push_back(at);
        }
        groups_.emplace_back();  // for those that stand alone
        for (const bool is_exact : {true, false}) {
            for (auto& [key, members] : alike) {
                std::erase_if(members, [&](std::size_t at) { return all_[at].group != 0; });
                if (std::get<1>(key) == is_exact && members.size() >= (is_exact ? 3U : 5U)) {
                    std::ranges::for_each(members, [&](std::size_t at) { all_[at].group = groups_.size(); });
                    groups_.push_back(members);
                }
            }
        }
    }

    void mark(std::uint64_t index, double worth = tells::nothing) {
        if (Candidate* const one = find(index)) {
            one->is_key = true;
            one->worth = std::max(one->worth, worth);
        }
    }

    // A request's arrival is worth a line only if a fault came while it was under way.
    void mark_receipt(const Candidate& state) {
        for (const Moment::Link& link : state.moment->links) {
            const Candidate* const receipt = find(link.to);
            const Candidate* const sent = receipt != nullptr && receipt->moment->is(EventKind::DeviceReceived)
                                              ? find(receipt->moment->request)
                                              : nullptr;
            if (sent != nullptr && std::any_of(sent, receipt, [](const Candidate& one) {
                    return one.moment->is(EventKind::FaultFired);
                })) {
                mark(link.to, tells::much);
            }
        }
    }

    // One of a series of tries, which fold.
    bool is_a_retry(const Moment& sent) {
        const Candidate* const first = find(sent.other);
        return sent.is_given_up && (first == nullptr || first->group != 0);
    }

    // The failure's own causes, what a fault struck, a request that was sent twice, and a reply that went astray.
    void mark_keys() {
        for (const Moment::Link& link : all_.back().moment->links) {
            const Candidate* const cause = link.tie == Tie::Cause ? find(link.to) : nullptr;
            if (cause != nullptr && (cause->moment->is(EventKind::DeviceReceived) || cause->moment->is_open)) {
                mark(link.to, tells::much);
                mark(cause->moment->other, tells::much);
                mark(cause->moment->request);
            } else if (cause != nullptr && cause->moment->is(EventKind::DeviceState)) {
                mark(link.to, tells::much);
                mark(cause->moment->request);
                mark_receipt(*cause);
            }
        }
        for (const Candidate& one : all_) {
            const Moment& moment = *one.moment;
            if (moment.is(EventKind::FaultFired)) {
                mark(moment.request);
            } else if (moment.is(EventKind::Sent) && moment.other != no_event && !is_a_retry(moment)) {
                mark(one.index, tells::much);
            } else if (const Candidate* const again =
                           moment.is(EventKind::DeviceState) ? find(moment.request) : nullptr;
                       again != nullptr && again->is_key && again->moment->other != no_event && !moment.is_outdated) {
                mark(one.index);
            } else if (const Candidate* const fault = moment.is(EventKind::Read) ? find(moment.fault) : nullptr;
                       fault != nullptr && fault->moment->reply == moment.reply) {
                mark(one.index);
                mark(moment.other);
                mark(moment.asked, tells::much);
            }
        }
    }

    double across(const Moment::Link& link, const Candidate& passed, double over_a_sequence,
                  std::vector<bool>& met) const {
        if (link.tie != Tie::Sequence) {
            return link.tie == Tie::Cause ? over_a_cause : over_a_setting;
        }
        return passed.group != 0 && met[passed.group] ? 1 : 1 - ((1 - over_a_sequence) * passed.worth);
    }

    void weigh() {
        // A shrunk trace needs all its faults. In another, the later ones are more likely to matter.
        double of_a_fault = 1;
        all_.back().to_failure = 1;
        std::vector<bool> met(groups_.size());
        for (Candidate& one : all_ | std::views::reverse) {
            if (one.moment->is(EventKind::FaultFired)) {
                of_a_fault *= 0.9;
                one.to_failure = one.from_fault = std::max(one.to_failure, of_a_fault);
            } else if (one.is_key) {
                one.to_failure = std::max(one.to_failure, over_a_setting);
            }
            for (const Moment::Link& link : one.moment->links) {
                if (Candidate* const cause = find(link.to)) {
                    cause->to_failure =
                        std::max(cause->to_failure, one.to_failure * across(link, one, back_over_a_sequence, met));
                }
            }
            met[one.group] = true;
        }
        met.assign(met.size(), false);
        for (Candidate& one : all_) {
            for (const Moment::Link& link : one.moment->links) {
                if (const Candidate* const cause = find(link.to)) {
                    one.from_fault =
                        std::max(one.from_fault, cause->from_fault * across(link, one, on_over_a_sequence, met));
                }
            }
            met[one.group] = true;
        }
    }

    void pick(std::size_t limit) {
        std::vector<Candidate*> ranked;
        for (Candidate& one : all_ | std::views::reverse | std::views::drop(1)) {
            ranked.push_back(&one);
        }
        std::ranges::stable_sort(ranked, std::greater{},
                                 [](const Candidate* one) { return one->weight() * (one->is_key ? 1.25 : 1); });
        all_.back().is_picked = true;
        std::vector<bool> is_shown(groups_.size());
        std::size_t picked = 1;
        for (Candidate* const one : ranked) {
            if (picked < limit && one->weight() >= least_shown &&
                (one->group == 0 || one->is_key || !is_shown[one->group])) {
                one->is_picked = is_shown[one->group] = true;
                ++picked;
            }
        }
    }

    // A key event stands for itself alone, if another of its group is shown.
    void count_repeats() {
        for (const std::vector<std::size_t>& members : groups_) {
            Candidate* counter = nullptr;
            std::uint64_t hidden = 0;
            for (const std::size_t at : members) {
                Candidate& one = all_[at];
                hidden += one.is_picked ? 0 : 1;
                counter = one.is_picked && (counter == nullptr || counter->is_key) ? &one : counter;
            }
            if (counter != nullptr) {
                counter->times += hidden;
            }
        }
    }

    bool has_traffic_;
    std::vector<Candidate> all_;
    std::vector<std::vector<std::size_t>> groups_;
};

}  // namespace

std::vector<Explanation::Step> chain_of(const Moments& moments, std::size_t limit) {
    return Chain{moments}.steps(limit);
}

}  // namespace sluice::detail::inline traces
