#include <fmt/format.h>

#include <algorithm>

#include "models/dialogue.hpp"
#include "readers.hpp"

namespace sluice::rig {

void refuse_node(const toml::node& node, std::string_view key, const std::string& reason) {
    detail::throw_script_error(std::max<std::uint32_t>(node.source().begin.line, 1), key, reason);
}

std::string value_in(const toml::node& node, std::string_view key) {
    switch (node.type()) {
        case toml::node_type::string: return node.as_string()->get();
        case toml::node_type::integer: return std::to_string(node.as_integer()->get());
        case toml::node_type::floating_point: return fmt::format("{:#}", node.as_floating_point()->get());
        case toml::node_type::boolean: return node.as_boolean()->get() ? "true" : "false";
        default: refuse_node(node, key, "it takes text, a number, true or false");
    }
}

std::string why_impossible(const std::string& value, const std::set<std::string>& only) {
    std::string list;
    for (const std::string& one : only) {
        if (is_same_value(one, value)) {
            return {};
        }
        list += (list.empty() ? "'" : " or '") + one + "'";
    }
    return "it is never '" + value + "', but only " + list;
}

std::int64_t whole_in(const toml::node& node, std::string_view key, std::int64_t least, std::int64_t most) {
    const std::optional<std::int64_t> value =
        node.is_number() || node.is_boolean() ? node.value<std::int64_t>() : std::nullopt;
    if (!value || *value < least || *value > most || (node.is_boolean() && most != 1)) {
        refuse_node(node, key, fmt::format("it takes a whole number from {} to {}, without quotes", least, most));
    }
    return *value;
}

std::optional<std::int64_t> whole_at(const ScriptTable& table, std::string_view key, std::int64_t least,
                                     std::int64_t most) {
    return table.has(key) ? std::optional{whole_in(*table.value(key), key, least, most)} : std::nullopt;
}

const toml::table& table_at(const ScriptTable& table, std::string_view key) {
    static const toml::table empty;
    if (table.has(key) && !table.value(key)->is_table()) {
        table.refuse(key, R"(it takes a table, such as { name = "value" })");
    }
    return table.has(key) ? *table.value(key)->as_table() : empty;
}

std::size_t choice_at(const ScriptTable& table, std::string_view key, const std::vector<std::string_view>& words) {
    const auto found =
        std::ranges::find(words, table.has(key) ? detail::plain_spelling(table.name(key)) : std::string{words.front()});
    if (found == words.end()) {
        table.refuse(key,
                     "it cannot be that" +
                         detail::suggestion_for(table.name(key), detail::SeenNames::Names(words.begin(), words.end())));
    }
    return found - words.begin();
}

}  // namespace sluice::rig
