// The server's side of TCP, for a controller that takes commands from other programs. Code that takes a `PortListener&`
// is the same against a `TcpListener` and against `sim.listener(name)`.
//
//     SLUICE_TRY(console.listen(scope));
//     for (;;) {
//         scope.submit(Session{SLUICE_TRY(console.accept(scope))});
//     }
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/port.hpp>

namespace sluice {

/// Use it on the runtime's thread, and keep it alive while a job may use it. It stops listening when its boot ends.
class PortListener {
public:
    PortListener(const PortListener&) = delete;
    PortListener& operator=(const PortListener&) = delete;
    virtual ~PortListener();

    [[nodiscard]] std::string_view name() const { return name_.text(); }
    [[nodiscard]] bool listening() const { return listening_; }

    /// From now on clients can connect, and wait to be accepted. It does nothing if it is listening already.
    [[nodiscard]] DeviceResult<> listen(Scope& scope, Site site = Site::here());

    /// Waits for a client, and gives its connection as a port that is named "NAME#1", "NAME#2" and so on. A cancel or
    /// a timeout loses no client. `Trouble::Exhausted` says that the process has no descriptor left for it just now.
    ///
    /// The connection ends when the port is disconnected or destroyed, and cannot be made again. A client that has only
    /// finished sending still gets replies, until a read finds nothing left.
    [[nodiscard]] DeviceResult<std::shared_ptr<Port>> accept(Scope& scope, Duration limit = Duration::max(),
                                                             Site site = Site::here());

    /// Refuses new clients and those that wait. Ports that were accepted stay connected.
    void close();

protected:
    explicit PortListener(std::string name);

    // What a kind of listener implements. None of them may wait or block. Its destructor has to call `close`.

    /// Gives why it cannot listen.
    virtual Result<void, std::string> open(Scope& scope) = 0;

    /// Follows every `open` that succeeded, once.
    virtual void shut() noexcept = 0;

    /// Gives the next client's port, whose `open` must end at once. If there is none it gives null, and calls
    /// `client_waits` when there may be one.
    virtual Result<std::shared_ptr<Port>, std::string> take(const std::string& port_name) = 0;

    void client_waits() { acceptors_.wake_all(); }

private:
    [[nodiscard]] std::unexpected<DeviceError> failure(DeviceError error) const;
    void require_runtime(Scope& scope) const;

    std::string name_text_;
    Name name_;
    bool listening_ = false;
    std::uint64_t accepted_ = 0;
    WaitList acceptors_;
    std::unique_ptr<detail::BootBinding> binding_;
};

}  // namespace sluice
