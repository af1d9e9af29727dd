// What a guest can reach, and what the report says when it has reached something else.
#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "files/channel.hpp"
#include "process.hpp"
#include "wires/listeners.hpp"

namespace sluice::posix {

std::optional<std::uint32_t> Attachments::host_named(const std::string& name) const {
    // 198.18.0.1 and those after it, which are set aside for tests (RFC 2544).
    constexpr std::uint32_t first_named = 0xc6'12'00'01;
    if (in_addr parsed{}; inet_pton(AF_INET, name.c_str(), &parsed) == 1) {
        return ntohl(parsed.s_addr);
    }
    if (name == "localhost") {
        return INADDR_LOOPBACK;
    }
    const auto found = std::ranges::find(host_names, name);
    return found != host_names.end()
               ? std::optional{first_named + static_cast<std::uint32_t>(found - host_names.begin())}
               : std::nullopt;
}

Address Process::parse_address(std::string_view where) {
    const std::size_t colon = where.rfind(':');
    const std::string host{where.substr(0, colon)};
    std::uint16_t port = 0;
    const auto [end, error] = std::from_chars(where.begin() + (colon + 1), where.end(), port);
    if (colon == std::string_view::npos || host.empty() || host.contains(':') || error != std::errc{} ||
        end != where.end()) {
        throw Misuse(
            "attach() takes a path that begins with /, or HOST:PORT with a name or an IPv4 address, but got '" +
            std::string{where} + "'");
    }
    if (!attached.host_named(host)) {
        attached.host_names.push_back(host);
    }
    return {attached.host_named(host).value_or(0), port};
}

void Process::attach(std::string_view where, Link& link) {
    const std::string_view maker = medium_of(link).maker();
    if (where.starts_with('/') ? maker != "serial_link" : maker != "tcp_link" && maker != "udp_link") {
        throw Misuse(
            "attach() takes a path with a sim.serial_link(), or HOST:PORT with a sim.tcp_link() or a sim.udp_link(), "
            "but got '" +
            std::string{where} + "' with a sim." + std::string{maker} + "()");
    }
    if (where.starts_with('/')) {
        attached.devices.insert_or_assign(std::string{where}, &link);
    } else {
        Address address = parse_address(where);
        address.is_datagram = maker == "udp_link";
        attached.peers.insert_or_assign(address, &link);
    }
    attached.as_given.emplace_back(where);
    if (auto& guests = machine.attached_by[&link]; std::ranges::count(guests, this) == 0) {
        guests.push_back(this);
    }
}

void Process::attach(std::string_view where, PortListener& listener) {
    if (!detail::is_simulated(listener)) {
        throw Misuse("attach() takes a sim.listener(), and '" + std::string{listener.name()} + "' is a real one");
    }
    attached.listeners.insert_or_assign(parse_address(where), &listener);
    attached.as_given.emplace_back(where);
}

void Process::reached(const std::string& what) { reached_.insert(what); }

void Process::missed(const std::string& what) {
    if (misses.insert(what).second) {
        executor.kernel.announce(EventKind::Note, {name, what + " is not attached"});
    }
}

// A driver that never reaches its device sees only errors, so every safety property would hold.
void Process::report_coverage() const {
    std::string list;
    for (const std::string& where : attached.as_given) {
        list += (list.empty() ? "" : ", ") + where;
    }
    std::vector<Tally>& exercised = executor.verdicts.report.exercised;
    for (const std::string& wanted : misses) {
        if (!reached_.contains(wanted)) {
            exercised.push_back(
                {Tally::Kind::Job, wanted, 1, 0,
                 "it is not attached; the guest '" + name + "' has " + (list.empty() ? "nothing" : list)});
        }
    }
    if (!list.empty() && misses.empty()) {
        exercised.push_back({Tally::Kind::Job, "the guest '" + name + "'", 1, reached_.empty() ? 0U : 1U,
                             !reached_.empty() ? ""
                             : has_begun_      ? "it opened none of " + list
                                               : "it never ran"});
    }
}

}  // namespace sluice::posix
