#include "outbox.hpp"

#include "connection.hpp"

namespace sluice::detail {

[[gnu::noinline]] std::string corrupted(std::string_view bytes, Strike strike, Injector& injector) {
    if (!strike.fault->text.empty() || bytes.empty()) {
        return strike.fault->text;
    }
    std::string changed{bytes};
    const std::uint64_t seeded = (scale(strike.bits, bytes.size()) * 8) + (strike.bits % 8);
    const std::uint64_t bit = injector.detail(strike, bytes.size() * 8, seeded, "which bit flips");
    char& byte = changed[bit / 8];
    byte = static_cast<char>(static_cast<unsigned char>(byte) ^ (1U << (bit % 8)));
    return changed;
}

Outbox::Outbox(SimExecutor& executor, Actor& actor, Connection& connection)
    : executor_(executor),
      injector_(executor.extension<Injector>()),
      actor_(actor),
      connection_(connection),
      has_datagrams_(connection.carrier.keeps_datagrams_apart()),
      pipe_(executor, actor, [this](const std::string& bytes) { deliver(bytes); }) {}

void Outbox::send(std::string_view reply, const Operation& operation) {
    last_reply_ = reply;
    if (!trickling_.empty()) {
        return;
    }
    if (injector_.may_strike() || has_datagrams_) {
        return send_past_faults(reply, operation);
    }
    put(reply, {});
}

[[gnu::noinline]] void Outbox::send_past_faults(std::string_view bytes, const Operation& operation) {
    const auto strike = [&](FaultKind kind) { return injector_.strike(kind, operation); };
    if (strike(FaultKind::DropReply)) {
        return;
    }
    // A single byte has no start and end to tell apart.
    const auto strike_within = [&](FaultKind kind) { return bytes.size() > 1 ? strike(kind) : std::nullopt; };
    const auto inside = [&](Strike at) {
        const std::size_t gaps = bytes.size() - 1;
        return 1 + injector_.detail(at, gaps, scale(at.bits, gaps), "where the frame is cut");
    };

    if (const auto trickle = has_datagrams_ ? std::nullopt : strike_within(FaultKind::Trickle)) {
        // Leaving out each byte that equals the last keeps any delimiter from ever being complete.
        trickling_ = bytes;
        std::erase(trickling_, bytes.back());
        trickling_ = trickling_.empty() ? std::string(1, static_cast<char>(~bytes.back())) : trickling_;
        return drip(0, trickle->length);
    }
    std::string changed;
    if (const auto corrupt = strike(FaultKind::CorruptReply)) {
        bytes = changed = corrupted(bytes, *corrupt, injector_);
    }
    if (const auto cut = strike_within(FaultKind::CutFrame)) {
        bytes = bytes.substr(0, inside(*cut));
    }
    const bool twice = strike(FaultKind::DuplicateReply).has_value();
    const Duration delay = strike(FaultKind::LateReply).value_or(Strike{}).length;
    if (has_datagrams_) {
        for (int copies = twice ? 2 : 1; copies > 0; --copies) {
            pipe_.pass_alone(std::string{bytes}, delay);
        }
        return;
    }
    if (twice) {
        bytes = changed = std::string{bytes}.append(bytes);
    }
    if (const auto split = strike_within(FaultKind::SplitFrame)) {
        const std::size_t at = inside(*split);
        const Duration first_has_left = delay + connection_.carrier.time_to_send(connection_, at);
        put(bytes.substr(0, at), delay);
        put(bytes.substr(at), first_has_left + split->length);
    } else if (const auto merge = merging_.empty() ? strike(FaultKind::MergeFrames) : std::nullopt) {
        merging_ = bytes;
        executor_.world.at(actor_, executor_.now() + delay + merge->length, [this, merges = ++merges_] {
            if (merges == merges_ && !merging_.empty()) {
                put({}, {});
            }
        });
    } else {
        put(bytes, delay);
    }
}

void Outbox::put(std::string_view bytes, Duration delay) {
    merging_.empty() && pipe_.is_clear(delay) ? deliver(bytes) : put_in_line(bytes, delay);
}

[[gnu::noinline]] void Outbox::put_in_line(std::string_view bytes, Duration delay) {
    std::string all = std::exchange(merging_, {}).append(bytes);
    if (pipe_.is_clear(delay)) {
        deliver(all);
    } else {
        pipe_.post(delay) = std::move(all);
    }
}

void Outbox::deliver(std::string_view bytes) {
    bytes.empty() ? connection_.carrier.hang_up(connection_) : connection_.carrier.carry(connection_, bytes);
}

void Outbox::send_unasked(std::string_view text) { put(text.empty() ? last_reply_ : text, {}); }

void Outbox::drip(std::size_t at, Duration gap) {
    put(trickling_.substr(at % trickling_.size(), 1), {});
    executor_.world.at(actor_, executor_.now() + gap, [this, at, gap, trickles = trickles_] {
        if (trickles == trickles_) {
            drip(at + 1, gap);
        }
    });
}

void Outbox::hang_up() {
    end_trickle();
    if (!merging_.empty()) {
        put({}, {});
    }
    put({}, {});
}

void Outbox::end_trickle() {
    ++trickles_;
    trickling_.clear();
}

void Outbox::clear() {
    end_trickle();
    merging_.clear();
    pipe_.clear();
}

}  // namespace sluice::detail
