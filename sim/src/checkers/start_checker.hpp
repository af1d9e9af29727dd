// Whether any of the scenario's jobs started, and if not, why. Residents and their children do not count. It also
// names each job and each port that the scenario used but that could never work in this simulation.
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
        }
        if (event.lane == no_lane && Origin{event.code} != Origin::Resident) [[unlikely]] {
            refused(caption);
        }
    }

    void attempt_started(const Event& event, const JobBook& job) {
        if (job.parent == nullptr && job.lane != no_lane && event.value == 1) {
            ++started_;
        }
    }

    void guest_started() {
        ++submitted_;
        ++started_;
    }

    void disconnected(const Caption& caption);

    [[nodiscard]] std::vector<Tally> tallies() const;

private:
    [[gnu::cold, gnu::noinline]] void refused(const Caption& caption);
    void note_unusable(std::string name, std::string_view cause);
    [[nodiscard]] std::string why_none_started() const;

    std::uint64_t submitted_ = 0;
    std::uint64_t started_ = 0;
    bool ever_booted_ = false;
    bool running_ = false;
    std::string refusal_;  // why the first job that got no lane was refused
    std::vector<Tally> unusable_;
};

}  // namespace sluice::detail
