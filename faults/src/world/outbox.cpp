#include "outbox.hpp"

#include "connection.hpp"

namespace sluice::detail {

std::string corrupted(std::string_view bytes, Strike strike, Injector& injector) {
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
      pipe_(executor, actor, [&connection](std::string bytes) {
          bytes.empty() ? connection.carrier.hang_up(connection)
                        : connection.carrier.carry(connection, std::move(bytes));
      }) {}

void Outbox::send(std::string_view reply, const Operation& operation) {
    const auto strike = [&](FaultKind kind) { return injector_.strike(kind, operation); };
    last_reply_ = reply;
    if (!trickling_.empty() || strike(FaultKind::DropReply)) {
        return;
    }
    // A single byte has no start and end to tell apart.
    const auto strike_within = [&](FaultKind kind, std::string_view bytes) {
        return bytes.size() > 1 ? strike(kind) : std::nullopt;
    };
    const auto inside = [&](Strike at, std::string_view bytes) {
        const std::size_t gaps = bytes.size() - 1;
        return 1 + injector_.detail(at, gaps, scale(at.bits, gaps), "where the frame is cut");
    };

    if (const auto trickle = has_datagrams_ ? std::nullopt : strike_within(FaultKind::Trickle, reply)) {
        // Leaving out each byte that equals the last keeps any delimiter from ever being complete.
        trickling_ = reply;
        std::erase(trickling_, reply.back());
        trickling_ = trickling_.empty() ? std::string(1, static_cast<char>(~reply.back())) : trickling_;
        return drip(0, trickle->length);
    }
    std::string bytes{reply};
    if (const auto corrupt = strike(FaultKind::CorruptReply)) {
        bytes = corrupted(bytes, *corrupt, injector_);
    }
    if (const auto cut = strike_within(FaultKind::CutFrame, bytes)) {
        bytes.resize(inside(*cut, bytes));
    }
    const bool twice = strike(FaultKind::DuplicateReply).has_value();
    const Duration delay = strike(FaultKind::LateReply).value_or(Strike{}).length;
    if (has_datagrams_) {
        for (int copies = twice ? 2 : 1; copies > 0; --copies) {
            pipe_.pass_alone(bytes, delay);
        }
        return;
    }
    bytes += twice ? bytes : "";
    if (const auto split = strike_within(FaultKind::SplitFrame, bytes)) {
        const std::size_t at = inside(*split, bytes);
        const Duration first_has_left = delay + connection_.carrier.time_to_send(connection_, at);
        put(bytes.substr(0, at), delay);
        put(bytes.substr(at), first_has_left + split->length);
    } else if (const auto merge = merging_.empty() ? strike(FaultKind::MergeFrames) : std::nullopt) {
        merging_ = std::move(bytes);
        executor_.world.at(actor_, executor_.now() + delay + merge->length, [this, merges = ++merges_] {
            if (merges == merges_ && !merging_.empty()) {
                put({}, {});
            }
        });
    } else {
        put(std::move(bytes), delay);
    }
}

void Outbox::put(std::string bytes, Duration delay) {
    if (!merging_.empty()) {
        bytes.insert(0, std::exchange(merging_, {}));
    }
    pipe_.pass(std::move(bytes), delay);
}

void Outbox::send_unasked(std::string_view text) { put(std::string{text.empty() ? last_reply_ : text}, {}); }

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
