// A simulation's listeners and their clients, by name.
#pragma once

#include <string_view>

#include <sluice/client.hpp>
#include <sluice/port_settings.hpp>

namespace sluice::detail {

class SimExecutor;

// Each makes one if there is none of that name.
PortListener& listener_named(SimExecutor& executor, std::string_view name, const TcpSettings& settings);
SimulatedClient& client_named(SimExecutor& executor, std::string_view name, std::string_view listener);

}  // namespace sluice::detail
