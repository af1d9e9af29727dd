// Reads the values of one TOML table, as people type them, and names the line and key in each error.
#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/fault_kinds.hpp"
#include "engine/seen_names.hpp"

namespace sluice::detail {

// Lower case, with single hyphens between words: "Drop_Reply", "drop reply" and "DropReply" are "drop-reply".
std::string plain_spelling(std::string_view typed);

class ScriptTable {
public:
    // Each entry of `keys` is a key's main spelling, followed by its aliases, separated by spaces.
    ScriptTable(const toml::table& table, const std::vector<std::string_view>& keys);

    [[nodiscard]] const ScriptLines& lines() const { return lines_; }
    [[noreturn]] void refuse(std::string_view key, std::string_view reason) const;

    [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }
    // Whether it is text that begins with a letter.
    [[nodiscard]] bool is_word(std::string_view key) const;
    [[nodiscard]] std::string text(std::string_view key) const;
    // The text, or the bytes that it spells if the key was typed with "-hex" at its end.
    [[nodiscard]] std::string bytes(std::string_view key) const;
    [[nodiscard]] bool is_hex(std::string_view key) const;
    // The bytes that hex digits under that key spell.
    [[nodiscard]] std::string from_hex(std::string_view key, const std::string& digits) const;
    // Without the blanks around it.
    [[nodiscard]] std::string name(std::string_view key) const;
    [[nodiscard]] bool flag(std::string_view key) const;
    [[nodiscard]] std::optional<std::uint64_t> count(std::string_view key) const;
    [[nodiscard]] std::optional<double> number(std::string_view key) const;
    [[nodiscard]] std::optional<Duration> duration(std::string_view key) const;
    [[nodiscard]] std::optional<Span> span(std::string_view key) const;
    [[nodiscard]] std::vector<FaultKind> kinds(std::string_view key) const;
    // `[key]` gives one, and `[[key]]` each.
    [[nodiscard]] std::vector<const toml::table*> tables(std::string_view key) const;

    // Null if the key is not there.
    [[nodiscard]] const toml::node* value(std::string_view key) const;
    // The value, or each element of it if it is an array.
    [[nodiscard]] std::vector<const toml::node*> elements(std::string_view key) const;
    [[nodiscard]] std::string text_in(const toml::node& node, std::string_view key) const;

private:
    [[nodiscard]] Duration duration_in(const toml::node& node, std::string_view key) const;

    std::map<std::string, const toml::node*, std::less<>> values_;
    ScriptLines lines_;
};

}  // namespace sluice::detail
