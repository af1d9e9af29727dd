// Sorts one port's events into what the host did and what followed each.
#include <algorithm>
#include <deque>
#include <utility>

#include <sluice/stand_in.hpp>

#include "base/hash.hpp"
#include "devices/helper_run.hpp"
#include "port_events.hpp"
#include "recorder/window_start.hpp"
#include "text/printable.hpp"
#include "traffic.hpp"

namespace sluice {

namespace detail {
namespace {

class TrafficReader {
public:
    explicit TrafficReader(RecordedTraffic traffic) : traffic_(std::move(traffic)), pairing_(traffic_.pairing) {
        traffic_.cues.emplace_back();
    }

    void read(const PortEvents& events, bool has_wrapped) {
        std::span<const PortEvent> window = events.window;
        if (has_wrapped) {
            const std::span<const PortEvent> opening = events.opening(traffic_);
            std::ranges::for_each(opening, [this](const PortEvent& one) { add(one); });
            abandon_frame();
            traffic_.opening_requests = traffic_.request_count;
            traffic_.window_began = events.window_began;
            if (!events.has_opening() && !window.empty() && window.front().event.kind != EventKind::Connected) {
                traffic_.gaps.push_back(
                    {"the setting up",
                     "the recording starts in mid-conversation, so the scenario has to start there too"});
            } else if (events.is_cut(opening)) {
                traffic_.gaps.push_back({"the setting up", "the recorder kept only the start of the port's set-up"});
            }
            window = join_window(window, opening.size() > 1);
        }
        std::ranges::for_each(window, [this](const PortEvent& one) { add(one); });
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

private:
    struct Asked {
        std::size_t cue;
        std::string bytes;
    };

    // Bytes of a reply that is not whole yet.
    struct Fragment {
        std::size_t piece;
        std::size_t latest_cue;
    };

    void add(const PortEvent& one) {
        now_ = &one;
        switch (one.event.kind) {
            case EventKind::Sent: return sent(one.event.time, one.bytes);
            case EventKind::Arrived: return arrived(one.event.time, one.bytes);
            case EventKind::Connected: return connected(one.event.time);
            default: return disconnected(one.event.time, one.event.code != 0);
        }
    }

    // The opening may be hours older than the window, so its times are moved up to that. After an opening, what arrived
    // before the window's first request answers one that is gone.
    std::span<const PortEvent> join_window(std::span<const PortEvent> window, bool follows_traffic) {
        const auto first_request =
            std::ranges::find(window, EventKind::Sent, [](const PortEvent& one) { return one.event.kind; });
        while (follows_traffic && first_request != window.end() && window.front().event.kind == EventKind::Arrived) {
            window = window.subspan(1);
        }
        const Instant start =
            traffic_.listener.empty() && !window.empty() ? window.front().event.time : traffic_.window_began;
        const Instant last = now_ != nullptr ? now_->event.time : Instant{};
        std::ranges::for_each(traffic_.cues, [&](auto& cue) { cue.time = cue.time + (start - last); });
        std::ranges::for_each(traffic_.pieces, [&](auto& piece) { piece.time = piece.time + (start - last); });
        traffic_.cues.front().time = traffic_.cues.size() > 1 ? traffic_.cues[1].time : start;
        return window;
    }

    std::size_t add_cue(Instant time) {
        traffic_.cues.push_back(
            {time, now_->index, now_->caused_before, traffic_.pieces.size(), traffic_.request_count, now_->event.job});
        return traffic_.cues.size() - 1;
    }

    std::size_t add_piece(RecordedTraffic::Piece piece, std::size_t cue) {
        piece.event = now_->index;
        traffic_.cues[cue].pieces.push_back(traffic_.pieces.size());
        traffic_.pieces.push_back(std::move(piece));
        return traffic_.pieces.size() - 1;
    }

    void sent(Instant time, std::string_view bytes) {
        open_ = true;
        RecordedTraffic::Request& request =
            traffic_.requests.try_emplace(traffic_.key_of(bytes), traffic_.requests.size()).first->second;
        traffic_.sequence.push_back(request.number);
        request.cues.push_back(add_cue(time));
        traffic_.request_sizes.insert(bytes.size());
        ++traffic_.request_count;
        asked_.push_back({request.cues.back(), std::string{bytes}});
        // A reply that nothing claims must not cost a look at every request of a long recording.
        if (constexpr std::size_t most_outstanding = 1024; asked_.size() > most_outstanding) {
            asked_.pop_front();
        }
    }

    void arrived(Instant time, std::string_view bytes) {
        open_ = true;
        if (!pairing_.answers) {
            add_piece({.time = time, .bytes = std::string{bytes}}, traffic_.cues.size() - 1);
            return;
        }
        while (!bytes.empty()) {
            const std::size_t before = frame_.size();
            frame_ += bytes;
            const Framing::Cut cut = pairing_.replies.cut(frame_, before);
            const std::size_t size = cut.taken > before ? cut.taken - before : bytes.size();
            fragments_.push_back({traffic_.pieces.size(), traffic_.cues.size() - 1});
            traffic_.pieces.push_back({time, now_->index, std::string{bytes.substr(0, size)}});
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
        if (traffic_.listener.empty()) {
            traffic_.connections.push_back(add_cue(time));
        } else {
            add_piece({.time = time}, 0);
        }
    }

    void disconnected(Instant time, bool by_host) {
        abandon_frame();
        const std::size_t cue = traffic_.cues.size() - 1;
        if (std::exchange(open_, false)) {
            closed_at_ = time;
            const RecordedTraffic::Piece broken{
                .time = time, .outage = Duration{}, .exit = exit_described_in(now_->bytes)};
            outage_ = by_host ? std::nullopt : std::optional{add_piece(broken, cue)};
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
    const PortEvent* now_ = nullptr;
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
    const std::optional<std::uint64_t> window_start = detail::window_start(trace.header());
    detail::PortEvents events{port, window_start};
    try {
        trace.play(events);
    } catch (const TraceError& error) {
        return std::unexpected(error.what());
    }
    if (!events.ports.contains(port)) {
        std::string listed;
        for (const std::string& name : events.ports) {
            listed += (listed.empty() ? "" : ", ") + name;
        }
        return std::unexpected(printable("the trace has no port \"" + std::string{port} + "\"; it has " +
                                         (listed.empty() ? "none" : listed)));
    }
    const std::uint64_t source =
        detail::combine(trace.event_count(), static_cast<std::uint64_t>(trace.report().elapsed.count()));
    detail::TrafficReader reader{{.port = std::string{port},
                                  .pairing = pairing,
                                  .source = source,
                                  .listener = events.listener,
                                  .slowness = events.slowness.worst()}};
    reader.read(events, window_start.has_value());
    detail::RecordedTraffic traffic = std::move(reader).finish();
    if (const auto damage = trace.header().options.find("damage"); damage != trace.header().options.end()) {
        traffic.gaps.push_back({"the whole recording", "the recording is damaged: " + printable(damage->second)});
    }
    if (!events.late_exit.empty()) {
        traffic.gaps.push_back({"the helper's end", "after its port had closed, " + printable(events.late_exit) +
                                                        ", and a stand-in does not play that"});
    }
    return PortRecording{std::make_shared<const detail::RecordedTraffic>(std::move(traffic))};
}

Result<PortRecording, std::string> PortRecording::load(const std::string& path, std::string_view port,
                                                       const Pairing& pairing) {
    auto recording = of(SLUICE_TRY(TraceSource::open(path)), port, pairing);
    return recording ? recording : std::unexpected(printable(path) + ": " + recording.error());
}

const std::string& PortRecording::port() const { return traffic_->port; }

std::string PortRecording::warning() const {
    std::string text;
    for (const auto& gap : traffic_->gaps) {
        text += (text.empty() ? "" : "; ") + gap.why;
    }
    return text;
}

}  // namespace sluice
