// The production executor: the monotonic clock, the system's entropy, and the oldest step first.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include <sluice/runtime.hpp>

#include "call_threads.hpp"
#include "held_jobs.hpp"
#include "kernel/executor.hpp"
#include "poller.hpp"
#include "reclaimer.hpp"
#include "signal_catcher.hpp"
#include "thread_gate.hpp"
#include "watchdog.hpp"

namespace sluice::detail {

class HostExecutor final : public Executor {
public:
    explicit HostExecutor(RuntimeOptions options);
    ~HostExecutor() override;

    void record(const Event& event, const Caption& caption) override;
    Instant now() override { return poller.now(); }
    void offer(Step& step) override;
    void withdraw(Step& step) override;
    Step* next() override;
    std::uint64_t draw(std::uint64_t who, std::uint64_t nth, std::uint64_t bound, const Name& label) override;
    void drive(const Goal& goal) override { drive(Mode::ToGoal, goal); }
    CallRunner& call_runner() override { return calls_; }
    Result<void, BootError> catch_signal(std::optional<ProcessSignal> signal) override;
    [[nodiscard]] JobNumber holder_of(std::uint64_t object) const override;

    void run_until_stopping() { drive(Mode::UntilStopping, {}); }
    void poll() { drive(Mode::Poll, {}); }
    // From now on, the poller's descriptor is readable whenever there is something to do.
    void embed();
    void request_stop(Duration grace) noexcept;

    Poller poller;
    std::shared_ptr<ThreadGate> gate;
    std::vector<EventSink*> sinks;
    std::array<char, 65536> read_buffer{};  // for ports, which may read on a job's small stack; any datagram fits

private:
    enum class Mode : std::uint8_t { Outside, ToGoal, UntilStopping, Poll };

    // A step of the executor's own, so it runs on the thread's stack and not on a job's.
    struct Look : WorldTimer {
        HostExecutor* host = nullptr;
        bool blocks = false;
    };

    // Jobs from other threads become ready a few at a time, so that a flood of them cannot stand before a timer. This
    // step follows each helping through the ready list, and lets in the next.
    struct Intake : WorldTimer {
        HostExecutor* host = nullptr;
        HeldJobs held_back;
        std::size_t let_in = 0;
    };

    // What is ready at the end of an `advance` still runs. This counts the passes through the ready list since then.
    struct Overtime {
        bool begun = false;
        int rounds = 0;
        Step round_end;
    };

    void drive(Mode mode, const Goal& goal);
    [[nodiscard]] bool met() const;
    Step* pick(Instant now);
    Step* pick_in_overtime(Instant now);
    [[nodiscard]] bool is_paced(Step& step) const;
    void let_in(Step& step);
    void let_in_more();
    Step* look(bool blocks);
    void look_outside(bool blocks);
    void follow_event(const Event& event);
    void wake_owner();

    List<Step> ready_;
    Mode mode_ = Mode::Outside;
    Goal goal_;
    Look look_;
    Intake intake_;
    Reclaimer reclaimer_;
    Instant next_look_;
    Overtime overtime_;
    std::atomic<bool> embedded_ = false;
    bool owner_woken_ = false;
    bool name_overflows_;
    std::atomic<std::int64_t> requested_grace_;
    std::unordered_map<std::uint64_t, JobNumber> holders_;
    std::array<std::uint64_t, 32> entropy_{};  // getentropy gives 256 bytes at most
    std::size_t entropy_left_ = 0;
    Watchdog watchdog_;
    CallThreads calls_;
    SignalCatcher catcher_{poller};
};

}  // namespace sluice::detail
