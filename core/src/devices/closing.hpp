// What becomes of the bytes that the system still holds for a device when its port closes.
//
// They get a bounded time to leave, and a stop waits for that. They must never follow what a later connection sends, so
// a new connection to the same address throws them away.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <sluice/time.hpp>

namespace sluice::detail {

class Services;

// The descriptor of a port that has closed. None of these may block.
class ClosingDescriptor {
public:
    virtual ~ClosingDescriptor() = default;

    [[nodiscard]] virtual std::size_t undelivered() const = 0;
    // How long the line needs for one byte.
    [[nodiscard]] virtual Duration byte_time() const { return {}; }
    // Whether the bytes are late already. Only a stop waits for such bytes.
    [[nodiscard]] virtual bool late() const { return false; }
    // Throws away what is undelivered, and begins to close.
    virtual void close() noexcept = 0;
    [[nodiscard]] virtual bool closed() const { return true; }
};

void close_when_drained(Services& services, std::string port, std::string address,
                        std::unique_ptr<ClosingDescriptor> descriptor);

// Before a new connection to this address.
void close_at_once(Services& services, const std::string& address);

}  // namespace sluice::detail
