// Sorts one port's events into what the host did and what followed each.
#include <algorithm>
#include <deque>
#include <utility>

#include <sluice/stand_in.hpp>

#include "text/printable.hpp"
#include "traffic.hpp"

namespace sluice {

namespace detail {
namespace {

class TrafficReader final : public EventSink {
public:
    TrafficReader(std::string_view port, const Pairing& pairing, bool starts_midway)
        : traffic_{.port = std::string{port}, .cues = {{}}}, pairing_(pairing), starts_midway_(starts_midway) {}

    void record(const Event& event, const Caption& caption) override {
        const EventKind kind = event.kind;
        if (kind != EventKind::Sent && kind != EventKind::Arrived && kind != EventKind::Connected &&
            kind != EventKind::Disconnected) {
            return;
        }
        ports.emplace(caption.name.text());
        if (caption.name.text() != traffic_.port) {
            return;
        }
        if (starts_midway_ && kind != EventKind::Connected) {
            join_midway(event);
        }
        if (kind == EventKind::Sent) {
            sent(event.time, caption.text);
        } else if (kind == EventKind::Arrived) {
            arrived(event.time, caption.text);
        } else if (kind == EventKind::Connected) {
            connected(event.time);
        } else {
            disconnected(event.time, event.code != 0);
        }
    }

    RecordedTraffic finish() && {
        abandon_frame();
        if (outage_ && last_refusal_) {
            traffic_.pieces[*outage_].outage = Duration::max();
        }
        for (auto& [bytes, request] : traffic_.requests) {
            for (const std::size_t cue : request.cues) {
                const auto& pieces = traffic_.cues[cue].pieces;
                if (std::ranges::any_of(pieces, [&](std::size_t piece) { return !traffic_.pieces[piece].outage; })) {
                    request.last_answered = cue;
                }
            }
        }
        return std::move(traffic_);
    }

    std::set<std::string, std::less<>> ports;

private:
    struct Asked {
        std::size_t cue;
        std::string_view bytes;
    };

    // Bytes of a reply that is not whole yet.
    struct Fragment {
        std::size_t piece;
        std::size_t latest_cue;
    };

    // The connection may be hours older than the first traffic that the recorder kept.
    void join_midway(const Event& first) {
        starts_midway_ = false;
        for (RecordedTraffic::Cue& cue : traffic_.cues) {
            cue.time = first.time;
        }
    }

    std::size_t add_cue(Instant time) {
        traffic_.cues.push_back({time, traffic_.pieces.size(), traffic_.request_count});
        return traffic_.cues.size() - 1;
    }

    std::size_t add_piece(RecordedTraffic::Piece piece, std::size_t cue) {
        traffic_.cues[cue].pieces.push_back(traffic_.pieces.size());
        traffic_.pieces.push_back(std::move(piece));
        return traffic_.pieces.size() - 1;
    }

    void sent(Instant time, std::string_view bytes) {
        open_ = true;
        auto& [key, request] = *traffic_.requests.try_emplace(std::string{bytes}, traffic_.requests.size()).first;
        request.cues.push_back(add_cue(time));
        traffic_.request_sizes.insert(bytes.size());
        ++traffic_.request_count;
        asked_.push_back({request.cues.back(), key});
        // A reply that nothing claims must not cost a look at every request of a long recording.
        if (constexpr std::size_t most_outstanding = 1024; asked_.size() > most_outstanding) {
            asked_.pop_front();
        }
    }

    void arrived(Instant time, std::string_view bytes) {
        open_ = true;
        if (!pairing_.answers) {
            add_piece({time, std::string{bytes}}, traffic_.cues.size() - 1);
            return;
        }
        while (!bytes.empty()) {
            const std::size_t before = frame_.size();
            frame_ += bytes;
            const Framing::Cut cut = pairing_.replies.cut(frame_, before);
            const std::size_t size = cut.taken > before ? cut.taken - before : bytes.size();
            fragments_.push_back({traffic_.pieces.size(), traffic_.cues.size() - 1});
            traffic_.pieces.push_back({time, std::string{bytes.substr(0, size)}});
            bytes.remove_prefix(size);
            if (cut.taken != 0) {
                assign_frame(asker_of(std::string_view{frame_}.substr(0, cut.frame)));
            }
        }
    }

    // Only a request that was sent before the reply began can have caused it.
    [[nodiscard]] std::size_t asker_of(std::string_view reply) const {
        const std::size_t latest = fragments_.front().latest_cue;
        const auto found = std::find_if(asked_.rbegin(), asked_.rend(), [&](const Asked& asked) {
            return asked.cue <= latest && pairing_.answers(asked.bytes, reply);
        });
        return found != asked_.rend() ? found->cue : latest;
    }

    void assign_frame(std::size_t cue) {
        for (const Fragment& fragment : std::exchange(fragments_, {})) {
            traffic_.cues[cue].pieces.push_back(fragment.piece);
        }
        frame_.clear();
    }

    void abandon_frame() {
        if (!fragments_.empty()) {
            assign_frame(fragments_.front().latest_cue);
        }
    }

    // The far side came back some time between the last attempt that failed and this one. The middle leaves the most
    // room for a simulated host, whose timing differs a little.
    void connected(Instant time) {
        if (outage_ && last_refusal_) {
            RecordedTraffic::Piece& piece = traffic_.pieces[*outage_];
            piece.outage = (*last_refusal_ - piece.time) + Duration{(time - *last_refusal_).count() / 2};
        }
        outage_.reset();
        last_refusal_.reset();
        open_ = true;
        traffic_.connections.push_back(add_cue(time));
    }

    void disconnected(Instant time, bool by_host) {
        abandon_frame();
        const std::size_t cue = traffic_.cues.size() - 1;
        if (std::exchange(open_, false)) {
            closed_at_ = time;
            outage_ = by_host ? std::nullopt : std::optional{add_piece({.time = time, .outage = Duration{}}, cue)};
            return;
        }
        // An attempt to connect failed, so the far side has been away since the port was last open.
        if (!outage_) {
            outage_ = add_piece({.time = closed_at_.value_or(traffic_.cues[0].time), .outage = Duration{}}, cue);
        }
        last_refusal_ = time;
    }

    RecordedTraffic traffic_;
    const Pairing& pairing_;
    bool starts_midway_;
    std::deque<Asked> asked_;
    std::string frame_;
    std::vector<Fragment> fragments_;
    bool open_ = false;
    std::optional<std::size_t> outage_;
    std::optional<Instant> closed_at_;
    std::optional<Instant> last_refusal_;
};

}  // namespace
}  // namespace detail

Result<PortRecording, std::string> PortRecording::of(const TraceSource& trace, std::string_view port,
                                                     const Pairing& pairing) {
    detail::TrafficReader reader{port, pairing, trace.header().options.contains("events-dropped")};
    try {
        trace.play(reader);
    } catch (const TraceError& error) {
        return std::unexpected(error.what());
    }
    if (!reader.ports.contains(port)) {
        std::string listed;
        for (const std::string& name : reader.ports) {
            listed += (listed.empty() ? "" : ", ") + name;
        }
        return std::unexpected(printable("the trace has no port \"" + std::string{port} + "\"; it has " +
                                         (listed.empty() ? "none" : listed)));
    }
    return PortRecording{std::make_shared<const detail::RecordedTraffic>(std::move(reader).finish())};
}

Result<PortRecording, std::string> PortRecording::load(const std::string& path, std::string_view port,
                                                       const Pairing& pairing) {
    auto recording = of(SLUICE_TRY(TraceSource::open(path)), port, pairing);
    return recording ? recording : std::unexpected(printable(path) + ": " + recording.error());
}

const std::string& PortRecording::port() const { return traffic_->port; }

}  // namespace sluice
