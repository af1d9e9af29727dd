#include <sluice/fault_script.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "engine/fault_kinds.hpp"
#include "script_table.hpp"

namespace sluice::detail {
namespace {

// Ranges are divided into this many steps, so that scripts have round numbers.
constexpr std::int64_t script_grain = 100;

Duration somewhere_in(const Dice& dice, Span span) {
    return span.least + (Duration{(span.most - span.least) / script_grain} * dice(script_grain + 1));
}

Fault random_fault(const Dice& dice, const std::vector<FaultKind>& kinds, const FaultLimits& limits) {
    Fault fault{.kind = kinds[dice(kinds.size())], .optional = true};
    fault.at = limits.at.empty() ? "" : limits.at[dice(limits.at.size())];
    if (dice(2) == 0) {
        fault.when.nth = 1 + dice(limits.occasions);
    } else {
        fault.when.time = somewhere_in(dice, {Duration{}, limits.horizon});
    }
    if (dice(4) == 3) {
        Fault lasting = fault;
        lasting.lasts = Lasting::window(somewhere_in(dice, {limits.horizon / script_grain, limits.horizon}));
        if (!objection_to(lasting)) {
            return lasting;
        }
    }
    if (const std::optional<Span>& usual = info_of(fault.kind).length) {
        fault.length = somewhere_in(dice, *usual);
    }
    return fault;
}

// Halving a length rounds it down to whole milliseconds, so that repeated halving terminates.
Duration halved(Duration length) { return std::chrono::floor<std::chrono::milliseconds>(length / 2); }

std::vector<Fault> simpler_faults(const Fault& fault) {
    std::vector<Fault> all;
    const auto edited = [&]() -> Fault& { return all.emplace_back(fault); };
    if (fault.lasts.until != Lasting::Until::Once) {
        edited().lasts = {};
    }
    if (halved(fault.lasts.length) > Duration{}) {
        edited().lasts.length = halved(fault.lasts.length);
    }
    if (fault.when.time && fault.when.time->most > Duration{}) {
        edited().when.time = Duration{};
        edited().when.time = halved(fault.when.time->most);
    }
    if (fault.when.nth > 1) {
        edited().when.nth = 1;
        edited().when.nth = fault.when.nth - 1;
    }
    if (fault.length && halved(fault.length->most) > Duration{}) {
        edited().length = halved(fault.length->most);
    }
    return all;
}

std::string spelling_of(const Lasting& lasts) {
    switch (lasts.until) {
        case Lasting::Until::WindowEnds: return to_string(lasts.length);
        case Lasting::Until::Reconnect: return "until-reconnect";
        case Lasting::Until::PowerCycle: return "until-power-cycle";
        case Lasting::Until::Once: break;
    }
    return "";
}

toml::table table_for(const Fault& fault) {
    toml::table table{{"kind", to_string(fault.kind)}};
    const Trigger& when = fault.when;
    for (const auto& [key, text] : {std::pair{"at", fault.at},
                                    {"event", when.event},
                                    {"match", when.match},
                                    {"reply", when.reply},
                                    {"name", fault.name},
                                    {"text", fault.text},
                                    {"lasts", spelling_of(fault.lasts)}}) {
        // TOML text is Unicode, so it cannot hold arbitrary bytes.
        const std::span bytes{reinterpret_cast<const unsigned char*>(text.data()), text.size()};
        const bool is_data =
            std::string_view{key} == "match" || std::string_view{key} == "reply" || std::string_view{key} == "text";
        if (is_data && std::ranges::any_of(bytes, [](unsigned char byte) { return byte >= 0x80; })) {
            std::string hex;  // not fmt::join, about which g++ 12 warns wrongly when it optimises
            for (const unsigned char byte : bytes) {
                hex += fmt::format("{}{:02X}", hex.empty() ? "" : " ", byte);
            }
            table.insert(fmt::format("{}-hex", key), hex);
        } else if (!text.empty()) {
            table.insert(key, text);
        }
    }
    for (const auto& [key, span] : {std::pair{"time", when.time}, {"delay", when.delay}, {"length", fault.length}}) {
        if (span && span->least == span->most) {
            table.insert(key, to_string(span->least));
        } else if (span) {
            table.insert(key, toml::array{to_string(span->least), to_string(span->most)});
        }
    }
    for (const auto& [key, count] : {std::pair{"nth", when.nth}, {"at-most", fault.at_most}}) {
        if (count != 0) {
            table.insert(key, static_cast<std::int64_t>(count));
        }
    }
    for (const auto& [key, number] : {std::pair{"chance", when.chance}, {"amount", fault.amount}}) {
        if (number) {
            table.insert(key, *number);
        }
    }
    if (when.every) {
        table.insert("every", to_string(*when.every));
    }
    if (fault.optional) {
        table.insert("optional", true);
    }
    return table;
}

}  // namespace
}  // namespace sluice::detail

namespace sluice {

FaultScript random_script(const Dice& dice, const FaultLimits& limits) {
    if (limits.occasions == 0 || limits.horizon <= Duration{}) {
        throw Misuse("a generated fault script needs at least one occasion, and a positive horizon");
    }
    std::vector<FaultKind> kinds = limits.kinds;
    if (kinds.empty()) {
        std::ranges::copy_if(all_fault_kinds(), std::back_inserter(kinds),
                             [](FaultKind kind) { return detail::info_of(kind).is_default(); });
    }
    FaultScript script;
    for (std::uint64_t count = dice(limits.faults + 1); count > 0; --count) {
        script.faults.push_back(detail::random_fault(dice, kinds, limits));
    }
    return script;
}

std::optional<FaultScript> simpler(const FaultScript& script, std::size_t nth) {
    FaultScript edited = script;
    if (nth < edited.faults.size()) {
        edited.faults.erase(edited.faults.begin() + static_cast<std::ptrdiff_t>(nth));
        return edited;
    }
    nth -= edited.faults.size();
    for (Fault& fault : edited.faults) {
        const std::vector<Fault> candidates = detail::simpler_faults(fault);
        if (nth < candidates.size()) {
            fault = candidates[nth];
            return edited;
        }
        nth -= candidates.size();
    }
    return std::nullopt;
}

std::string to_string(const FaultScript& script) {
    std::ostringstream text;
    for (const Fault& fault : script.faults) {
        text << "[[fault]]\n" << detail::table_for(fault) << '\n';
    }
    return text.str();
}

void inject(Simulation& sim, const FaultScript& script) {
    for (const Fault& fault : script.faults) {
        sim.inject(fault);
    }
}

}  // namespace sluice
