#include <sluice/fault_point.hpp>

#include "kernel/services.hpp"

namespace sluice {

bool fault_point(Scope& scope, Name name, Site site) {
    const auto [delay, fails] = services_of(detail::caller_of(scope)).disturb(name);
    return (delay > Duration{} && !scope.sleep(delay, site)) || fails;
}

}  // namespace sluice
