#include "progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "text/printable.hpp"
#include "text/summary.hpp"

namespace sluice::runner {
namespace {

bool can_redraw_a_line() {
    const char* const kind = std::getenv("TERM");
    return ::isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view{kind} != "dumb");
}

std::size_t terminal_columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double fraction_done(const Results& results, double seconds) {
    const CampaignPlan& plan = results.plan;
    const double planned = static_cast<double>(plan.share()) * static_cast<double>(plan.scenarios.size());
    const double by_runs = static_cast<double>(results.runs()) / std::max(planned, 1.0);
    const double allowed = std::chrono::duration<double>{std::chrono::nanoseconds{plan.time_limit}}.count();
    return std::min(std::max(by_runs, allowed > 0 ? seconds / allowed : 0), 1.0);
}

}  // namespace

Progress::Progress(bool quiet) : quiet_(quiet), terminal_(can_redraw_a_line()) {}

void Progress::update(const Results& results) {
    using namespace std::chrono_literals;
    if (quiet_) {
        return;
    }
    announce(results);
    const Clock::time_point now = Clock::now();
    // A log gets a line every five seconds at first, and one a minute in the end.
    const Clock::duration pause = terminal_ ? 100ms : std::clamp<Clock::duration>((now - began_) / 10, 5s, 60s);
    if (now - shown_ < pause) {
        return;
    }
    shown_ = now;
    const double seconds = std::chrono::duration<double>{now - began_}.count();
    const double done = fraction_done(results, seconds);
    std::string figures =
        fmt::format("{:3.0f}%  {}, {} a second, {} failed", done * 100, counted(results.runs(), "run"),
                    grouped(static_cast<std::uint64_t>(static_cast<double>(results.runs()) / seconds)),
                    grouped(results.failed_runs()));
    if (results.plan.guided) {
        std::uint64_t kept = 0;
        for (const Growth& growth : results.growth) {
            kept += growth.added;
        }
        figures += fmt::format(", {} kept", grouped(kept));
    }
    if (!terminal_) {
        return tell(figures + "\n");
    }
    constexpr std::size_t width = 24;
    const std::string bar(static_cast<std::size_t>(done * width), '#');
    tell("\r" + fmt::format("[{:.<{}}] {}", bar, width, figures).substr(0, terminal_columns() - 1) + "\x1b[K");
    drawn_ = true;
}

void Progress::announce(const Results& results) {
    if (results.failures.size() == announced_.size()) {
        return;
    }
    for (const Failure& failure : results.failures) {
        const std::string line = fmt::format("found in {}: {}", failure.scenario,
                                             detail::with_verdict(failure.found.verdict, failure.found.property));
        if (announced_.insert(line).second) {
            note(line);
        }
    }
}

void Progress::note(std::string_view line) {
    if (!quiet_) {
        clear();
        tell(printable(line) + "\n");
    }
}

void Progress::clear() {
    if (std::exchange(drawn_, false)) {
        tell("\r\x1b[K");
    }
}

}  // namespace sluice::runner
