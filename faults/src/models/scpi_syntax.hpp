// The headers, words and numbers of SCPI, as an instrument reads and writes them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::detail::scpi_syntax {

// One word of a pattern, in capitals.
struct Mnemonic {
    explicit Mnemonic(std::string_view spelling, bool is_optional = false);

    [[nodiscard]] bool matches(std::string_view word) const;

    std::string short_form;
    std::string long_form;
    bool optional;
};

using Pattern = std::vector<Mnemonic>;

Pattern parse_pattern(std::string_view text);
bool matches(std::span<const Mnemonic> pattern, std::span<const std::string> words);

// Splits at each separator that is outside quotes, and trims the parts.
std::vector<std::string> split(std::string_view text, char separator);
std::string in_capitals(std::string_view text);

// Reads a decimal number from the front of the text, and leaves the rest.
std::optional<double> take_number(std::string_view& text);
std::string number_text(double value);

}  // namespace sluice::detail::scpi_syntax
