// One resident. The device is held by one job at a time: a caller for its exchange, or the resident's own job for its
// upkeep. An exchange runs on its caller's stack, so a mark reaches it in the same step as the rest (contract C2, C3).
//
// Its members are defined by subject, in the files that the headings name.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <sluice/resident.hpp>

#include "kernel/services.hpp"

namespace sluice::detail {

inline bool ends_the_connection(Trouble trouble) {
    return trouble == Trouble::DeviceLost || trouble == Trouble::Exited;
}

class ResidentCore {
public:
    ResidentCore(Services& services, std::string name, DriverType driver, ResidentOptions options);

    [[nodiscard]] const Name& name() const { return name_; }
    [[nodiscard]] const Watch<ResidentStatus>& status() const { return watch_; }

    // resident_calls.cpp

    DeviceResult<> call(Scope& scope, const CallType& type, Serve serve, Site site);
    // The innermost, or null. The jobs that a driver submits count as part of it.
    static ResidentCore* whose_driver_runs(Scope& scope);

    // resident_upkeep.cpp

    // Its job holds the device from here, so that calls wait for the first `set_up`.
    void start();

    // resident_supervision.cpp

    void reset();
    // These are about the ports that its driver connects.
    void port_opens(std::string_view port) { gone_helpers_.erase(std::string{port}); }
    void helper_gone(std::string_view port, const DeviceError& error, bool is_being_read);

private:
    struct UpkeepJob;

    // What has to be done before the next normal call. Each includes those before it.
    enum class Upkeep : std::uint8_t { Nothing, Resynchronise, NewDriver, OutOfService };

    // A call that waits, on its caller's stack.
    struct WaitingCall : ListNode<WaitingCall> {
        WaitingCall(const CallType& its_type, JobNumber its_job) : type(its_type), job(its_job) {}

        const CallType& type;
        JobNumber job;
        WaitList waiter;  // empty once the caller has been refused
        std::optional<DeviceError> failure;
    };

    // A driver whose code is running, on the stack of that job.
    struct RunningDriver : ListNode<RunningDriver> {
        RunningDriver(ResidentCore& its_resident, const RunningJob& its_job) : resident(its_resident), job(its_job) {}

        ResidentCore& resident;
        const RunningJob& job;
    };

    struct Queue {
        List<WaitingCall> calls;
        std::int64_t size = 0;

        void remove(WaitingCall& waiting) {
            waiting.unlink();
            --size;
        }
    };

    // resident_calls.cpp
    DeviceResult<> exchange(Scope& scope, const CallType& type, Serve serve);
    DeviceResult<> take_turn(Scope& scope, const CallType& type, Site site);
    DeviceResult<> wait_in_line(Scope& scope, const CallType& type, Site site);
    DeviceError failure_of(Scope& scope, Ending section, const DeviceError* returned,
                           std::optional<Duration> overrun) const;
    [[nodiscard]] std::optional<DeviceError> reason_to_refuse(const CallType& type) const;
    DeviceResult<> use_driver(Scope& scope, Duration limit, Serve work, Exchange exchange = Exchange::Query);
    void hold(JobNumber job, bool interruptible);
    void let_go();
    void hand_on();
    bool grant(Queue& queue);
    void interrupt();
    void fail_waiting(const DeviceError* outage = nullptr, bool urgent_too = false);
    [[nodiscard]] DeviceError error(Trouble trouble, std::string_view what) const;

    // resident_upkeep.cpp
    Result<void> run_upkeep(Scope& scope);
    Result<void> await_device(Scope& scope, WaitKind kind);
    Result<void> back_off(Scope& scope);
    DeviceResult<> run_hook(Scope& scope, DriverHook hook, Duration limit);
    DeviceResult<> do_upkeep(Scope& scope);
    DeviceResult<> renew(Scope& scope);
    Result<void> shut_down(Scope& scope);
    DeviceResult<> shut_down_afresh(Scope& scope);
    void retire();

    // resident_supervision.cpp
    void supervise(const DeviceError& failure, bool in_upkeep);
    void supervise_gone_helpers();
    Response escalate(const DeviceError& failure);
    [[nodiscard]] bool spend_restart();
    void publish();

    Services& services_;
    std::string name_text_;
    Name name_;
    DriverType driver_type_;
    ResidentOptions options_;
    JobType job_type_;
    std::uint64_t number_;
    std::shared_ptr<void> driver_;
    ResidentStatus status_;
    Watch<ResidentStatus> watch_;
    List<RunningDriver>& running_drivers_;  // of the whole boot, oldest first

    Upkeep upkeep_ = Upkeep::NewDriver;
    std::array<Queue, 3> queues_;  // normal, overtaking, interrupting
    JobNumber holder_ = 0;
    Scope* section_ = nullptr;  // the holder's, while the driver runs
    bool interruptible_ = false;
    bool interrupted_ = false;
    bool listening_ = false;
    bool renewing_ = false;
    bool hurried_ = false;  // an urgent call cut the last backoff short
    bool stopping_ = false;
    JobNumber upkeep_job_ = 0;  // 0 once that job has ended, when the runtime may be gone too
    WaitList upkeep_waits_;
    WaitList backing_off_;
    std::uint64_t failures_in_a_row_ = 0;
    std::deque<Instant> recent_restarts_;
    std::map<std::string, DeviceError> gone_helpers_;  // by port; those that no failure has reported yet
};

}  // namespace sluice::detail
