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
#include <string>
#include <string_view>
#include <utility>

#include <sluice/detail/model_type.hpp>
#include <sluice/framing.hpp>
#include <sluice/link.hpp>
#include <sluice/simulation.hpp>

namespace sluice {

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

    /// Sends these bytes, delimiter and all. Outside a request and its timers, it is an unsolicited message.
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
