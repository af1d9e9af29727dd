// The state machine of one runtime's jobs, on whichever executor it is given. Include executor.hpp to use it.
// The rest of the core, apart from host/, sees only services.hpp.
//
// Its members are defined by subject, in the files that the headings name. An optimised build compiles them as one
// unit, where `flatten` makes each call on a job's ordinary path a single function, and `noinline` keeps rare work out
// of it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/builder.hpp>

#include "clock.hpp"
#include "gate.hpp"
#include "lane_table.hpp"
#include "running_job.hpp"
#include "services.hpp"

namespace sluice::detail {

class Executor;

inline constexpr Caption no_caption{};

// Out of line, so that a check on a job's path costs a comparison and no more.
[[noreturn, gnu::noinline, gnu::cold]] inline void throw_misuse(const char* text) { throw Misuse(text); }

class Kernel {
public:
    using State = RuntimeState;

    Kernel(Executor& executor, TimeKind time);
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    ~Kernel();

    // The kernel whose `run` this thread is inside, or null.
    static Kernel* active() { return active_; }

    // The kernel whose `boot` this thread is inside, or null.
    static Kernel* booting() { return booting_; }

    [[nodiscard]] Executor& executor() const { return executor_; }
    [[nodiscard]] RunningJob* running() const { return running_; }
    [[nodiscard]] JobNumber running_number() const { return running_ != nullptr ? running_->job.number : 0; }

    inline void emit(Event event, const Caption& caption = no_caption);
    // For one of `Executor::common_kinds`. It spares a wait the copy of its name, which would stall the processor.
    inline void emit_common(Event event, const Name& name);

    inline void announce(EventKind kind, const Caption& caption, std::uint8_t code = 0, std::uint64_t value = 0);
    // For an event that only explains others.
    inline void remark(EventKind kind, const Caption& caption, std::uint8_t code = 0, std::uint64_t value = 0);

    // lifetime.cpp

    Result<void, BootError> boot(Recipe recipe);
    // Detached jobs are cancelled after the grace. A later call can shorten that.
    void begin_stop(Duration grace = {});
    // As `begin_stop`, for a runtime that is being destroyed.
    void begin_shutdown();
    // A power loss. Every wait is refused and no cleanup runs, so that the stacks unwind in the next `run`.
    void begin_halt();
    // Reports the failures of detached jobs whose handles are alive but were never read.
    void report_unobserved_failures() { report_unobserved(detached_); }

    [[nodiscard]] State state() const { return state_; }
    // Whether a stop or a halt has nothing left to wait for.
    [[nodiscard]] bool drained() const { return drained_; }
    [[nodiscard]] const Recipe& recipe() const { return recipe_; }
    [[nodiscard]] void* resources() const { return resources_.get(); }
    [[nodiscard]] const Family& detached() const { return detached_; }
    [[nodiscard]] const Family& residents() const { return residents_; }
    [[nodiscard]] const Family& background() const { return background_; }

    // scheduling.cpp

    // Throws Misuse if this thread is running jobs. `verb` is the call that was made.
    static void require_outside(std::string_view verb);
    // Runs steps until the executor gives none.
    void run();

    // waiting.cpp

    // The scope's state, if it is the running job's innermost. Otherwise it throws Misuse.
    static ScopeState& innermost(Scope& scope);
    // The whole of a wait. With a waiter it parks until that is woken; without, only until `wait.until`.
    Result<WaitEnd> wait(ScopeState& scope, const Wait& wait, List<Waiter>* list);
    Result<void> yield(ScopeState& scope, const Name& touches, Site site);
    Result<std::size_t> await_any(ScopeState& scope, std::span<JobRecord* const> jobs, Site site);
    // For a caller that decides for itself whether a mark ends its wait, and whether that is a refusal.
    Wake park_as(RunningJob& run, Parked how, const Wait& wait);
    bool wait_to_start(RunningJob& run, WaitList& list, const Wait& wait);
    // Does nothing if the wait has been decided already.
    void wake(RunningJob& run, Wake why);

    // admission.cpp

    void submit_child(ScopeState& scope, JobRecord& job);
    void submit_detached(JobRecord& job);
    Result<void> wait_for_room(ScopeState& scope, const JobType& type, Site site);

    // sections.cpp

    Ending run_section(ScopeState& outer, ScopeKind kind, Duration limit, SectionBody body,
                       Exchange exchange = Exchange::None);

    // marking.cpp

    void cancel(JobRecord& job, MarkCause cause);
    void interrupt(ScopeState& section);
    Refusal refuse(ScopeState& scope, bool excused = false);

    // cleanup.cpp

    void report_unsafe(const Name& who, Outcome ending, std::string_view reason);

    // answers.cpp

    void review(JobRecord& job);

    // attempts.cpp

    std::uint64_t draw(RunningJob& run, std::uint64_t bound);

    // A trace or a user's sink takes the events. Without one, no time goes into explaining them.
    bool is_observed = false;
    std::shared_ptr<Gate> gate;
    LaneTable lanes;
    Services services{*this};
    Clock clock;

private:
    friend class Services;

    struct BodyEnd {
        Returned returned{.ok = false};
        bool panicked = false;

        // With a plain assignment from a call, g++ 12 drops the earlier value, and a call that throws leaves garbage.
        void take(Returned result) { returned = result; }
    };

    // The most severe refusal that a scope's unobserved failures cause (contract S3), if there is one.
    struct UnobservedFailures {
        Refusal grave = no_refusal;
        Refusal submission = no_refusal;
    };

    // lifetime.cpp
    [[gnu::noinline]] void stop_next();
    void go_down();

    // scheduling.cpp
    static void enter_fiber(FiberSwitch::Transfer transfer);
    Fiber& next_fiber();
    bool start(JobRecord& job);
    void fire(Step& timer);
    Fiber& finish(RunningJob& run, Outcome outcome);

    // waiting.cpp
    Wake park(RunningJob& run, Parked how, const Wait& wait);
    void arm_deadlines(RunningJob& run);
    void drain(ScopeState& scope);
    void pause(RunningJob& run, Instant until);

    // admission.cpp
    void add_to_family(JobRecord& job, Family& family, std::uint64_t key);
    void start_laneless(const ErasedJob& erased, Family& family, std::uint64_t nth);
    void admit(JobRecord& job, std::uint32_t parent_lane);
    void give_slot(JobRecord& job, LaneState& lane);
    void refill(LaneState& lane);

    // attempts.cpp
    Fiber& run_job(RunningJob& run) noexcept;
    Outcome prepare(RunningJob& run);
    Outcome run_retries(RunningJob& run, Outcome outcome);
    Outcome run_attempt(RunningJob& run);
    void report_error(const JobRecord& job);
    Outcome end_body(ScopeState& scope, BodyEnd end);
    bool should_retry(RunningJob& run, Outcome& outcome);
    void report_exception(const JobRecord& job);
    [[noreturn]] void abandon(RunningJob& run);

    // cleanup.cpp
    Outcome clean_up(ScopeState& body, Outcome ending);
    [[gnu::noinline]] void answer_without_stack(JobRecord& job);
    Outcome end_cleanup(ScopeState& scope, std::string_view failure, Returned returned = {},
                        const std::string& error = {});

    // sections.cpp
    void open(ScopeState& scope, Duration limit);
    UnobservedFailures close(ScopeState& scope);
    Outcome close_section(ScopeState& scope, BodyEnd end, Refusal cut_short);
    static Outcome outcome_from(UnobservedFailures failures, BodyEnd end, Refusal cut_short);

    // marking.cpp
    class Marking;
    void expire(ScopeState& scope);
    void cancel_children(Family& family, MarkCause cause);
    void note_refusal(ScopeState& scope);

    // answers.cpp
    void give_answer(JobRecord& job, Outcome outcome);
    void answer_unstarted(JobRecord& job, Outcome outcome);
    static UnobservedFailures unobserved_failures_of(const Family& family);
    void report_unobserved(Family& family);
    void forget(JobRecord& job);

    static inline constinit thread_local Kernel* active_ = nullptr;
    static inline constinit thread_local Kernel* booting_ = nullptr;

    Executor& executor_;
    RunningJob* running_ = nullptr;
    State state_ = State::Down;
    bool drained_ = false;
    bool shutting_down_ = false;
    bool answering_unstarted_ = false;
    JobNumber jobs_ = 0;
    std::uint64_t outside_submits_ = 0;
    std::uint64_t background_started_ = 0;
    FiberSwitch fibers_;
    Fiber thread_fiber_;
    WorldTimer* handed_back_ = nullptr;
    WorldTimer grace_timer_;
    Instant grace_end_;
    List<JobRecord, Step> marked_unstarted_;  // marked before they started, and about to settle
    Family detached_;
    Family residents_;
    Family background_;

    Recipe recipe_;
    std::shared_ptr<void> resources_;
};

}  // namespace sluice::detail
