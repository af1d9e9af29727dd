// Names of jobs, lanes, properties and whatever jobs wait for.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

namespace sluice {

/// Borrowed text with a hash of its content, so that no step has to read the text again. Any string converts to it.
/// Like a `std::string_view`, it must not outlive that string.
class Name {
public:
    constexpr Name() = default;

    template <class Text>
        requires std::convertible_to<const Text&, std::string_view>
    constexpr Name(const Text& text) : text_(text), hash_(hash_of(text_)) {}

    [[nodiscard]] constexpr std::string_view text() const { return text_; }
    /// The same on every compiler and machine, and 0 for an empty name. Stored traces depend on it.
    [[nodiscard]] constexpr std::uint64_t hash() const { return hash_; }

    friend constexpr bool operator==(const Name& left, const Name& right) { return left.text_ == right.text_; }

private:
    // 64-bit FNV-1a, written out because it has to run at compile time.
    static constexpr std::uint64_t hash_of(std::string_view text) {
        std::uint64_t hash = 0xcbf29ce484222325;
        for (const char byte : text) {
            hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
        }
        return text.empty() ? 0 : hash;
    }

    std::string_view text_;
    std::uint64_t hash_ = 0;
};

}  // namespace sluice
