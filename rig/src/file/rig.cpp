// Reads a rig file, apart from its models and checks.
#include <algorithm>

#include "files/file_system.hpp"
#include "readers.hpp"

namespace sluice::rig {

namespace {

constexpr std::size_t most_devices = 250;
constexpr std::size_t most_checks = 1000;

std::string text_for_a_program(const toml::node& node, std::string_view key) {
    std::string text = value_in(node, key);
    if (text.contains('\0')) {
        refuse_node(node, key, "a program cannot be given a zero byte");
    }
    return text;
}

void read_program(const ScriptTable& top, Rig& rig) {
    for (const toml::node* const word : top.elements("command")) {
        rig.command.words.push_back(text_for_a_program(*word, "command"));
    }
    if (top.has("command")) {
        rig.command_line = top.lines().at("command").line;
        const std::vector<std::string>& words = rig.command.words;
        if (words.empty() || words.front().empty() ||
            (top.value("command")->is_string() && words.front().contains(' '))) {
            top.refuse("command", R"(it takes a list of words, since no shell reads it: ["python3", "expose.py"])");
        }
    }
    for (const auto& [name, value] : table_at(top, "environment")) {
        if (name.str().empty() || name.str().find_first_of(std::string_view{"=\0", 2}) != std::string_view::npos) {
            refuse_node(value, name.str(), "that cannot be the name of a variable");
        }
        rig.command.environment[std::string{name.str()}] = text_for_a_program(value, name.str());
    }
    if (top.has("exits")) {
        rig.exits.clear();
    }
    for (const toml::node* const status : top.elements("exits")) {
        rig.exits.insert(static_cast<int>(whole_in(*status, "exits", 0, UINT8_MAX)));
    }
    rig.limit = top.duration("limit").value_or(rig.limit);
    if (rig.exits.empty() || rig.limit <= Duration{}) {
        top.refuse(rig.exits.empty() ? "exits" : "limit", "with that, no run could pass");
    }
}

constexpr std::array<std::string_view, 5> serial_keys{"baud", "data-bits", "parity", "stop-bits", "flow-control"};

// Settings that the device does not give are those of `wire`.
Wire with_settings(Wire wire, const ScriptTable& table) {
    for (const std::string_view key : serial_keys) {
        if (table.has(key) && wire.kind != Wire::Kind::Serial) {
            table.refuse(key, "only a serial device has that");
        }
    }
    SerialSettings& line = wire.serial;
    line.baud = static_cast<std::uint32_t>(whole_at(table, "baud", 1, INT32_MAX).value_or(line.baud));
    line.data_bits = static_cast<int>(whole_at(table, "data-bits", 5, 8).value_or(line.data_bits));
    line.stop_bits = static_cast<int>(whole_at(table, "stop-bits", 1, 2).value_or(line.stop_bits));
    if (table.has("parity")) {
        line.parity = static_cast<Parity>(choice_at(table, "parity", {"none", "even", "odd", "n", "e", "o"}) % 3);
    }
    if (table.has("flow-control")) {
        line.flow_control = static_cast<FlowControl>(choice_at(table, "flow-control", {"none", "rts-cts", "xon-xoff"}));
    }
    wire.latency = table.has("latency") ? table.duration("latency") : wire.latency;
    return wire;
}

bool has_same_settings(const Wire& left, const Wire& right) {
    const auto tie = [](const Wire& wire) {
        const SerialSettings& line = wire.serial;
        return std::tie(line.baud, line.data_bits, line.stop_bits, line.parity, line.flow_control, wire.latency);
    };
    return tie(left) == tie(right);
}

// Gives its index.
std::size_t add_wire(const ScriptTable& table, Rig& rig) {
    constexpr std::array<std::string_view, 3> keys{"serial", "tcp", "udp"};
    const auto has = [&](std::string_view key) { return table.has(key); };
    const auto* const key = std::ranges::find_if(keys, has);
    if (std::ranges::count_if(keys, has) != 1) {
        table.refuse(key != keys.end() ? *key : "serial",
                     R"(a device has one of serial = "/dev/ttyUSB0", tcp = "HOST:PORT" and udp)");
    }
    Wire wire{static_cast<Wire::Kind>(key - keys.begin()), table.name(*key), table.name("name")};
    if (wire.kind == Wire::Kind::Serial) {
        wire.place = posix::normal_path(rig.command.folder, wire.place);
    } else if (wire.place.starts_with('/')) {
        table.refuse(*key, "it takes HOST:PORT");
    }
    const auto shared = std::ranges::find_if(rig.wires, [&](const Wire& other) {
        return other.kind == wire.kind && other.place == wire.place && !wire.place.ends_with(":0");
    });
    if (shared == rig.wires.end()) {
        rig.wires.push_back(with_settings(wire, table));
        return rig.wires.size() - 1;
    }
    if (!has_same_settings(*shared, with_settings(*shared, table))) {
        table.refuse(*key, "it shares that with '" + shared->link + "', which has other settings");
    }
    shared->is_shared = true;
    return shared - rig.wires.begin();
}

void add_device(const toml::table& source, Rig& rig) {
    ModelKind kind = model_kind_of(source);
    kind.keys.insert(kind.keys.end(), {"name", "model", "serial", "tcp", "udp", "latency"});
    kind.keys.insert(kind.keys.end(), serial_keys.begin(), serial_keys.end());
    const ScriptTable table{source, kind.keys};
    const std::string name = table.name("name");
    if (name.empty() || std::ranges::count(rig.devices, name, &RigDevice::name) > 0) {
        table.refuse("name", "each device needs a name of its own");
    }
    if (rig.devices.size() == most_devices) {
        table.refuse("name", "a rig has at most 250 devices");
    }
    const std::size_t wire = add_wire(table, rig);
    Model model = kind.read({table, rig.wires[wire], rig.command.folder});
    rig.wires[wire].link = model.link.empty() ? rig.wires[wire].link : model.link;
    rig.devices.push_back({name, wire, std::move(model), table.lines()});
}

void check_place_of(const detail::ScriptStep& step, const Rig& rig) {
    const auto* const fault = std::get_if<Fault>(&step.step);
    const auto* const chaos = std::get_if<Chaos>(&step.step);
    const std::string at = fault != nullptr && detail::info_of(fault->kind).on_the_wire() ? fault->at
                           : chaos != nullptr && chaos->kinds.empty()                     ? chaos->at
                                                                                          : "";
    detail::SeenNames::Names names;
    std::ranges::for_each(rig.devices, [&](const RigDevice& device) { names.insert(device.name); });
    if (!at.empty() && !names.contains(at)) {
        const detail::ScriptKey& key = step.lines.at("at");
        detail::throw_script_error(key.line, key.typed,
                                   "there is no device '" + at + "'" + detail::suggestion_for(at, names));
    }
}

}  // namespace

std::map<std::string, RigState (*)(Simulation&, const Placement&)>& own_models() {
    static std::map<std::string, RigState (*)(Simulation&, const Placement&)> all;
    return all;
}

std::map<std::string, void (*)(Simulation&)>& own_checks() {
    static std::map<std::string, void (*)(Simulation&)> all;
    return all;
}

Rig read_rig(std::string_view text, const std::string& folder) {
    const toml::table document = detail::parse_toml(text, "a rig file");
    const ScriptTable top{document, detail::with_keys_of_steps({"command", "environment env", "exits", "limit",
                                                                "device devices", "check checks"})};
    Rig rig;
    rig.command.folder = folder;
    read_program(top, rig);
    std::ranges::for_each(top.tables("device"), [&](const toml::table* device) { add_device(*device, rig); });
    for (const toml::table* const check : top.tables("check")) {
        std::ranges::move(read_check(*check, rig), std::back_inserter(rig.checks));
        if (rig.checks.size() > most_checks) {
            refuse_node(*check, "check", "a rig has at most 1,000 checks");
        }
    }
    rig.steps = detail::read_steps(top);
    std::ranges::for_each(rig.steps, [&](const detail::ScriptStep& step) { check_place_of(step, rig); });
    return rig;
}

}  // namespace sluice::rig
