// The contract over generated trees of jobs. It is judged by what the jobs say of themselves, not by the checkers.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include <sluice/rapidcheck.hpp>
#include <sluice/scenario.hpp>

#include "support/property.hpp"
#include "support/rig.hpp"

namespace sluice::testing::trees_test {

using What = TreeMoment::What;
using Breaches = std::set<std::string>;

constexpr auto catalog = lane_catalog(TreeLane{}).lanes;

// Replays the jobs' moments, and notes each rule that they break.
class Books {
public:
    void read(const TreeMoment& moment, Instant now) {
        if (now != std::exchange(now_, now)) {
            require_no_idle_slot();
        }
        if (moment.what == What::Submitting) {
            return submitted(moment);
        }
        Entry& job = jobs_.at(moment.job);
        require(!job.gone, "every job settles exactly once");
        if (moment.what == What::AttemptBegan) {
            attempt_began(moment.job, job);
        } else if (moment.what == What::CleanupBegan) {
            require(job.children == 0 && !job.busy, "a cleanup follows the drain");
            require(++job.cleanups == job.attempts, "each attempt has one cleanup");
        } else if (moment.what == What::Destroyed) {
            destroyed(moment, job);
        }
        job.busy = moment.what == What::AttemptBegan || moment.what == What::CleanupBegan;
    }

    void close(const Events& events) {
        require(std::ranges::all_of(jobs_, &Entry::gone), "every job settles exactly once");
        std::vector<int> settles(jobs_.size() + 1);
        for (const Seen& seen : events.of(EventKind::Settled)) {
            ++settles.at(seen.job);
        }
        require(std::ranges::count(settles, 1) == std::ssize(jobs_), "every job settles exactly once");
    }

    Breaches breaches;
    bool power_lost = false;

private:
    struct Entry {
        const TreeStep* step;
        int attempts = 0;
        int cleanups = 0;
        int children = 0;
        bool busy = false;
        bool gone = false;
    };

    struct LaneEntry {
        std::int64_t running = 0;          // from a job's first attempt until it is destroyed
        std::set<std::size_t> entitled;    // those whose turn has come
        std::vector<std::size_t> waiting;  // in the order of arrival
    };

    void require(bool holds, const char* rule) {
        if (!holds) {
            breaches.emplace(rule);
        }
    }

    void submitted(const TreeMoment& moment) {
        jobs_.push_back({moment.step});
        jobs_.at(moment.parent).children += moment.job == 0 ? 0 : 1;
        lanes_[moment.step->lane].waiting.push_back(moment.job);
        serve(moment.step->lane);
    }

    void attempt_began(std::size_t number, Entry& job) {
        require(job.children == 0 && !job.busy, "no attempt starts before the last one's children have settled");
        require(job.cleanups == (job.step->cleans_up ? job.attempts : 0), "each attempt has one cleanup");
        require(job.attempts <= job.step->policy.retries, "a job is tried at most retries + 1 times");
        if (job.attempts++ == 0) {
            LaneEntry& lane = lanes_[job.step->lane];
            require(++lane.running <= width_of(job.step->lane), "never more holders than slots");
            require(lane.entitled.contains(number), "first come, first served");
        }
    }

    void destroyed(const TreeMoment& moment, Entry& job) {
        require(job.children == 0 && !job.busy, "a job outlives its children");
        require(power_lost || !job.step->cleans_up || job.cleanups == job.attempts, "each attempt has one cleanup");
        job.gone = true;
        jobs_.at(moment.parent).children -= moment.job == 0 ? 0 : 1;
        LaneEntry& lane = lanes_[job.step->lane];
        lane.running -= job.attempts > 0 ? 1 : 0;
        lane.entitled.erase(moment.job);
        std::erase(lane.waiting, moment.job);
        serve(job.step->lane);
    }

    void serve(TreeLane id) {
        LaneEntry& lane = lanes_[id];
        if (!lane.waiting.empty() && std::ssize(lane.entitled) < width_of(id)) {
            const auto next =
                std::ranges::max_element(lane.waiting, {}, [&](std::size_t job) { return jobs_[job].step->priority; });
            lane.entitled.insert(*next);
            lane.waiting.erase(next);
        }
    }

    // The clock has moved, so nothing was ready.
    void require_no_idle_slot() {
        for (const auto& [id, lane] : lanes_) {
            require(lane.running == std::ssize(lane.entitled), "no idle slot beside a queue");
        }
    }

    static std::int64_t width_of(TreeLane id) {
        const auto& shape = catalog.at(std::to_underlying(id)).shape;
        return shape.bounded ? shape.width : std::numeric_limits<std::int64_t>::max();
    }

    std::vector<Entry> jobs_;
    std::map<TreeLane, LaneEntry> lanes_;
    Instant now_;
};

enum class Ending : std::uint8_t { Settle, Cancel, Stop, Crash };

struct Day {
    JobTree tree;
    Ending ending;
    Duration ends_at;
    SimulationOptions options;

    void run(Simulation& sim, Books& books) const {
        sim.boot(Builder<>{}.declare(lanes<TreeLane>())).value();
        auto root = submit_tree(sim, tree, {.watch = [&](const TreeMoment& moment) { books.read(moment, sim.now()); }});
        if (ending == Ending::Cancel) {
            sim.after(ends_at, [canceller = root.canceller()] { canceller.cancel(); });
        } else if (ending == Ending::Crash) {
            sim.after(ends_at, [&] {
                books.power_lost = true;
                sim.crash();
            });
        } else if (ending == Ending::Stop) {
            sim.advance(ends_at);
            sim.stop();
        }
        std::ignore = sim.settle(root);
    }
};

Day any_day(const TreeLimits& limits) {
    const auto uniform = [](std::size_t bound) {
        return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bound));
    };
    return {.tree = *gen::job_tree(limits),
            .ending = static_cast<Ending>(uniform(4)),
            .ends_at = 1s * uniform(30),
            .options = {.seed = uniform(1'000'000), .strategy = all_strategies()[uniform(all_strategies().size())]}};
}

// Gives the report, and adds to the events.
Report judged(const Day& day, Events& events) {
    Books books;
    Simulation sim{day.options};
    sim.observe(events);
    day.run(sim, books);
    Report report = sim.finish();
    books.close(events);
    RC_ASSERT(books.breaches == Breaches{});
    return report;
}

TEST_CASE(
    "generated trees keep to their slots, their turns, their drains and their attempts, and each job settles once") {
    std::map<std::pair<EventKind, int>, int> reached;
    check_property(1000, [&] {
        Events events;
        const Report report = judged(any_day({}), events);
        RC_ASSERT(report.message == "");
        for (const Seen& seen : events.all) {
            ++reached[{seen.kind, seen.kind == EventKind::AttemptStarted ? static_cast<int>(seen.value) : seen.code}];
        }
    });

    // The trees are worth running only while they reach all of this.
    CHECK(reached[{EventKind::Queued, 0}] > 100);
    CHECK(reached[{EventKind::AttemptStarted, 3}] > 20);
    CHECK(reached[{EventKind::Waiting, std::to_underlying(WaitKind::Drain)}] > 100);
    for (const Outcome outcome : {Outcome::Succeeded, Outcome::Failed, Outcome::TimedOut, Outcome::Cancelled,
                                  Outcome::SelfLane, Outcome::Exhausted, Outcome::Panicked, Outcome::CleanupFailed}) {
        CAPTURE(outcome);
        CHECK(reached[{EventKind::Settled, std::to_underlying(outcome)}] >= 5);
    }
}

TEST_CASE("generated trees whose lanes nest in any order keep the same rules, deadlocked or not") {
    int deadlocks = 0;
    check_property(500, [&] {
        Events events;
        const Report report = judged(any_day({.steps = 400, .deadlocks = true}), events);
        deadlocks += report.verdict == Verdict::Deadlock ? 1 : 0;
        RC_ASSERT(report.verdict == Verdict::Deadlock || report.message.empty());
    });
    CHECK(deadlocks > 0);
}

TEST_CASE("for a generated tree, the same seed gives the same digest, and its trace replays") {
    check_property(200, [] {
        const Day day = any_day({.deadlocks = true});
        const Scenario scenario{"tree", [&](Simulation& sim) { day.run(sim, sim.make<Books>()); }};
        const Trace trace = record(scenario, day.options);
        RC_ASSERT(run(scenario, day.options).digest == trace.report.digest);
        RC_ASSERT(replay(scenario, trace).value().trace.report.digest == trace.report.digest);
    });
}

}  // namespace sluice::testing::trees_test
