#include "helper_run.hpp"

#include <vector>

#include "kernel/services.hpp"

namespace sluice::detail {
namespace {

// A process that is stuck in a kernel driver outlasts SIGKILL.
constexpr Duration longest_dying = std::chrono::seconds{2};

// Empty if it ended well.
std::string complaint_about(const HelperRun& run) {
    const std::optional<HelperRun::End> end = run.end();
    if (!end) {
        return "the helper has not ended, although it was killed";
    }
    if (end->left_input) {
        return describe(end->exit) + ", and had not read all that was written to it";
    }
    return end->exit == DeviceError::Exit{} ? "" : describe(end->exit);
}

// They are judged at the very end, because a resident's `shut_down` may yet succeed on a new helper.
struct HelpersOfAStop {
    explicit HelpersOfAStop(Services& services) {
        services.boot_objects.before_end.emplace_back([this, &services] {
            for (const auto& [port, run] : runs) {
                if (const std::string complaint = complaint_about(*run); !complaint.empty() && !run->replaced) {
                    services.report_unclean_stop(port, complaint);
                }
            }
        });
    }

    std::vector<std::pair<std::string, std::shared_ptr<HelperRun>>> runs;
};

struct HelperEnding {
    Services* services;
    std::string port;
    std::shared_ptr<HelperRun> run;
    Duration grace;

    Result<void> attempt(Scope& scope) const {
        using std::chrono::milliseconds;
        const auto stopping = [this] { return services->state() == RuntimeState::Stopping; };
        const bool had_ended = run->end().has_value();
        const Instant overdue = scope.now() + grace + longest_dying;
        while (!run->end() && (!stopping() || scope.now() < overdue)) {
            SLUICE_TRY(scope.sleep(milliseconds{scope.now() < overdue ? 2 : 500}));
        }
        if (stopping()) {
            services->boot_objects.one<HelpersOfAStop>(*services).runs.emplace_back(port, run);
        }
        if (const std::string complaint = complaint_about(*run); !complaint.empty() && !had_ended) {
            services->announce(EventKind::Note, {port, complaint});
        }
        return {};
    }
};

}  // namespace

std::string describe(const DeviceError::Exit& exit) {
    if (exit.signal != 0) {
        return "the helper was ended by signal " + std::to_string(exit.signal);
    }
    return exit.status < 0 ? "the helper has ended, and something else took its status"
                           : "the helper exited with status " + std::to_string(exit.status);
}

void see_helper_out(Services& services, std::string port, std::shared_ptr<HelperRun> run, Duration grace) {
    const bool is_up = services.state() == RuntimeState::Running || services.state() == RuntimeState::Stopping;
    if (is_up && !services.drained()) {
        static constexpr JobType type = background_job_type<HelperEnding>("ending a helper");
        HelperEnding job{&services, std::move(port), std::move(run), grace};
        services.start_background({type, &job, nullptr});
    }
}

}  // namespace sluice::detail
