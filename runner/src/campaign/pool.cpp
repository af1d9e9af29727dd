#include "pool.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <memory>

#include "json.hpp"
#include "ledger.hpp"
#include "process/fresh.hpp"
#include "process/post_mortem.hpp"
#include "seed_queue.hpp"

namespace sluice::runner {
namespace {

using namespace std::chrono_literals;

constexpr Duration grace_after_interrupt = 500ms;
constexpr Clock::duration long_batch = 30s;

class WorkerPool {
public:
    WorkerPool(std::span<const Scenario* const> scenarios, const Isolation& isolation, const std::string& corpus,
               Results& results, Progress& progress)
        : scenarios_(scenarios),
          isolation_(isolation),
          results_(results),
          plan_(results.plan),
          progress_(progress),
          queue_(scenarios.size(), plan_.share(), isolation.looks_for_kept_state() ? fresh_sample_size() : 0,
                 results.workers),
          ledgers_(scenarios.size(), Ledger{results}),
          workers_(results.workers) {
        for (std::size_t scenario = 0; plan_.guided && scenario < scenarios.size(); ++scenario) {
            guidance_.emplace_back(plan_, scenarios[scenario]->name, corpus);
            queue_.extend(scenario, guidance_[scenario].end());
            open_round(scenario);
        }
    }

    void run() {
        try {
            share_out();
        } catch (const Interrupted&) {
            progress_.note("interrupted while a run was being examined");
        }
        std::ranges::for_each(ledgers_, &Ledger::close);
        for (Guidance& one : guidance_) {
            one.close(results_);
        }
    }

private:
    void share_out() {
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

    struct Worker {
        std::unique_ptr<Child> child;
        std::optional<Batch> batch;
        Clock::time_point remark_at;            // when its batch will have taken so long that the user should know
        std::vector<std::uint64_t> round_ends;  // when its process was made, which has known no later round
    };

    void open_round(std::size_t scenario) {
        queue_.open_round(scenario, guidance_[scenario].round_end(), guidance_[scenario].batch_size());
    }

    void check_for_stop() {
        const bool out_of_time = plan_.time_limit > Duration{} && Duration{Clock::now() - began_} >= plan_.time_limit &&
                                 handed_out_ >= scenarios_.size();
        if (!stopped_ && (interrupts() > 0 || out_of_time || (plan_.fail_fast && found_))) {
            stopped_ = Clock::now();
            hurried_ = !out_of_time;
            for (const Worker& worker : workers_) {
                if (worker.child != nullptr) {
                    worker.child->pulse().stop = true;
                }
            }
        }
    }

    bool out_of_grace() {
        const bool at_once = hurried_ || interrupts() > 0;
        const Duration grace = at_once ? grace_after_interrupt : isolation_.grace();
        if (!stopped_ || Duration{Clock::now() - *stopped_} < grace) {
            return false;
        }
        for (const Worker& worker : workers_) {
            if (worker.batch) {
                const std::string how = fmt::format("was stopped in the middle of seed {}", seed_in(worker));
                const std::string what = name_in(*worker.batch) + " " + how;
                results_.scenario(name_in(*worker.batch)).cut_short = "it " + how;
                progress_.note(what);
                results_.unfinished = at_once ? results_.unfinished : what;
            }
        }
        return true;
    }

    // Whether the worker has something to do.
    bool feed(Worker& worker) {
        if (worker.batch && is_dropped(*worker.batch)) {
            worker = {};
        }
        if (worker.batch || stopped_) {
            return worker.batch.has_value();
        }
        worker.batch = queue_.take();
        if (!worker.batch) {
            return false;
        }
        if (worker.child == nullptr ||
            (plan_.guided && worker.batch->first >= worker.round_ends[worker.batch->scenario])) {
            worker.child.reset();
            worker.child = std::make_unique<Child>(isolation_, [&](Mailbox& mailbox) {
                serve_batches(mailbox, scenarios_, guidance_, plan_, isolation_);
            });
            worker.round_ends.resize(guidance_.size());
            std::ranges::transform(guidance_, worker.round_ends.begin(), &Guidance::round_end);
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
            progress_.note(fmt::format("{} is still in seed {}; --max-steps would end such a run",
                                       name_in(*worker.batch), seed_in(worker)));
        }
        while (const std::optional<Message> message = worker.child->next_message()) {
            if (message->topic == Topic::Done) {
                const Batch batch = *std::exchange(worker.batch, std::nullopt);
                Results done = unpack<Results>(message->body);
                queue_.pace(batch, done.scenarios.at(0).seconds, worker.child->pulse().first_run_seconds);
                finish(batch, std::move(done));
            } else if (message->topic == Topic::Find) {
                guidance_[worker.batch->scenario].hear(message->body);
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
            const std::optional<Batch> batch = std::exchange(worker.batch, std::nullopt);
            if (batch && interrupts() > 0) {
                // A signal to the whole process group ends the workers too.
                results_.scenario(name_in(*batch)).cut_short =
                    fmt::format("it was stopped in the middle of seed {}", plan_.seed_at(batch->first + done));
            } else if (batch && !is_dropped(*batch)) {
                recover(*batch, *death, done);
            }
        }
    }

    void finish(const Batch& batch, Results done) {
        for (Nondeterminism& found : std::exchange(done.nondeterministic, {})) {
            const std::uint64_t seed = found.seed;
            const PlannedRun run = run_at(batch, seed);
            try {
                done.add(at_seed(batch, seed,
                                 found.message.empty()
                                     ? Sandbox{run.scenario, isolation_}.explain_difference(run.options)
                                     : explain_kept_state(batch, std::move(found), done)));
            } catch (Nondeterminism& caught) {
                done.add(at_seed(batch, seed, std::move(caught)));
            }
        }
        enter(batch, std::move(done));
    }

    // A guided run has the seed of the run that it follows, and a process may die before it tells its seed.
    [[nodiscard]] Nondeterminism at_seed(const Batch& batch, std::uint64_t seed, Nondeterminism found) const {
        found.seed = seed;
        if (const detail::Lead* const lead = lead_at(batch, plan_.position_of(seed));
            lead != nullptr && lead->choices) {
            found.detail +=
                "This run followed an earlier one, so its seed alone does not give it. The same campaign does, "
                "from the corpus that this one began with.\n";
        }
        return found;
    }

    // The run that counts is the one in a fresh process, since that is what `run` and `replay` give.
    Nondeterminism explain_kept_state(const Batch& batch, Nondeterminism found, Results& done) const {
        const Task after_earlier_seeds = [&](const Scenario& scenario) {
            for (std::uint64_t position = batch.first;; ++position) {
                const PlannedRun run{scenario, plan_, plan_.seed_at(position), lead_at(batch, position)};
                if (plan_.seed_at(position) == found.seed) {
                    return Product{.traces = {record(run.scenario, run.options)}};
                }
                sluice::run(run.scenario, run.options);
            }
        };
        const PlannedRun last = run_at(batch, found.seed);
        const Trace fresh = Sandbox{last.scenario, isolation_}.run(last.options, true).trace;
        found.detail = Sandbox{*scenarios_[batch.scenario], isolation_}.explain_kept_state(fresh, after_earlier_seeds);
        done.add_run(done.scenario(name_in(batch)), found.seed, fresh.report);
        return found;
    }

    // The batch's totals were lost with the worker. The seed that it was running is run alone, and the rest are queued
    // again.
    void recover(const Batch& batch, const Death& death, std::uint64_t before) {
        const Batch alone{batch.scenario, batch.first + before, 1};
        queue_.give_back({batch.scenario, batch.first, before});
        queue_.give_back({batch.scenario, alone.first + 1, batch.count - before - 1});
        if (alone.first == 0) {
            queue_.pace(alone, 0, 0);
        }
        enter(alone, examine(alone, death));
    }

    Results examine(const Batch& alone, const Death& death) {
        const std::uint64_t seed = plan_.seed_at(alone.first);
        Results part;
        ScenarioResults& sums = part.scenario(name_in(alone));
        if (death.kind == Death::Kind::Forbidden) {
            part.add(Nondeterminism{sums.name, seed, death.text});
            return part;
        }
        try {
            const PlannedRun run = run_at(alone, seed);
            const Report report = Sandbox{run.scenario, isolation_}.examine(run.options, death).trace.report;
            part.add_run(sums, seed, report);
            if (has_died(report)) {
                return part;
            }
            if (came_from_outside(death)) {
                progress_.note(fmt::format("a worker was lost ({}); its seeds are run again", cause_of(death)));
            } else {
                part.add(at_seed(alone, seed, unrepeated_death(sums.name, death)));
            }
        } catch (Nondeterminism& caught) {
            part.add(at_seed(alone, seed, std::move(caught)));
        }
        return part;
    }

    void enter(const Batch& batch, Results part) {
        found_ = found_ || !part.failures.empty() || !part.nondeterministic.empty();
        Ledger& ledger = ledgers_[batch.scenario];
        ledger.add(batch, std::move(part));
        queue_.cut(batch.scenario, ledger.end());
        if (plan_.guided && ledger.next() == guidance_[batch.scenario].round_end()) {
            guidance_[batch.scenario].end_round(results_);
            guidance_[batch.scenario].begin_round();
            open_round(batch.scenario);
        }
    }

    [[nodiscard]] bool is_dropped(const Batch& batch) const { return batch.first >= ledgers_[batch.scenario].end(); }
    [[nodiscard]] const std::string& name_in(const Batch& batch) const { return scenarios_[batch.scenario]->name; }
    [[nodiscard]] std::uint64_t seed_in(const Worker& worker) const {
        return plan_.seed_at(worker.batch->first + worker.child->pulse().done);
    }
    [[nodiscard]] const detail::Lead* lead_at(const Batch& batch, std::uint64_t position) const {
        return plan_.guided ? &guidance_[batch.scenario].lead_at(position) : nullptr;
    }
    [[nodiscard]] PlannedRun run_at(const Batch& batch, std::uint64_t seed) const {
        return {*scenarios_[batch.scenario], plan_, seed, lead_at(batch, plan_.position_of(seed))};
    }

    std::span<const Scenario* const> scenarios_;
    const Isolation& isolation_;
    Results& results_;
    const CampaignPlan& plan_;
    Progress& progress_;
    SeedQueue queue_;
    std::vector<Ledger> ledgers_;     // by scenario
    std::vector<Guidance> guidance_;  // likewise, in a guided campaign
    std::vector<Worker> workers_;
    std::uint64_t handed_out_ = 0;
    Clock::time_point began_ = Clock::now();
    std::optional<Clock::time_point> stopped_;
    bool hurried_ = false;
    bool found_ = false;  // a failure, or a scenario that is not deterministic
};

}  // namespace

std::uint64_t available_processors() {
    cpu_set_t allowed;
    return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                 : ::sysconf(_SC_NPROCESSORS_ONLN);
}

void run_workers(std::span<const Scenario* const> scenarios, const Isolation& isolation, const std::string& corpus,
                 Results& results, Progress& progress) {
    WorkerPool{scenarios, isolation, corpus, results, progress}.run();
}

}  // namespace sluice::runner
