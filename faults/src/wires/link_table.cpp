#include "link_table.hpp"

#include <map>

#include "helper_medium.hpp"
#include "sim_link.hpp"
#include "tcp_medium.hpp"
#include "udp_medium.hpp"

namespace sluice {

namespace detail {

namespace {

struct LinkTable final : Extension {
    explicit LinkTable(SimExecutor& its_executor) : executor(its_executor) {}

    SimLink& link(std::string_view name) {
        if (name.empty()) {
            throw Misuse("a link needs a name");
        }
        const std::string key{name};
        return links.try_emplace(key, executor, key).first->second;
    }

    void attach_further_links(SimDevice& device) {
        for (const auto& [name, wanted] : further_links) {
            if (SimLink& further = link(name);
                wanted == device.label().text() && std::ranges::count(further.devices(), &device) == 0) {
                executor.extension<Injector>().join(device, further.cable);
                further.attach(device);
            }
        }
    }

    void finish() override {
        SeenNames::Names in_use;
        for (const auto& [name, one] : links) {
            if (!one.devices().empty()) {
                in_use.insert(name);
            }
        }
        // A driver on a misspelt link only ever sees errors, so every safety property would hold.
        for (const auto& [name, one] : links) {
            if (one.was_opened() && one.devices().empty()) {
                executor.verdicts.fail({.time = executor.now()}, Verdict::ScriptUnmet, name,
                                       "no device is on the link '" + name + "'" + suggestion_for(name, in_use));
            }
        }
        for (const auto& [name, device] : devices) {
            if (!device.guess().empty()) {
                executor.verdicts.report.exercised.push_back({Tally::Kind::Guess, name, 1, 0, device.guess()});
            }
        }
    }

    SimExecutor& executor;
    std::map<std::string, SimLink, std::less<>> links;
    std::map<std::string, SimDevice, std::less<>> devices;
    std::set<std::pair<std::string, std::string>> further_links;  // each with a device that is on it
};

}  // namespace

Link& link_named(SimExecutor& executor, std::string_view name) { return executor.extension<LinkTable>().link(name); }

Link& link_with(SimExecutor& executor, std::string_view name, const SerialSettings& settings) {
    SimLink& link = executor.extension<LinkTable>().link(name);
    link.choose<SerialMedium>(settings).configure(settings);
    return link;
}

Link& link_with(SimExecutor& executor, std::string_view name, const UdpSettings& settings) {
    SimLink& link = executor.extension<LinkTable>().link(name);
    link.choose<UdpMedium>(settings).settings = settings;
    return link;
}

Link& link_with(SimExecutor& executor, std::string_view name, const HelperSettings& settings) {
    SimLink& link = executor.extension<LinkTable>().link(name);
    link.choose<HelperMedium>(settings).settings = settings;
    return link;
}

Link& link_with(SimExecutor& executor, std::string_view name, const TcpSettings& settings, std::string_view device) {
    auto& table = executor.extension<LinkTable>();
    SimLink& link = table.link(name);
    link.choose<TcpMedium>(settings).settings = settings;
    if (!device.empty()) {
        table.further_links.emplace(name, device);
        if (const auto found = table.devices.find(device); found != table.devices.end()) {
            table.attach_further_links(found->second);
        }
    }
    return link;
}

Link& branch_of(Link& link, int number) {
    auto& first = static_cast<SimLink&>(link);
    SimExecutor& executor = first.cable.executor;
    const std::string name = std::string{first.name()} + "#" + std::to_string(number);
    const auto [place, is_new] = executor.extension<LinkTable>().links.try_emplace(name, executor, name, &first.cable);
    SimLink& branch = place->second;
    if (is_new) {
        if (const auto* const stream = dynamic_cast<TcpMedium*>(&PortAccess::medium(first))) {
            branch.choose<TcpMedium>(stream->settings);
        } else {
            branch.choose<UdpMedium>(UdpSettings{});
        }
        std::ranges::for_each(first.devices(), [&](SimDevice* device) { branch.attach(*device); });
        branch.cable.catch_up();
    }
    return branch;
}

void add_device(Simulation& sim, const Placement& placement, std::unique_ptr<AnyModel> model) {
    SimExecutor& executor = executor_of(sim);
    auto& table = executor.extension<LinkTable>();
    if (placement.name.empty() || table.devices.contains(placement.name)) {
        throw Misuse("each device needs a name of its own, and '" + placement.name + "' is empty or taken");
    }
    SimLink& link = table.link(placement.link);
    SimDevice& device =
        table.devices.try_emplace(placement.name, executor, placement.name, link.cable, std::move(model)).first->second;
    link.attach(device);
    table.attach_further_links(device);
    device.start();
}

}  // namespace detail

Device& device_named(Simulation& sim, std::string_view name) {
    auto& devices = detail::executor_of(sim).extension<detail::LinkTable>().devices;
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
