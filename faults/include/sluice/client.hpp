// A program that connects to the application's listener, as the scenario plays it.
//
//     sluice::PortListener& console = sim.listener("console");  // for the application
//     sluice::SimulatedClient& alice = sim.client("alice", "console");
//     alice.connect();
//     alice.send("STATUS\n");
//     sim.advance(1s);
//     sluice::always(sim, alice.take() == "IDLE\n", "the console answers");
#pragma once

#include <string>
#include <string_view>

#include <sluice/listener.hpp>

namespace sluice {

/// Get one from `Simulation::client`. No call waits, so each may also be made from `sim.after`. A client lives outside
/// the application, and so outlasts its crashes. The faults of a link apply at its name.
class SimulatedClient {
public:
    SimulatedClient(const SimulatedClient&) = delete;
    SimulatedClient& operator=(const SimulatedClient&) = delete;

    /// Begins a new connection, after closing the last. It is refused if the application is not listening by then.
    virtual void connect() = 0;

    /// As far as the client knows. The application may not have accepted it yet.
    [[nodiscard]] virtual bool connected() const = 0;

    /// Bytes that are sent while it connects go once it has. Without a connection they are lost.
    virtual void send(std::string_view bytes) = 0;

    /// What has arrived since the last call.
    [[nodiscard]] virtual std::string take() = 0;

    /// While it is false, the client reads nothing, so the application's writes block once the buffers are full.
    virtual void set_reading(bool reading) = 0;

    /// Says that it will send no more, and goes on reading.
    virtual void end_sending() = 0;

    virtual void close() = 0;

    /// It is gone without a word, as when a laptop leaves the network. Only `dead_after` tells the application.
    virtual void vanish() = 0;

protected:
    SimulatedClient() = default;
    ~SimulatedClient() = default;
};

}  // namespace sluice
