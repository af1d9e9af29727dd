// What a rig file says.
#pragma once

#include <limits>
#include <set>

#include <sluice/rig.hpp>

#include "program/command.hpp"
#include "script/script_steps.hpp"

namespace sluice::rig {

// A link, and where the program finds it. Devices with the same place share one.
struct Wire {
    enum class Kind : std::uint8_t { Serial, Tcp, Udp };

    Kind kind{};
    std::string place{};  // a path, or HOST:PORT
    std::string link{};
    SerialSettings serial{};
    std::optional<Duration> latency{};
    bool is_shared = false;  // by several devices
};

// A device's state. A table of registers can be too long to list, so its parts are looked up by name.
struct State {
    using Part = std::function<std::string()>;

    struct Range {
        double least = std::numeric_limits<double>::lowest();
        double most = std::numeric_limits<double>::max();
    };

    // Empty if there is none.
    [[nodiscard]] Part part(std::string_view name) const {
        const auto found = parts.find(name);
        return found != parts.end() ? found->second : further ? further(name) : nullptr;
    }

    RigState parts{};
    std::function<Part(std::string_view)> further{};
    std::map<std::string, std::set<std::string>, std::less<>> only_values{};  // of the parts that cannot take any other
    std::function<std::string()> why_unused{};  // for a model that can tell; empty text if it has been used
    // Likewise, the first request that it does not know, or empty text.
    std::function<std::string()> unknown_request{};
    // For a model whose parts are all numbers, apart from its flags and those in `only_values`.
    std::function<Range(std::string_view part)> range_of{};
};

struct Model {
    std::function<State(Simulation&, const Placement&)> make;
    std::string link{};  // the name that its link has to have, if it is not the device's
};

struct RigDevice {
    std::string name;
    std::size_t wire;
    Model model;
    detail::ScriptLines lines;
};

// A part of a device's state has one of these values, or lies within these bounds.
struct Condition {
    std::string device;
    std::string part;
    std::uint32_t line = 0;
    std::vector<std::string> values{};
    std::optional<double> least{};
    std::optional<double> most{};
};

struct Check {
    enum class Kind : std::uint8_t { AtEnd, Always, Never, OutputNever, OutputHas, Own };

    Kind kind;
    std::string name;
    std::vector<Condition> conditions{};  // all of them together
    std::optional<Duration> longer_than{};
    std::string text{};
    void (*add_own)(Simulation&) = nullptr;
};

struct Rig {
    Command command;  // its words are empty if the file has none
    std::uint32_t command_line = 1;
    std::set<int> exits{0};
    Duration limit = std::chrono::hours{24};
    std::vector<Wire> wires;
    std::vector<RigDevice> devices;
    std::vector<Check> checks;
    std::vector<detail::ScriptStep> steps;
};

// It throws ScriptError. Paths in the text are relative to the folder.
Rig read_rig(std::string_view text, const std::string& folder);

// What SLUICE_RIG_MODEL and SLUICE_RIG_CHECK have defined.
std::map<std::string, RigState (*)(Simulation&, const Placement&)>& own_models();
std::map<std::string, void (*)(Simulation&)>& own_checks();

}  // namespace sluice::rig
