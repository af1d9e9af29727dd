// How far a campaign has come, on standard error: a bar on a terminal, and plain lines in a log.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "results.hpp"

namespace sluice::runner {

class Progress {
public:
    explicit Progress(bool quiet);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { clear(); }

    // Cheap enough to call at every batch. It names each new kind of failure at once.
    void update(const Results& results);
    // A line that stays.
    void note(std::string_view line);
    // Takes the bar off the terminal.
    void clear();

private:
    void announce(const Results& results);

    bool quiet_;
    bool terminal_;
    bool drawn_ = false;
    Clock::time_point began_ = Clock::now();
    Clock::time_point shown_ = began_;
    std::set<std::string> announced_;
};

}  // namespace sluice::runner
