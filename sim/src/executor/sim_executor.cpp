#include "sim_executor.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <exception>
#include <limits>

namespace sluice::detail {
namespace {

// Enough to show what a failure leads to, and few enough to keep its trace small and its shrinking quick.
constexpr std::uint64_t steps_after_failure = 10'000;
constexpr std::uint64_t no_step_budget = std::numeric_limits<std::uint64_t>::max();

// Unwinds the scenario's body. It is no std::exception, so that the body's own handlers let it pass.
struct RunEnded {};

}  // namespace

// `record` for one kind, with the digest's and the checkers' code for that kind inlined.
template <EventKind Kind, bool Watched>
[[gnu::flatten]] void SimExecutor::read_common(Executor& executor, JobNumber job, std::uint64_t value, EventTags tags,
                                               const Name& name) {
    auto& self = static_cast<SimExecutor&>(executor);
    const Event event{self.kernel.clock.time(), job, value, tags.lane(), Kind, tags.code()};
    const Caption caption{.name = name};
    self.publisher.digest.add(event, tags, name.hash());
    if constexpr (Watched) {
        Kind == EventKind::Waiting&& self.kernel.is_observed ? self.pass_on_with_site(event, name)
                                                             : self.publisher.pass_on(event, caption);
    }
    self.checkers.read(event, caption);
}

// The same for a kind that comes with each exchange or call.
template <EventKind Kind>
[[gnu::flatten]] void SimExecutor::read_captioned(Executor& executor, JobNumber job, std::uint64_t value,
                                                  EventTags tags, const Caption& caption) {
    auto& self = static_cast<SimExecutor&>(executor);
    const Event event{self.kernel.clock.time(), job, value, tags.lane(), Kind, tags.code()};
    self.publisher.digest.add(event, tags, Digest::hash_of(Kind, caption));
    self.publisher.pass_on(event, caption);
    self.checkers.read(event, caption);
}

template <EventKind... Kinds>
consteval Executor::CaptionReaders SimExecutor::readers_for() {
    CaptionReaders readers = plain_readers;
    ((readers[std::to_underlying(Kinds)] = &read_captioned<Kinds>), ...);
    return readers;
}

// The file's folder is left out, since a trace goes to other machines.
[[gnu::noinline]] void SimExecutor::pass_on_with_site(const Event& waiting, const Name& name) {
    const Site site = kernel.running()->wait->site;
    const std::string_view path = site.file != nullptr ? site.file : "";
    fmt::memory_buffer text;
    if (!path.empty()) {
        fmt::format_to(std::back_inserter(text), FMT_COMPILE("{}:{}"), path.substr(path.rfind('/') + 1),
                       site.line & ~Site::names_all);
    }
    publisher.pass_on(waiting, {name, {text.data(), text.size()}});
}

void SimExecutor::choose_readers() {
    use_readers([this]<std::size_t... Kinds>(std::index_sequence<Kinds...>) {
        return std::array{(publisher.wanted_.has(EventKind{Kinds}) ? &read_common<EventKind{Kinds}, true>
                                                                   : &read_common<EventKind{Kinds}, false>)...};
    }(std::make_index_sequence<common_kinds>{}));
}

void SimExecutor::watch(EventSink& sink, const EventKinds& kinds) {
    std::vector<Publisher::Reader>& readers = publisher.readers_;
    const auto known = std::ranges::find(readers, &sink, &Publisher::Reader::sink);
    (known != readers.end() ? *known : readers.emplace_back(&sink)).kinds = kinds;
    publisher.wanted_ = {};
    for (const Publisher::Reader& reader : readers) {
        publisher.wanted_.add(reader.kinds);
    }
    choose_readers();
}

void SimExecutor::observe(EventSink& sink) {
    watch(sink);
    kernel.is_observed = true;
}

SimExecutor::SimExecutor(const SimulationOptions& options)
    : Executor(TimeKind::Virtual),
      chooser(options, kernel),
      ready_(chooser, kernel.clock, options),
      livelocks_(verdicts, options.step_limit),
      step_budget_(options.max_steps != 0 ? options.max_steps : no_step_budget),
      has_hooks_(options.max_steps != 0) {
    kernel.gate = std::make_shared<Gate>(kernel);
    kernel.lanes.widen_by(options.extra_lane_width);
    choose_readers();
    using enum EventKind;
    static constexpr CaptionReaders compiled = readers_for<Sent, Arrived, Read, DeviceReceived, DeviceReplied,
                                                           DeviceState, Called, CallEnded, Held, Released>();
    use_readers(compiled);
}

// Timers and invariants refer to what the scenario made, and that may hold handles, which still reach the kernel.
SimExecutor::~SimExecutor() {
    publisher.readers_.clear();
    world.clear();
    while (!kept.empty()) {
        kept.pop_back();
    }
    world.clear();
}

void SimExecutor::follow(std::span<const Choice> choices) {
    chooser.follow(choices);
    ready_.use(make_replay_picker(chooser));
}

void SimExecutor::record(const Event& event, const Caption& caption) {
    publisher.record(event, caption);
    checkers.read(event, caption);
}

std::uint64_t SimExecutor::draw(std::uint64_t who, std::uint64_t nth, std::uint64_t bound, const Name& label) {
    return chooser.draw({.kind = ChoiceKind::Draw, .who = who, .nth = nth}, bound, label.text());
}

Disturbance SimExecutor::disturb(const Name& point, std::string_view detail) {
    kernel.announce(EventKind::FaultPoint, {.name = point});
    Disturbance disturbance;
    for (const auto& [tag, extension] : extensions_) {
        extension->disturb(point, detail, disturbance);
    }
    return disturbance;
}

void SimExecutor::offer(Step& step) { has_hooks_ ? offer_with_hooks(step) : ready_.add(step); }

[[gnu::noinline, gnu::flatten]] void SimExecutor::offer_with_hooks(Step& step) {
    if (step.kind == StepKind::World && World::number_of(step) <= kernel.gate->boot.load(std::memory_order_relaxed)) {
        keep_key_apart(step);
    }
    if (withholds(step)) [[unlikely]] {
        held_back_.push_back(step);
    } else if (step.kind == StepKind::Job || step.kind == StepKind::World || asked_for_lateness_.empty() ||
               !puts_off(static_cast<Timer&>(step))) {
        ready_.add(step);
    }
}

// A device's nth timer has the key of a resident of the same name in the nth boot, so a replay would mix up the choices
// about the two. Only that timer gets another key, because stored traces hold the keys of all the rest.
[[gnu::noinline]] void SimExecutor::keep_key_apart(Step& timer) const {
    for (const JobRecord& resident : kernel.residents().children) {
        timer.key += timer.key == resident.key ? golden : 0;
    }
}

[[gnu::noinline]] bool SimExecutor::puts_off(Timer& timer) {
    for (Extension* const extension : asked_for_lateness_) {
        if (const Instant due = now() + extension->lateness(timer); due > now()) {
            kernel.clock.arm(timer, due);
            return true;
        }
    }
    return false;
}

void SimExecutor::withdraw(Step& step) {
    if (withholds(step)) [[unlikely]] {
        step.unlink();
    } else {
        ready_.remove(step);
    }
}

inline bool SimExecutor::reached() const {
    return kernel.drained() || (goal_.answer != nullptr && goal_.answer->done.load(std::memory_order_relaxed));
}

// Gives false where the goal's time comes first, or nothing will ever be due.
inline bool SimExecutor::move_clock() {
    if (withheld_ != Withheld::Application) {
        checkers.at_rest(now(), !goal_.time && world.quiet());
    }
    const Timer* const first = kernel.clock.next_timer();
    const bool goes_on = first != nullptr && (!goal_.time || first->due <= *goal_.time);
    const Instant next = goes_on ? first->due : goal_.time.value_or(now());
    if (next > now()) {
        livelocks_.time_moved();
        kernel.clock.release_due(next);
    }
    return goes_on;
}

inline Step* SimExecutor::count(Step& step) {
    ++verdicts.report.steps;
    // A job's own timers are not counted, or a thousand jobs that wake together would be two thousand steps.
    if ((step.kind == StepKind::Job || step.kind == StepKind::World) && livelocks_.step()) [[unlikely]] {
        return unless_livelocked(step);
    }
    return &step;
}

[[gnu::noinline]] Step* SimExecutor::unless_livelocked(Step& step) {
    const JobRecord* const job = step.job;
    if (!livelocks_.exceeded_by(now(), job != nullptr ? job->number : 0, job != nullptr ? job->name().text() : "")) {
        return &step;
    }
    ready_.add(step);
    frozen_ = true;
    cut_power();
    return nullptr;
}

// Each rarer case is a tail call, so that the commonest saves no registers.
Step* SimExecutor::next() {
    if (has_hooks_) [[unlikely]] {
        return next_with_hooks();
    }
    if (reached()) {
        return nullptr;
    }
    Step* const alone = ready_.alone();
    return alone != nullptr ? count(ready_.take(*alone)) : next_by_choice();
}

[[gnu::noinline, gnu::flatten]] Step* SimExecutor::next_by_choice() {
    return ready_.empty() && !move_clock() ? nullptr : count(ready_.choose());
}

[[gnu::noinline, gnu::flatten]] Step* SimExecutor::next_with_hooks() {
    if (kernel.state() == Kernel::State::Halting) [[unlikely]] {
        return kernel.drained() || ready_.empty() ? nullptr : &ready_.take(ready_.steps().front());
    }
    if (owes_step_) [[unlikely]] {
        owes_step_ = false;
        pay_for_step();
    }
    do {
        // NOLINTNEXTLINE(modernize-loop-convert): one may add another
        for (std::size_t at = 0; at < called_between_steps_.size(); ++at) {
            if (Extension& extension = *called_between_steps_[at]; !extension.is_idle) {
                extension.between_steps();
            }
        }
        if (power_cut_ || reached()) {
            return nullptr;
        }
    } while (ready_.empty() && move_clock() && ready_.empty());
    if (ready_.empty()) {
        return nullptr;
    }
    if (steps_used() >= step_budget_) {
        end_run();
        return nullptr;
    }
    Step* step = asked_to_insist_.empty() ? nullptr : insisted_step();
    if (step == nullptr) [[likely]] {
        step = &ready_.choose(now() == stalled_until_);
    }
    owes_step_ = step_cost_ > Duration{} && step->kind == StepKind::Job;
    return count(*step);
}

[[gnu::noinline]] Step* SimExecutor::insisted_step() {
    for (Extension* const extension : asked_to_insist_) {
        if (Step* const step = extension->insist(ready_.steps())) {
            return &ready_.take(*step);
        }
    }
    return nullptr;
}

void SimExecutor::set_step_cost(Duration cost) {
    if (cost < Duration{}) {
        throw Misuse("a step's cost is zero or more");
    }
    step_cost_ = cost;
    has_hooks_ = true;
}

// The host is busy meanwhile, as in a stall. If nothing would happen in that time, moving the clock is enough.
void SimExecutor::pay_for_step() {
    const Instant end = now() + step_cost_;
    bool is_uneventful = kernel.clock.next_due().value_or(Instant::max()) > end && goal_.time.value_or(end) >= end;
    for (auto step = ready_.steps().begin(); is_uneventful && step != ready_.steps().end(); ++step) {
        is_uneventful = (*step).kind != StepKind::World;
    }
    if (!is_uneventful) {
        return stall(step_cost_);
    }
    livelocks_.time_moved();
    kernel.clock.release_due(end);
}

void SimExecutor::FailureRelay::record(const Event& event, const Caption& caption) {
    executor_.publisher.record(event, caption);
    if (executor_.runs_scenario) {
        executor_.step_budget_ = std::min(executor_.step_budget_, executor_.steps_used() + steps_after_failure);
        executor_.has_hooks_ = true;
    }
}

// It halts as after a livelock, so that nothing runs any more and the jobs' memory comes back.
void SimExecutor::end_run() {
    if (verdicts.failed()) {
        kernel.announce(EventKind::Note, {"the run", "it has failed and does not end, so it is halted here"});
    } else {
        verdicts.fail({.time = now()}, Verdict::Unfinished, "max-steps",
                      "the run had not ended after " + std::to_string(step_budget_) + " steps");
    }
    step_budget_ = no_step_budget;
    ended_ = frozen_ = true;
    cut_power();
}

// The body may be in a loop that waits for something which can no longer happen.
void SimExecutor::leave_scenario() const {
    if (closing_ || std::uncaught_exceptions() > 0) {
        return;
    }
    if (runs_scenario) {
        throw RunEnded{};
    }
    throw Misuse("the simulation has used up its max_steps, so it cannot go on: finish() gives its report");
}

void SimExecutor::drive(const Goal& goal) {
    if (leave_guest != nullptr) {
        throw Misuse("a guest cannot drive the simulation that it runs in");
    }
    const std::uint64_t steps_before = verdicts.report.steps;
    scenario_turns += closing_ ? 0 : 1;
    goal_ = goal;
    for (;;) {
        if (power_cut_) {
            halt();
        }
        const bool was_up = kernel.state() != Kernel::State::Down;
        if (goal.answer != nullptr ? goal.answer->done.load(std::memory_order_relaxed)
                                   : (!goal.time || goal.or_stopped) && !was_up) {
            break;
        }
        kernel.run();
        // If the kernel went down on the way, the world still has the rest of the time to run.
        if (goal.time && !power_cut_ && (!was_up || kernel.state() != Kernel::State::Down)) {
            break;
        }
    }
    goal_ = {};
    if (verdicts.report.steps == steps_before && !closing_) {
        ++idle_drives_;
        if (steps_used() > step_budget_) {
            end_run();
            halt();
        }
    }
    if (ended_) {
        leave_scenario();
    }
}

void SimExecutor::cut_power() {
    power_cut_ = true;
    has_hooks_ = true;
}

void SimExecutor::halt() {
    power_cut_ = false;
    stalled_until_ = now();
    withhold(Withheld::World);
    if (kernel.state() != Kernel::State::Down) {
        for (const auto& [tag, extension] : extensions_) {
            extension->power_lost();
        }
        kernel.begin_halt();
        kernel.run();
    }
    withhold(frozen_ ? Withheld::World : Withheld::Nothing);
}

void SimExecutor::stall(Duration length) {
    if (frozen_) {
        return;
    }
    stalled_until_ = std::max(stalled_until_, now() + length);
    withhold(Withheld::Application);
    world.at(host_, stalled_until_, [this] {
        if (now() >= stalled_until_) {
            end_stall();
        }
    });
}

void SimExecutor::end_stall() {
    stalled_until_ = now();
    if (withheld_ == Withheld::Application) {
        withhold(Withheld::Nothing);
    }
}

bool SimExecutor::withholds(const Step& step) const {
    return withheld_ == (step.kind == StepKind::World ? Withheld::World : Withheld::Application);
}

void SimExecutor::withhold(Withheld which) {
    has_hooks_ = true;
    withheld_ = which;
    List<Step> all;
    while (!held_back_.empty()) {
        all.push_back(held_back_.pop_front());
    }
    while (!ready_.empty()) {
        Step& step = ready_.steps().front();
        ready_.remove(step);
        all.push_back(step);
    }
    while (!all.empty()) {
        Step& step = all.pop_front();
        withholds(step) ? held_back_.push_back(step) : ready_.add(step);
    }
}

void SimExecutor::wait_for_extensions(bool stopped) {
    const auto undecided = [&](const auto& entry) { return entry.second->undecided(stopped); };
    if (!extensions_.empty()) {
        ++scenario_turns;
        drive({.time = now()});
    }
    while (!verdicts.failed() && std::ranges::any_of(extensions_, undecided) && kernel.clock.next_due()) {
        drive({.time = kernel.clock.next_due()});
    }
}

const Report& SimExecutor::finish() {
    const bool was_closing = std::exchange(closing_, true);
    ++scenario_turns;
    if (std::ranges::any_of(extensions_, [](const auto& entry) { return entry.second->undecided(false); })) {
        wait_for_extensions(false);
    }
    kernel.begin_stop();
    drive({});
    kernel.report_unobserved_failures();
    wait_for_extensions(true);
    closing_ = was_closing;
    Report& report = verdicts.report;
    report.exercised = checkers.job_starts();
    for (const auto& [tag, extension] : extensions_) {
        extension->finish();
    }
    if (!verdicts.discarded.empty()) {
        // It has tested nothing, so a campaign of such runs alone has a gap, with this cause.
        report.exercised = {{.kind = Tally::Kind::Job, .cause = verdicts.discarded}};
        report.tallies = {{Tally::Kind::Sometimes, "RapidCheck discards the run", 1, 1}};
    }
    report.digest = publisher.digest.value();
    report.choices = chooser.count();
    report.elapsed = now() - Instant{};
    return report;
}

}  // namespace sluice::detail
