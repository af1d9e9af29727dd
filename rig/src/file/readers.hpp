// What the parts of the rig file's reader share. Each function throws ScriptError.
#pragma once

#include "rig.hpp"

namespace sluice::rig {

using detail::ScriptTable;

// values.cpp

// Text, a number or a truth value, as the state of a device holds it.
// Empty if the value is one of those, and else why it is refused.
std::string why_impossible(const std::string& value, const std::set<std::string>& only);
std::string value_in(const toml::node& node, std::string_view key);
std::int64_t whole_in(const toml::node& node, std::string_view key, std::int64_t least, std::int64_t most);
std::optional<std::int64_t> whole_at(const ScriptTable& table, std::string_view key, std::int64_t least,
                                     std::int64_t most);
// Empty if the key is not there.
const toml::table& table_at(const ScriptTable& table, std::string_view key);
// The index of the word that was typed, in any spelling.
std::size_t choice_at(const ScriptTable& table, std::string_view key, const std::vector<std::string_view>& words);
[[noreturn]] void refuse_node(const toml::node& node, std::string_view key, const std::string& reason);

// models.cpp

struct ModelSource {
    const ScriptTable& table;
    const Wire& wire;
    const std::string& folder;
};

struct ModelKind {
    std::vector<std::string_view> keys;
    std::function<Model(const ModelSource&)> read;
};

// By the `model` of a device's table.
ModelKind model_kind_of(const toml::table& device);

// dialogues.cpp
ModelKind dialogue_kind();

// checks.cpp
std::vector<Check> read_check(const toml::table& source, const Rig& rig);

}  // namespace sluice::rig
