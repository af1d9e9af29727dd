#include <sluice/fault_point.hpp>

#include "executor.hpp"

namespace sluice {

bool fault_point(Scope& scope, Name name, Site site) {
    const auto [delay, fails] = detail::Kernel::innermost(scope).run.kernel.executor().disturb(name, {});
    return (delay > Duration{} && !scope.sleep(delay, site)) || fails;
}

}  // namespace sluice
