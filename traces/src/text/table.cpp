#include "text/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/printable.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

EventLine EventLine::at(const Walk& walk) {
    return {std::to_string(walk.index), to_string(walk.event.time.time_since_epoch()),
            walk.roster.title(walk.event.job), printable(walk.roster.lane_of(walk.event)),
            sentence(walk.event, walk.caption, walk.roster)};
}

void EventTable::widen(const EventLine& line) {
    // Columns are capped, so that one long name widens only its own lines.
    constexpr std::size_t widest = 32;
    index_ = std::max(index_, line.index.size());
    time_ = std::max(time_, line.time.size());
    job_ = std::max(job_, std::min(line.job.size(), widest));
    lane_ = std::max(lane_, std::min(line.lane.size(), widest));
}

std::string EventTable::format(const EventLine& line) const {
    return fmt::format("{:>{}}  {:>{}}  {:{}}  {:{}}  {}\n", line.index, index_, line.time, time_,
                       line.job.empty() ? "-" : line.job, job_, line.lane.empty() ? "-" : line.lane, lane_, line.what);
}

}  // namespace sluice::detail::inline traces
