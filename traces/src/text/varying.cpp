#include "text/varying.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace sluice::detail {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";

bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }
bool is_hex(char letter) { return is_decimal(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'f'); }

// Linux puts a process's heap, stacks and code just below 2^47 or 2^48, and on a few machines just below 2^39.
bool is_address(std::string_view digits, bool after_0x) {
    const auto lies_from = [&](unsigned lowest_bit, int base) {
        std::uint64_t value = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
        return error == std::errc{} && end == digits.end() && value >> lowest_bit != 0 && value >> 48U == 0;
    };
    return after_0x ? lies_from(36, 16) : lies_from(46, 16) || lies_from(46, 10);
}

std::size_t end_of_run(std::string_view text, std::size_t from, std::string_view digits) {
    return std::min(text.find_first_not_of(digits, from), text.size());
}

// The length of a whole word such as "0a3f" or "c4" at the start, or 0. A short one that begins with a capital may be a
// name, such as well "B12".
std::size_t bare_hex_length(std::string_view text) {
    const std::string_view word = text.substr(0, end_of_run(text, 0, hex_digits));
    const std::string_view rest = text.substr(word.size());
    const bool is_whole = rest.empty() || !is_letter(rest.front());
    const bool is_mixed = std::ranges::any_of(word, is_decimal) && !std::ranges::all_of(word, is_decimal);
    const bool has_exponent = rest.starts_with('-') || rest.starts_with('+');
    const bool may_be_a_name = word.size() < 4 && !word.empty() && word.front() >= 'A' && word.front() <= 'F';
    return is_mixed && (word.size() >= 6 || (is_whole && !has_exponent && !may_be_a_name)) ? word.size() : 0;
}

// How long the number is that the text begins with, or 0.
std::size_t number_length(std::string_view text, bool begins_word) {
    const auto digit_at = [&](std::size_t at) { return at < text.size() && is_decimal(text[at]); };
    if (text.starts_with("0x") || text.starts_with("0X")) {
        return end_of_run(text, 2, hex_digits);
    }
    if (const std::size_t end = begins_word ? bare_hex_length(text) : 0; end > 0) {
        return end;
    }
    std::size_t end = begins_word && text.starts_with('-') ? 1 : 0;
    if (!digit_at(end)) {
        return 0;
    }
    end = end_of_run(text, end, decimal_digits);
    for (const std::string_view mark : {".", "e-", "e+"}) {
        if (text.substr(end).starts_with(mark) && digit_at(end + mark.size())) {
            end = end_of_run(text, end + mark.size(), decimal_digits);
        }
    }
    return end;
}

}  // namespace

std::optional<std::string> without_addresses(std::string_view text) {
    std::optional<std::string> masked;
    std::size_t copied = 0;
    // Every event with a text comes here, so this samples letters at a stride that is too short for an address to fit
    // between.
    for (std::size_t at = fewest_address_digits - 1; at < text.size(); at += fewest_address_digits) {
        if (!is_hex(text[at])) {
            continue;
        }
        std::size_t begin = at;
        while (begin > 0 && is_hex(text[begin - 1])) {
            --begin;
        }
        while (at < text.size() && is_hex(text[at])) {
            ++at;
        }
        if (at - begin >= fewest_address_digits &&
            is_address(text.substr(begin, at - begin), text.substr(0, begin).ends_with("0x"))) {
            (masked ? *masked : masked.emplace()).append(text.substr(copied, begin - copied)).append("#");
            copied = at;
        }
    }
    if (masked) {
        *masked += text.substr(copied);
    }
    return masked;
}

std::string without_numbers(std::string_view text) {
    std::string masked;
    for (bool begins_word = true; !text.empty();) {
        const std::size_t length = number_length(text, begins_word);
        const char letter = length > 0 ? '#' : text.front();
        masked += letter;
        begins_word = length == 0 && !is_letter(letter);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return masked;
}

std::string_view first_word_of(std::string_view request) {
    const std::string_view opening = request.substr(0, 16);
    const std::string_view::iterator start = std::ranges::find_if(opening, is_letter);
    return {start, std::find_if_not(start, opening.end(), is_letter)};
}

bool same_caption(EventKind kind, const Caption& left, const Caption& right) {
    const auto alike = [](std::string_view one, std::string_view other) {
        const std::optional<std::string> masked = one != other ? without_addresses(one) : std::nullopt;
        return masked ? masked == without_addresses(other) : one == other;
    };
    return has_wire_bytes(kind) ? left == right
                                : alike(left.name.text(), right.name.text()) &&
                                      (kind == EventKind::Waiting || alike(left.text, right.text));
}

}  // namespace sluice::detail
