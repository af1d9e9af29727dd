// Events as lines, in columns.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "roster.hpp"

namespace sluice::detail::inline traces {

struct EventLine {
    // Of the walk's current event.
    static EventLine at(const Walk& walk);

    std::string index;
    std::string time;
    std::string job;
    std::string lane;
    std::string what;
};

class EventTable {
public:
    EventTable() { widen(heading()); }

    static EventLine heading() { return {"event", "time", "job", "lane", "what happened"}; }
    void widen(const EventLine& line);
    [[nodiscard]] std::string format(const EventLine& line) const;

private:
    std::size_t index_ = 0;
    std::size_t time_ = 0;
    std::size_t job_ = 0;
    std::size_t lane_ = 0;
};

}  // namespace sluice::detail::inline traces
