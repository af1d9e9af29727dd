// A simulation's links and devices, by name.
#pragma once

#include <string_view>

#include <sluice/link.hpp>
#include <sluice/port_settings.hpp>

namespace sluice::detail {

class SimExecutor;

// Each makes the link if there is none of that name.
Link& link_named(SimExecutor& executor, std::string_view name);
Link& link_with(SimExecutor& executor, std::string_view name, const SerialSettings& settings);
Link& link_with(SimExecutor& executor, std::string_view name, const UdpSettings& settings);
Link& link_with(SimExecutor& executor, std::string_view name, const HelperSettings& settings);
Link& link_with(SimExecutor& executor, std::string_view name, const TcpSettings& settings);

// Makes it one more link to the device of that name, which may be made later.
void extend_to(SimExecutor& executor, const Link& link, std::string_view device);

}  // namespace sluice::detail
