// What faults do to the host and its jobs: stalls, late timers, power losses and the operator's aborts.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "injector.hpp"

namespace sluice::detail {

class HostFaults final : public Extension, public Target {
public:
    explicit HostFaults(SimExecutor& executor);

    void on_abort(std::string_view name, std::move_only_function<void()> action);

    // A host fault's `at` picks the waits that trigger it, and not the target.
    [[nodiscard]] bool is_open_to(const Fault& fault) const override;
    void begin(const Strike& strike) override;
    void healed() override;
    Duration lateness(const Timer& timer) override;

private:
    [[nodiscard]] JobRecord* job_named(std::string_view name) const;
    void abort(const std::string& name);

    SimExecutor& executor_;
    Injector& injector_;
    Actor operator_{"the operator"};
    std::map<std::string, std::move_only_function<void()>, std::less<>> actions_;
    std::set<std::pair<std::uint64_t, std::uint64_t>> late_;  // timers that have had their delay, by key and turn
    std::uint64_t heals_ = 0;
};

// The injector, with the host among its targets if this kind needs that.
Injector& injector_for(SimExecutor& executor, FaultKind kind);

}  // namespace sluice::detail
