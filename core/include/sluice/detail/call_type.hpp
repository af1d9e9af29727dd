// A user's call and driver as a resident sees them, and the mistakes in them that do not compile (contract D3).
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sluice/detail/has_member.hpp>
#include <sluice/detail/type_name.hpp>
#include <sluice/device_error.hpp>
#include <sluice/name.hpp>
#include <sluice/time.hpp>

namespace sluice {
class Scope;
enum class Urgency : std::uint8_t;
}  // namespace sluice

namespace sluice::detail {

struct CallType {
    Name name;
    std::optional<Duration> timeout{};
    Urgency urgency{};
    bool query = false;
};

// Defines `Name::read(call)`, which gives the member of that name, or what it returns if it is a function.
#define SLUICE_DETAIL_CALL_SETTING(Name, member)                                                             \
    SLUICE_DETAIL_HAS_MEMBER(Names##Name, member);                                                           \
    struct Name {                                                                                            \
        template <class Call>                                                                                \
        static constexpr bool is_named = Names##Name<Call>;                                                  \
        template <class Call>                                                                                \
        static constexpr bool is_static = requires { requires std::is_pointer_v<decltype(&Call::member)>; }; \
        static constexpr auto read(const auto& call) -> decltype(call.member()) { return call.member(); }    \
        static constexpr auto read(const auto& call)                                                         \
            -> std::remove_reference_t<decltype((call.member))>& requires(!requires { call.member(); }) {    \
                return call.member;                                                                          \
            }                                                                                                \
    }

SLUICE_DETAIL_CALL_SETTING(CallName, name);
SLUICE_DETAIL_CALL_SETTING(CallTimeout, timeout);
SLUICE_DETAIL_CALL_SETTING(CallUrgency, urgency);
SLUICE_DETAIL_CALL_SETTING(CallQuery, query);

template <class Setting, class Call>
using SettingOf = std::remove_cvref_t<decltype(Setting::read(std::declval<const Call&>()))>;

// A member that shares a setting's name may be plain data for the driver. That includes constant text, such as
// `query = "*IDN?"`.
template <class Setting, class Call>
concept IsNoSetting =
    !Setting::template is_named<Call> || std::convertible_to<SettingOf<Setting, Call>, std::string_view> ||
    (requires { typename SettingOf<Setting, Call>; } && !Setting::template is_static<Call>);

template <class Call>
CallType describe_call([[maybe_unused]] const Call& call) {
    static constexpr Name name{name_of<Call>()};
    CallType type{.name = name};
    if constexpr (!HasStaticName<Call> && CallName::is_static<Call>) {
        if constexpr (requires { requires std::convertible_to<SettingOf<CallName, Call>, std::string_view>; }) {
            static const auto& text = CallName::read(call);
            type.name = Name{text};
        }
    }

    if constexpr (requires { typename std::bool_constant<Call::timeout == Duration{}>; }) {
        static_assert(Duration{Call::timeout} > Duration{}, "A call's timeout must be positive.");
        type.timeout = Call::timeout;
    } else if constexpr (requires { type.timeout = CallTimeout::read(call); }) {
        type.timeout = CallTimeout::read(call);
        type.timeout = type.timeout > Duration{} ? type.timeout : std::nullopt;
    } else {
        static_assert(IsNoSetting<CallTimeout, Call>,
                      "This call's timeout cannot be read: write a public `static constexpr auto timeout = 30s;`, or "
                      "rename the member.");
    }

    if constexpr (requires { requires std::same_as<SettingOf<CallUrgency, Call>, Urgency>; }) {
        type.urgency = CallUrgency::read(call);
    } else {
        static_assert(!CallUrgency::is_named<Call>,
                      "This call's urgency cannot be read: write a public `static constexpr auto urgency = "
                      "sluice::Urgency::...;`, or rename the member.");
    }

    if constexpr (requires { requires std::same_as<SettingOf<CallQuery, Call>, bool>; }) {
        type.query = CallQuery::read(call);
    } else if constexpr (requires {
                             typename std::enable_if_t<!std::is_pointer_v<decltype(+Call::query)>,
                                                       std::bool_constant<Call::query>>;
                         }) {
        type.query = Call::query;
    } else {
        static_assert(IsNoSetting<CallQuery, Call>,
                      "This call's query cannot be read: write a public `static constexpr bool query = true;`, or "
                      "rename the member.");
    }
    return type;
}

using DriverHook = DeviceResult<> (*)(void* driver, Scope& scope);

struct DriverType {
    std::function<std::shared_ptr<void>()> make;
    DriverHook resynchronise = nullptr;
    DriverHook set_up = nullptr;
    DriverHook listen = nullptr;
    DriverHook shut_down = nullptr;
};

SLUICE_DETAIL_HAS_MEMBER(NamesSetUp, set_up);
SLUICE_DETAIL_HAS_MEMBER(NamesListen, listen);
SLUICE_DETAIL_HAS_MEMBER(NamesShutDown, shut_down);

template <class Driver>
DriverType describe_driver(std::function<std::shared_ptr<void>()> make) {
    DriverType type{.make = std::move(make)};
    if constexpr (requires(Driver& driver, Scope& scope) {
                      { driver.resynchronise(scope) } -> std::convertible_to<DeviceResult<>>;
                  }) {
        type.resynchronise = [](void* driver, Scope& scope) -> DeviceResult<> {
            return static_cast<Driver*>(driver)->resynchronise(scope);
        };
    } else {
        static_assert(sizeof(Driver) == 0,
                      "A driver needs `sluice::DeviceResult<> resynchronise(sluice::Scope&)`, which makes sure that no "
                      "reply to an "
                      "abandoned request can be taken for the next one's.");
    }
    if constexpr (requires(Driver& driver, Scope& scope) {
                      { driver.set_up(scope) } -> std::convertible_to<DeviceResult<>>;
                  }) {
        type.set_up = [](void* driver, Scope& scope) -> DeviceResult<> {
            return static_cast<Driver*>(driver)->set_up(scope);
        };
    } else {
        static_assert(
            !NamesSetUp<Driver> && !requires(Driver& driver, Scope& scope) { driver.set_up(scope); },
            "This set_up has the wrong signature: write a public `sluice::DeviceResult<> set_up(sluice::Scope&)`.");
    }
    if constexpr (requires(Driver& driver, Scope& scope) {
                      { driver.listen(scope) } -> std::convertible_to<DeviceResult<>>;
                  }) {
        type.listen = [](void* driver, Scope& scope) -> DeviceResult<> {
            return static_cast<Driver*>(driver)->listen(scope);
        };
    } else {
        static_assert(
            !NamesListen<Driver> && !requires(Driver& driver, Scope& scope) { driver.listen(scope); },
            "This listen has the wrong signature: write a public `sluice::DeviceResult<> listen(sluice::Scope&)`.");
    }
    if constexpr (requires(Driver& driver, Scope& scope) {
                      { driver.shut_down(scope) } -> std::convertible_to<DeviceResult<>>;
                  }) {
        type.shut_down = [](void* driver, Scope& scope) -> DeviceResult<> {
            return static_cast<Driver*>(driver)->shut_down(scope);
        };
    } else {
        static_assert(
            !NamesShutDown<Driver> && !requires(Driver& driver, Scope& scope) { driver.shut_down(scope); },
            "This shut_down has the wrong signature: write a public `sluice::DeviceResult<> "
            "shut_down(sluice::Scope&)`.");
    }
    return type;
}

}  // namespace sluice::detail
