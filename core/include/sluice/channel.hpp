// A bounded queue of messages, which says what happens when it is full.
//
//     sluice::Channel<Reading> readings{"readings", 64, sluice::WhenFull::DropOldest};
//     while (const auto reading = SLUICE_TRY(readings.receive(scope))) {
//     }
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <sluice/detail/sync_object.hpp>

namespace sluice {

/// What a full channel does with a new message. Every rule but `Wait` loses one message each time. Each loss is
/// counted, and emitted as a `Lost` event.
enum class WhenFull : std::uint8_t {
    Wait,        ///< `send` waits for room
    Reject,      ///< the new message stays with its sender
    DropOldest,  ///< the new message is queued, and the oldest is dropped
    DropNewest,  ///< the new message is dropped
    Sample,      ///< one new message in every `sample_every` is queued, dropping the oldest; the others are dropped
};

/// What became of a message.
enum class Delivery : std::uint8_t {
    Queued,   ///< or handed to a receiver
    Dropped,  ///< by `DropNewest` or `Sample`
    Full,     ///< by `Reject`, or by `try_send` where `send` would wait; the message was not moved from
    Closed,   ///< the channel is closed; the message was not moved from
};

namespace detail {

// The part of a channel that does not depend on its messages' type.
struct ChannelCore : SyncObject {
    enum class Overflow : std::uint8_t { Keep, Displace, Drop };

    ChannelCore(std::string_view name, std::int64_t its_capacity, WhenFull its_rule, std::int64_t its_sample_every);

    // Decides about a message that finds the channel full, and counts the loss.
    Overflow overflow();
    void orphan() { retire(senders, receivers); }

    std::size_t capacity;
    std::int64_t sample_every;
    std::int64_t overflows = 0;  // overflows since a message was last queued
    WhenFull rule;
    bool closed = false;
    WaitList senders;    // non-empty only while the channel is full
    WaitList receivers;  // non-empty only while the channel is empty
};

}  // namespace detail

/// Any number of jobs may send and receive. Messages leave in the order in which they were queued, each to one
/// receiver, and jobs that wait are served oldest first.
///
/// Use it on the runtime's thread only. It can be moved, also while jobs wait for it. When it is destroyed, they are
/// refused with `Unavailable`.
template <std::move_constructible T>
class Channel {
public:
    /// A capacity or `sample_every` below 1 throws `Misuse`.
    Channel(std::string_view name, std::int64_t capacity, WhenFull rule = WhenFull::Wait,
            std::int64_t sample_every = 10)
        : state_(std::make_shared<State>(name, capacity, rule, sample_every)) {}

    /// A refused wait has sent nothing, and has not moved from the message.
    [[nodiscard]] Result<Delivery> send(Scope& scope, T&& message, Site site = Site::here()) {
        const auto state = state_.share();
        SLUICE_TRY(state->approach(scope, site));
        Offer offer{.message = &message, .delivery = state->put(message)};
        if (offer.delivery == Delivery::Full && state->rule == WhenFull::Wait) {
            offer.delivery = Delivery::Closed;  // unless a receiver takes it first
            SLUICE_TRY(state->park(scope, state->senders, {.parcel = &offer, .site = site}));
        }
        return offer.delivery;
    }

    [[nodiscard]] Result<Delivery> send(Scope& scope, const T& message, Site site = Site::here()) {
        return send(scope, T(message), site);
    }

    /// Never waits, and needs no job: a scenario or a simulated device may call it.
    Delivery try_send(T&& message) { return state_->put(message); }
    Delivery try_send(const T& message) { return try_send(T(message)); }

    /// Gives nothing once the channel is closed and empty. A refused wait has taken no message.
    [[nodiscard]] Result<std::optional<T>> receive(Scope& scope, Site site = Site::here()) {
        const auto state = state_.share();
        SLUICE_TRY(state->approach(scope, site));
        std::optional<T> message = state->take();
        if (!message && !state->closed) {
            SLUICE_TRY(state->park(scope, state->receivers, {.parcel = &message, .site = site}));
        }
        return Result<std::optional<T>>{std::in_place, std::move(message)};
    }

    /// Never waits, and needs no job.
    [[nodiscard]] std::optional<T> try_receive() { return state_->take(); }

    /// Closes the channel. Later sends, and those that are waiting, give `Closed`. Queued messages can still be
    /// received. Calling it again does nothing.
    void close() {
        state_->closed = true;
        state_->senders.wake_all();
        state_->receivers.wake_all();
    }

    [[nodiscard]] bool closed() const { return state_->closed; }
    [[nodiscard]] std::size_t size() const { return state_->queue.size(); }
    [[nodiscard]] std::size_t capacity() const { return state_->capacity; }
    [[nodiscard]] std::uint64_t lost() const { return state_->lost(); }

private:
    struct Offer {
        T* message;
        Delivery delivery;
    };

    // A message is moved before its waiter is woken, so a move that throws leaves that job waiting.
    struct State final : detail::ChannelCore {
        using ChannelCore::ChannelCore;

        Delivery put(T& message) {
            if (closed) {
                return Delivery::Closed;
            }
            if (void* const receiver = receivers.oldest()) {
                static_cast<std::optional<T>*>(receiver)->emplace(std::move(message));
                receivers.wake_one();
                return Delivery::Queued;
            }
            if (queue.size() < capacity) {
                overflows = 0;
            } else if (const Overflow decided = overflow(); decided == Overflow::Displace) {
                queue.pop_front();
            } else {
                return decided == Overflow::Keep ? Delivery::Full : Delivery::Dropped;
            }
            queue.push_back(std::move(message));
            return Delivery::Queued;
        }

        std::optional<T> take() {
            if (queue.empty()) {
                return std::nullopt;
            }
            if (auto* const offer = static_cast<Offer*>(senders.oldest())) {
                queue.push_back(std::move(*offer->message));
                offer->delivery = Delivery::Queued;
                senders.wake_one();
            }
            std::optional<T> message{std::in_place, std::move(queue.front())};
            queue.pop_front();
            return message;
        }

        std::deque<T> queue;
    };

    detail::Owned<State> state_;
};

}  // namespace sluice
