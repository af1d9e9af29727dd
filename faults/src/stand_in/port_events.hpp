// Picks one port's events out of a trace.
#pragma once

#include <algorithm>
#include <span>

#include "devices/helper_run.hpp"
#include "recorder/window_start.hpp"
#include "slowness.hpp"
#include "traffic.hpp"

namespace sluice::detail {

struct PortEvent {
    Event event;
    std::uint64_t index;
    std::uint64_t caused_before;
    std::string bytes;
};

class PortEvents final : public EventSink {
public:
    PortEvents(std::string_view port, std::optional<std::uint64_t> window_start)
        : port_(port), window_start_(window_start) {}

    void record(const Event& event, const Caption& caption) override {
        const std::uint64_t index = count_++;
        const EventKind kind = event.kind;
        const std::string_view name = caption.name.text();
        window_began = index == window_start_ ? event.time : window_began;
        if (index >= window_start_) {
            slowness.add(event);
        }
        first_mark_ = kind == EventKind::Marked ? std::min(first_mark_, index) : first_mark_;
        if (kind == EventKind::Listening && port_.starts_with(std::string{name} + "#")) {
            listener = name;
        } else if (kind == EventKind::Note && name == port_ && caption.text == opening_is_cut) {
            opening_reached_limit_ = true;
        } else if (kind == EventKind::Note && name == port_ && exit_described_in(caption.text)) {
            late_exit = caption.text;
        } else if (kind == EventKind::StatusChanged && index < window_start_) {
            opening_is_a_set_up_ = opening_is_a_set_up_ || std::ranges::any_of(opening_, [&](const PortEvent& one) {
                                       return one.event.kind == EventKind::Sent && one.event.job == event.job;
                                   });
        } else if (kind == EventKind::Sent || kind == EventKind::Arrived || kind == EventKind::Connected ||
                   kind == EventKind::Disconnected) {
            ports.emplace(name);
            if (name == port_) {
                // Where a trace does not say where its window begins, a first connect is from before it.
                const bool is_earlier = index < window_start_ || (window_start_ == 0 && kind == EventKind::Connected &&
                                                                  window.empty() && opening_.empty());
                (is_earlier ? opening_ : window)
                    .push_back({event, index, std::min(first_mark_, index), std::string{caption.text}});
            }
            first_mark_ = kind == EventKind::Sent ? UINT64_MAX : first_mark_;
        }
    }

    // What was kept from before the window, as far as it belongs to setting up. Without a resident, that is as far as
    // the last request that the window does not have. A client's old commands are left out.
    [[nodiscard]] std::span<const PortEvent> opening(const RecordedTraffic& traffic) const {
        if (!listener.empty() || opening_is_a_set_up_) {
            return std::span{opening_}.first(listener.empty() ? opening_.size()
                                                              : std::min<std::size_t>(opening_.size(), 1));
        }
        std::set<std::string> usual;
        for (const PortEvent& one : window) {
            if (one.event.kind == EventKind::Sent) {
                usual.insert(traffic.key_of(one.bytes));
            }
        }
        const auto is_sent = [](const PortEvent& one) { return one.event.kind == EventKind::Sent; };
        const auto last = std::find_if(opening_.rbegin(), opening_.rend(), [&](const PortEvent& one) {
            return is_sent(one) && !usual.contains(traffic.key_of(one.bytes));
        });
        const auto end = std::find_if(last.base(), opening_.end(), is_sent);
        // A device that only ever sends has no setting up.
        return end == opening_.end() && last == opening_.rend()
                   ? std::span{opening_}.first(std::min<std::size_t>(opening_.size(), 1))
                   : std::span{opening_.begin(), end};
    }

    // Whether the set-up, as `opening` gave it, was still going on where the recorder stopped keeping it. One early
    // request with a stream of readings after it was not.
    [[nodiscard]] bool is_cut(std::span<const PortEvent> set_up) const {
        const auto is_sent = [](const PortEvent& one) { return one.event.kind == EventKind::Sent; };
        return opening_reached_limit_ && listener.empty() && set_up.size() == opening_.size() &&
               (opening_is_a_set_up_ || std::ranges::any_of(set_up.subspan(set_up.size() / 2), is_sent));
    }

    [[nodiscard]] bool has_opening() const { return opening_.size() > 1 || !listener.empty(); }

    std::set<std::string, std::less<>> ports;
    std::vector<PortEvent> window;
    std::string listener;
    std::string late_exit;  // of a helper that ended badly after its port had closed
    Instant window_began;
    Slowness slowness;

private:
    std::string_view port_;
    std::optional<std::uint64_t> window_start_;
    std::vector<PortEvent> opening_;
    bool opening_is_a_set_up_ = false;
    bool opening_reached_limit_ = false;
    std::uint64_t count_ = 0;
    std::uint64_t first_mark_ = UINT64_MAX;
};

}  // namespace sluice::detail
