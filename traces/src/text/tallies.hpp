// Adding up tallies, and saying which of them show that a scenario tested less than it seems to.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/event.hpp>
#include <sluice/report.hpp>

namespace sluice::detail {

// As JSON spells it.
std::string_view tally_kind_name(Tally::Kind kind);

// If the event counts towards a tally, calls `add` with that tally's kind and name, and with what it adds to `seen` and
// to `hit`. The name is a `Name` or a text, whichever the caption holds.
void tally_event(const Event& event, const Caption& caption, const auto& add) {
    switch (event.kind) {
        case EventKind::Sometimes: add(Tally::Kind::Sometimes, caption.name, 1, event.code); break;
        case EventKind::FaultArmed: add(Tally::Kind::Fault, caption.text, 1, 0); break;
        case EventKind::FaultFired: add(Tally::Kind::Fault, caption.text, 0, 1); break;
        case EventKind::FaultPoint: add(Tally::Kind::FaultPoint, caption.name, 0, 1); break;
        default: break;
    }
}

// The sums stay sorted by kind and name, and are the same in whatever order tallies are added.
void add_tallies(std::vector<Tally>& sums, std::span<const Tally> more);

// Those of `Report::exercised` by which no job started, a fault had no occasion, or a chaos fired nothing.
std::vector<Tally> coverage_gaps(std::span<const Tally> exercised);

// One printable line for such a tally, with its likely cause.
std::string describe_gap(const Tally& gap);

}  // namespace sluice::detail
