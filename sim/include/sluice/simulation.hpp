// The simulated executor: virtual time, chosen schedules, and checkers on every event.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include <sluice/options.hpp>
#include <sluice/port_settings.hpp>
#include <sluice/report.hpp>
#include <sluice/runtime_base.hpp>
#include <sluice/scope.hpp>

namespace sluice {

class Simulation;

// Defined in the headers that <sluice/sim.hpp> adds to this one.
class Link;
class PortListener;
class SimulatedClient;
enum class FaultKind : std::uint8_t;
struct Chaos;
struct Fault;
struct Placement;
struct RunFirst;

namespace detail {
class SimExecutor;
SimExecutor& executor_of(const Simulation& sim);
void announce_property(const Simulation& sim, EventKind kind, bool condition, const Caption& caption);
}  // namespace detail

/// A run is a function of the program, the scenario, the seed and the options. Virtual time starts at 0 and moves only
/// when nothing is ready or a stall is injected. The first failure is the run's verdict; the run then goes on as
/// production would, except that a livelock halts it as `crash` does.
///
/// A scenario's run is also halted 10,000 steps after its failure, and any run at `max_steps`. `advance`, `settle` and
/// `stop` then throw, to leave the scenario's body, so a `catch (...)` around them has to rethrow.
///
/// A scenario's local variables are destroyed before its jobs are. Use `make` for anything that a job, a callback or an
/// invariant refers to.
class Simulation final : public RuntimeBase {
public:
    explicit Simulation(const SimulationOptions& options = {});
    ~Simulation();

    /// Makes an object that lives until the last job is gone. They are destroyed in reverse order.
    template <class T, class... Args>
    T& make(Args&&... args) {
        auto made = std::make_shared<T>(std::forward<Args>(args)...);
        T& object = *made;
        keep(std::move(made));
        return object;
    }

    /// Uniform in [0, bound). It is a recorded choice, so draw the workload from here.
    template <std::integral Number>
    Number random(Number bound) {
        return static_cast<Number>(draw(detail::checked_bound(bound > 0, static_cast<std::uint64_t>(bound))));
    }

    /// Calls `action` that much later, to model the outside world, such as an operator or a door. It may submit and
    /// cancel, but not wait. An exception out of it is the verdict `Panicked`.
    void after(Duration delay, std::move_only_function<void()> action);

    /// An exception out of a job fails the run, unless its text contains `text`. Without one, any is expected.
    void expect_panic(std::string_view text = {});

    /// Invariants on the true state of the world. Each is looked at after every step, and must only read.
    void always(Name name, std::move_only_function<bool()> holds);
    /// `bad` may be true, but not for longer than `limit` at a stretch. If it is true when the runtime has stopped,
    /// `finish` lets the world run on until that is decided.
    void never_for(Duration limit, Name name, std::move_only_function<bool()> bad);
    /// `holds` becomes true within `limit` from now. `finish` lets jobs run on until that is decided.
    void eventually(Duration limit, Name name, std::move_only_function<bool()> holds);

    /// The same three for a condition that reads only the model of the device with this name. It is looked at after
    /// that model's code or the scenario's own has run, so a thousand of them cost a step little more than one. Eight
    /// of them also take turns whenever time has moved. With more than eight, a brief violation can be missed if the
    /// condition depends on the time, a job or another model, so leave the device out of such a one. A name that no
    /// device has yet throws `Misuse`.
    void always(Name name, std::move_only_function<bool()> holds, std::string_view device);
    void never_for(Duration limit, Name name, std::move_only_function<bool()> bad, std::string_view device);
    void eventually(Duration limit, Name name, std::move_only_function<bool()> holds, std::string_view device);

    /// Makes a device model from `args`, and puts it on a link: see <sluice/device.hpp>. It outlives every boot.
    template <class Model, class... Args>
    Model& device(const Placement& placement, Args&&... args);

    /// The link of that name, which is the `Port` that a driver talks through. The first use of a name makes it.
    Link& link(std::string_view name);

    /// Makes the link of that name behave as a `SerialPort`, a `TcpPort` or a `UdpPort` with these settings would: see
    /// <sluice/link.hpp>. Call it before the link is first connected; its devices may be made before or after. A later
    /// call of the same function changes the settings, and one of another throws `Misuse`.
    Link& serial_link(std::string_view name, const SerialSettings& settings = {});
    Link& udp_link(std::string_view name, const UdpSettings& settings = {});

    /// The same for a `HelperPort`. The link's model stands for the process: each exit is a power cycle for it.
    Link& helper_link(std::string_view name, const HelperSettings& settings = {});

    /// With `device`, it is one more link to the device of that name, for a second connection beside the first.
    Link& tcp_link(std::string_view name, const TcpSettings& settings = {}, std::string_view device = {});

    /// What stands in for a `TcpListener`, and a program that connects to it: see <sluice/client.hpp>. The first use
    /// of a name makes each.
    PortListener& listener(std::string_view name, const TcpSettings& settings = {});
    SimulatedClient& client(std::string_view name, std::string_view listener);

    /// Arms one fault, from now on: see <sluice/fault.hpp>.
    void inject(const Fault& fault);
    /// Lets the seed pick which kinds of fault are on, and how often they strike.
    void chaos(const Chaos& chaos);
    /// Ends and disarms every fault so far, so that the scenario can demand progress.
    void heal();

    /// How often faults of that kind, or a model's own faults of that name, have fired in this run. `at` narrows that
    /// to one device, link or other place. A name that no model has declared throws `Misuse`.
    [[nodiscard]] std::uint64_t times_fired(FaultKind kind, std::string_view at = {}) const;
    [[nodiscard]] std::uint64_t times_fired(std::string_view name, std::string_view at = {}) const;

    /// From now on, each step of a job takes that much virtual time, while devices go on. A loop that yields until its
    /// limit then ends as it does in production. Without this, steps take no time, and such a loop is a livelock.
    void set_step_cost(Duration cost);
    /// What the `abort` faults at this name do, in place of cancelling the job of that name.
    void on_abort(std::string_view name, std::move_only_function<void()> action);
    /// Scripts one scheduling decision: see <sluice/script.hpp>.
    void script(const RunFirst& step);

    /// The simulated time of day. It starts at 2030-01-01T00:00:00Z with no uncertainty, and goes on through a crash.
    /// Setting, stepping or skewing it moves no timer.
    [[nodiscard]] WallTime wall_time() const;
    void set_wall_clock(const WallTime& time);
    /// Moves the wall clock forwards or backwards. Its uncertainty does not change.
    void step_wall_clock(Duration by);
    /// From now on it gains that many parts per million, or loses them if negative. Beyond a million it throws
    /// `Misuse`.
    void skew_wall_clock(std::int64_t ppm);

    /// A power loss. Ports and storage are cut off first. Then every wait is refused, so that the stacks unwind and
    /// memory comes back, but no cleanup runs and nothing that jobs report counts. Unfinished jobs answer
    /// `Unavailable`. Devices and synced data live on.
    void crash();

    /// Boots the last builder again, after a `crash` if it is still running.
    [[nodiscard]] Result<void, BootError> reboot();

    /// Whether the application is up: booted, and neither stopped nor crashed since.
    [[nodiscard]] bool booted() const;

    /// Gives every later event to the sink, which must outlive the simulation.
    void observe(EventSink& sink);

    /// Stops the runtime, and gives the report. It may be repeated.
    Report finish();

private:
    friend detail::SimExecutor& detail::executor_of(const Simulation& sim);
    friend void detail::announce_property(const Simulation& sim, EventKind kind, bool condition,
                                          const Caption& caption);

    void keep(std::shared_ptr<void> object);
    std::uint64_t draw(std::uint64_t bound);
};

/// As on a Scope, for the scenario's own code.
void always(const Simulation& sim, bool condition, Name name);
void sometimes(const Simulation& sim, bool condition, Name name);

namespace detail {
void fail_with_values(const Simulation& sim, const Name& name, std::string_view values);
}

void always(const Simulation& sim, bool condition, Name name, const auto& value, const auto&... more) {
    condition ? always(sim, true, name) : detail::fail_with_values(sim, name, detail::texts_of(value, more...));
}

template <detail::UncalledCondition Function>
void always(const Simulation& /*sim*/, const Function& /*condition*/, Name /*name*/) {
    static_assert(!detail::UncalledCondition<Function>,
                  "always() takes a bool, and would not call a function: write sim.always(name, condition) to check it "
                  "after every step, or always(sim, condition(), name) to check it now");
}

template <detail::UncalledCondition Function>
void sometimes(const Simulation& /*sim*/, const Function& /*condition*/, Name /*name*/) {
    static_assert(!detail::UncalledCondition<Function>,
                  "sometimes() takes a bool, and would not call a function: write sometimes(sim, condition(), name)");
}

}  // namespace sluice
