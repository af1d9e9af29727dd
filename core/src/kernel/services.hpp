// All that the rest of the core sees of the kernel. Locks, streams, leases, ports, residents and the journal are built
// on this and on the public `Scope` and `WaitList`.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <sluice/detail/exception_text.hpp>
#include <sluice/scope.hpp>
#include <sluice/wait.hpp>
#include <sluice/work.hpp>

#include "base/step.hpp"
#include "object_store.hpp"

namespace sluice::detail {

class CallRunner;

// `Halting` follows a power loss: stacks unwind, and nothing that jobs do counts.
enum class RuntimeState : std::uint8_t { Down, Running, Stopping, Halting };

// What is to go wrong at a fault point or a blocking call.
struct Disturbance {
    Duration delay{};  // before it goes on; `Duration::max()` for one that never does
    bool fails = false;
};

// One runtime.
class Services {
public:
    explicit Services(Kernel& kernel) : kernel_(kernel) {}

    // Of the runtime whose jobs this thread is running, or null.
    static Services* active();
    // Null once that runtime is gone.
    static Services* behind(const Gate& gate);

    [[nodiscard]] RuntimeState state() const;
    // Whether a stop or a halt has no job left to wait for.
    [[nodiscard]] bool drained() const;
    [[nodiscard]] const Recipe& recipe() const;
    [[nodiscard]] const std::shared_ptr<Gate>& gate() const;
    [[nodiscard]] std::uint64_t boot_number() const;
    // 0 outside a job.
    [[nodiscard]] JobNumber running_number() const;

    Instant now();
    void disarm(Timer& timer);

    // Emits an event for the running job. After a power loss it emits nothing.
    void announce(EventKind kind, const Caption& caption, std::uint8_t code = 0, std::uint64_t value = 0);
    // The same, for an event that only explains others, and so is left out unless the run is observed.
    void remark(EventKind kind, const Caption& caption, std::uint64_t value);
    // Emits an event for any job, in any state of the runtime.
    void emit(const Event& event, const Caption& caption);
    // Numbers a lock or a request, for events.
    std::uint64_t next_object_number() { return ++objects_; }

    // Starts a job that has no lane and no timeout, and that a stop cancels after all others. Its type must live until
    // the boot ends.
    JobNumber start_resident(const ErasedJob& job);
    // The same, for work that must be finished, such as a write. A stop never cancels it, and waits for it after the
    // residents. Do not call it once the runtime is halting or has drained.
    void start_background(const ErasedJob& job);
    void begin_stop();
    // A stop waits for each resident that `must_start`. The resident calls this once it has started.
    void continue_stop();
    // Runs the application's `on_unsafe`.
    void report_unsafe(const Name& who, std::string_view reason);
    // The same, and it counts as a failed cleanup that nobody acknowledged.
    void report_unclean_stop(const Name& who, std::string_view reason);

    CallRunner& call_runner();
    Disturbance disturb(const Name& point);

    ObjectStore lasting_objects;  // from boot to boot
    BootObjects boot_objects;

private:
    Kernel& kernel_;
    std::uint64_t objects_ = 0;
};

// Why a real port does not connect in a simulation. The checkers know the event by this text.
inline constexpr std::string_view no_hardware_in_a_simulation =
    "a simulation cannot reach real hardware: give the driver sim.link() in place of this port";

inline std::unexpected<BootError> refuse_boot(std::string message) {
    return std::unexpected(BootError{std::move(message)});
}

// For `Services::start_background`.
template <class J>
consteval JobType background_job_type(Name name) {
    JobType type = erase_type<J>();
    type.caption.name = name;
    type.policy.timeout = Duration::max();
    return type;
}

// For users' callbacks that have no caller to throw to.
void call_guarded(Services& services, const Name& who, auto& callback) noexcept {
    try {
        callback();
    } catch (...) {
        services.announce(EventKind::Threw, {who, current_exception_text()});
    }
}

// A boot object that snapshots read: each resident's name, and its status in words.
struct ResidentStatuses {
    std::map<std::string, std::string> by_name;
};

// A job that has started.

RunningJob& job_of(const Scope& scope);
// The same, but it throws Misuse unless that job is running and this is its innermost scope.
RunningJob& caller_of(Scope& scope);
Services& services_of(const RunningJob& job);
JobNumber number_of(const RunningJob& job);
const Name& name_of(const RunningJob& job);
// Null for a job that belongs to the runtime.
RunningJob* parent_of(const RunningJob& job);
// Arms a timer whose key follows from the job's current step, and so is the same in every run.
void arm_for(const RunningJob& job, WorldTimer& timer, Instant due);
// The pause before that retry, counted from 1 (contract T4).
Duration pause_before(RunningJob& job, const Backoff& backoff, std::uint64_t retry);

// What a job holds until it settles. It is deleted then.
struct JobAttachment {
    virtual ~JobAttachment() = default;
};
JobAttachment*& attachment_of(RunningJob& job);

// These are for `JobType::prepare`. `may_start` gives the refusal if the job is marked, and `wait_to_start` gives false
// if a mark ended the wait.
Result<void> may_start(const RunningJob& job);
bool wait_to_start(RunningJob& job, WaitList& list, const Wait& wait);

// A wait for a caller that decides for itself what a mark means. It gives whether `wake` ended it. A mark does not end
// a shielded one, unless the power goes.
bool park(RunningJob& job, const Wait& wait, bool shielded);
void shield_wait(RunningJob& job);
void wake(RunningJob& job);

// Runs however its frame is left, even if the job's stack is abandoned (contract C6).
struct ExitAction {
    void (*perform)(ExitAction& self);
    ExitAction* outer;
};
ExitAction*& exit_actions_of(RunningJob& job);

// Scopes.

// Thrown through a job that ignores its refusals. It is no std::exception, so that only a catch-all sees it.
struct Unwind {};

Refusal mark_of(const Scope& scope);
// Refuses a wait on a marked scope. It throws or never returns if the job has ignored too many (contract C6).
Refusal refuse(Scope& scope);
// Gives the mark, and records that it cut something short, without counting a refusal.
Refusal accept_mark(Scope& scope);

// Why a resident runs its driver. Upkeep counts as a query: neither leaves its caller in doubt.
enum class Exchange : std::uint8_t { None, Command, Query };
// A `within` section for a driver's code.
Ending run_exchange(Scope& outer, Exchange exchange, Duration limit, SectionBody body);
// Marks that section, and not the job around it.
void interrupt_exchange(Scope& section);

// Doubt (contract T7 and T8). A port is known by the address of its name.

void note_write(Scope& scope, const std::shared_ptr<const Name>& port);
void note_frame(Scope& scope, const Name& port);
// Gives the traffic that the failed read's error must report.
[[nodiscard]] Traffic note_failed_read(Scope& scope, const Name& port);
// For a request that goes through no port.
void note_sent(Scope& scope);
void note_doubt(Scope& where, const Name& device);
Traffic traffic_of(const Scope& scope);

}  // namespace sluice::detail
