// The core of one runtime: it keeps the contract, on whichever executor it is given. Include executor.hpp to use it.
//
// Its members are defined by subject, in the files that the headings name. An optimised build compiles them as one
// unit, where `flatten` makes each call on a job's ordinary path a single function, and `noinline` keeps rare work out
// of it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/builder.hpp>
#include <sluice/detail/exception_text.hpp>
#include <sluice/storage.hpp>

#include "gate.hpp"
#include "lane_state.hpp"
#include "run.hpp"
#include "timer_wheel.hpp"

namespace sluice::detail {

class Executor;
class Log;

inline constexpr Caption no_caption{};

// Out of line, so that a check on a job's path costs a comparison and no more.
[[noreturn, gnu::noinline, gnu::cold]] inline void throw_misuse(const char* text) { throw Misuse(text); }

// For `Kernel::start_errand`.
template <class J>
consteval JobType errand_type(Name name) {
    JobType type = erase_type<J>();
    type.caption.name = name;
    type.policy.timeout = Duration::max();
    return type;
}

class Kernel {
public:
    explicit Kernel(Executor& executor);
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    ~Kernel();

    // The one inside whose `run` this thread is, or null.
    static Kernel* active() { return active_; }

    // The one inside whose `boot` this thread is, or null.
    static Kernel* booting() { return booting_; }

    [[nodiscard]] Executor& executor() const { return executor_; }
    [[nodiscard]] Run* running() const { return running_; }
    [[nodiscard]] JobNumber running_number() const { return running_ != nullptr ? running_->job.number : 0; }

    // The time as last read, which events carry.
    [[nodiscard]] Instant time() const { return time_; }
    inline Instant read_clock();
    inline void emit(Event event, const Caption& caption = no_caption);
    // For one of `Executor::common_kinds`. It spares a wait the copy of its name, which would stall the processor.
    inline void emit_common(Event event, const Name& name);

    // For what jobs and their tools report. Code that runs after a power loss reports nothing.
    void announce(EventKind kind, const Caption& caption, std::uint8_t code = 0, std::uint64_t value = 0);

    // Numbers a lock or a request, for events.
    std::uint64_t next_object_number() { return ++objects_; }

    // lifetime.cpp

    enum class State : std::uint8_t { Down, Running, Stopping, Halting };

    Result<void, BootError> boot(Recipe recipe);
    // Starts a job that has no lane and no timeout, and that a stop cancels after all others. Its type must live until
    // the kernel is down: see `keep`.
    void start_resident(const ErasedJob& resident);
    // The same, for work that must be finished, such as a write. A stop never cancels it, and waits for it after the
    // residents. Not once the kernel is halting or has drained.
    void start_errand(const ErasedJob& errand);
    // Runs once, when this boot's jobs, residents and errands have ended, unless the power goes first. It may start
    // errands.
    void at_stop(std::move_only_function<void()> action) { at_stop_.push_back(std::move(action)); }
    // Holds the object until this boot ends.
    void keep(std::shared_ptr<void> part) { parts_.push_back(std::move(part)); }
    // This boot's one T, for declarations that add up. `find_part` gives null where `part` would make it.
    template <class T>
    T& part() {
        if (T* const known = find_part<T>()) {
            return *known;
        }
        auto made = std::make_shared<T>();
        keep(made);
        std::erase_if(typed_parts_, [](const auto& entry) { return entry.second.expired(); });
        typed_parts_.emplace_back(&type_tag<T>, made);
        return *made;
    }
    template <class T>
    [[nodiscard]] T* find_part() const {
        for (const auto& [tag, known] : typed_parts_) {
            if (tag == &type_tag<T>) {
                return static_cast<T*>(known.lock().get());
            }
        }
        return nullptr;
    }
    // Detached jobs are cancelled after the grace. A later call can shorten that.
    void begin_stop(Duration grace = {});
    // A stop waits for a resident that `must_start`, which calls this when it has.
    void continue_stop() {
        if (state_ == State::Stopping) {
            stop_next();
        }
    }
    // As `begin_stop`, for a runtime that is being destroyed.
    void begin_shutdown();
    // A power loss. Every wait is refused and no cleanup runs, so that the stacks unwind in the next `run`.
    void begin_halt();
    // Reports the failures of detached jobs whose handles are alive but were never read.
    void write_off_failures() { write_off(detached_); }

    [[nodiscard]] State state() const { return state_; }
    // Whether a stop or a halt has nothing left to wait for.
    [[nodiscard]] bool drained() const { return drained_; }
    [[nodiscard]] const Recipe& recipe() const { return recipe_; }
    [[nodiscard]] void* resources() const { return resources_.get(); }
    [[nodiscard]] std::span<const LaneState> lanes() const { return {lanes_.get(), lane_count_}; }
    [[nodiscard]] const Family& detached() const { return detached_; }
    [[nodiscard]] const Family& residents() const { return residents_; }
    [[nodiscard]] const Family& errands() const { return errands_; }

    std::shared_ptr<Gate> gate;
    std::shared_ptr<Log> journal;                                           // of this boot, if it declared one
    std::shared_ptr<Storage> default_storage;                               // the journal's, from boot to boot
    std::map<std::string, std::shared_ptr<MemoryStorage>> simulated_files;  // by path
    std::int64_t extra_lane_width = 0;                                      // for the next boot (contract A8)

    // scheduling.cpp

    // Throws Misuse if this thread is running jobs. `verb` is the call that was made.
    static void require_outside(std::string_view verb);
    // Runs steps until the executor gives none.
    void run();

    // Moves the clock, and offers every timer that is then due.
    void release_due(Instant now);
    [[nodiscard]] const TimerWheel& timers() const { return timers_; }
    [[nodiscard]] const Timer* next_timer() { return timers_.earliest(); }
    [[nodiscard]] std::optional<Instant> next_due() {
        const Timer* const timer = next_timer();
        return timer != nullptr ? std::optional{timer->due} : std::nullopt;
    }
    void arm(Timer& timer, Instant due) {
        timer.due = due;
        timer.order = ++timer_order_;
        arm(timer);
    }
    void disarm(Timer& timer);

    // waiting.cpp

    // The scope's state, if it is the running job's innermost. Otherwise it throws Misuse.
    static ScopeState& innermost(Scope& scope);
    // The whole of a wait. With a waiter it parks until that is woken; without, only until `wait.until`.
    Result<WaitEnd> wait(ScopeState& scope, const Wait& wait, List<Waiter>* list);
    Result<void> yield(ScopeState& scope, const Name& touches, Site site);
    Result<std::size_t> await_any(ScopeState& scope, std::span<JobRecord* const> jobs, Site site);
    // For a caller that decides for itself whether a mark ends its wait, and whether that is a refusal.
    Wake park_as(Run& run, Parked how, const Wait& wait);
    // Does nothing if the wait has been decided already.
    void wake(Run& run, Wake why);

    // admission.cpp

    void submit_child(ScopeState& scope, JobRecord& job);
    void submit_detached(JobRecord& job);
    Result<void> wait_for_room(ScopeState& scope, const JobType& type, Site site);

    // sections.cpp

    Ending run_section(ScopeState& outer, ScopeKind kind, Duration limit, SectionBody body);

    // marking.cpp

    void cancel(JobRecord& job, MarkCause cause);
    // Marks one section, and not the job around it.
    void interrupt(ScopeState& section);
    // Refuses a wait on a marked scope. It throws or never returns if the job has ignored too many (contract C6).
    Refusal refuse(ScopeState& scope, bool excused = false);

    // cleanup.cpp

    // Runs the application's `on_unsafe`.
    void report_unsafe(const Name& who, Outcome ending, std::string_view reason);
    // For a port or a journal that could not finish its work. It counts as a failed cleanup that nobody took.
    void report_unclean_stop(const Name& who, std::string_view reason);

    // answers.cpp

    void review(JobRecord& job);

    // attempts.cpp

    std::uint64_t draw(Run& run, std::uint64_t bound);
    // The pause before that retry, counted from 1 (contract T4).
    Duration pause_before(Run& run, const Backoff& backoff, std::uint64_t retry);

private:
    struct BodyEnd {
        Returned returned{.ok = false};
        bool panicked = false;
    };

    // The worst that a scope's unaccounted failures mean for it (contract S3), or no refusal.
    struct Debts {
        Refusal grave = no_refusal;
        Refusal submission = no_refusal;
    };

    // lifetime.cpp
    Result<void, BootError> declare_lanes();
    [[gnu::noinline]] void stop_next();
    void go_down();
    void close_journal();

    // scheduling.cpp
    static void enter_fiber(FiberSwitch::Transfer transfer);
    void arm(Timer& timer);
    Fiber& next_fiber();
    bool start(JobRecord& job);
    void fire(Step& timer);
    Fiber& finish(Run& run, Outcome outcome);

    // waiting.cpp
    Wake park(Run& run, Parked how, const Wait& wait);
    void arm_deadlines(Run& run);
    void drain(ScopeState& scope);
    void pause(Run& run, Instant until);
    // Before the first attempt. It gives false if a mark on the job came before a wake.
    bool wait_to_start(Run& run, const Wait& wait, WaitList& list);

    // sync/budget.cpp and sync/budget_pool.cpp
    [[gnu::noinline]] Outcome meet_needs(Run& run);
    [[gnu::noinline]] static void return_holdings(Run& run);

    // admission.cpp
    [[nodiscard]] std::uint32_t lane_of(const JobType& type) const;
    void enrol(JobRecord& job, Family& family, std::uint64_t key);
    void start_laneless(const ErasedJob& erased, Family& family, std::uint64_t nth);
    void admit(JobRecord& job, std::uint32_t parent_lane);
    void give_slot(JobRecord& job, LaneState& lane);
    void refill(LaneState& lane);

    // attempts.cpp
    Fiber& run_job(Run& run) noexcept;
    Outcome run_retries(Run& run, Outcome outcome);
    Outcome run_attempt(Run& run);
    Outcome end_body(ScopeState& scope, BodyEnd end);
    bool should_retry(Run& run, Outcome& outcome);
    void report_exception(const JobRecord& job);
    [[noreturn]] void abandon(Run& run);

    // cleanup.cpp
    Outcome clean_up(ScopeState& body, Outcome ending);
    [[gnu::noinline]] void settle_without_stack(JobRecord& job);
    Outcome end_cleanup(ScopeState& scope, std::string_view failure, Returned returned = {});

    // sections.cpp
    void open(ScopeState& scope, Duration limit);
    Debts close(ScopeState& scope);
    Outcome close_section(ScopeState& scope, BodyEnd end, Refusal cut_short);
    static Outcome judge(Debts debts, BodyEnd end, Refusal cut_short);

    // marking.cpp
    class Marking;
    void expire(ScopeState& scope);
    void cancel_children(Family& family, MarkCause cause);
    void note_refusal(ScopeState& scope);

    // answers.cpp
    void settle(JobRecord& job, Outcome outcome);
    void settle_unstarted(JobRecord& job, Outcome outcome);
    static Debts debts_of(const Family& family);
    void write_off(Family& family);
    void forget(JobRecord& job);

    static inline constinit thread_local Kernel* active_ = nullptr;
    static inline constinit thread_local Kernel* booting_ = nullptr;

    Executor& executor_;
    Instant time_;
    Run* running_ = nullptr;
    State state_ = State::Down;
    bool drained_ = false;
    bool shutting_down_ = false;
    bool settling_doomed_ = false;
    JobNumber jobs_ = 0;
    std::uint64_t outside_submits_ = 0;
    std::uint64_t errands_started_ = 0;
    std::uint64_t objects_ = 0;
    std::uint64_t timer_order_ = 0;
    FiberSwitch fibers_;
    Fiber thread_fiber_;
    WorldTimer* handed_back_ = nullptr;
    WorldTimer grace_timer_;
    Instant grace_end_;
    List<JobRecord, Step> doomed_;  // marked before they started, and about to settle
    Family detached_;
    Family residents_;
    Family errands_;

    Recipe recipe_;
    std::unique_ptr<LaneState[]> lanes_;  // NOLINT(modernize-avoid-c-arrays): a lane cannot move
    std::size_t lane_count_ = 0;
    std::shared_ptr<void> resources_;
    std::vector<std::move_only_function<void()>> at_stop_;
    std::vector<std::shared_ptr<void>> parts_;
    std::vector<std::pair<const void*, std::weak_ptr<void>>> typed_parts_;
    TimerWheel timers_;
};

}  // namespace sluice::detail
