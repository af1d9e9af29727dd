// What the injector has to know about each kind of fault.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/fault.hpp>

namespace sluice::detail {

enum class Place : std::uint8_t { Device, Link, Call, Host, Disk, Operator };

enum class Manner : std::uint8_t {
    StrikesCommand,  // a command, or what comes of it
    Strikes,         // an operation that is counted by itself
    Lingers,         // as Strikes, and then every such operation for its length
    Happens,         // by itself, and is over at once
    Persists,        // by itself, and can last
};

struct KindInfo {
    FaultKind kind;
    std::string_view name;
    Place place;
    Manner manner;
    std::optional<Span> length{};  // the default, for a kind that has one

    [[nodiscard]] bool happens() const { return manner == Manner::Happens || manner == Manner::Persists; }
    [[nodiscard]] bool on_the_wire() const { return place == Place::Device || place == Place::Link; }
    [[nodiscard]] bool strikes_replies() const {
        return kind >= FaultKind::LateReply && kind <= FaultKind::Trickle && kind != FaultKind::Unsolicited;
    }
    // What is meant by "all kinds at devices and links". The others would change the runs of scenarios that were
    // written before them, so a chaos takes them on only once a link or a model has declared them.
    [[nodiscard]] bool is_default() const { return on_the_wire() && kind < FaultKind::CutRequest; }
    [[nodiscard]] bool needs_target() const { return on_the_wire() || place == Place::Disk; }
};

inline constexpr std::size_t fault_kind_count = static_cast<std::size_t>(FaultKind::HelperExit) + 1;

const KindInfo& info_of(FaultKind kind);

// For "TERM", "SIGTERM" or "term". It is 0 if a signal fault cannot send that one.
int signal_named(std::string_view name);

// `key` is the field as a script spells it.
struct Objection {
    std::string_view key;
    std::string reason;
};

std::optional<Objection> objection_to(const Fault& fault);

}  // namespace sluice::detail
