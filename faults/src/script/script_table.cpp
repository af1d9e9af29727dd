#include "script_table.hpp"

#include <algorithm>
#include <charconv>

#include "text/parse_duration.hpp"

namespace sluice::detail {

std::string plain_spelling(std::string_view typed) {
    std::string plain;
    bool gap = false;
    char before = ' ';
    for (const char letter : typed) {
        if (std::string_view{" \t_-"}.contains(letter)) {
            gap = true;
        } else {
            const bool hump = before >= 'a' && before <= 'z' && lower_case(letter) != letter;
            plain += (std::exchange(gap, false) || hump) && !plain.empty() ? "-" : "";
            plain += lower_case(letter);
        }
        before = letter;
    }
    return plain;
}

ScriptTable::ScriptTable(const toml::table& table, const std::vector<std::string_view>& keys) {
    lines_[""] = {std::max<std::uint32_t>(table.source().begin.line, 1), ""};
    std::map<std::string, std::string_view> meanings;
    SeenNames::Names known;
    for (std::string_view spellings : keys) {
        const std::string_view own = spellings.substr(0, spellings.find(' '));
        while (!spellings.empty()) {
            const std::string spelling{spellings.substr(0, spellings.find(' '))};
            spellings.remove_prefix(std::min(spellings.size(), spelling.size() + 1));
            meanings[spelling] = own;
            known.insert(spelling);
        }
    }
    for (const auto& [key, value] : table) {
        const std::uint32_t line = key.source().begin.line;
        const auto meaning = meanings.find(plain_spelling(key.str()));
        if (meaning == meanings.end()) {
            throw_script_error(line, key.str(), "no such key belongs here" + suggestion_for(key.str(), known));
        }
        const auto [entry, is_new] = lines_.try_emplace(std::string{meaning->second}, line, std::string{key.str()});
        if (!is_new) {
            throw_script_error(line, key.str(),
                               "it means the same as '" + entry->second.typed + "' on line " +
                                   std::to_string(entry->second.line) + ": keep one spelling");
        }
        values_.emplace(meaning->second, &value);
    }
}

void ScriptTable::refuse(std::string_view key, std::string_view reason) const {
    const auto found = lines_.find(key);
    const bool given = found != lines_.end();
    throw_script_error(given ? found->second.line : lines_.at("").line, given ? found->second.typed : key, reason);
}

std::vector<const toml::node*> ScriptTable::elements(std::string_view key) const {
    std::vector<const toml::node*> nodes;
    if (const auto found = values_.find(key); found != values_.end()) {
        if (const toml::array* const array = found->second->as_array()) {
            std::ranges::transform(*array, std::back_inserter(nodes), [](const toml::node& node) { return &node; });
        } else {
            nodes.push_back(found->second);
        }
    }
    return nodes;
}

std::string ScriptTable::text_in(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) {
        refuse(key, node.is_array() ? "it takes one value, not a list" : "it takes text, in quotes");
    }
    return node.as_string()->get();
}

std::string ScriptTable::text(std::string_view key) const {
    return has(key) ? text_in(*values_.find(key)->second, key) : "";
}

const toml::node* ScriptTable::value(std::string_view key) const {
    return has(key) ? values_.find(key)->second : nullptr;
}

bool ScriptTable::is_hex(std::string_view key) const {
    return has(key) && plain_spelling(lines_.find(key)->second.typed).ends_with("-hex");
}

std::string ScriptTable::bytes(std::string_view key) const {
    return is_hex(key) ? from_hex(key, text(key)) : text(key);
}

std::string ScriptTable::from_hex(std::string_view key, const std::string& digits) const {
    static constexpr std::string_view separators = " \t\r\n,:-";
    std::string spelled;
    for (std::size_t at = 0; (at = digits.find_first_not_of(separators, at)) != std::string::npos; at += 2) {
        at += digits[at] == '0' && lower_case(digits[at + 1]) == 'x' ? 2 : 0;
        const std::string_view pair = std::string_view{digits}.substr(at, 2);
        unsigned char byte = 0;
        if (pair.size() != 2 || std::from_chars(pair.begin(), pair.end(), byte, 16).ptr != pair.end()) {
            refuse(key, "byte " + std::to_string(spelled.size() + 1) + R"( is not two hex digits: write "01 83 0A")");
        }
        spelled += static_cast<char>(byte);
    }
    return spelled;
}

bool ScriptTable::is_word(std::string_view key) const {
    const std::string plain = has(key) && values_.find(key)->second->is_string() ? plain_spelling(text(key)) : "";
    return !plain.empty() && plain.front() >= 'a' && plain.front() <= 'z';
}

std::string ScriptTable::name(std::string_view key) const {
    std::string typed = text(key);
    typed.erase(typed.find_last_not_of(" \t") + 1);
    typed.erase(0, typed.find_first_not_of(" \t"));
    if (has(key) && typed.empty()) {
        refuse(key, "the name is empty: give one, or leave the key out");
    }
    return typed;
}

bool ScriptTable::flag(std::string_view key) const {
    if (has(key) && !values_.find(key)->second->is_boolean()) {
        refuse(key, "it takes true or false, without quotes");
    }
    return has(key) && values_.find(key)->second->value_or(false);
}

std::optional<std::uint64_t> ScriptTable::count(std::string_view key) const {
    if (!has(key)) {
        return std::nullopt;
    }
    const toml::node& node = *values_.find(key)->second;
    const std::int64_t value = node.is_number() ? node.value_or(std::int64_t{0}) : 0;
    if (value < 1) {
        refuse(key, "it takes a whole number from 1 up, without quotes");
    }
    return value;
}

std::optional<double> ScriptTable::number(std::string_view key) const {
    if (!has(key)) {
        return std::nullopt;
    }
    const toml::node& node = *values_.find(key)->second;
    if (!node.is_number()) {
        refuse(key, "it takes a plain number such as 0.05, without quotes");
    }
    return node.is_integer() ? static_cast<double>(node.as_integer()->get()) : node.as_floating_point()->get();
}

Duration ScriptTable::duration_in(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) {
        refuse(key, R"(a duration needs a unit, and quotes: "1.5s" or "250ms")");
    }
    const auto length = parse_duration(node.as_string()->get());
    if (!length) {
        refuse(key, "cannot read \"" + node.as_string()->get().substr(0, 60) + "\": " + length.error());
    }
    return *length;
}

std::optional<Duration> ScriptTable::duration(std::string_view key) const {
    return has(key) ? std::optional{duration_in(*values_.find(key)->second, key)} : std::nullopt;
}

std::optional<Span> ScriptTable::span(std::string_view key) const {
    if (!has(key)) {
        return std::nullopt;
    }
    const std::vector<const toml::node*> ends = elements(key);
    if (ends.empty() || ends.size() > 2) {
        refuse(key, R"(it takes a duration, or a range of two: ["1s", "5s"])");
    }
    return Span{duration_in(*ends.front(), key), duration_in(*ends.back(), key)};
}

std::vector<FaultKind> ScriptTable::kinds(std::string_view key) const {
    std::vector<FaultKind> named;
    for (const toml::node* const node : elements(key)) {
        const std::string typed = text_in(*node, key).substr(0, 60);
        const std::string plain = plain_spelling(typed);
        const std::span<const FaultKind> all = all_fault_kinds();
        const auto kind =
            std::ranges::find(all, plain == "cancel" ? "abort" : plain, [](FaultKind one) { return to_string(one); });
        if (kind == all.end()) {
            SeenNames::Names known;
            for (const FaultKind one : all) {
                known.emplace(to_string(one));
            }
            refuse(key, "there is no kind of fault '" + typed + "'" + suggestion_for(plain, known));
        }
        named.push_back(*kind);
    }
    return named;
}

std::vector<const toml::table*> ScriptTable::tables(std::string_view key) const {
    std::vector<const toml::table*> found;
    for (const toml::node* const node : elements(key)) {
        if (!node->is_table()) {
            refuse(key, "begin each with a line [[" + std::string{key} + "]]");
        }
        found.push_back(node->as_table());
    }
    return found;
}

}  // namespace sluice::detail
