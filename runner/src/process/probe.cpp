#include "probe.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "devices/blocking_call.hpp"
#include "executor/sim_executor.hpp"
#include "runs/plan.hpp"

// A sanitizer that only printed would leave the campaign green. UBSAN_OPTIONS, or a program's own, overrides this.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* __ubsan_default_options() { return "halt_on_error=1"; }

extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();

namespace sluice::runner {
namespace {

// One step may give this many events. Where it is known to hang, the trace keeps only the first few.
constexpr std::uint64_t most_events_in_a_step = 20'000'000;
constexpr std::uint64_t events_of_a_hang = 1000;

constinit Mailbox* probe_mailbox = nullptr;
constinit bool guarding = false;
constinit std::atomic<const detail::SimExecutor*> probed_executor = nullptr;

void tell_step(int /*signal*/) {
    if (const detail::SimExecutor* const executor = probed_executor) {
        probe_mailbox->pulse.step = executor->verdicts.report.steps;
    }
}

// The first thing that a simulation makes, and so the last that it destroys.
class RunMark {
public:
    explicit RunMark(const detail::SimExecutor& executor) {
        Pulse& pulse = probe_mailbox->pulse;
        pulse.seed.store(executor.chooser.seed(), std::memory_order_relaxed);
        pulse.step.store(unknown_step, std::memory_order_relaxed);
        pulse.runs.store(pulse.runs.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        pulse.in_run.store(true, std::memory_order_relaxed);
        probed_executor.store(&executor, std::memory_order_release);
    }
    RunMark(const RunMark&) = delete;
    RunMark& operator=(const RunMark&) = delete;
    ~RunMark() {
        probed_executor.store(nullptr, std::memory_order_release);
        probe_mailbox->pulse.in_run.store(false, std::memory_order_relaxed);
    }
};

class WitnessSink final : public Recorder {
public:
    WitnessSink(detail::SimExecutor& executor, const Witness& witness)
        : executor_(executor),
          hung_step_(witness.hung_step),
          posting_(witness.run != 0 && witness.run <= probe_mailbox->pulse.runs) {
        if (posting_) {
            probe_mailbox->post(Topic::WitnessedRun, {bytes_of(executor.kernel.lanes.extra_width())});
            executor.chooser.record_into(*this);
        }
    }

    void chose(const Choice& choice) override { post_choice(*probe_mailbox, Topic::WitnessedChoice, choice); }

    void record(const Event& event, const Caption& caption) override {
        const std::uint64_t step = executor_.verdicts.report.steps;
        if (step != step_) {
            step_ = step;
            in_step_ = 0;
            probe_mailbox->pulse.step.store(step, std::memory_order_relaxed);
        }
        if (++in_step_ > (posting_ && step == hung_step_ ? events_of_a_hang : most_events_in_a_step)) {
            std::signal(flood_signal, SIG_DFL);
            std::raise(flood_signal);
        }
        if (posting_ && event.kind == EventKind::Failed) {
            probe_mailbox->post(Topic::WitnessedVerdict, {bytes_of(executor_.verdicts.report.verdict)});
        }
        if (posting_) {
            post_event(*probe_mailbox, Topic::WitnessedEvent, event, caption);
        }
    }

private:
    const detail::SimExecutor& executor_;
    std::uint64_t hung_step_;
    bool posting_;
    std::uint64_t step_ = unknown_step;
    std::uint64_t in_step_ = 0;
};

std::string running_code(const detail::SimExecutor& executor) {
    const auto title = [](const detail::RunningJob& run) {
        return fmt::format("{}#{}", run.job.name().text(), run.job.number);
    };
    if (const detail::RunningJob* const run = executor.kernel.running()) {
        return title(*run);
    }
    if (const detail::BlockingCall* const call = executor.running_call) {
        return fmt::format("{}, in its call '{}' on '{}',",
                           call->caller != nullptr ? title(detail::job_of(*call->caller)) : "a job", call->what,
                           call->boundary_name);
    }
    return "a device model or a callback";
}

}  // namespace

void install_probe(Mailbox& mailbox, bool guard) {
    probe_mailbox = &mailbox;
    guarding = guard;
    link_guard();
    struct sigaction action{};
    action.sa_handler = tell_step;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    ::sigaction(step_signal, &action, nullptr);
}

Scenario probed(const Scenario& scenario, std::optional<Witness> witness) {
    return {scenario.name, [&scenario, witness](Simulation& sim) {
                detail::SimExecutor& executor = detail::executor_of(sim);
                sim.make<RunMark>(executor);
                if (witness) {
                    sim.observe(sim.make<WitnessSink>(executor, *witness));
                }
                scenario.body(sim);
            }};
}

Pulse& own_pulse() { return probe_mailbox->pulse; }

bool is_guarded() {
    const detail::SimExecutor* const executor = guarding ? probed_executor.load() : nullptr;
    return executor != nullptr && detail::Kernel::active() == &executor->kernel;
}

void forbid(const char* call, const char* instead) {
    if (!is_guarded()) {
        return;
    }
    guarding = false;
    const std::string who = running_code(*probed_executor);
    probe_mailbox->post(Topic::Forbidden, {who, " called ", call, ": ", instead});
    ::_exit(EXIT_FAILURE);
}

bool can_find_leaks() { return __lsan_do_recoverable_leak_check != nullptr; }

void die_of_leaks() {
    if (probe_mailbox != nullptr && can_find_leaks() && __lsan_do_recoverable_leak_check() != 0) {
        probe_mailbox->post(Topic::Leaked, {});
        ::_exit(EXIT_FAILURE);
    }
}

std::uint64_t digest_of(const EventLog& events) {
    detail::Digest digest;
    for (std::size_t at = 0; at < events.size(); ++at) {
        digest.add(events.event(at), events.caption(at));
    }
    return digest.value();
}

void post_event(Mailbox& mailbox, Topic topic, const Event& event, const Caption& caption) {
    const std::size_t name_size = caption.name.text().size();
    mailbox.post(topic, {bytes_of(event), bytes_of(name_size), caption.name.text(), caption.text});
}

void post_choice(Mailbox& mailbox, Topic topic, const Choice& choice) {
    mailbox.post(topic, {bytes_of(choice.key), bytes_of(choice.value), choice.label});
}

void read_event(std::string_view body, Trace& into) {
    const auto event = take_value<Event>(body);
    const auto name_size = take_value<std::size_t>(body);
    into.events.record(event, {body.substr(0, name_size), body.substr(name_size)});
}

void read_choice(std::string_view body, Trace& into) {
    const auto key = take_value<ChoiceKey>(body);
    const auto value = take_value<std::uint64_t>(body);
    into.choices.push_back({key, value, std::string{body}});
}

}  // namespace sluice::runner
