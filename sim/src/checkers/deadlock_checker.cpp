#include "deadlock_checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace sluice::detail {
namespace {

constexpr std::size_t most_named = 24;

bool waits_for_jobs(const JobBook* job) {
    return job != nullptr && (job->queued() || job->blocked == JobBook::Blocked::OnOwnChildren ||
                              job->blocked == JobBook::Blocked::OnOthers);
}

std::string titles(const std::vector<const JobBook*>& jobs, std::string_view separator) {
    std::string text;
    for (std::size_t at = 0; at < std::min(jobs.size(), most_named); ++at) {
        text += at == 0 ? "" : separator;
        text += jobs[at] != nullptr ? jobs[at]->title() : "a job that has gone";
    }
    return jobs.size() > most_named ? fmt::format("{} and {} more", text, jobs.size() - most_named) : text;
}

}  // namespace

void DeadlockChecker::held(const Event& event, const Caption& caption) {
    Hold* const known = holds_.find(event.value);
    Hold& hold = known != nullptr ? *known : holds_.add(event.value);
    hold.holder = event.job;
    hold.name = caption.name.text();
}

void DeadlockChecker::released(const Event& event) {
    if (Hold* const hold = holds_.find(event.value)) {
        holds_.remove(*hold);
    }
}

void DeadlockChecker::budget_changed(const Event& event, const Caption& caption) {
    const std::int64_t units = BudgetBook::units_in(caption);
    if (event.kind == EventKind::BudgetOpened) {
        budgets_.emplace(event.value, BudgetBook{.name = std::string{caption.name.text()}, .free = units});
    } else if (event.kind == EventKind::BudgetClosed) {
        budgets_.erase(event.value);
    } else if (event.kind == EventKind::Wanted) {
        details_[event.job].place = budgets_.at(event.value).join(units);
    } else {
        budgets_.at(event.value).grant(event.job, event.kind == EventKind::Granted ? units : -units);
    }
}

[[gnu::noinline]] void DeadlockChecker::forget_details(const JobBook& job) {
    if (const auto details = details_.find(job.number); details != details_.end()) {
        if (awaited_budget(job) != nullptr) {
            budgets_.at(job.awaited).leave(details->second.place);
        }
        details_.erase(details);
    }
}

const BudgetBook* DeadlockChecker::awaited_budget(const JobBook& job) const {
    const auto budget = job.wait == WaitKind::Lock ? budgets_.find(job.awaited) : budgets_.end();
    return budget != budgets_.end() ? &budget->second : nullptr;
}

std::int64_t DeadlockChecker::lacking(const JobBook& job, const BudgetBook& budget) const {
    return budget.lacking(details_.at(job.number).place);
}

// A wait with a limit of its own, or in a section, expects that the signal may never come.
[[gnu::noinline]] JobBook::Blocked DeadlockChecker::classify_signal(std::string_view signal, const JobBook& job) {
    if (job.awaited != 0) {
        return Blocked::OnTime;
    }
    for (const JobBook* above = &job; above != nullptr; above = above->parent) {
        if (above->open_sections > 0) {
            return Blocked::OnTime;
        }
    }
    details_[job.number].signal = signal;
    return Blocked::OnSignal;
}

[[gnu::noinline]] void DeadlockChecker::suspect(JobNumber job) {
    // Many steps at one instant must not pile up waits that are long over.
    if (suspects_.size() > (2 * books_.jobs.size()) + 64) {
        std::ranges::sort(suspects_);
        suspects_.erase(std::ranges::unique(suspects_).begin(), suspects_.end());
        std::erase_if(suspects_, [&](JobNumber number) { return !waits_for_jobs(books_.jobs.find(number)); });
    }
    suspects_.push_back(job);
}

const LaneBook* DeadlockChecker::awaited_lane(const JobBook& job) const {
    if (job.queued()) {
        return books_.lanes[job.lane].get();
    }
    return job.wait == WaitKind::Room ? books_.lanes.at(job.awaited).get() : nullptr;
}

void DeadlockChecker::for_each_awaited(const JobBook& job, auto visit) const {
    if (const LaneBook* const lane = awaited_lane(job)) {
        for (const JobBook& holder : lane->holders) {
            visit(&holder);
        }
    } else if (job.wait == WaitKind::Drain) {
        for (const JobBook& child : job.children) {
            if (child.parent_sections == job.open_sections) {
                visit(&child);
            }
        }
    } else if (job.wait == WaitKind::Lock) {
        const Hold* const hold = holds_.find(job.awaited);
        visit(hold != nullptr ? books_.jobs.find(hold->holder) : nullptr);
    } else {
        visit(books_.jobs.find(job.awaited));
        if (const auto details = details_.find(job.number); details != details_.end()) {
            for (const JobNumber other : details->second.alternatives) {
                visit(books_.jobs.find(other));
            }
        }
    }
}

// Who waits for whom, from the suspects on. A job can go on once enough of those that it waits for can: all of them in
// a drain, the holders of enough units for a budget, and otherwise one.
// Lanes and budgets are nodes too, so that their holders are listed once and not once for each job that waits.
class DeadlockChecker::Graph {
public:
    explicit Graph(const DeadlockChecker& checker) : checker_(checker) {}

    void add(const JobBook& job) { node_for(&job, &job); }

    std::vector<const JobBook*> stuck() {
        for (std::size_t at = 0; at < nodes_.size(); ++at) {
            expand(at);
        }
        for (std::size_t at = 0; at < nodes_.size(); ++at) {
            if (nodes_[at].is_budget) {
                std::ranges::sort(nodes_[at].waiters, std::greater{}, &Edge::weight);
                satisfy(at, 0);
            }
        }
        while (!free_.empty()) {
            const std::size_t freed = free_.back();
            free_.pop_back();
            for (const Edge& edge : nodes_[freed].waiters) {
                satisfy(edge.waiter, edge.weight);
            }
        }
        std::vector<const JobBook*> jobs;
        for (const Node& node : nodes_) {
            if (node.needs > 0 && node.is_job) {
                jobs.push_back(node.job);
            }
        }
        return jobs;
    }

private:
    struct Edge {
        std::size_t waiter;
        std::int64_t weight = 1;  // from a budget, the units that the waiter lacks; to one, those that it gets back
    };

    struct Node {
        const JobBook* job;  // for a lane or a budget, any job that waits for it
        bool is_job;
        bool is_budget = false;
        std::int64_t needs = 1;
        std::int64_t units = 0;  // that a budget gets back from the holders that can go on
        std::vector<Edge> waiters{};
    };

    std::size_t node_for(const void* identity, const JobBook* job) {
        const auto [entry, is_new] = index_.try_emplace(identity, nodes_.size());
        if (is_new) {
            nodes_.push_back({.job = job, .is_job = identity == job});
        }
        return entry->second;
    }

    void expand(std::size_t at) {
        const JobBook& job = *nodes_[at].job;
        if (const LaneBook* const lane = checker_.awaited_lane(job); lane != nullptr && nodes_[at].is_job) {
            const std::size_t node = node_for(lane, &job);
            return nodes_[node].waiters.push_back({at});
        }
        if (const BudgetBook* const budget = job.queued() ? nullptr : checker_.awaited_budget(job)) {
            if (!nodes_[at].is_job) {
                return expand(at, *budget);
            }
            const std::size_t node = node_for(budget, &job);
            return nodes_[node].waiters.push_back({at, checker_.lacking(job, *budget)});
        }
        std::int64_t blocked = 0;
        bool any_free = false;
        checker_.for_each_awaited(job, [&](const JobBook* other) {
            if (waits_for_jobs(other)) {
                const std::size_t node = node_for(other, other);
                nodes_[node].waiters.push_back({at});
                ++blocked;
            } else {
                any_free = true;
            }
        });
        const bool needs_all = !job.queued() && job.wait == WaitKind::Drain;
        if (blocked == 0 || (any_free && !needs_all)) {
            satisfy(at);
        } else if (needs_all) {
            nodes_[at].needs = blocked;
        }
    }

    void expand(std::size_t at, const BudgetBook& budget) {
        nodes_[at].is_budget = true;
        for (const auto& [number, units] : budget.holders) {
            if (const JobBook* const holder = checker_.books_.jobs.find(number); waits_for_jobs(holder)) {
                const std::size_t node = node_for(holder, holder);
                nodes_[node].waiters.push_back({at, units});
            } else {
                nodes_[at].units += units;
            }
        }
    }

    void satisfy(std::size_t at, std::int64_t weight = 1) {
        if (Node& budget = nodes_[at]; budget.is_budget) {
            budget.units += weight;
            for (; !budget.waiters.empty() && budget.waiters.back().weight <= budget.units; budget.waiters.pop_back()) {
                satisfy(budget.waiters.back().waiter);
            }
        } else if (std::int64_t& needs = nodes_[at].needs; needs > 0) {
            needs -= weight;
            if (needs <= 0) {
                free_.push_back(at);
            }
        }
    }

    const DeadlockChecker& checker_;
    std::vector<Node> nodes_;
    std::vector<std::size_t> free_;
    std::unordered_map<const void*, std::size_t> index_;  // never iterated
};

bool DeadlockChecker::may_be_awaited(const JobBook& job) const {
    return job.was_awaited || job.holds_slot() || (job.parent != nullptr && job.parent->wait == WaitKind::Drain) ||
           holds_.size() > 0 || !budgets_.empty();
}

// Nearly every wait is for a job that sleeps, directly or through a few others. Those need no graph. It stops at one
// that waits for a budget.
const JobBook* DeadlockChecker::end_of_line(const JobBook* job) const {
    for (int hops = 0; hops < 8 && waits_for_jobs(job) && (job->queued() || job->wait != WaitKind::Drain); ++hops) {
        if (const LaneBook* const lane = awaited_lane(*job)) {
            job = lane->holders.empty() ? nullptr : &lane->holders.front();
        } else if (awaited_budget(*job) != nullptr) {
            break;
        } else {
            for_each_awaited(*job, [&](const JobBook* other) { job = other; });
        }
    }
    return job;
}

[[gnu::noinline]] void DeadlockChecker::search(Instant now) {
    // For each budget: the next holder to look at, and the units of those before it that will plainly give them back.
    using Holder = decltype(BudgetBook::holders)::const_iterator;
    std::map<const BudgetBook*, std::pair<Holder, std::int64_t>> returning;  // never iterated
    std::erase_if(suspects_, [&](JobNumber number) {
        const JobBook* job = books_.jobs.find(number);
        if (job != nullptr && !may_be_awaited(*job)) {
            return true;  // it closes no cycle, so a line that grows at its end is not walked again for each job
        }
        job = end_of_line(job);
        const BudgetBook* const budget = waits_for_jobs(job) && !job->queued() ? awaited_budget(*job) : nullptr;
        if (budget == nullptr) {
            return !waits_for_jobs(job);
        }
        auto& [holder, units] = returning.try_emplace(budget, budget->holders.begin(), 0).first->second;
        const std::int64_t needed = lacking(*job, *budget);
        for (; units < needed && holder != budget->holders.end(); ++holder) {
            units += waits_for_jobs(end_of_line(books_.jobs.find(holder->first))) ? 0 : holder->second;
        }
        return units >= needed;
    });
    if (!suspects_.empty() && !verdicts_.failed()) {
        Graph graph{*this};
        for (const JobNumber number : suspects_) {
            graph.add(*books_.jobs.find(number));
        }
        if (!graph.stuck().empty()) {
            // The report also names those that were stuck behind the cycle before it closed.
            Graph whole{*this};
            books_.jobs.for_each([&](const JobBook& job) {
                if (waits_for_jobs(&job)) {
                    whole.add(job);
                }
            });
            report(now, whole.stuck(), "these jobs wait only for each other");
        }
    }
    suspects_.clear();
}

[[gnu::noinline]] void DeadlockChecker::report_unsignalled(Instant now) {
    if (!verdicts_.failed()) {
        std::vector<const JobBook*> stuck;
        books_.jobs.for_each([&](const JobBook& job) {
            if (job.blocked == Blocked::OnSignal || waits_for_jobs(&job)) {
                stuck.push_back(&job);
            }
        });
        report(now, std::move(stuck), "nothing is left that could wake these jobs");
    }
}

void DeadlockChecker::report(Instant now, std::vector<const JobBook*> stuck, std::string_view headline) {
    // A long queue says little, so it comes last.
    std::ranges::sort(stuck, {}, [](const JobBook* job) { return std::pair{job->queued(), job->number}; });
    std::string message = fmt::format("deadlock: {}", headline);
    for (std::size_t at = 0; at < std::min(stuck.size(), most_named); ++at) {
        message += fmt::format("\n  {} {}", stuck[at]->title(), describe(*stuck[at]));
    }
    if (stuck.size() > most_named) {
        message += fmt::format("\n  and {} more", stuck.size() - most_named);
    }
    verdicts_.fail({.time = now, .job = stuck.front()->number}, Verdict::Deadlock, "deadlock", std::move(message));
}

std::string DeadlockChecker::describe(const JobBook& job, const BudgetBook& budget) const {
    std::vector<const JobBook*> holders;
    holders.reserve(budget.holders.size());
    for (const auto& [number, units] : budget.holders) {
        holders.push_back(books_.jobs.find(number));
    }
    const std::int64_t wanted = budget.line.at(details_.at(job.number).place).units;
    return fmt::format("waits for {} of budget '{}'{}, of which {} is free and the rest is held by {}", wanted,
                       budget.name, wanted <= budget.free ? " behind a larger request" : "", budget.free,
                       titles(holders, ", "));
}

std::string DeadlockChecker::describe(const JobBook& job) const {
    if (const BudgetBook* const budget = awaited_budget(job)) {
        return describe(job, *budget);
    }
    if (job.blocked == Blocked::OnSignal) {
        return fmt::format("waits for '{}'", details_.at(job.number).signal);
    }
    std::vector<const JobBook*> others;
    for_each_awaited(job, [&](const JobBook* other) { others.push_back(other); });
    if (const LaneBook* const lane = awaited_lane(job)) {
        return fmt::format("waits for {} lane '{}', held by {}", job.queued() ? "a slot of" : "room on", lane->name,
                           titles(others, ", "));
    }
    if (job.wait == WaitKind::Lock) {
        const Hold* const hold = holds_.find(job.awaited);
        return fmt::format("waits for '{}', held by {}", hold != nullptr ? hold->name : "", titles(others, ""));
    }
    return job.wait == WaitKind::Drain ? fmt::format("waits for its children to end: {}", titles(others, ", "))
                                       : fmt::format("waits for the answer of {}", titles(others, " or "));
}

}  // namespace sluice::detail
