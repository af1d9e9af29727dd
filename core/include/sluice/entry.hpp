// What a journal holds. Any plain struct is a *fact*, and a few optional members make it more:
//
//     struct SetSpeed {
//         int axis;
//         double speed;
//
//         void apply(State& state) const;               // makes it a *transaction*, which builds the state
//         SetSpeed inverse(const State& before) const;  // or `inverse()`; any transaction that takes this one back
//
//         static constexpr auto name = "set-speed";     // else the type's name, with no scope or template arguments
//         static constexpr int version = 2;             // else 1
//         static constexpr bool is_command = true;      // it stays unanswered until it has an outcome
//         using outcome_of = Move;                      // it answers the nearest Move among its causes
//     };
//
// Members are stored in order, by value: integers, enums, float and double, durations, std::string, std::array,
// ordered containers, std::optional, std::variant, pairs, tuples and structs of those. A type with private members, a
// base class or more than 16 members lists them:
//
//     static auto fields(auto& self) { return std::tie(self.axis_, self.speed_); }
//
// `apply` and `inverse` run again at every boot, so they must depend on the entry and the state alone. An `apply` that
// throws must leave the state as it was.
//
// To change a type's members, raise its version, and keep the old struct declared under the old name and version.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/detail/entry_type.hpp>
#include <sluice/position.hpp>

namespace sluice {

namespace detail {
class Log;
}

/// A copy of one entry, of any type. It may outlive its journal.
class Entry {
public:
    /// Journals store these numbers.
    enum class Role : std::uint8_t {
        Plain,
        Outcome,  ///< it answered the command at `subject`
        Undo,     ///< it is the inverse of the transaction at `subject`
        Redo,     ///< it repeats the transaction at `subject`, which had been undone
    };

    Position position;  ///< counts from 1
    std::optional<Position> cause;
    Role role = Role::Plain;
    Position subject;

    [[nodiscard]] std::string_view name() const { return type_->id.name; }
    [[nodiscard]] std::uint32_t version() const { return type_->version; }

    template <class T>
    [[nodiscard]] bool is() const {
        return type_->id.tag == &detail::type_tag<T>;
    }

    /// Its value, if it is a T.
    template <class T>
    [[nodiscard]] std::optional<T> as() const {
        return is<T>() ? detail::decode<T>(bytes_) : std::nullopt;
    }

private:
    friend class detail::Log;

    Entry(const detail::EntryType& type, std::string_view bytes) : type_(&type), bytes_(bytes) {}

    const detail::EntryType* type_;
    std::string bytes_;
};

/// An entry whose type is known.
template <class T>
struct Recorded {
    Position position;
    std::optional<Position> cause;
    T value;
};

/// Narrows undo and redo to some transactions, such as those of one axis. The predicate always gets a transaction as it
/// was first recorded, and must have no side effects.
class Focus {
public:
    /// Every transaction.
    Focus() = default;

    template <std::predicate<const Entry&> Accepts>
    Focus(Accepts accepts) : accepts_(std::move(accepts)) {}

    /// Transactions of these types.
    template <class... Types>
    static Focus on() {
        return [](const Entry& entry) { return (entry.is<Types>() || ...); };
    }

    /// Transactions of these types for which `accepts(value)` is true.
    template <class... Types, class Accepts>
    static Focus on(Accepts accepts) {
        return [accepts](const Entry& entry) { return ((entry.is<Types>() && accepts(*entry.as<Types>())) || ...); };
    }

    [[nodiscard]] bool accepts(const Entry& entry) const { return !accepts_ || accepts_(entry); }

private:
    std::function<bool(const Entry&)> accepts_;
};

}  // namespace sluice
