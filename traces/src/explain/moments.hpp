// The events that can explain a failure, and what ties each to earlier ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <sluice/trace_file.hpp>

namespace sluice::detail::inline traces {

inline constexpr std::uint64_t no_event = UINT64_MAX;

enum class Tie : std::uint8_t {
    Cause,     // this could not have happened without that
    Sequence,  // that came just before it, in the same job or at the same port, device or lock
    Setting,   // that was how things stood at the failure
};

struct Moment {
    struct Link {
        std::uint64_t to;
        Tie tie;
    };

    [[nodiscard]] bool is(EventKind kind) const { return event.kind == kind; }

    Event event;
    std::string name{};
    std::string text{};
    std::string who{};  // the job's title
    std::vector<Link> links{};

    std::uint64_t request = no_event;  // the Sent that it came of, or that it struck or waited on
    std::uint64_t asked = no_event;    // of a Read: the reader's own latest Sent
    std::uint64_t reply = no_event;    // the DeviceReplied whose bytes it carries or struck
    std::uint64_t fault = no_event;    // that struck it or brought it about
    std::uint64_t other = no_event;    // a wait's Held, a state's last, a Read that overtook this, a repeated Sent

    bool is_heard = false;        // a Sent that a device received, or bytes that a job read
    bool is_given_up = false;     // a Sent whose sender stopped waiting for its reply
    bool is_out_of_step = false;  // a Sent that had two replies, or took one that was left over
    bool is_open = false;         // a wait that never ended, or a port's last Disconnected
    bool is_long = false;         // an open wait that had lasted a second or more
    bool is_touch = false;        // a yield that names what the job touches, or the end of one
    bool has_effect = false;      // a Sent that changed a device's state
    bool is_outdated = false;     // a state or a Read that the next one completes
    bool is_named = false;        // the last state of a device that the failure's message names
    bool is_joined = false;       // a Read whose text has that of the reads before it too
};

// By the indexes of their events.
class Moments : public std::map<std::uint64_t, Moment> {
public:
    [[nodiscard]] bool has(EventKind kind) const {
        return std::ranges::any_of(*this, [kind](const auto& entry) { return entry.second.is(kind); });
    }

    // Null for `no_event`, and for one that has been forgotten.
    [[nodiscard]] Moment* get(std::uint64_t index) {
        const auto found = find(index);
        return found != end() ? &found->second : nullptr;
    }
    [[nodiscard]] const Moment* get(std::uint64_t index) const {
        const auto found = find(index);
        return found != end() ? &found->second : nullptr;
    }
};

// Gives the moment at `index` a link to an earlier one.
inline void tie(Moment& moment, std::uint64_t index, std::uint64_t to, Tie how = Tie::Cause) {
    if (to < index) {
        moment.links.push_back({to, how});
    }
}

// The last is the failure, or else the trace's last event. Of a long trace it has the latest, and the faults before
// them.
Moments moments_of(const TraceSource& trace);

}  // namespace sluice::detail::inline traces
