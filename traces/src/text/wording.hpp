// What each event means, in words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "roster.hpp"

namespace sluice::detail::inline traces {

// How much an event matters to someone who is looking for the cause of a failure.
enum class Topic : std::uint8_t {
    Routine,    // bookkeeping
    Progress,   // a job starts, waits, notes something or ends
    Wire,       // what the host sees of a port or an SDK
    Device,     // what only the far side sees
    Fault,      // an injected fault, or a power loss
    Interrupt,  // a timeout, a cancel, an exception or a failed cleanup
    Failure,    // the verdict
};

std::string_view to_string(Topic topic);
Topic topic_of(const Event& event);

struct KindTraits {
    std::string_view name;      // as in exports: "attempt-started"
    Topic topic{};              // for most events of the kind
    bool names_device = false;  // the caption's name is a port, device, resident or SDK
    bool carries_bytes = false;
};

KindTraits traits_of(EventKind kind);

// Such as "5 s", for the `value` of an event.
std::string length_words(std::uint64_t nanoseconds);
// Printable, and cut if they are long. Bytes are in quotes.
std::string text_words(std::string_view text);
std::string wire_words(std::string_view bytes);
// Such as "for 2 s" or "until a reconnect". Empty for a fault that does not last.
std::string lasting_words(const Event& fired);

// "file:line" of the job's wait that this event is, or ends. Empty if it is not known.
std::string source_line(const Event& event, const Roster& roster);

// One printable line, without the time, the job and the lane. Long texts and bytes are cut.
std::string sentence(const Event& event, const Caption& caption, const Roster& roster);

}  // namespace sluice::detail::inline traces
