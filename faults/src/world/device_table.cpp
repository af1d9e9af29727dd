#include "device_table.hpp"

#include <map>
#include <memory>

#include "sim_device.hpp"

namespace sluice {
namespace detail {
namespace {

struct DeviceTable final : Extension {
    explicit DeviceTable(SimExecutor& its_executor) : executor(its_executor) {}

    // A driver on a misspelt link only ever sees errors, so every safety property would hold.
    void finish() override {
        SeenNames::Names in_use;
        for (const auto& [name, link] : links) {
            if (link.has_devices()) {
                in_use.insert(name);
            }
        }
        for (const auto& [name, link] : links) {
            if (link.was_opened() && !link.has_devices()) {
                executor.verdicts.fail({.time = executor.now()}, Verdict::ScriptUnmet, name,
                                       "no device is on the link '" + name + "'" + suggestion_for(name, in_use));
            }
        }
    }

    SimExecutor& executor;
    std::map<std::string, SimLink, std::less<>> links;
    std::map<std::string, SimDevice, std::less<>> devices;
};

}  // namespace

SimLink& link_named(SimExecutor& executor, std::string_view name) {
    if (name.empty()) {
        throw Misuse("a link needs a name");
    }
    const std::string key{name};
    return executor.extension<DeviceTable>().links.try_emplace(key, executor, key).first->second;
}

void add_device(Simulation& sim, const Placement& placement, std::unique_ptr<AnyModel> model) {
    SimExecutor& executor = executor_of(sim);
    auto& devices = executor.extension<DeviceTable>().devices;
    if (placement.name.empty() || devices.contains(placement.name)) {
        throw Misuse("each device needs a name of its own, and '" + placement.name + "' is empty or taken");
    }
    SimLink& link = link_named(executor, placement.link);
    devices.try_emplace(placement.name, executor, placement.name, link, std::move(model)).first->second.start();
}

}  // namespace detail

Device& device_named(Simulation& sim, std::string_view name) {
    auto& devices = detail::executor_of(sim).extension<detail::DeviceTable>().devices;
    if (const auto found = devices.find(name); found != devices.end()) {
        return found->second;
    }
    detail::SeenNames::Names names;
    for (const auto& [known, device] : devices) {
        names.insert(known);
    }
    throw Misuse("there is no device '" + std::string{name} + "'" + detail::suggestion_for(name, names));
}

}  // namespace sluice
