// The runner's code that executes inside a run. No other runner code uses the simulation's internals.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>

#include <sluice/scenario.hpp>

#include "mailbox.hpp"

namespace sluice::runner {

// Asks a child to put its step in its Pulse. By default it is ignored, so it cannot come too early.
inline constexpr int step_signal = SIGURG;
// A child ends itself with this when one step gives events without end.
inline constexpr int flood_signal = SIGXCPU;

// Called once, in a child.
void install_probe(Mailbox& mailbox, bool guard);

// What a child reports to the runner, besides updating its Pulse.
struct Witness {
    std::uint64_t run = 0;                   // from this run on, post events and choices as they happen; 0 is never
    std::uint64_t hung_step = unknown_step;  // the step that is known never to end
};

// Wraps the scenario so that it updates this child's Pulse. Pass a witness whenever events are kept.
Scenario probed(const Scenario& scenario, std::optional<Witness> witness = {});

// Does nothing, but a call to it makes the linker take the guard from the archive.
void link_guard();

// In a child.
Pulse& own_pulse();

// Whether the guard is on, and the caller is a simulated job, a device model or a callback.
bool is_guarded();

// Called by the guard. If a job or a device model made the call, it reports that and ends the process.
void forbid(const char* call, const char* instead);

// Whether this program has LeakSanitizer, whose own check at exit never comes in a child.
bool can_find_leaks();
// In a child: if memory has leaked, this prints the sanitizer's report, posts `Topic::Leaked` and ends the process.
void die_of_leaks();

// For the trace of a run that never made its own report.
std::uint64_t digest_of(const EventLog& events);

void post_event(Mailbox& mailbox, Topic topic, const Event& event, const Caption& caption);
void post_choice(Mailbox& mailbox, Topic topic, const Choice& choice);
void read_event(std::string_view body, Trace& into);
void read_choice(std::string_view body, Trace& into);

}  // namespace sluice::runner
