// Adding up tallies, and saying which of them show that a scenario tested less than it seems to.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/report.hpp>

namespace sluice::detail {

// As JSON spells it.
std::string_view tally_kind_name(Tally::Kind kind);

// The sums stay sorted by kind and name, and are the same in whatever order tallies are added.
void add_tallies(std::vector<Tally>& sums, std::span<const Tally> more);

// Those of `Report::exercised` by which no job started, a fault had no occasion, or a chaos fired nothing.
std::vector<Tally> coverage_gaps(std::span<const Tally> exercised);

// One printable line for such a tally, with its likely cause.
std::string describe_gap(const Tally& gap);

}  // namespace sluice::detail
