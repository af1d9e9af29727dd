#include <sluice/journal_checks.hpp>

#include "executor/sim_executor.hpp"
#include "journal/log.hpp"

namespace sluice::detail {
namespace {

// Keeps a state of its own, one step behind the journal's.
class JournalChecks final : public Extension {
public:
    explicit JournalChecks(SimExecutor& executor) : executor_(executor) {}

    void add(JournalCheck check, const StateType& type) {
        (check == JournalCheck::Replay ? replay_ : inverses_) = true;
        type_ = type;
        shadow_.reset();
        between_steps();
    }

    void between_steps() override {
        if (!executor_.verdicts.failed()) {
            executor_.world.guarded("a journal check", [this] { follow(); });
        }
    }

    void finish() override {
        between_steps();
        if (!found_journal_) {
            executor_.verdicts.fail({.time = executor_.now()}, Verdict::ScriptUnmet, "journal check",
                                    "the journal of " + std::string{type_.application.name} +
                                        " was to be checked, but no job of that application ran with one");
        }
    }

private:
    void follow() {
        const Kernel& kernel = executor_.kernel;
        const std::shared_ptr<Log> current = declared_log(kernel.services);
        if (log_ && log_ != current) {
            catch_up();
            shadow_.reset();
            if (replay_) {
                catch_up();
            }
            log_.reset();
        }
        if (!log_ && current && current->state() != nullptr && kernel.recipe().application == type_.application.tag) {
            log_ = current;
            shadow_.reset();
            found_journal_ = true;
        }
        if (log_ && (!shadow_ || played_ != log_->last() || snapshot_at_ != log_->snapshot().at)) {
            catch_up();
        }
    }

    void catch_up() {
        if (!shadow_ || snapshot_at_ != log_->snapshot().at) {
            start_from_snapshot();
        }
        while (played_ < log_->last()) {
            ++played_.value;
            play(log_->line(played_));
        }
        if (replay_ && !type_.equal(shadow_.get(), log_->state())) {
            fail("replay gives the live state", "they differ after " + latest());
        }
    }

    void start_from_snapshot() {
        const Log::SavedState& saved = log_->snapshot();
        const std::shared_ptr<void> before = std::exchange(shadow_, type_.make());
        std::string unused;
        const bool restored = saved.type == nullptr || saved.type->play(saved.value, shadow_.get(), unused);
        if (replay_ && (!restored || (before && played_ == saved.at && !type_.equal(before.get(), shadow_.get())))) {
            fail("a snapshot holds the whole state",
                 "that at position " + std::to_string(saved.at.value) + " does not");
        }
        played_ = snapshot_at_ = saved.at;
    }

    void play(const Log::Line& line) {
        const bool checked = inverses_ && line.type->inverse != nullptr;
        const std::shared_ptr<void> before = checked ? type_.copy(shadow_.get()) : nullptr;
        std::string inverse;
        line.type->play(line.value, shadow_.get(), inverse);
        if (checked) {
            const std::shared_ptr<void> undone = type_.copy(shadow_.get());
            std::string unused;
            line.type->inverse().play(inverse, undone.get(), unused);
            if (!type_.equal(before.get(), undone.get())) {
                fail("each inverse restores the state", "that of " + latest() + " does not");
            }
        }
    }

    [[nodiscard]] std::string latest() const {
        if (played_ > Position{} && played_ == snapshot_at_) {
            return "the snapshot at position " + std::to_string(played_.value);
        }
        return played_ == Position{} ? "no entry"
                                     : "the " + std::string{log_->line(played_).type->id.name} + " at position " +
                                           std::to_string(played_.value);
    }

    void fail(const std::string& property, const std::string& how) {
        executor_.verdicts.fail({.time = executor_.now()}, Verdict::PropertyFailed, property,
                                "\"" + property + "\" is false: " + how);
    }

    SimExecutor& executor_;
    StateType type_{};
    bool replay_ = false;
    bool inverses_ = false;
    bool found_journal_ = false;
    std::shared_ptr<Log> log_;
    std::shared_ptr<void> shadow_;
    Position played_;
    Position snapshot_at_;
};

}  // namespace

void check_journal(Simulation& sim, JournalCheck check, const StateType& type) {
    executor_of(sim).extension<JournalChecks>().add(check, type);
}

}  // namespace sluice::detail
