#include "isolate.hpp"

#include <fmt/format.h>

#include <array>

#include <sluice/describe.hpp>

#include "console.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "post_mortem.hpp"
#include "probe.hpp"
#include "runs/plan.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

// A leak is charged to the run that has just ended.
Product product_of(Trace trace) {
    die_of_leaks();
    Product product;
    product.traces.push_back(std::move(trace));
    return product;
}

Task running(const SimulationOptions& options) {
    return [&options](const Scenario& scenario) { return product_of({.report = sluice::run(scenario, options)}); };
}

Task recording(const SimulationOptions& options) {
    return [&options](const Scenario& scenario) { return product_of(record(scenario, options)); };
}

void post_product(Mailbox& mailbox, const Product& product) {
    for (const Trace& trace : product.traces) {
        mailbox.post(Topic::Header, {pack(trace.header)});
        for (const Choice& choice : trace.choices) {
            post_choice(mailbox, Topic::Choice, choice);
        }
        for (std::size_t at = 0; at < trace.events.size(); ++at) {
            post_event(mailbox, Topic::Event, trace.events.event(at), trace.events.caption(at));
        }
        mailbox.post(Topic::WhatIf, {trace.what_if});
        mailbox.post(Topic::Report, {pack(trace.report)});
    }
    for (const std::uint64_t number : product.numbers) {
        mailbox.post(Topic::Number, {bytes_of(number)});
    }
    mailbox.post(Topic::Done, {product.text});
}

// Of its options, a search changes only the width of the lanes from run to run.
void begin_witnessed_run(Trace& witnessed, std::int64_t extra_lane_width) {
    witnessed = {.header = std::move(witnessed.header)};
    witnessed.header.options.erase("extra-lane-width");
    witnessed.header.options.merge(
        header_of({}, {.extra_lane_width = static_cast<std::uint32_t>(extra_lane_width)}).options);
}

void read_message(Message message, Product& product, Trace& witnessed) {
    switch (message.topic) {
        case Topic::Header: product.traces.push_back({.header = unpack<TraceHeader>(message.body)}); break;
        case Topic::Event: read_event(message.body, product.traces.back()); break;
        case Topic::Choice: read_choice(message.body, product.traces.back()); break;
        case Topic::WhatIf: product.traces.back().what_if = message.body; break;
        case Topic::Report: product.traces.back().report = unpack<Report>(message.body); break;
        case Topic::Number: product.numbers.push_back(take_value<std::uint64_t>(message.body)); break;
        case Topic::Done: product.text = message.body; break;
        case Topic::WitnessedRun: begin_witnessed_run(witnessed, take_value<std::int64_t>(message.body)); break;
        case Topic::WitnessedEvent: read_event(message.body, witnessed); break;
        case Topic::WitnessedChoice: read_choice(message.body, witnessed); break;
        case Topic::WitnessedVerdict: witnessed.report.verdict = take_value<Verdict>(message.body); break;
        default: break;
    }
}

Recording only_recording(Result<Product, Recording> result) {
    return result ? Recording{std::move(result->traces.at(0))} : std::move(result.error());
}

}  // namespace

Result<Product, Death> Sandbox::supervise(const Task& task, const Watch& watch, Trace& witnessed) const {
    if (isolation_.in_process) {
        return task(scenario_);
    }
    Isolation isolation = isolation_;
    isolation.echo = isolation.echo && watch.echo;
    Witness witness;
    if (watch.earlier != nullptr) {
        witness = {watch.earlier->run, watch.earlier->kind == Death::Kind::Hung ? watch.earlier->step : unknown_step};
    }
    const int interrupts_before = interrupts();
    Child child{isolation, [&](Mailbox& mailbox) { post_product(mailbox, task(probed(scenario_, witness))); }};
    if (watch.hurry && witness.hung_step != unknown_step) {
        child.expect_hang(*watch.earlier);
    }
    Product product;
    bool done = false;
    std::pair<std::uint64_t, Clock::time_point> latest_run;  // its number, and when it was first seen
    while (!child.death()) {
        Child::attend(std::array{&child});
        if (interrupts() != interrupts_before) {
            throw Interrupted{};
        }
        if (child.pulse().runs != latest_run.first) {
            latest_run = {child.pulse().runs, Clock::now()};
        } else if (isolation.deadline && child.pulse().in_run &&
                   Duration{Clock::now() - std::max(*isolation.deadline, latest_run.second)} > isolation.grace()) {
            throw OutOfTime{child.pulse().seed};
        }
        while (const std::optional<Message> message = child.next_message()) {
            read_message(*message, product, witnessed);
            done = done || message->topic == Topic::Done;
        }
    }
    if (done) {
        return product;
    }
    const Death& death = *child.death();
    if (death.kind == Death::Kind::Forbidden) {
        throw Nondeterminism{scenario_.name, death.seed, death.text};
    }
    return std::unexpected(death);
}

Result<Product, Death> Sandbox::attempt(const Task& task) const {
    Trace unused;
    return supervise(task, {.echo = true}, unused);
}

Result<Product, Recording> Sandbox::witness(const Task& task, TraceHeader header, const Watch& watch) const {
    Recording crash{{.header = std::move(header)}};
    Result<Product, Death> result = supervise(task, watch, crash.trace);
    // A kill is blamed on the run, or on its use of memory, only if it happens repeatedly.
    for (int again = 0; again < 3 && !result && was_killed(result.error()); ++again) {
        result = supervise(task, watch, crash.trace);
    }
    if (result) {
        if (result->traces.size() == 1) {
            result->traces[0].choices = std::move(crash.trace.choices);  // the witness took them
        }
        return std::move(*result);
    }
    crash.trace.header.seed = result.error().seed;
    conclude_crash(crash.trace, result.error());
    crash.output = std::move(result.error().text);
    return std::unexpected(std::move(crash));
}

Result<Product, Recording> Sandbox::perform(const Task& task, const TraceHeader& header) const {
    Result<Product, Death> first = attempt(task);
    if (first) {
        return std::move(*first);
    }
    const Death& death = first.error();
    Result<Product, Recording> second = witness(task, header, {.earlier = &death});
    if (!second) {
        return second;
    }
    if (!came_from_outside(death)) {
        throw unrepeated_death(scenario_.name, death);
    }
    // The witness consumed the choices of the later runs, so that result is incomplete and the task is run again.
    Result<Product, Death> third = attempt(task);
    if (!third) {
        throw unrepeated_death(scenario_.name, third.error());
    }
    return std::move(*third);
}

Recording Sandbox::run(const SimulationOptions& options, bool events_wanted) const {
    const bool once = events_wanted || isolation_.in_process;
    Recording made =
        only_recording(perform(once ? recording(options) : running(options), header_of(scenario_, options)));
    if (!once && made.trace.report.verdict != Verdict::Passed && !has_died(made.trace.report)) {
        return record_failure(options, made.trace.report);
    }
    made.trace.header.scenario = scenario_.name;
    made.trace.header.seed = options.seed;
    return made;
}

Recording Sandbox::replay(const Trace& recorded) const {
    const Task task = [&](const Scenario& scenario) {
        return product_of(require(sluice::replay(scenario, recorded)).trace);
    };
    if (has_died(recorded.report)) {
        const Death expected = death_in(recorded.report);
        return only_recording(witness(task, recorded.header, {.earlier = &expected, .hurry = false, .echo = true}));
    }
    return only_recording(perform(task, recorded.header));
}

Recording Sandbox::examine(const SimulationOptions& options, const Death& death) const {
    const Death alone{.kind = death.kind, .step = death.step};
    return only_recording(witness(running(options), header_of(scenario_, options), {.earlier = &alone}));
}

Recording Sandbox::record_failure(const SimulationOptions& options, const Report& found) const {
    Isolation quiet = isolation_;
    quiet.echo = false;
    Recording made =
        has_died(found)
            ? examine(options, death_in(found))
            : only_recording(Sandbox{scenario_, quiet}.perform(recording(options), header_of(scenario_, options)));
    if (made.trace.report.digest != found.digest) {
        Nondeterminism explained = explain_difference(options);
        explained.message += fmt::format("; one of them failed: {}", found.message);
        throw std::move(explained);
    }
    return made;
}

Nondeterminism Sandbox::explain_difference(const SimulationOptions& options) const {
    constexpr int tries = 16;
    const Task compare = [&](const Scenario& scenario) {
        const Trace first = record(scenario, options);
        std::vector<std::vector<std::string>> held;
        for (int again = 0; again < tries; ++again) {
            held.push_back(disturb_heap());
            const Trace later = record(scenario, options);
            if (const auto difference = describe_difference(first, "first run", later, "later run")) {
                return Product{.text = difference->text};
            }
        }
        return Product{};
    };
    Trace unused;
    const Result<Product, Death> compared = supervise(compare, {}, unused);
    return {
        scenario_.name, options.seed, "two runs of this seed differ",
        compared && !compared->text.empty()
            ? compared->text +
                  (isolation_.keeps_runs_apart() ? "" : "If a library keeps state between runs, use --fork-each-run.\n")
            : "A new process did not show the difference: look for state that earlier runs leave behind.\n"};
}

std::string Sandbox::explain_kept_state(const Trace& fresh, const Task& after_other_runs) const {
    Trace unused;
    const Result<Product, Death> made = supervise(after_other_runs, {}, unused);
    const std::optional<Difference> difference =
        made ? describe_difference(fresh, "in a fresh process", made->traces.at(0), "after other runs") : std::nullopt;
    return difference ? difference->text : "";
}

Shrunk Sandbox::shrink(const Trace& failed, std::uint64_t most_runs) const {
    constexpr std::uint64_t most_runs_that_may_die = 100;
    if (!has_died(failed.report)) {
        const Task task = [&](const Scenario& scenario) {
            // More runs bring more steps, or those would be what ends a long shrink.
            const std::uint64_t steps = std::max(Effort{}.steps, std::min(most_runs, UINT64_MAX / 1000) * 1000);
            Shrunk shrunk = require(sluice::shrink(scenario, failed, {.runs = most_runs, .steps = steps}));
            Product product = product_of(std::move(shrunk.trace));
            product.numbers = {shrunk.runs, shrunk.finished ? 1U : 0U};
            return product;
        };
        Trace unused;
        if (Result<Product, Death> done = supervise(task, {}, unused)) {
            return {std::move(done->traces.at(0)), done->numbers.at(0), done->numbers.at(1) != 0};
        }
    }
    // Each hang takes a whole watchdog period, so only a few are waited for.
    constexpr int most_hangs = 4;
    int hangs = 0;
    const Trial trial = [&](const Plan& plan) {
        const Task task = [&](const Scenario& scenario) { return product_of(require(follow(scenario, plan))); };
        const Death unknown{};
        Trace trace = only_recording(witness(task, plan.header, {.earlier = &unknown})).trace;
        hangs += has_hung(trace.report) ? 1 : 0;
        return trace;
    };
    const Effort budget{.runs = std::min(most_runs, most_runs_that_may_die),
                        .stop = [&] { return hangs >= most_hangs; }};
    return require(sluice::shrink(trial, failed, budget));
}

std::vector<std::string> disturb_heap() {
    std::vector<std::string> blocks;
    blocks.reserve(512);
    for (std::size_t size = 16; size <= 1024; size += 16) {
        blocks.insert(blocks.end(), 7, std::string(size, ' '));
    }
    // An allocator hands back last what was freed first.
    for (std::size_t at = 0; at < blocks.size(); at += 2) {
        std::string{}.swap(blocks[at]);
    }
    return blocks;
}

}  // namespace sluice::runner
