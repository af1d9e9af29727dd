// One object is picked for the run, and the order in which jobs touch it is drawn ahead of time. Any job that reaches
// it out of turn is held back.
#include "surw.hpp"

#include <algorithm>

#include "base/key_table.hpp"
#include "executor/generator.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

class ProfilingPicker final : public Picker {
public:
    explicit ProfilingPicker(std::vector<Access>& profile) : profile_(profile) {}

    void add(Step& /*step*/) override {}
    void remove(Step& /*step*/) override {}
    [[nodiscard]] bool sees_lone_steps() const override { return true; }

    Step& pick(const Moment& moment) override {
        if (const Step& step = moment.oldest; step.kind == StepKind::Job && step.object != 0) {
            profile_.push_back({step.object, step.key});
        }
        return moment.oldest;
    }

private:
    std::vector<Access>& profile_;
};

// Job keys are known before the jobs are submitted. So drawing one of all the remaining accesses weights a job by its
// own accesses and by those of its future descendants, with no tree to keep.
class SurwPicker final : public Picker {
public:
    SurwPicker(std::uint64_t seed, std::vector<Access> profile) : generator_(seed, 6) {
        prefers_some_jobs = true;
        objects_to_pass_ = generator_.geometric(16);
        drop_unshared(profile);
        if (!profile.empty()) {
            object_ = profile[generator_.below(profile.size())].object;
        }
        for (const Access& access : profile) {
            if (access.object == object_) {
                tickets_.push_back(access.job);
                ++jobs_.at(access.job).first.remaining;
            }
        }
        draw_turn();
    }

    void add(Step& step) override {
        const bool named = step.kind == StepKind::Job && step.object != 0;
        if (object_ == 0 && named && objects_met_.at(step.object).second && objects_to_pass_-- == 0) {
            object_ = step.object;
        }
        if (!named || step.object != object_) {
            return ranking_.push(step, ranked(0, generator_.next()));
        }
        Toucher& job = jobs_.at(step.key).first;
        job.waiting = &step;
        const std::uint64_t weight = std::max<std::uint64_t>(job.remaining, 1);
        ranking_.push(step,
                      step.key == turn_ ? ranked(0, generator_.next()) : ranked(1, generator_.earliest_of(weight)));
    }

    void remove(Step& step) override {
        ranking_.remove(step);
        if (step.kind != StepKind::Job || step.object == 0 || step.object != object_) {
            return;
        }
        Toucher& job = jobs_.at(step.key).first;
        job.waiting = nullptr;
        if (job.remaining > 0) {
            --job.remaining;
            ++job.spent;
        }
        draw_turn();
    }

    // Where only held jobs are ready, the draws that they made on arrival decide.
    Step& pick(const Moment& /*moment*/) override { return ranking_.top().step; }
    [[nodiscard]] bool sees_lone_steps() const override { return true; }

private:
    struct Toucher {
        std::uint64_t remaining = 0;
        std::uint64_t spent = 0;  // accesses that it has made, whose tickets are still in the pile
        Step* waiting = nullptr;
    };

    // An object that only one job touches has only one order.
    static void drop_unshared(std::vector<Access>& profile) {
        KeyTable<std::uint64_t> only_job;
        for (const Access& access : profile) {
            const auto [job, first] = only_job.at(access.object);
            job = first || job == access.job ? access.job : 0;
        }
        std::erase_if(profile, [&](const Access& access) { return only_job.at(access.object).first != 0; });
    }

    void draw_turn() {
        turn_ = 0;
        while (turn_ == 0 && !tickets_.empty()) {
            std::swap(tickets_[generator_.below(tickets_.size())], tickets_.back());
            Toucher& job = jobs_.at(tickets_.back()).first;
            // Spent tickets leave when they are drawn, with the odds that this is one of them.
            if (generator_.below(job.remaining + job.spent) < job.spent) {
                --job.spent;
                tickets_.pop_back();
                continue;
            }
            turn_ = tickets_.back();
            if (job.waiting != nullptr) {
                ranking_.remove(*job.waiting);
                ranking_.push(*job.waiting, ranked(0, generator_.next()));
            }
        }
    }

    Generator generator_;
    std::uint64_t object_ = 0;
    std::uint64_t objects_to_pass_ = 0;
    KeyTable<bool> objects_met_;
    std::uint64_t turn_ = 0;              // the job that is to touch the object next
    std::vector<std::uint64_t> tickets_;  // a job's key for each of its accesses
    KeyTable<Toucher> jobs_;
    Ranking ranking_;
};

}  // namespace

std::unique_ptr<Picker> make_profiling_picker(std::vector<Access>& profile) {
    return std::make_unique<ProfilingPicker>(profile);
}

std::unique_ptr<Picker> make_surw_picker(std::uint64_t seed, std::vector<Access> profile) {
    return std::make_unique<SurwPicker>(seed, std::move(profile));
}

}  // namespace sluice::detail
