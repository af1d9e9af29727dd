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
Link& link_with(SimExecutor& executor, std::string_view name, const TcpSettings& settings, std::string_view device);

// A link for one more socket to the devices of that TCP or UDP link, on the same cable.
Link& branch_of(Link& link, int number);

}  // namespace sluice::detail
