// A device model is a plain struct that holds the device's true state. It has a timeline of its own, which goes on
// after its caller has left and after the host has crashed.
//
//     struct LaserModel {
//         bool open = false;
//         void receive(sluice::Device& device, std::string_view line) {
//             device.after(8ms, [this, &device, want = line == "SH 1"] { open = want; device.reply("OK\n"); });
//         }
//
//         // The rest is optional.
//         void power_cycle() { open = false; }            // resets what is volatile; the rest persists
//         void start(sluice::Device& device);             // whenever the power comes on
//         void connected(sluice::Device& device);         // whenever the host connects, for a greeting
//         sluice::Framing framing() const;                // of requests; else lines that end in "\n"
//         bool accepts(std::string_view request) const;   // on a shared link: is this one addressed to me?
//         // True: it is not received until every earlier request has been answered, or has no timer left.
//         bool waits_its_turn(std::string_view request) const;
//         std::string describe() const;                   // the true state, for traces; noted when it changes
//         std::string error_reply(std::string_view request) const;  // for `execution-error`; else "ERR\n"
//     };
//     auto& laser = sim.device<LaserModel>("laser");
//     sluice::Port& port = sim.link("laser");
//
// A hook with another signature does not compile. An exception out of a model is the verdict `Panicked`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/detail/model_type.hpp>
#include <sluice/framing.hpp>
#include <sluice/link.hpp>
#include <sluice/simulation.hpp>

namespace sluice {

namespace detail {
class SimDevice;
struct DeviceTimer;
struct Execution;
}  // namespace detail

/// A device's name, and its link's. With one name, the link has the same: `"laser"`, or `{"pump", "bus"}`.
struct Placement {
    Placement(const char* its_name) : name(its_name), link(name) {}
    Placement(std::string its_name) : name(std::move(its_name)), link(name) {}
    Placement(std::string its_name, std::string its_link) : name(std::move(its_name)), link(std::move(its_link)) {}

    std::string name;
    std::string link;
};

/// The interface through which a model replies, sets timers and takes readings. It lives as long as the simulation.
class Device {
public:
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    /// The device's own end of its link.
    struct Interface {
        /// How many bytes can wait to be read: those of requests that wait their turn, and all that come while the
        /// model has stopped reading. More are lost as an overrun, unless TCP or flow control holds the sender back.
        /// Unset, it is 4,096, or 65,536 on UDP, and has no limit on a plain link.
        std::optional<std::size_t> buffer{};
        /// Each of these bytes is taken out of the stream as it arrives, and is at once a request of its own. No
        /// other request waits for it. It does not apply to UDP.
        std::string real_time_bytes{};
        /// Unset, they are the same as the host's. Only the rate, the format of a byte and the flow control count.
        std::optional<SerialSettings> serial{};
        /// A TCP connection beyond this many is refused. One that the host has lost counts until the device learns so.
        std::size_t connections = SIZE_MAX;
    };

    /// A request that the model answers later. Copies are the same request.
    class Request {
    public:
        [[nodiscard]] std::string_view text() const;

        /// Answers it, on the connection that it came on. After a power cycle this does nothing.
        void reply(std::string_view bytes) const;

        /// Runs `action` now as part of this request, so that the faults aimed at the request act on the replies,
        /// timers, readings and portions that `action` makes. After a power cycle it is not run.
        void resume(std::move_only_function<void()> action) const;

    private:
        friend class Device;
        Request(detail::SimDevice& device, std::shared_ptr<detail::Execution> execution)
            : device_(&device), execution_(std::move(execution)) {}

        detail::SimDevice* device_;
        std::shared_ptr<detail::Execution> execution_;
    };

    /// Dropping it leaves the timer running.
    class Timer {
    public:
        /// Does nothing if the timer has fired, or was never set.
        void cancel() const;
        [[nodiscard]] bool pending() const;

    private:
        friend class Device;
        std::weak_ptr<detail::DeviceTimer> timer_;
    };

    /// Sends these bytes, delimiter and all. Outside a request and its timers, it is an unsolicited message. With
    /// no bytes it sends nothing, but the request counts as answered even though its timers go on.
    virtual void reply(std::string_view bytes) = 0;

    /// Runs `action` that much later, as part of the same request, unless the power goes first. The request's text is
    /// gone by then, so capture copies. Timers that are due at one instant run in any order.
    virtual void after(Duration delay, std::move_only_function<void()> action) = 0;

    /// Pass each measurement through this, and report what it gives: the sensor faults act here. A device with several
    /// sensors names each.
    [[nodiscard]] virtual double sense(double truth, Name sensor = {}) = 0;

    /// Pass the size of an effect, such as a distance or a volume, through this function, and apply the result. It is
    /// less under `partial-effect`, and 0 under `no-effect`.
    [[nodiscard]] virtual double portion(double whole) = 0;

    /// Drops its timers and unread input, calls the model's `power_cycle`, and ends the faults that last until then.
    virtual void power_cycle() = 0;

    /// Uniform in [0, bound), and a recorded choice.
    [[nodiscard]] virtual std::uint64_t random(std::uint64_t bound) = 0;
    [[nodiscard]] virtual Instant now() const = 0;

    /// As `after`, for a timer that may have to be cancelled.
    [[nodiscard]] Timer timer(Duration delay, std::move_only_function<void()> action);

    /// Gives the request that is being served, for a model that queues. It counts as unanswered until it has a reply or
    /// its last copy is gone. Outside a request it throws `Misuse`. `no-effect` acts on such a model through `portion`
    /// alone.
    [[nodiscard]] Request keep();

    /// Sends a message that answers no request, such as an alarm, to one connection or with 0 to all.
    void push(std::string_view bytes, std::uint64_t connection = 0);

    /// Declares a fault of the model's own, which scenarios and scripts inject by its name, and a chaos takes on. `end`
    /// runs after the fault's `length` or `lasts`, which without either is 10 ms to 10 s. Call this in `start`.
    void on_fault(std::string_view name, std::function<void()> begin, std::function<void()> end = {});

    /// Call it in `start`, or when a command changes the settings. A buffer of 0 throws `Misuse`.
    void configure(const Interface& interface);

    /// While it is false, requests stay in the buffer. A power cycle makes it true.
    void set_reading(bool reading);

    /// Empties the buffer, as a soft reset or a device clear does.
    void discard_input();

    /// The number of the connection that the request came on, or that `connected` or `on_disconnect` is about. They
    /// count from 1. A reply goes there, and is lost if that has closed. Anywhere else it is 0, and a reply goes to
    /// every connection. A plain or a serial link is one connection for ever.
    [[nodiscard]] std::uint64_t connection() const;

    /// Closes a TCP connection, after the replies that have been sent on it. A helper exits with status 0. Other links
    /// have nothing to close.
    void close(std::uint64_t connection);

    /// `action` runs when the device learns that the host has closed or reset a TCP connection, or has ended a helper's
    /// input.
    void on_disconnect(std::function<void()> action);

    /// `action` runs when the host changes DTR or RTS, or begins or ends a break. Opening and closing the port count.
    void on_line_change(std::function<void(ControlLine line, bool asserted)> action);

protected:
    Device() = default;
    ~Device() = default;
};

/// For a scenario to act on a device from outside. An unknown name throws `Misuse`.
Device& device_named(Simulation& sim, std::string_view name);

namespace detail {

void add_device(Simulation& sim, const Placement& placement, std::unique_ptr<AnyModel> model);

}  // namespace detail

template <class Model, class... Args>
Model& Simulation::device(const Placement& placement, Args&&... args) {
    auto erased = std::make_unique<detail::ModelOf<Model>>(std::in_place, std::forward<Args>(args)...);
    Model& model = erased->model;
    detail::add_device(*this, placement, std::move(erased));
    return model;
}

}  // namespace sluice
