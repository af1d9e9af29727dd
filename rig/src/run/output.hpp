// What a rig's program prints: its events, the checks on it, and what it says about a failure.
#pragma once

#include <array>

#include "executor/sim_executor.hpp"
#include "file/rig.hpp"

namespace sluice::rig {

class Output {
public:
    Output(detail::SimExecutor& executor, const Rig& rig) : executor_(executor), rig_(rig), seen_(rig.checks.size()) {}

    void add(bool is_error, std::string_view text);

    // The program has ended, perhaps in the middle of a line.
    void flush();
    void check_the_end();

    struct Complaint {
        std::string key;   // tells this failure from others, and is the same however often it happens
        std::string text;  // lines for people
    };

    // From its standard error: Python's last traceback, or else the last line. Both are empty if it wrote none.
    [[nodiscard]] Complaint complaint() const;

    // Python prints an exception that ends a further thread, an asyncio task or an `atexit` function, and goes on.
    [[nodiscard]] std::optional<Complaint> survived_exception() const;

private:
    struct Stream {
        std::string line;
        std::string recent;  // enough for a check's text to be found across lines
    };

    void end_line(bool is_error);

    detail::SimExecutor& executor_;
    const Rig& rig_;
    std::array<Stream, 2> streams_;
    std::vector<bool> seen_;  // the text of each check
    std::string errors_;      // the last of them
    std::string survived_;    // those from the first such exception on
};

}  // namespace sluice::rig
