// A simulation's listeners and their clients, by name.
#pragma once

#include <cstddef>
#include <string_view>

#include <sluice/client.hpp>
#include <sluice/port_settings.hpp>

namespace sluice::detail {

class SimExecutor;

// Each makes one if there is none of that name.
PortListener& listener_named(SimExecutor& executor, std::string_view name, const TcpSettings& settings);
SimulatedClient& client_named(SimExecutor& executor, std::string_view name, std::string_view listener);

// For code that waits by itself, as a guest does. The other two take only a simulated listener.
bool is_simulated(const PortListener& listener);
std::size_t waiting_clients(const PortListener& listener);
void set_watchers(PortListener& listener, WaitList* watchers);

}  // namespace sluice::detail
