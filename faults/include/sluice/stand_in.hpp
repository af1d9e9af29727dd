// A stand-in is a simulated device that plays back one port's traffic from a recorded trace (docs/incidents.md).
//
//     const auto incident = sluice::PortRecording::load("incident.trace", "meter").value();
//     SLUICE_SCENARIO("meter/incident", sim) {
//         sluice::stand_in(sim, incident);
//         sim.boot(application(sim.link("meter"))).value();
//         ...
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/device.hpp>
#include <sluice/trace_file.hpp>

namespace sluice {

namespace detail {
struct RecordedTraffic;
class Playback;
}  // namespace detail

/// Which request a reply belongs to. A trace does not say, so by default it is the latest before the reply. That
/// repeats the incident, but ties a late reply to the wrong request, which matters once the driver is changed.
struct Pairing {
    /// A reply belongs to the latest request for which this is true, and else to the latest of all.
    std::function<bool(std::string_view request, std::string_view reply)> answers{};
    /// Cuts what arrived into the replies that `answers` is given.
    Framing replies = Framing::delimited();
    /// Two requests are the same if this gives the same for both, so it can leave out a counter or a time stamp. The
    /// other two functions are given the request as it was sent. With a mask, a write that was so long that the real
    /// port took it in parts is not recognised.
    std::function<std::string(std::string_view request)> mask{};
    /// Changes a recorded reply to fit the request that has come, as when it has to repeat that one's counter.
    std::function<std::string(std::string_view request, std::string_view reply)> adapt{};
};

/// Each write to a port, and what followed it: bytes that arrived, and connections that broke. It never changes, so
/// make it once for all runs.
class PortRecording {
public:
    /// The error says why the file cannot be read, or lists the trace's ports if it lacks this one.
    [[nodiscard]] static Result<PortRecording, std::string> load(const std::string& path, std::string_view port,
                                                                 const Pairing& pairing = {});
    [[nodiscard]] static Result<PortRecording, std::string> of(const TraceSource& trace, std::string_view port,
                                                               const Pairing& pairing = {});

    [[nodiscard]] const std::string& port() const;

    /// Empty, unless the recording is damaged, lacks all or part of the port's set-up, or has a helper that ended badly
    /// after its port had closed. A run with its stand-in then lists that as not covered.
    [[nodiscard]] std::string warning() const;

private:
    friend class StandIn;
    explicit PortRecording(std::shared_ptr<const detail::RecordedTraffic> traffic) : traffic_(std::move(traffic)) {}

    std::shared_ptr<const detail::RecordedTraffic> traffic_;
};

/// A device model whose only state is its position in a recording. When the host sends some bytes for the n-th time, it
/// plays what followed their n-th occurrence in the recording, with the same delays. Requests may come in any order.
///
/// On a connect it sends what followed that connection, such as a greeting. Where the far side broke the connection, it
/// does too, and it refuses connects until halfway between the last that failed and the first that succeeded. A helper
/// exits with its recorded status or signal.
class StandIn {
public:
    /// True while the host has sent just what the recording has, in that order.
    [[nodiscard]] bool in_step() const;
    /// Recorded requests that have not come yet.
    [[nodiscard]] std::size_t unplayed() const;
    /// Requests that came more often than in the recording. Each got the last answer that those bytes had there.
    [[nodiscard]] std::size_t repeated() const;
    /// Requests that the recording does not have at all.
    [[nodiscard]] std::size_t unknown() const;

    /// Handles requests that the recording does not have. Without it, they get no reply.
    std::function<void(Device&, std::string_view request)> otherwise{};

    // The simulation calls the members below. Use `stand_in` to make a StandIn.
    StandIn(Simulation& sim, const PortRecording& recording);
    void start(Device& device);
    void connected(Device& device);
    void receive(Device& device, std::string_view request);
    [[nodiscard]] Framing framing() const;
    [[nodiscard]] std::string describe() const;

private:
    std::shared_ptr<detail::Playback> playback_;
};

/// Puts a stand-in on the link that has the recorded port's name. The recorded delays include the wire's, so the link's
/// latency becomes zero. Faults affect it like any other device. For a port that a listener had accepted, such as
/// "console#3", it is a client of `sim.listener("console")`. Stand-ins from one trace keep the order of their events.
///
/// For that, while all are in step, a timer or a write may wait for as long as the real host can have been late: 20 ms,
/// a tenth of the time since its last write, or four times the worst delay in the trace, up to 1 s. To search other
/// orders of writes, inject a longer `stall`, or write a model.
StandIn& stand_in(Simulation& sim, const PortRecording& recording);

}  // namespace sluice
