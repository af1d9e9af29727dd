#include "helper_run.hpp"

#include <algorithm>
#include <charconv>
#include <map>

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

// They are reported at the very end, because a resident's `shut_down` may yet succeed on a new helper.
struct UnreplacedHelpers {
    explicit UnreplacedHelpers(Services& services) {
        services.boot_objects.before_end.emplace_back([this, &services] {
            for (const auto& [role, complaint] : complaints) {
                if (!complaint->empty()) {
                    services.report_unclean_stop(role.port, *complaint);
                }
            }
        });
    }

    // Each is shared with the jobs that may yet fill it in.
    std::map<HelperRole, std::shared_ptr<std::string>> complaints;
};

struct HelperEnding {
    Services* services;
    std::string port;
    std::shared_ptr<HelperRun> run;
    Duration grace;
    std::shared_ptr<std::string> lasting_complaint;

    Result<void> attempt(Scope& scope) const {
        using std::chrono::milliseconds;
        const auto stopping = [this] { return services->state() == RuntimeState::Stopping; };
        const bool had_ended = run->end().has_value();
        const Instant began = scope.now();
        const Instant overdue = began + grace + longest_dying;
        while (!run->end() && (!stopping() || scope.now() < overdue)) {
            // It looks less and less often, or a long grace would fill a flight recorder with these sleeps.
            const Duration pause{(scope.now() - began).count() / 32};
            SLUICE_TRY(scope.sleep(std::clamp<Duration>(pause, milliseconds{2}, milliseconds{500})));
        }
        if (const std::string complaint = complaint_about(*run); !complaint.empty()) {
            *lasting_complaint = complaint;
            if (!had_ended) {
                services->announce(EventKind::Note, {port, complaint});
            }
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

std::optional<DeviceError::Exit> exit_described_in(std::string_view text) {
    const std::string_view last_word = text.substr(text.rfind(' ') + 1);
    std::uint8_t number = 0;
    std::from_chars(last_word.data(), last_word.data() + last_word.size(), number);
    using Exit = DeviceError::Exit;
    for (const Exit exit : {Exit{.status = number}, Exit{.status = -1, .signal = number}, Exit{.status = -1}}) {
        if (text.ends_with(describe(exit))) {
            return exit;
        }
    }
    return std::nullopt;
}

void helper_started(Services& services, const HelperRole& role) {
    services.boot_objects.one<UnreplacedHelpers>(services).complaints.erase(role);
}

void see_helper_out(Services& services, const HelperRole& role, std::shared_ptr<HelperRun> run, Duration grace) {
    const bool is_up = services.state() == RuntimeState::Running || services.state() == RuntimeState::Stopping;
    if (is_up && !services.drained()) {
        static constexpr JobType type = background_job_type<HelperEnding>("ending a helper");
        auto& complaints = services.boot_objects.one<UnreplacedHelpers>(services).complaints;
        std::erase_if(complaints,
                      [](const auto& each) { return each.second->empty() && each.second.use_count() == 1; });
        const auto complaint = complaints.try_emplace(role, std::make_shared<std::string>()).first->second;
        HelperEnding job{&services, role.port, std::move(run), grace, complaint};
        services.start_background({type, &job, nullptr});
    }
}

}  // namespace sluice::detail
