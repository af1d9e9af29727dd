// Telemetry: typed rows that any number of subscribers read at their own pace, and that never hold up the publisher.
//
//     struct Hardware { sluice::Streams telemetry; };
//     builder.declare(sluice::streams(&Hardware::telemetry, sluice::stream<Temperature>("temperature", 1024),
//                                     sluice::stream<Spectrum>("spectra", 16).spill_to(disk, 1 << 30)));
//
//     hardware.telemetry.of<Temperature>().publish({.kelvin = 293});
//
//     auto temperatures = hardware.telemetry.of<Temperature>().subscribe();
//     const sluice::Batch<Temperature> batch = SLUICE_TRY(temperatures.read(scope));
//
// Use all of it on the runtime's thread only. Rows belong to one boot; what must survive goes in the journal.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/detail/stream_state.hpp>

namespace sluice {

template <class T>
struct Batch {
    std::uint64_t missed = 0;    ///< how many rows just before these were dropped before the subscriber read them
    std::vector<Row<T>> rows{};  ///< at least one, with consecutive numbers
};

/// One reader's place in a stream. It is move-only, and counts as demand until it is destroyed.
template <std::copyable T>
class Subscription {
public:
    Subscription(std::shared_ptr<detail::StreamState<T>> stream, std::uint64_t from)
        : place_(std::make_shared<Place>(std::move(stream), from)) {}

    /// Waits for a row, and takes up to `most`. A refused wait has taken none. Once the stream's boot has ended, it
    /// gives `Unavailable`. A `most` of 0 throws `Misuse`.
    [[nodiscard]] Result<Batch<T>> read(Scope& scope, std::size_t most = 1024, Site site = Site::here()) {
        const auto place = place_.share();
        detail::StreamState<T>& stream = *place->stream;
        if (most == 0) {
            detail::throw_empty_read(stream.name());
        }
        SLUICE_TRY(stream.approach(scope, site));
        while (!place->ended) {
            const std::uint64_t from = stream.kept_from(place->next);
            if (holds(stream.rows, from) || holds(place->fetched, from)) {
                return place->take(from >= stream.first ? stream.rows : place->fetched, from, most);
            }
            if (from < stream.first) {
                place->fetched = stream.decode_rows(SLUICE_TRY(stream.fetch(scope, from)));
            } else {
                SLUICE_TRY(stream.park(scope, stream.readers, {.site = site}));
                SLUICE_TRY(detail::SyncObject::require_power(scope));
            }
        }
        return std::unexpected(Refusal::Unavailable);
    }

    /// How many published rows this subscription has not yet read or counted as missed.
    [[nodiscard]] std::uint64_t backlog() const { return place_->stream->next - place_->next; }
    /// The sum of `missed` over its batches.
    [[nodiscard]] std::uint64_t missed() const { return place_->missed; }
    /// As `Stream::demand`.
    [[nodiscard]] const Watch<std::size_t>& demand() const { return place_->stream->demand; }

private:
    static bool holds(const std::deque<Row<T>>& rows, std::uint64_t number) {
        return !rows.empty() && number >= rows.front().number && number <= rows.back().number;
    }

    struct Place {
        Place(std::shared_ptr<detail::StreamState<T>> its_stream, std::uint64_t from)
            : stream(std::move(its_stream)), next(from) {
            stream->demand.set(stream->demand.get() + 1);
            stream->places.push_back(&next);
        }

        void orphan() {
            ended = true;
            std::erase(stream->places, &next);
            stream->demand.set(stream->demand.get() - 1);
            stream->readers.wake_all();
        }

        Batch<T> take(const std::deque<Row<T>>& rows, std::uint64_t from, std::size_t most) {
            const std::size_t skipped = from - rows.front().number;
            const auto begin = rows.begin() + static_cast<std::ptrdiff_t>(skipped);
            const auto end = begin + static_cast<std::ptrdiff_t>(std::min(most, rows.size() - skipped));
            Batch<T> batch{.missed = from - next, .rows = {begin, end}};
            next = from + batch.rows.size();
            missed += batch.missed;
            stream->lose(batch.missed);
            return batch;
        }

        std::shared_ptr<detail::StreamState<T>> stream;
        std::uint64_t next;
        std::uint64_t missed = 0;
        std::deque<Row<T>> fetched;  // from the spill
        bool ended = false;
    };

    detail::Owned<Place> place_;
};

/// A handle to one stream. Copies refer to the same stream. It may outlive its boot, and then ignores new rows.
template <std::copyable T>
class Stream {
public:
    explicit Stream(std::shared_ptr<detail::StreamState<T>> state) : state_(std::move(state)) {}

    /// Adds a row. It never waits, and needs no job. When the window is full, its oldest row is spilled or dropped.
    void publish(T value) const {
        detail::StreamState<T>& state = *state_;
        if (state.gone()) {
            return;
        }
        if (state.rows.size() == state.window) {
            if (state.encode_row != nullptr) {
                state.spill(state.first, state.encode_row(state.rows.front()));
            }
            state.rows.pop_front();
            ++state.first;
        }
        state.rows.push_back({state.next, state.now(), std::move(value)});
        ++state.next;
        state.readers.wake_all();
    }

    /// Subscribes from the next row that is published.
    [[nodiscard]] Subscription<T> subscribe() const { return {state_, state_->next}; }

    /// Subscribes from the row with that number, such as 0. Rows from there on that are no longer kept count as missed.
    /// A number that has not been published yet means the next row.
    [[nodiscard]] Subscription<T> subscribe_from(std::uint64_t number) const {
        return {state_, std::min(number, state_->next)};
    }

    /// How many subscriptions there are, so that a source can pause while nobody listens.
    [[nodiscard]] const Watch<std::size_t>& demand() const { return state_->demand; }

    [[nodiscard]] std::uint64_t published() const { return state_->next; }

private:
    std::shared_ptr<detail::StreamState<T>> state_;
};

/// A member of the application's `Resources`, which the boot fills in. It reaches the streams of every catalog.
class Streams {
public:
    Streams() = default;
    explicit Streams(std::shared_ptr<detail::StreamRegistry> registry) : registry_(std::move(registry)) {}

    /// The stream that carries T. If none was declared, it throws `Misuse`.
    template <std::copyable T>
    [[nodiscard]] Stream<T> of() const {
        return Stream<T>{std::static_pointer_cast<detail::StreamState<T>>(
            detail::stream_in(registry_.get(), &detail::type_tag<T>, detail::type_name<T>()))};
    }

private:
    std::shared_ptr<detail::StreamRegistry> registry_;
};

/// One line of a catalog. Make it with `stream`.
template <std::copyable T>
struct [[nodiscard]] StreamLine {
    detail::StreamPlan plan;

    /// Rows that leave the window go to this storage, which never holds more than `limit` bytes. When it is full, the
    /// rows that every subscription has read make room; while that is not possible, later ones are dropped. T must be a
    /// type that the journal could store. The storage is this stream's alone, and each boot empties it. If it holds
    /// anything but spilled rows, the boot is refused and the storage is left as it is.
    ///
    /// It cannot make room while nobody subscribes, or while over 2 MiB or half of `limit` are unread. Rows are also
    /// missed while 4 MiB wait to be written, and if their chunk of 16 KiB cannot be read back. After a write that
    /// fails or takes over a minute, it takes no more rows. A note reports each failure of the storage.
    StreamLine spill_to(std::shared_ptr<Storage> storage, std::int64_t limit) && {
        plan.make = detail::make_spilling_stream<T>;
        plan.spills = true;
        plan.storage = std::move(storage);
        plan.spill_limit = limit;
        return std::move(*this);
    }

    /// The storage must outlive the runtime.
    StreamLine spill_to(Storage& storage, std::int64_t limit) && {
        return std::move(*this).spill_to({std::shared_ptr<void>{}, &storage}, limit);
    }
};

/// A stream that keeps its latest `window` rows in memory.
template <std::copyable T>
StreamLine<T> stream(std::string_view id, std::int64_t window) {
    return {{.id = std::string{id},
             .window = window,
             .type = &detail::type_tag<T>,
             .type_name = detail::type_name<T>(),
             .make = detail::make_stream<T>}};
}

namespace detail {

template <class Resources>
struct StreamCatalog {
    Streams Resources::* member;
    std::vector<StreamPlan> plans;

    Result<void, BootError> install(Services& services, Resources& resources) const {
        resources.*member = Streams{SLUICE_TRY(install_streams(services, plans))};
        return {};
    }
};

}  // namespace detail

/// A catalog, for `Builder::declare`. Catalogs add up. The boot is refused if two streams have the same id or carry the
/// same type, if an id is empty, or if a window holds no rows.
template <class Resources, class... Types>
[[nodiscard]] detail::StreamCatalog<Resources> streams(Streams Resources::* member, StreamLine<Types>... lines) {
    return {member, {std::move(lines.plan)...}};
}

}  // namespace sluice
