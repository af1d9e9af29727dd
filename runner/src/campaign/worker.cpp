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

bool repeats_alike(const Scenario& scenario, const SimulationOptions& options, const Report& first, std::uint64_t nth) {
    if (nth >= always_repeated && nth % repeat_one_in != 0) {
        return true;
    }
    const auto held = nth < always_repeated ? disturb_heap() : std::vector<std::string>{};
    return run(scenario, options).digest == first.digest;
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
Results run_batch(const Batch& batch, const Scenario& scenario, const CampaignPlan& plan, bool repeat_runs,
                  const detail::Descriptor* worker) {
    const Clock::time_point began = Clock::now();
    const auto seconds = [&] { return std::chrono::duration<double>{Clock::now() - began}.count(); };
    Pulse& pulse = own_pulse();
    Results results;
    ScenarioResults& sums = results.scenario(scenario.name);
    SimulationOptions options = plan.options;
    for (std::uint64_t done = 0; done < batch.count; ++done) {
        const std::uint64_t position = batch.first + done;
        if (position > 0 && pulse.stop.load(std::memory_order_relaxed)) {
            break;
        }
        pulse.done.store(done, std::memory_order_relaxed);
        options.seed = plan.seed_at(position);
        const Report report = run(scenario, options);
        if (done == 0) {
            pulse.first_run_seconds = seconds();
        }
        if (repeat_runs && !repeats_alike(scenario, options, report, options.seed - plan.options.seed)) {
            results.add(Nondeterminism{scenario.name, options.seed, {}});
            break;
        }
        // The first run of a batch is in a fresh process anyway.
        if (worker != nullptr && done > 0 && is_compared_with_fresh(position) &&
            !is_as_when_fresh(*worker, options.seed, report)) {
            results.add(Nondeterminism{scenario.name, options.seed, std::string{kept_state_message}});
            break;
        }
        results.add_run(sums, options.seed, report);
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

void serve_batch(Mailbox& mailbox, const Batch& batch, const Scenario& scenario, const CampaignPlan& plan,
                 const Isolation& isolation) {
    if (isolation.keeps_runs_apart()) {
        return post_results(mailbox, run_batch(batch, scenario, plan, isolation.guard, nullptr));
    }
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) {
        throw_errno("cannot connect a worker to its batch");
    }
    const detail::Descriptor to_batch{ends[0]};
    detail::Descriptor to_worker{ends[1]};
    const FreshProcess batch_process{[&] {
        const Results results =
            run_batch(batch, scenario, plan, isolation.guard, isolation.guard ? &to_worker : nullptr);
        ::shutdown(to_worker.get(), SHUT_WR);  // a process that the scenario forked may keep it open
        post_results(mailbox, results);
        return 0;
    }};
    to_worker.reset();
    for (SimulationOptions options = plan.options; receive_number(to_batch, options.seed);) {
        send_number(to_batch, FreshProcess{[&] { return run(scenario, options).digest; }}.join());
    }
    static_cast<void>(batch_process.join());
}

}  // namespace

void serve_batches(Mailbox& mailbox, std::span<const Scenario* const> scenarios, const CampaignPlan& plan,
                   const Isolation& isolation) {
    for (;;) {
        const std::string request = mailbox.receive(sizeof(Batch));
        std::string_view bytes = request;
        const auto batch = take_value<Batch>(bytes);
        serve_batch(mailbox, batch, probed(*scenarios[batch.scenario]), plan, isolation);
    }
}

}  // namespace sluice::runner
