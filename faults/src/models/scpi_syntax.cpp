#include "scpi_syntax.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>

#include <sluice/result.hpp>

namespace sluice::detail::scpi_syntax {

namespace {

// Those of <cctype> depend on the locale.
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return std::string{text.substr(0, text.find_last_not_of(blanks) + 1)};
}

}  // namespace

Mnemonic::Mnemonic(std::string_view spelling, bool is_optional)
    : short_form(spelling), long_form(in_capitals(spelling)), optional(is_optional) {
    const auto is_allowed = [](char letter) { return is_capital(letter) || is_digit(letter) || letter == '_'; };
    if (spelling.empty() || !(is_capital(spelling[0]) || spelling[0] == '*') ||
        !std::ranges::all_of(long_form.substr(1), is_allowed)) {
        throw Misuse("'" + std::string{spelling} +
                     "' is no SCPI word: write its short form in capitals, as in VOLTage");
    }
    std::erase_if(short_form, is_small);
}

bool Mnemonic::matches(std::string_view word) const {
    const std::string given = in_capitals(word);
    const std::string with_suffix = given.empty() || is_digit(given.back()) ? given : given + "1";
    return given == short_form || given == long_form || with_suffix == short_form || with_suffix == long_form;
}

Pattern parse_pattern(std::string_view text) {
    Pattern pattern;
    bool in_brackets = false;
    bool is_balanced = true;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find_first_of("[]:", at), text.size());
        if (end > at) {
            pattern.emplace_back(text.substr(at, end - at), in_brackets);
        }
        if (end < text.size() && text[end] != ':') {
            is_balanced = is_balanced && in_brackets == (text[end] == ']');
            in_brackets = text[end] == '[';
        }
        at = end + 1;
    }
    if (!is_balanced || in_brackets || std::ranges::all_of(pattern, &Mnemonic::optional)) {
        throw Misuse("the SCPI pattern '" + std::string{text} + "' needs brackets in pairs, and a word outside them");
    }
    return pattern;
}

bool matches(std::span<const Mnemonic> pattern, std::span<const std::string> words) {
    if (pattern.empty()) {
        return words.empty();
    }
    return (!words.empty() && pattern[0].matches(words[0]) && matches(pattern.subspan(1), words.subspan(1))) ||
           (pattern[0].optional && matches(pattern.subspan(1), words));
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    char quote = 0;
    std::size_t start = 0;
    for (std::size_t at = 0; at <= text.size(); ++at) {
        if (at == text.size() || (quote == 0 && text[at] == separator)) {
            parts.push_back(trimmed(text.substr(start, at - start)));
            start = at + 1;
        } else if (text[at] == quote) {
            quote = 0;
        } else if (quote == 0 && (text[at] == '"' || text[at] == '\'')) {
            quote = text[at];
        }
    }
    return parts;
}

std::string in_capitals(std::string_view text) {
    std::string capitals{text};
    for (char& letter : capitals) {
        letter = is_small(letter) ? static_cast<char>(letter - 'a' + 'A') : letter;
    }
    return capitals;
}

std::optional<double> take_number(std::string_view& text) {
    const bool is_negative = text.starts_with('-');
    const std::string_view digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
    if (digits.empty() || !(is_digit(digits[0]) || digits[0] == '.')) {
        return std::nullopt;
    }
    double value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error == std::errc::invalid_argument) {
        return std::nullopt;
    }
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    value = error == std::errc{} ? value : HUGE_VAL;
    return is_negative ? -value : value;
}

std::string number_text(double value) {
    // The standard sets these numbers aside for what is no number, and for infinity.
    if (!std::isfinite(value)) {
        return std::isnan(value) ? "9.91E+37" : value > 0 ? "9.9E+37" : "-9.9E+37";
    }
    std::array<char, 32> text{};
    constexpr int digits = 15;
    const char* const end =
        std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, digits).ptr;
    return in_capitals({text.data(), end});
}

}  // namespace sluice::detail::scpi_syntax
