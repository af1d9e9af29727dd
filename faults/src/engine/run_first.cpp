// Scripted schedules: holds one job back at a wait, while another runs.
#include <algorithm>
#include <list>

#include "arming.hpp"

namespace sluice::detail {
namespace {

// Jobs that spin until the held one moves must not turn a script into a livelock.
constexpr std::uint64_t most_steps_of_others = 1000;

class ScheduleScript final : public Extension {
public:
    explicit ScheduleScript(SimExecutor& executor) : executor_(executor), seen_(executor.extension<SeenNames>()) {
        executor.watch(executor.extension<SeenNames>());  // for the names of waits too
    }

    void add(const RunFirst& step, const ScriptLines& lines) { turns_.emplace_back(step, lines); }

    void record(const Event& event, const Caption& caption) override {
        if (event.kind != EventKind::Waiting && event.kind != EventKind::Settled) {
            return;
        }
        for (Turn& turn : turns_) {
            if (event.kind == EventKind::Settled) {
                turn.held = event.job == turn.held || event.job == turn.favoured ? 0 : turn.held;
            } else if (event.job == turn.favoured) {
                turn.held = !turn.step.until.empty() && caption.name.text() == turn.step.until ? 0 : turn.held;
            } else if (executor_.kernel.running()->job.name().text() == turn.step.when &&
                       (turn.step.reaches.empty() || caption.name.text() == turn.step.reaches) &&
                       ++turn.arrivals == turn.step.nth) {
                turn.held = event.job;
            }
        }
    }

    Step* insist(const List<Step>& ready) override {
        if (std::ranges::none_of(turns_, &Turn::held)) {
            return nullptr;
        }
        Step* other = nullptr;
        for (Step& step : ready) {
            if (!is_held(step)) {
                if (favour(step)) {
                    return &step;
                }
                other = other != nullptr ? other : &step;
            }
        }
        const bool any_held = std::ranges::any_of(turns_, [&](const Turn& turn) { return is_ready(ready, turn.held); });
        if (!any_held) {
            return nullptr;
        }
        for (Turn& turn : turns_) {
            if (is_ready(ready, turn.held) && (other == nullptr || ++turn.steps_of_others > most_steps_of_others)) {
                turn.held = 0;
                return insist(ready);
            }
        }
        return other;
    }

    void finish() override {
        for (const Turn& turn : turns_) {
            if (turn.favoured == 0 && !turn.step.optional) {
                report_unmet(turn);
            } else if (!turn.step.optional) {
                suspect_wait(turn, "until", turn.step.until);
            }
        }
    }

private:
    struct Turn {
        RunFirst step;
        ScriptLines lines;
        std::uint64_t arrivals = 0;
        std::uint64_t steps_of_others = 0;
        JobNumber held = 0;
        JobNumber favoured = 0;
    };

    static bool is_step_of(const Step& step, JobNumber job) {
        return step.kind == StepKind::Job && step.job->number == job;
    }

    static bool is_ready(const List<Step>& ready, JobNumber job) {
        for (const Step& step : ready) {  // NOLINT(readability-use-anyofallof): a List is no std range
            if (is_step_of(step, job)) {
                return true;
            }
        }
        return false;
    }

    [[nodiscard]] bool is_held(const Step& step) const {
        return std::ranges::any_of(turns_, [&](const Turn& turn) { return is_step_of(step, turn.held); });
    }

    bool favour(const Step& step) {
        bool wanted = false;
        for (Turn& turn : turns_) {
            if (turn.held != 0 && step.kind == StepKind::Job && step.job->name().text() == turn.step.run &&
                (turn.favoured == 0 || turn.favoured == step.job->number)) {
                turn.favoured = step.job->number;
                wanted = true;
            }
        }
        return wanted;
    }

    static std::string point_of(const RunFirst& step) { return step.reaches.empty() ? "a wait" : step.reaches; }

    [[nodiscard]] ScriptedStep scripted_step(const Turn& turn) const {
        const RunFirst& step = turn.step;
        return {executor_, turn.lines,
                "the step 'when " + step.when + " reaches " + point_of(step) + ", run " + step.run + " first'"};
    }

    // Names as short as "a" and "b" are all near each other.
    void suspect_wait(const Turn& turn, std::string_view key, const std::string& name) const {
        if (name.size() > 2) {
            scripted_step(turn).suspect_misspelling(key, name, "wait that names", seen_.objects);
        }
    }

    void report_unmet(const Turn& turn) const {
        const RunFirst& step = turn.step;
        const std::string point = point_of(step);
        const ScriptedStep scripted = scripted_step(turn);
        scripted.suspect_misspelling("when", step.when, "job", seen_.jobs);
        scripted.suspect_misspelling("run", step.run, "job", seen_.jobs);
        suspect_wait(turn, "reaches", step.reaches);
        scripted.unmet(turn.arrivals < step.nth
                           ? step.when + " reached " + point + " " + std::to_string(turn.arrivals) + " times"
                           : step.run + " was not ready to run then");
    }

    SimExecutor& executor_;
    const SeenNames& seen_;
    std::list<Turn> turns_;
};

}  // namespace

void arm(SimExecutor& executor, const RunFirst& step, const ScriptLines& lines) {
    executor.extension<ScheduleScript>().add(step, lines);
}

}  // namespace sluice::detail
