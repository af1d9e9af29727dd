// Reads the keys of each bundled model, and says what its state is.
#include <fmt/format.h>

#include <charconv>

#include <sluice/models/laser.hpp>
#include <sluice/models/modbus.hpp>
#include <sluice/models/registers.hpp>
#include <sluice/models/scpi.hpp>
#include <sluice/models/sensor.hpp>
#include <sluice/models/stage.hpp>
#include <sluice/stand_in.hpp>

#include "files/file_system.hpp"
#include "readers.hpp"
#include "text/nearest.hpp"

namespace sluice::rig {

namespace {

State::Part shown(const auto& value) {
    return [&value] { return fmt::format("{}", value); };
}

State::Range any_number(std::string_view /*part*/) { return {}; }

State::Range register_range(std::string_view part) {
    return {0, detail::plain_spelling(part).starts_with("coil") ? 1.0 : UINT16_MAX};
}

Duration length_at(const ScriptTable& table, std::string_view key, Duration usual) {
    const Duration length = table.duration(key).value_or(usual);
    if (length < Duration{}) {
        table.refuse(key, "it is zero or more");
    }
    return length;
}

template <class Value>
void read_registers(const ScriptTable& table, std::string_view key, std::vector<Value>& into) {
    if (table.has(key)) {
        into.clear();
    }
    for (const toml::node* const value : table.elements(key)) {
        into.push_back(static_cast<Value>(whole_in(*value, key, 0, std::numeric_limits<Value>::max())));
    }
}

// For a name such as "holding-3".
template <class Value>
State::Part register_named(std::string_view name, std::string_view table, const std::vector<Value>& values) {
    const std::string plain = detail::plain_spelling(name);
    std::size_t at = values.size();
    if (plain.starts_with(table) && std::from_chars(plain.data() + table.size(), plain.data() + plain.size(), at).ptr !=
                                        plain.data() + plain.size()) {
        return nullptr;
    }
    return at < values.size() ? State::Part{[&values, at] { return std::to_string(int{values[at]}); }} : nullptr;
}

Model read_modbus(const ModelSource& source) {
    using protocols::modbus::Transport;
    const ScriptTable& table = source.table;
    models::ModbusUnit unit{.transport = source.wire.kind == Wire::Kind::Serial ? Transport::Rtu : Transport::Tcp,
                            .unit = static_cast<std::uint8_t>(whole_at(table, "unit", 1, UINT8_MAX).value_or(1)),
                            .baud = source.wire.serial.baud};
    unit.turnaround = length_at(table, "takes", unit.turnaround);
    unit.first_persistent = whole_at(table, "first-persistent", 0, UINT16_MAX + 1).value_or(0);
    read_registers(table, "holding", unit.holding_registers);
    read_registers(table, "input", unit.input_registers);
    read_registers(table, "coils", unit.coils);
    read_registers(table, "discrete", unit.discrete_inputs);
    return {[unit](Simulation& sim, const Placement& placement) {
        const auto& model = sim.device<models::ModbusUnit>(placement, unit);
        State state{.further = [&model](std::string_view name) {
            const State::Part holding = register_named(name, "holding-", model.holding_registers);
            return holding ? holding : register_named(name, "coil-", model.coils);
        }};
        state.range_of = register_range;
        for (const char* const example : {"holding-0", "coil-0"}) {
            state.parts[example] = state.further(example);
        }
        return state;
    }};
}

Model read_plain_registers(const ModelSource& source) {
    models::Registers unit{.unit = static_cast<unsigned>(whole_at(source.table, "unit", 1, UINT8_MAX).value_or(1))};
    read_registers(source.table, "holding", unit.values);
    return {[unit](Simulation& sim, const Placement& placement) {
        const auto& model = sim.device<models::Registers>(placement, unit);
        State state{
            .further = [&model](std::string_view name) { return register_named(name, "holding-", model.values); }};
        state.range_of = register_range;
        state.parts["holding-0"] = state.further("holding-0");
        return state;
    }};
}

struct ScpiScript {
    struct Setting {
        std::string name;
        std::string pattern;
        models::ScpiInstrument::Setting limits;
    };

    struct Reading {
        std::string pattern;
        std::string of;  // a setting, by which the value is multiplied
        double value;
        Duration takes;
    };

    State operator()(Simulation& sim, const Placement& placement) const {
        auto& model = sim.device<models::ScpiInstrument>(placement);
        model.identity = identity.empty() ? model.identity : identity;
        model.line_end = line_end.empty() ? model.line_end : line_end;
        State state{.range_of = any_number};
        std::map<std::string, const double*> values;
        for (const Setting& setting : settings) {
            const double& value = model.setting(setting.pattern, setting.limits);
            const std::vector<std::string>& words = setting.limits.choices;
            values[setting.name] = &value;
            if (!words.empty()) {
                state.only_values[setting.name] = {words.begin(), words.end()};
            }
            state.parts[setting.name] =
                words.empty() ? shown(value) : [&value, words] { return words.at(static_cast<std::size_t>(value)); };
        }
        for (const Reading& reading : readings) {
            model.reading(
                reading.pattern,
                [factor = reading.value, of = values[reading.of]] { return factor * (of != nullptr ? *of : 1); },
                reading.takes);
        }
        return state;
    }

    std::string identity;
    std::string line_end;
    std::vector<Setting> settings{};
    std::vector<Reading> readings{};
};

Model read_scpi(const ModelSource& source) {
    ScpiScript script{source.table.text("identity"), source.table.bytes("reply-terminator")};
    detail::SeenNames::Names names;
    for (const toml::table* const one : source.table.tables("setting")) {
        const ScriptTable table{*one, {"name", "pattern", "initial", "least", "most", "takes", "choices"}};
        ScpiScript::Setting& setting =
            script.settings.emplace_back(table.name(table.has("name") ? "name" : "pattern"), table.name("pattern"));
        models::ScpiInstrument::Setting& limits = setting.limits;
        limits = {table.number("initial").value_or(0), table.number("least").value_or(limits.least),
                  table.number("most").value_or(limits.most), length_at(table, "takes", {})};
        for (const toml::node* const word : table.elements("choices")) {
            limits.choices.push_back(table.text_in(*word, "choices"));
        }
        if (!limits.choices.empty()) {
            limits.initial =
                static_cast<double>(whole_at(table, "initial", 0, std::ssize(limits.choices) - 1).value_or(0));
        }
        if (!table.has("pattern") || !names.insert(setting.name).second) {
            table.refuse("pattern", R"(each setting needs one of its own, such as pattern = "[SOURce:]VOLTage")");
        }
    }
    for (const toml::table* const one : source.table.tables("reading")) {
        const ScriptTable table{*one, {"pattern", "value", "of", "takes"}};
        const std::string of = table.name("of");
        if (table.has("of") && !names.contains(of)) {
            table.refuse("of", "there is no setting '" + of + "'" + detail::suggestion_for(of, names));
        }
        script.readings.emplace_back(table.name("pattern"), of, table.number("value").value_or(of.empty() ? 0 : 1),
                                     length_at(table, "takes", {}));
    }
    return {script};
}

Model read_stage(const ModelSource& source) {
    const models::Stage stage{.address = source.table.name("address"),
                              .start_lag = length_at(source.table, "start-lag", {}),
                              .position = whole_at(source.table, "position", INT32_MIN, INT32_MAX).value_or(0)};
    return {[stage](Simulation& sim, const Placement& placement) {
        const auto& model = sim.device<models::Stage>(placement, stage);
        return State{.parts = {{"position", shown(model.position)},
                               {"speed", shown(model.speed)},
                               {"moving", shown(model.moving)},
                               {"travelled", shown(model.travelled)}},
                     .range_of = any_number};
    }};
}

Model read_laser(const ModelSource& /*source*/) {
    return {[](Simulation& sim, const Placement& placement) {
        const auto& model = sim.device<models::Laser>(placement);
        return State{
            .parts = {{"open", shown(model.open)}, {"power", shown(model.power)}, {"openings", shown(model.openings)}},
            .range_of = any_number};
    }};
}

Model read_sensor(const ModelSource& source) {
    std::vector<double> values;
    for (const toml::node* const value : source.table.elements("values")) {
        values.push_back(static_cast<double>(whole_in(*value, "values", INT32_MIN, INT32_MAX)));
    }
    const models::Sensor sensor{
        [values](std::int64_t channel) { return channel >= 0 && channel < std::ssize(values) ? values[channel] : 0; },
        length_at(source.table, "takes", {})};
    return {[sensor](Simulation& sim, const Placement& placement) {
        return State{.parts = {{"measurements", shown(sim.device<models::Sensor>(placement, sensor).measurements)}},
                     .range_of = any_number};
    }};
}

Model read_recording(const ModelSource& source) {
    const ScriptTable& table = source.table;
    if (!table.has("trace")) {
        table.refuse("trace", R"(a recording needs its file, such as trace = "incident.trace")");
    }
    const auto recording = PortRecording::load(posix::normal_path(source.folder, table.name("trace")),
                                               table.name(table.has("port") ? "port" : "name"));
    if (!recording) {
        table.refuse("trace", recording.error());
    }
    return {[played = *recording](Simulation& sim, const Placement& placement) {
                sim.link(placement.link).set_latency({});
                const auto& model = sim.device<StandIn>(placement, sim, played);
                return State{{{"in-step", [&model] { return fmt::format("{}", model.in_step()); }},
                              {"unplayed", [&model] { return std::to_string(model.unplayed()); }},
                              {"unknown", [&model] { return std::to_string(model.unknown()); }}}};
            },
            recording->port()};
}

}  // namespace

ModelKind model_kind_of(const toml::table& device) {
    std::map<std::string, ModelKind> kinds{
        {"dialogue", dialogue_kind()},
        {"modbus", {{"unit", "holding", "input", "coils", "discrete", "takes", "first-persistent"}, read_modbus}},
        {"registers", {{"unit", "holding"}, read_plain_registers}},
        {"scpi",
         {{"identity", "reply-terminator reply-terminator-hex", "setting settings", "reading readings"}, read_scpi}},
        {"stage", {{"address", "start-lag", "position"}, read_stage}},
        {"laser", {{}, read_laser}},
        {"sensor", {{"values", "takes"}, read_sensor}},
        {"recording", {{"trace", "port"}, read_recording}},
    };
    for (const auto& [name, make] : own_models()) {
        const auto made = [own = make](Simulation& sim, const Placement& placement) {
            return State{own(sim, placement)};
        };
        kinds[detail::plain_spelling(name)] = {{}, [made](const ModelSource& /*source*/) { return Model{made}; }};
    }
    detail::SeenNames::Names names;
    std::ranges::for_each(kinds, [&](const auto& kind) { names.insert(kind.first); });
    for (const auto& [key, value] : device) {
        if (detail::plain_spelling(key.str()) == "model") {
            const std::string typed = value_in(value, key.str()).substr(0, 60);
            const auto found = kinds.find(detail::plain_spelling(typed));
            if (found == kinds.end()) {
                refuse_node(value, key.str(),
                            "there is no model '" + typed + "'" + detail::suggestion_for(typed, names));
            }
            return found->second;
        }
    }
    for (const auto& [key, value] : device) {
        if (!detail::nearest(key.str(), std::array{"model"}).empty()) {
            refuse_node(value, key.str(), "no such key belongs here; did you mean 'model'?");
        }
    }
    refuse_node(device, "model", "a device needs one" + detail::suggestion_for("", names));
}

}  // namespace sluice::rig
