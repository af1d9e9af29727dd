// Whether any of the scenario's jobs started, and if not, why. Residents and their children do not count.
#pragma once

#include <string>

#include <sluice/report.hpp>

#include "books.hpp"

namespace sluice::detail {

class StartChecker {
public:
    void booted() { ever_booted_ = running_ = true; }
    void stopping() { running_ = false; }

    void submitted(const Event& event, const Caption& caption) {
        if (Origin{event.code} == Origin::Detached) {
            ++submitted_;
            if (event.lane == no_lane) [[unlikely]] {
                refused(caption);
            }
        }
    }

    void attempt_started(const Event& event, const JobBook& job) {
        if (job.parent == nullptr && job.lane != no_lane && event.value == 1) {
            ++started_;
        }
    }

    [[nodiscard]] Tally tally() const;

private:
    [[gnu::cold, gnu::noinline]] void refused(const Caption& caption);
    [[nodiscard]] std::string why_none_started() const;

    std::uint64_t submitted_ = 0;
    std::uint64_t started_ = 0;
    bool ever_booted_ = false;
    bool running_ = false;
    std::string refusal_;  // why the first job that got no lane was refused
};

}  // namespace sluice::detail
