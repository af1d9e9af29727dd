// The executor behind a Simulation: it owns virtual time, and everything that reads events or makes choices.
#pragma once

#include <memory>
#include <vector>

#include <sluice/simulation.hpp>

#include "checkers/checkers.hpp"
#include "checkers/livelock_checker.hpp"
#include "digest.hpp"
#include "extension.hpp"
#include "kernel/executor.hpp"
#include "ready_set.hpp"
#include "world.hpp"

namespace sluice::detail {

struct BlockingCall;

// What a `signal` fault is sent to. With an empty name, each of these means every guest.
class SignalTargets {
public:
    virtual ~SignalTargets() = default;

    [[nodiscard]] virtual bool is_running(std::string_view name) const = 0;
    virtual void send(std::string_view name, int signal) = 0;
};

// Passes events on to all but the checkers.
class Publisher final : public EventSink {
public:
    void record(const Event& event, const Caption& caption) override {
        digest.add(event, caption);
        pass_on(event, caption);
    }

    void pass_on(const Event& event, const Caption& caption) {
        if (wanted_.has(event.kind)) {
            hand_out(event, caption);
        }
    }

    Digest digest;

private:
    friend class SimExecutor;

    struct Reader {
        EventSink* sink;
        EventKinds kinds{};
    };

    [[gnu::noinline]] void hand_out(Event event, const Caption& caption) {
        for (const Reader& reader : readers_) {
            if (reader.kinds.has(event.kind)) {
                reader.sink->record(event, caption);
            }
        }
    }

    std::vector<Reader> readers_;
    EventKinds wanted_;  // by any of them
};

class SimExecutor final : public Executor {
public:
    explicit SimExecutor(const SimulationOptions& options);
    ~SimExecutor() override;

    void record(const Event& event, const Caption& caption) override;
    Instant now() override { return kernel.clock.time(); }
    WallTime wall_time() override;
    void offer(Step& step) override;
    void withdraw(Step& step) override;
    Step* next() override;
    std::uint64_t draw(std::uint64_t who, std::uint64_t nth, std::uint64_t bound, const Name& label) override;
    void drive(const Goal& goal) override;
    Disturbance disturb(const Name& point, std::string_view detail) override;
    CallRunner& call_runner() override;  // in host_model.cpp
    [[nodiscard]] JobNumber holder_of(std::uint64_t object) const override { return checkers.holder_of(object); }

    // Gives the sink every later event of these kinds, in place of those that it has been given so far.
    void watch(EventSink& sink, const EventKinds& kinds = EventKinds::all());
    // Every event, with all that explains them, for a trace or a user's sink.
    void observe(EventSink& sink);

    // Before the first step: makes these choices, and the default choice everywhere else.
    void follow(std::span<const Choice> choices);

    [[nodiscard]] ReadySet& ready() { return ready_; }
    [[nodiscard]] bool has_extensions() const { return !extensions_.empty(); }

    // The one extension of this type, made at the first call.
    template <std::derived_from<Extension> Kind>
    Kind& extension() {
        for (const auto& [tag, known] : extensions_) {
            if (tag == &type_tag<Kind>) {
                return static_cast<Kind&>(*known);
            }
        }
        auto made = std::make_unique<Kind>(*this);
        if (is_overridden(&Kind::record)) {
            watch(*made, made->kinds_read());
        }
        const auto enlist = [&](std::vector<Extension*>& list, auto function) {
            list.insert(list.end(), is_overridden(function) ? 1 : 0, made.get());
        };
        enlist(called_between_steps_, &Kind::between_steps);
        enlist(asked_to_insist_, &Kind::insist);
        enlist(asked_for_lateness_, &Kind::lateness);
        has_hooks_ = true;
        return static_cast<Kind&>(*extensions_.emplace_back(&type_tag<Kind>, std::move(made)).second);
    }

    // The power goes before the next step. From outside `drive`, follow it with a `drive` until the kernel is down.
    void cut_power();
    // No job or timer of the application's runs for that long. The world goes on.
    void stall(Duration length);
    void end_stall();

    // From now on, that much time passes after each step of a job.
    void set_step_cost(Duration cost);
    // Stops the kernel, lets the extensions decide what they still have open, and completes the report.
    const Report& finish();

    // The simulation is being destroyed, so `drive` must not throw.
    void begin_destruction() { closing_ = true; }

    // Passes the Failed event on, and starts to count the steps that the run may still take.
    class FailureRelay final : public EventSink {
    public:
        explicit FailureRelay(SimExecutor& executor) : executor_(executor) {}
        void record(const Event& event, const Caption& caption) override;

    private:
        SimExecutor& executor_;
    };

    Publisher publisher;
    FailureRelay failure_relay{*this};
    Verdicts verdicts{failure_relay};
    Checkers checkers{verdicts};
    Chooser chooser;
    World world{kernel, verdicts};
    Actor scenario{"the scenario"};
    std::uint64_t scenario_draws = 0;
    std::uint64_t scenario_turns = 0;            // goes up whenever its own code may have changed a model
    std::uint64_t spared_fault = 0;              // as in `Plan`
    const BlockingCall* running_call = nullptr;  // while its function runs, for the guard to name
    bool runs_scenario = false;                  // if so, something catches the exception that ends a run
    // Set while a guest's own code runs. It runs a function with the simulation's thread-local storage, and with real
    // system calls.
    void (*leave_guest)(const std::function<void()>& function) = nullptr;
    SignalTargets* guests = nullptr;
    std::vector<std::shared_ptr<void>> kept;

private:
    enum class Withheld : std::uint8_t { Nothing, World, Application };

    template <class Function, class Owner>
    static constexpr bool is_overridden(Function Owner::* /*function*/) {
        return !std::same_as<Owner, Extension>;
    }

    void choose_readers();
    template <EventKind... Kinds>
    static consteval CaptionReaders readers_for();
    template <EventKind Kind>
    static void read_captioned(Executor& executor, JobNumber job, std::uint64_t value, EventTags tags,
                               const Caption& caption);
    template <EventKind Kind, bool Watched>
    static void read_common(Executor& executor, JobNumber job, std::uint64_t value, EventTags tags, const Name& name);

    void pass_on_with_site(const Event& waiting, const Name& name);
    void offer_with_hooks(Step& step);
    void keep_key_apart(Step& timer) const;
    bool puts_off(Timer& timer);
    Step* insisted_step();
    Step* next_by_choice();
    Step* next_with_hooks();
    Step* unless_livelocked(Step& step);
    Step* count(Step& step);
    [[nodiscard]] bool reached() const;
    bool move_clock();
    [[nodiscard]] std::uint64_t steps_used() const { return verdicts.report.steps + idle_drives_; }
    [[gnu::noinline]] void pay_for_step();
    [[gnu::noinline]] void end_run();
    void leave_scenario() const;
    void halt();
    void withhold(Withheld which);
    [[nodiscard]] bool withholds(const Step& step) const;
    void wait_for_extensions(bool stopped);

    ReadySet ready_;
    LivelockChecker livelocks_;
    Goal goal_;
    std::uint64_t step_budget_;
    std::uint64_t idle_drives_ = 0;  // They count as steps, or a loop that advances an idle world would never end.
    bool ended_ = false;             // the budget is spent
    bool closing_ = false;           // in `finish`, or being destroyed
    bool has_hooks_;                 // there are extensions or a budget, or there has been a stall or a halt
    bool power_cut_ = false;
    bool frozen_ = false;  // after a livelock, which the world may have caused
    Withheld withheld_ = Withheld::Nothing;
    List<Step> held_back_;
    Actor host_{"the host"};
    Instant stalled_until_;
    Duration step_cost_{};
    bool owes_step_ = false;
    std::vector<std::pair<const void*, std::unique_ptr<Extension>>> extensions_;
    std::vector<Extension*> called_between_steps_;
    std::vector<Extension*> asked_to_insist_;
    std::vector<Extension*> asked_for_lateness_;
};

}  // namespace sluice::detail
