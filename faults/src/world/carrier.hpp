// What a device asks of the medium that one of its connections runs over. The media themselves are in wires/.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/target.hpp"

namespace sluice::detail {

class Connection;
class SimDevice;

class Carrier {
public:
    virtual ~Carrier() = default;

    // The link, as faults know it.
    [[nodiscard]] virtual Target& target() = 0;

    // Takes bytes towards the host.
    virtual void carry(Connection& from, std::string_view bytes) = 0;

    // How long the device needs to send what it has queued, and that many more bytes.
    [[nodiscard]] virtual Duration time_to_send(const Connection& /*from*/, std::size_t /*more*/) { return {}; }

    [[nodiscard]] virtual bool keeps_datagrams_apart() const { return false; }

    // How many bytes can wait at a device whose model does not say.
    [[nodiscard]] virtual std::size_t default_buffer() const { return 4096; }

    // The kinds of fault that cannot come of the medium itself.
    [[nodiscard]] virtual std::span<const FaultKind> ruled_out() const { return {}; }

    // Around each change to how many bytes a device would take, or how it takes them.
    virtual void device_will_change() {}
    virtual void device_changed() {}

    // If bytes are on their way to it now, a time by which more will have arrived.
    [[nodiscard]] virtual std::optional<Instant> busy_until(const Connection& /*to*/) const { return std::nullopt; }

    // Whether the device can close a connection. If so, `hang_up` follows its last bytes.
    [[nodiscard]] virtual bool can_hang_up() const { return false; }
    virtual void hang_up(Connection& /*connection*/) {}

    virtual void device_lost_power(Connection& /*connection*/) {}

    // Breaks the connection, and refuses new ones until each call has had its `plug_in`.
    virtual void unplug() = 0;
    virtual void plug_in() = 0;
};

}  // namespace sluice::detail
