#include "worker.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "json.hpp"
#include "process/fresh.hpp"
#include "process/probe.hpp"

namespace sluice::runner {
namespace {

// Counted from the campaign's first seed, so the same runs are repeated however the seeds are shared out.
constexpr std::uint64_t always_repeated = 8;
constexpr std::uint64_t repeat_one_in = 61;

// Makes the runs of one scenario by their seeds.
class RunMaker {
public:
    RunMaker(Mailbox& mailbox, const Scenario& its_scenario, const Guidance* guidance, const CampaignPlan& its_plan)
        : scenario(its_scenario),
          plan(its_plan),
          mailbox_(mailbox),
          guidance_(guidance),
          options_(its_plan.options),
          known_(guidance != nullptr ? guidance->known() : detail::Landmarks{}) {}

    // It tells the runner if the run has found something new.
    Report search(std::uint64_t seed) {
        options_.seed = seed;
        if (guidance_ == nullptr) {
            return run(scenario, options_);
        }
        const std::uint64_t position = plan.position_of(seed);
        detail::GuidedRun made = detail::run_guided(scenario, options_, guidance_->lead_at(position), known_);
        if (made.find) {
            for (const detail::Landmark& landmark : made.find->landmarks) {
                known_.add(landmark);
            }
            mailbox_.post(Topic::Find, {Guidance::packed(position, std::move(*made.find))});
        }
        return std::move(made.report);
    }

    [[nodiscard]] std::uint64_t digest_of(std::uint64_t seed) const {
        const PlannedRun again{scenario, plan, seed,
                               guidance_ != nullptr ? &guidance_->lead_at(plan.position_of(seed)) : nullptr};
        return run(again.scenario, again.options).digest;
    }

    const Scenario& scenario;
    const CampaignPlan& plan;

private:
    Mailbox& mailbox_;
    const Guidance* guidance_;
    SimulationOptions options_;
    detail::Landmarks known_;  // with what this batch has found
};

bool repeats_alike(const RunMaker& maker, std::uint64_t seed, const Report& first) {
    const std::uint64_t nth = seed - maker.plan.options.seed;
    if (nth >= always_repeated && nth % repeat_one_in != 0) {
        return true;
    }
    const auto held = nth < always_repeated ? disturb_heap() : std::vector<std::string>{};
    return maker.digest_of(seed) == first.digest;
}

// The worker and its batch's process trade seeds and digests. False if the other has gone.
bool send_number(const detail::Descriptor& line, std::uint64_t number) {
    return ::send(line.get(), &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

bool receive_number(const detail::Descriptor& line, std::uint64_t& number) {
    ssize_t got = 0;
    do {
        got = ::recv(line.get(), &number, sizeof number, 0);
    } while (got < 0 && errno == EINTR);
    return got == sizeof number;
}

bool is_as_when_fresh(const detail::Descriptor& worker, std::uint64_t seed, const Report& report) {
    std::uint64_t digest = 0;
    if (!send_number(worker, seed) || !receive_number(worker, digest)) {
        ::_exit(EXIT_FAILURE);  // the fresh run died, and the worker with it
    }
    return digest == report.digest;
}

// Without a worker to ask, it compares no run with one in a fresh process.
Results run_batch(const Batch& batch, RunMaker& maker, bool repeat_runs, const detail::Descriptor* worker) {
    const Scenario& scenario = maker.scenario;
    const CampaignPlan& plan = maker.plan;
    const Clock::time_point began = Clock::now();
    const auto seconds = [&] { return std::chrono::duration<double>{Clock::now() - began}.count(); };
    Pulse& pulse = own_pulse();
    Results results;
    ScenarioResults& sums = results.scenario(scenario.name);
    for (std::uint64_t done = 0; done < batch.count; ++done) {
        const std::uint64_t position = batch.first + done;
        if (position > 0 && pulse.stop.load(std::memory_order_relaxed)) {
            break;
        }
        pulse.done.store(done, std::memory_order_relaxed);
        const std::uint64_t seed = plan.seed_at(position);
        const Report report = maker.search(seed);
        if (done == 0) {
            pulse.first_run_seconds = seconds();
        }
        if (repeat_runs && !repeats_alike(maker, seed, report)) {
            results.add(Nondeterminism{scenario.name, seed, {}});
            break;
        }
        // The first run of a batch is in a fresh process anyway.
        if (worker != nullptr && done > 0 && is_compared_with_fresh(position) &&
            !is_as_when_fresh(*worker, seed, report)) {
            results.add(Nondeterminism{scenario.name, seed, std::string{kept_state_message}});
            break;
        }
        results.add_run(sums, seed, report);
        if (plan.fail_fast && sums.failed > 0) {
            break;
        }
    }
    sums.seconds = seconds();
    return results;
}

void post_results(Mailbox& mailbox, const Results& results) {
    die_of_leaks();
    mailbox.post(Topic::Done, {pack(results)});
    mailbox.flush();
}

void serve_batch(Mailbox& mailbox, const Batch& batch, RunMaker maker, const Isolation& isolation) {
    if (isolation.keeps_runs_apart()) {
        return post_results(mailbox, run_batch(batch, maker, isolation.guard, nullptr));
    }
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) {
        throw_errno("cannot connect a worker to its batch");
    }
    const detail::Descriptor to_batch{ends[0]};
    detail::Descriptor to_worker{ends[1]};
    const FreshProcess batch_process{[&] {
        const Results results = run_batch(batch, maker, isolation.guard, isolation.guard ? &to_worker : nullptr);
        ::shutdown(to_worker.get(), SHUT_WR);  // a process that the scenario forked may keep it open
        post_results(mailbox, results);
        return 0;
    }};
    to_worker.reset();
    for (std::uint64_t seed = 0; receive_number(to_batch, seed);) {
        send_number(to_batch, FreshProcess{[&] { return maker.digest_of(seed); }}.join());
    }
    static_cast<void>(batch_process.join());
}

}  // namespace

void serve_batches(Mailbox& mailbox, std::span<const Scenario* const> scenarios, std::span<const Guidance> guidance,
                   const CampaignPlan& plan, const Isolation& isolation) {
    for (;;) {
        const std::string request = mailbox.receive(sizeof(Batch));
        std::string_view bytes = request;
        const auto batch = take_value<Batch>(bytes);
        const Scenario scenario = probed(*scenarios[batch.scenario]);
        serve_batch(mailbox, batch, {mailbox, scenario, guidance.empty() ? nullptr : &guidance[batch.scenario], plan},
                    isolation);
    }
}

}  // namespace sluice::runner
