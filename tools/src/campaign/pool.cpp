#include "pool.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "../json.hpp"
#include "../process/post_mortem.hpp"
#include "../process/probe.hpp"
#include "worker.hpp"

namespace sluice::runner {
namespace {

using namespace std::chrono_literals;

// Long enough to hide the exchange with the runner, and short enough that a death loses little work.
// A check for leaks, which ends each batch, takes far longer than that exchange.
double batch_seconds() { return can_find_leaks() ? 0.5 : 0.05; }
constexpr Duration grace_after_interrupt = 500ms;
constexpr Clock::duration long_batch = 30s;

// Shares out the seeds, taking the scenarios in turn.
class SeedQueue {
public:
    SeedQueue(std::size_t scenarios, std::uint64_t seeds, std::uint64_t workers)
        : cursors_(scenarios, {.end = seeds}), workers_(workers) {}

    std::optional<Batch> take() {
        if (!returned_.empty()) {
            const Batch batch = returned_.front();
            returned_.pop_front();
            return batch;
        }
        for (std::size_t tried = 0; tried < cursors_.size(); ++tried) {
            const std::size_t scenario = turn_++ % cursors_.size();
            if (Cursor& cursor = cursors_[scenario]; cursor.next < cursor.end) {
                // Batches get smaller toward the end, so that the workers finish together.
                const std::uint64_t count = std::min(cursor.size, ((cursor.end - cursor.next - 1) / workers_) + 1);
                return Batch{scenario, std::exchange(cursor.next, cursor.next + count), count};
            }
        }
        return std::nullopt;
    }

    void give_back(const Batch& batch) {
        if (batch.count > 0 && batch.first < cursors_[batch.scenario].end) {
            returned_.push_back(batch);
        }
    }

    void pace(const Batch& batch, double seconds) {
        const auto count = static_cast<double>(batch.count);
        const double fitting = count * batch_seconds() / std::max(seconds, 1e-6);
        cursors_[batch.scenario].size = static_cast<std::uint64_t>(std::clamp(fitting, 1.0, 16 * count));
    }

    // No more of this scenario, from that position on.
    void cut(std::size_t scenario, std::uint64_t position) {
        cursors_[scenario].end = std::min(cursors_[scenario].end, position);
        std::erase_if(returned_, [&](const Batch& batch) { return batch.first >= cursors_[batch.scenario].end; });
    }

private:
    struct Cursor {
        std::uint64_t next = 0;
        std::uint64_t end = 0;
        std::uint64_t size = 1;
    };

    std::vector<Cursor> cursors_;
    std::deque<Batch> returned_;
    std::uint64_t workers_;
    std::size_t turn_ = 0;
};

class WorkerPool {
public:
    WorkerPool(std::span<const Scenario* const> scenarios, const Isolation& isolation, Results& results,
               Progress& progress)
        : scenarios_(scenarios),
          isolation_(isolation),
          results_(results),
          plan_(results.plan),
          progress_(progress),
          queue_(scenarios.size(), plan_.share(), results.workers),
          workers_(results.workers) {}

    void run() {
        for (;;) {
            check_for_stop();
            std::vector<Child*> busy;
            for (Worker& worker : workers_) {
                if (feed(worker)) {
                    busy.push_back(worker.child.get());
                }
            }
            if (busy.empty() || out_of_grace()) {
                return;
            }
            Child::attend(busy);
            for (Worker& worker : workers_) {
                try {
                    hear(worker);
                } catch (const ScriptError& error) {
                    throw ScriptError{fmt::format("{} (running {})", error.what(), name_in(*worker.batch))};
                }
            }
            progress_.update(results_);
        }
    }

private:
    struct Worker {
        std::unique_ptr<Child> child;
        std::optional<Batch> batch;
        Clock::time_point remark_at;  // when its batch will have taken so long that the user should know
    };

    void check_for_stop() {
        const bool out_of_time = plan_.time_limit > Duration{} && Duration{Clock::now() - began_} >= plan_.time_limit &&
                                 handed_out_ >= scenarios_.size();
        const bool found = !results_.failures.empty() || !results_.nondeterministic.empty();
        if (!stopped_ && (interrupts() > 0 || out_of_time || (plan_.fail_fast && found))) {
            stopped_ = Clock::now();
            hurried_ = !out_of_time;
            for (const Worker& worker : workers_) {
                if (worker.child != nullptr) {
                    worker.child->pulse().stop = true;
                }
            }
        }
    }

    // When the time is up, a run that hangs must still meet the watchdog, or it would pass unseen.
    bool out_of_grace() {
        const bool at_once = hurried_ || interrupts() > 0;
        const Duration grace =
            at_once ? grace_after_interrupt : (isolation_.watchdog * 2) + Isolation::default_watchdog;
        if (!stopped_ || Duration{Clock::now() - *stopped_} < grace) {
            return false;
        }
        for (const Worker& worker : workers_) {
            if (worker.batch) {
                const std::string what =
                    fmt::format("{} was stopped in the middle of seed {}", name_in(*worker.batch), seed_in(worker));
                progress_.note(what);
                results_.unfinished = at_once ? results_.unfinished : what;
            }
        }
        return true;
    }

    // Whether the worker has something to do.
    bool feed(Worker& worker) {
        if (worker.batch || stopped_) {
            return worker.batch.has_value();
        }
        worker.batch = queue_.take();
        if (!worker.batch) {
            return false;
        }
        if (worker.child == nullptr) {
            worker.child = std::make_unique<Child>(
                isolation_, [&](Mailbox& mailbox) { serve_batches(mailbox, scenarios_, plan_, isolation_.guard); });
        }
        ++handed_out_;
        worker.remark_at = Clock::now() + long_batch;
        worker.child->pulse().done = 0;
        worker.child->send(bytes_of(*worker.batch));
        return true;
    }

    void hear(Worker& worker) {
        if (!worker.batch) {
            return;
        }
        // The watchdog lets a run go on while it takes steps, and it may never end.
        if (Clock::now() > worker.remark_at) {
            worker.remark_at += 10 * long_batch;
            progress_.note(fmt::format("{} is still in seed {}", name_in(*worker.batch), seed_in(worker)));
        }
        while (const std::optional<Message> message = worker.child->next_message()) {
            if (message->topic == Topic::Done) {
                finish(*std::exchange(worker.batch, std::nullopt), unpack<Results>(message->body));
            } else if (message->topic == Topic::Leaked && worker.batch->count > 1) {
                // Any of its runs may have leaked, so it is halved until one is left.
                const auto [scenario, first, count] = *std::exchange(worker.batch, std::nullopt);
                queue_.give_back({scenario, first, count / 2});
                queue_.give_back({scenario, first + (count / 2), count - (count / 2)});
            }
        }
        if (const std::optional<Death> death = worker.child->death()) {
            const std::uint64_t done = worker.child->pulse().done;
            worker.child.reset();
            if (const std::optional<Batch> batch = std::exchange(worker.batch, std::nullopt);
                batch && interrupts() == 0) {
                recover(*batch, *death, done);
            }
        }
    }

    void finish(const Batch& batch, Results done) {
        queue_.pace(batch, done.scenarios.at(0).seconds);
        const std::vector<Nondeterminism> differing = std::exchange(done.nondeterministic, {});
        results_.add(done);
        for (const Nondeterminism& each : differing) {
            try {
                give_up(batch, sandbox(batch).explain_difference(options_at(each.seed)));
            } catch (Nondeterminism& caught) {
                give_up(batch, std::move(caught));
            }
        }
    }

    // The sums of the batch died with the worker. The seed that it was at is run alone, and the rest go back.
    void recover(const Batch& batch, const Death& death, std::uint64_t before) {
        const std::uint64_t seed = plan_.seed_at(batch.first + before);
        queue_.give_back({batch.scenario, batch.first, before});
        queue_.give_back({batch.scenario, batch.first + before + 1, batch.count - before - 1});
        if (death.kind == Death::Kind::Forbidden) {
            return give_up(batch, {name_in(batch), seed, death.text});
        }
        try {
            const Report report = sandbox(batch).examine(options_at(seed), death).trace.report;
            results_.add_run(results_.scenario(name_in(batch)), seed, report);
            if (report.verdict == Verdict::Crashed) {
                return;
            }
            if (!came_from_outside(death)) {
                return give_up(batch, unrepeated_death(name_in(batch), death));
            }
            progress_.note(fmt::format("a worker was lost ({}); its seeds are run again", cause_of(death)));
        } catch (Nondeterminism& caught) {
            give_up(batch, std::move(caught));
        }
    }

    // More runs of a scenario that is not deterministic would prove nothing.
    void give_up(const Batch& batch, Nondeterminism found) {
        queue_.cut(batch.scenario, plan_.position_of(found.seed));
        results_.add(std::move(found));
    }

    [[nodiscard]] const std::string& name_in(const Batch& batch) const { return scenarios_[batch.scenario]->name; }
    [[nodiscard]] std::uint64_t seed_in(const Worker& worker) const {
        return plan_.seed_at(worker.batch->first + worker.child->pulse().done);
    }
    [[nodiscard]] Sandbox sandbox(const Batch& batch) const { return {*scenarios_[batch.scenario], isolation_}; }
    [[nodiscard]] SimulationOptions options_at(std::uint64_t seed) const {
        SimulationOptions options = plan_.options;
        options.seed = seed;
        return options;
    }

    std::span<const Scenario* const> scenarios_;
    const Isolation& isolation_;
    Results& results_;
    const CampaignPlan& plan_;
    Progress& progress_;
    SeedQueue queue_;
    std::vector<Worker> workers_;
    std::uint64_t handed_out_ = 0;
    Clock::time_point began_ = Clock::now();
    std::optional<Clock::time_point> stopped_;
    bool hurried_ = false;
};

}  // namespace

std::uint64_t available_processors() {
    cpu_set_t allowed;
    return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                 : ::sysconf(_SC_NPROCESSORS_ONLN);
}

void run_workers(std::span<const Scenario* const> scenarios, const Isolation& isolation, Results& results,
                 Progress& progress) {
    try {
        WorkerPool{scenarios, isolation, results, progress}.run();
    } catch (const Interrupted&) {
        progress.note("interrupted while a run was being examined");
    }
}

}  // namespace sluice::runner
