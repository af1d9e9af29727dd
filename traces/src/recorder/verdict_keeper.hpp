// No checker watches production, so a recording gets its verdict from its events.
#pragma once

#include <map>
#include <set>

#include <sluice/trace.hpp>

#include "failure_kind.hpp"
#include "roster.hpp"

namespace sluice::detail::inline traces {

// It adds each event to the trace. The first failure is the verdict, and the message also has the first of each other
// kind, and each job, port or journal of which `on_unsafe` was told, up to a limit.
class VerdictKeeper final : public EventSink {
public:
    explicit VerdictKeeper(Trace& trace) : trace_(trace) {}

    void record(const Event& event, const Caption& caption) override;

    // The events so far were kept from before the window, which this many have left.
    void begin_window(std::uint64_t dropped);

    // The program has gone. `exit()` closes a static recorder, so a closed recording does not show that it had stopped.
    void end(bool is_closed);

private:
    void judge(FailureKind kind, const Event& event, const Caption& caption);
    [[nodiscard]] bool is_news(FailureKind kind, std::string_view culprit);
    void fail(const Event& at, Verdict verdict, std::string_view property, const std::string& message);

    Trace& trace_;
    Roster roster_;
    std::map<FailureKind, std::set<std::string>> culprits_;
    Event last_{};
    bool is_booted_ = false;
};

}  // namespace sluice::detail::inline traces
