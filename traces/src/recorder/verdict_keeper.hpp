// No checker watches production, so a recording gets its verdict from its events.
#pragma once

#include <set>

#include <sluice/trace.hpp>

#include "roster.hpp"

namespace sluice::detail::inline traces {

// It adds each event to the trace. The first failure is the verdict, and the message also has the first of each other
// kind.
class VerdictKeeper final : public EventSink {
public:
    explicit VerdictKeeper(Trace& trace) : trace_(trace) {}

    void record(const Event& event, const Caption& caption) override;

    // The events so far were kept from before the window, which this many have left.
    void begin_window(std::uint64_t dropped);

    // The recording was never closed. That is a failure, unless the runtime had stopped.
    void end_unclosed();

private:
    void judge(const Event& event, const Caption& caption);
    void fail(const Event& at, Verdict verdict, std::string_view property, const std::string& message);

    Trace& trace_;
    Roster roster_;
    std::set<Verdict> seen_;
    Event last_{};
    bool is_in_window_ = false;
};

}  // namespace sluice::detail::inline traces
