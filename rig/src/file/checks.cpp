// Reads one [[check]].
#include <fmt/format.h>

#include <cmath>

#include "readers.hpp"

namespace sluice::rig {

namespace {

std::string known_device(const Rig& rig, const std::string& name, const toml::node& where, std::string_view key) {
    detail::SeenNames::Names names;
    std::ranges::for_each(rig.devices, [&](const RigDevice& device) { names.insert(device.name); });
    if (!names.contains(name)) {
        refuse_node(where, key, "there is no device '" + name + "'" + detail::suggestion_for(name, names));
    }
    return name;
}

Condition condition_in(const std::string& device, std::string_view part, const toml::node& wanted) {
    Condition condition{device, std::string{part}, wanted.source().begin.line};
    if (const toml::table* const source = wanted.as_table()) {
        const ScriptTable bounds{*source, {"least", "most"}};
        condition.least = bounds.number("least");
        condition.most = bounds.number("most");
    } else if (const toml::array* const values = wanted.as_array()) {
        std::ranges::transform(*values, std::back_inserter(condition.values),
                               [&](const toml::node& one) { return value_in(one, part); });
    } else {
        condition.values = {value_in(wanted, part)};
    }
    if (condition.values.empty() && !(condition.least.value_or(-HUGE_VAL) <= condition.most.value_or(HUGE_VAL) &&
                                      (condition.least || condition.most))) {
        refuse_node(wanted, part, "it takes a value, a list of values, or bounds such as { least = 0, most = 5 }");
    }
    return condition;
}

// Without a `device`, each part begins with its device's name: { laser.output = "ON" }.
std::vector<Condition> conditions_at(const ScriptTable& table, std::string_view key, const Rig& rig) {
    std::vector<Condition> conditions;
    for (const auto& [name, wanted] : table_at(table, key)) {
        if (table.has("device")) {
            conditions.push_back(condition_in(known_device(rig, table.name("device"), *table.value("device"), "device"),
                                              name.str(), wanted));
            continue;
        }
        if (!wanted.is_table()) {
            table.refuse("device",
                         "the check needs one, unless each part names its own, as in { laser.output = \"ON\" }");
        }
        for (const auto& [part, value] : *wanted.as_table()) {
            conditions.push_back(
                condition_in(known_device(rig, std::string{name.str()}, wanted, name.str()), part.str(), value));
        }
    }
    if (conditions.empty()) {
        table.refuse(key, "it is empty, so it would check nothing");
    }
    return conditions;
}

Check own_check(const ScriptTable& table) {
    const std::string wanted = table.name("own");
    const auto found = own_checks().find(wanted);
    if (found == own_checks().end()) {
        detail::SeenNames::Names names;
        std::ranges::for_each(own_checks(), [&](const auto& check) { names.insert(check.first); });
        table.refuse("own",
                     "this program has no SLUICE_RIG_CHECK '" + wanted + "'" + detail::suggestion_for(wanted, names));
    }
    return {.kind = Check::Kind::Own, .name = wanted, .add_own = found->second};
}

}  // namespace

std::vector<Check> read_check(const toml::table& source, const Rig& rig) {
    using enum Check::Kind;
    const ScriptTable table{
        source,
        {"name", "device", "at-end", "always", "never", "for-longer-than", "output-never", "output-has", "own"}};
    const std::string name =
        table.has("name") ? table.name("name") : fmt::format("the check on line {}", source.source().begin.line);
    std::vector<Check> checks;
    for (const auto& [key, kind] : {std::pair{"at-end", AtEnd}, {"always", Always}, {"never", Never}}) {
        if (table.has(key)) {
            checks.push_back({kind, name, conditions_at(table, key, rig), table.duration("for-longer-than")});
        }
    }
    if (table.has("for-longer-than") && (!table.has("never") || table.duration("for-longer-than") < Duration{})) {
        table.refuse("for-longer-than", "it goes with `never`, and is zero or more");
    }
    if (table.has("device") && checks.empty()) {
        table.refuse("device", "a check of a device has at-end, always or never");
    }
    for (const auto& [key, kind] : {std::pair{"output-never", OutputNever}, {"output-has", OutputHas}}) {
        for (const toml::node* const text : table.elements(key)) {
            if (checks.emplace_back(Check{.kind = kind, .name = name, .text = table.text_in(*text, key)})
                    .text.empty()) {
                table.refuse(key, "it is empty, so it would check nothing");
            }
        }
    }
    if (table.has("own")) {
        checks.push_back(own_check(table));
    }
    if (checks.empty()) {
        table.refuse("", "a check has at-end, always, never, output-never, output-has or own");
    }
    return checks;
}

}  // namespace sluice::rig
