// One line of a text protocol, such as "X MOVE 1200", for models and their drivers.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice::models {

/// It borrows the line.
class Words {
public:
    explicit Words(std::string_view line) : rest_(line) {}

    /// Takes the next word; empty at the end.
    std::string_view next() {
        const std::string_view word = rest_.substr(0, rest_.find(' '));
        rest_.remove_prefix(std::min(rest_.size(), word.size() + 1));
        return word;
    }

    /// Takes the next word, and gives it if it is a whole number of at most 32 bits.
    std::optional<std::int64_t> number() {
        const std::string_view word = next();
        std::int32_t value = 0;
        const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
        return error == std::errc{} && end == word.end() ? std::optional<std::int64_t>{value} : std::nullopt;
    }

    [[nodiscard]] std::string_view rest() const { return rest_; }

private:
    std::string_view rest_;
};

}  // namespace sluice::models
