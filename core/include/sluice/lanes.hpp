// Lanes set how much runs at once. They are not locks: an application must stay correct with every lane made wider.
//
//     enum class Lanes { Any, Optics };
//     constexpr auto lane_catalog(Lanes) {  // beside the enum, where argument-dependent look-up finds it
//         return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"),
//                                    sluice::concurrent(Lanes::Optics, "optics", 2).queue(96)};
//     }
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <sluice/detail/type_name.hpp>
#include <sluice/name.hpp>

namespace sluice {

namespace detail {

struct LaneShape {
    Name name;
    bool bounded = false;
    bool is_default = false;
    std::int64_t width = 0;
    std::int64_t queue_limit = 1024;
    std::int64_t aging = 16;
};

}  // namespace detail

/// One line of a catalog. Make it with `serial`, `concurrent`, `unbounded` or `default_lane`.
template <class Enum>
    requires std::is_enum_v<Enum>
struct Lane {
    Enum id;
    detail::LaneShape shape;

    /// How many jobs may wait for a slot; one more answers `Exhausted`. Without this, 1,024.
    [[nodiscard]] constexpr Lane queue(std::int64_t limit) const {
        Lane changed = *this;
        changed.shape.queue_limit = limit;
        return changed;
    }

    /// A queued job gains one level of priority for every `turns` jobs that leave the queue for a slot before it, so
    /// that none starves. From 1 to 255, or 0 for priorities that never age. Without this, 16.
    [[nodiscard]] constexpr Lane aging(std::int64_t turns) const {
        Lane changed = *this;
        changed.shape.aging = turns;
        return changed;
    }
};

/// At most `width` jobs hold a slot, each from admission until it settles. The rest queue.
template <class Enum>
constexpr Lane<Enum> concurrent(Enum id, Name name, std::int64_t width) {
    return {id, {.name = name, .bounded = true, .width = width}};
}

/// One job at a time. A job on it that submits to it gets `SelfLane`.
template <class Enum>
constexpr Lane<Enum> serial(Enum id, Name name) {
    return concurrent(id, name, 1);
}

/// Jobs start without queueing.
template <class Enum>
constexpr Lane<Enum> unbounded(Enum id, Name name) {
    return {id, {.name = name}};
}

/// Unbounded, and the lane of every job that says `using lanes = Enum;`. A catalog has exactly one.
template <class Enum>
constexpr Lane<Enum> default_lane(Enum id, Name name) {
    return {id, {.name = name, .is_default = true}};
}

template <class Enum, std::size_t Size>
struct LaneCatalog {
    std::array<Lane<Enum>, Size> lanes;

    constexpr explicit LaneCatalog(std::same_as<Lane<Enum>> auto... each) : lanes{each...} {}
};

template <class Enum, class... Rest>
LaneCatalog(Lane<Enum>, Rest...) -> LaneCatalog<Enum, 1 + sizeof...(Rest)>;

namespace detail {

// The address of `shapes` identifies a catalog.
struct LaneDeclaration {
    std::span<const LaneShape> shapes;
    std::string_view name;
};

template <class Enum>
struct Catalog {
    static_assert(
        requires { lane_catalog(Enum{}).lanes; },
        "Define `constexpr auto lane_catalog(TheEnum)` beside the enum, returning a sluice::LaneCatalog.");

    static constexpr auto lanes = lane_catalog(Enum{}).lanes;

    static constexpr std::size_t count(auto matches) {
        std::size_t found = 0;
        for (const auto& lane : lanes) {
            found += matches(lane) ? 1 : 0;
        }
        return found;
    }

    static constexpr std::uint32_t index(auto matches) {
        std::uint32_t at = 0;
        while (at < lanes.size() && !matches(lanes[at])) {
            ++at;
        }
        return at;
    }

    static constexpr auto is_default = [](const auto& lane) { return lane.shape.is_default; };
    static constexpr auto has_id(Enum id) {
        return [id](const auto& lane) { return lane.id == id; };
    }

    static_assert(count(is_default) > 0, "A catalog needs a default lane: add one sluice::default_lane(id, name).");
    static_assert(count(is_default) < 2,
                  "A catalog has only one default lane: declare the others with sluice::unbounded(id, name).");
    static_assert(count([](const auto& lane) { return lane.shape.bounded && lane.shape.width < 1; }) == 0,
                  "A lane's width is at least 1: give sluice::concurrent a positive width, or use sluice::unbounded.");
    static_assert(count([](const auto& lane) { return lane.shape.queue_limit < 0; }) == 0,
                  "A queue's length cannot be negative: write .queue(0) for a lane where no job waits.");
    static_assert(count([](const auto& lane) { return lane.shape.aging < 0 || lane.shape.aging > 255; }) == 0,
                  "A lane's aging is from 1 to 255 turns: write .aging(0) for priorities that never age.");
    static_assert(count([](const auto& lane) { return count(has_id(lane.id)) > 1; }) == 0,
                  "A catalog names each enumerator once: remove the second line for it.");

    static constexpr auto shapes = [] {
        std::array<LaneShape, lanes.size()> all{};
        for (std::size_t at = 0; at < all.size(); ++at) {
            all[at] = lanes[at].shape;
        }
        return all;
    }();
};

}  // namespace detail

/// The enum's catalog, for `Builder::declare`.
template <class Enum>
constexpr detail::LaneDeclaration lanes() {
    return {detail::Catalog<Enum>::shapes, detail::type_name<Enum>()};
}

}  // namespace sluice
