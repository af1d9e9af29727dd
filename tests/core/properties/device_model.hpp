// The reference model for doubt (contract T7 and T8). It keeps books of its own on what went over the wire, from the
// events alone, and says where the core's answers and retries disagree with them.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/wire.hpp"

namespace sluice::testing::devices {

// A job, an attempt or one step, with all that is beneath it.
struct Stretch {
    Stretch* parent = nullptr;
    bool is_query = false;
    bool sent = false;
    bool commanded = false;   // it sent more than queries
    bool must_doubt = false;  // the rule demands doubt
    bool may_doubt = false;   // something happened that could leave an outcome unknown
    std::set<std::string> unanswered{};
};

class DoubtModel final : public EventSink {
public:
    struct Job {
        Stretch* whole = nullptr;
        Stretch* attempt = nullptr;
        Stretch* current = nullptr;
        bool idempotent = false;
        bool failed = false;  // its last attempt has, and is yet to be judged
        bool cut_off = false;
        std::uint64_t attempts = 0;
        std::uint64_t allowed = 0;
    };

    Stretch& begin(Stretch* parent) { return stretches_.emplace_back(parent); }
    // The job that is running.
    Job& job() { return jobs_[running_]; }

    void begin_attempt(Stretch& whole, bool idempotent, int retries) {
        Job& running = job();
        demand(running.attempts == 0 || idempotent || !whole.must_doubt, "a job was retried after an unknown outcome");
        retries_seen += running.attempts > 0 ? 1 : 0;
        running.whole = &whole;
        running.current = running.attempt = &begin(&whole);
        running.idempotent = idempotent;
        running.allowed = retries + 1;
        ++running.attempts;
    }

    static void doubt(Stretch& from) {
        for (Stretch* stretch = &from; stretch != nullptr; stretch = stretch->parent) {
            stretch->must_doubt = stretch->may_doubt = true;
        }
    }

    static void allow_doubt(Stretch& from) {
        for (Stretch* stretch = &from; stretch != nullptr; stretch = stretch->parent) {
            stretch->may_doubt = true;
        }
    }

    // The claim has to hold to the end of the run.
    void note_error(const Stretch& stretch, const DeviceError& error) {
        if (error.effect == Effect::NotSent) {
            claimed_unsent_.push_back(&stretch);
        }
    }

    void note_answer(const Stretch& whole, bool in_doubt) {
        demand(in_doubt || !whole.must_doubt, "a handle hid its job's doubt");
        demand(!in_doubt || whole.may_doubt, "a job was in doubt for no reason");
        doubts_seen += in_doubt ? 1 : 0;
    }

    void demand(bool holds, const std::string& breach) {
        if (!holds) {
            breaches_.push_back(breach);
        }
    }

    std::vector<std::string> finish() {
        for (const Stretch* const stretch : claimed_unsent_) {
            demand(!stretch->sent, "an error said NotSent after sending");
        }
        return breaches_;
    }

    void record(const Event& event, const Caption& caption) override {
        Job& about = jobs_[event.job];
        switch (event.kind) {
            case EventKind::AttemptStarted: judge(about); [[fallthrough]];
            case EventKind::Resumed: running_ = event.job; break;
            case EventKind::Marked: about.cut_off = about.cut_off || MarkCause{event.code} <= MarkCause::Total; break;
            case EventKind::BodyEnded: about.failed = Outcome{event.code} != Outcome::Succeeded; break;
            case EventKind::CleanupStarted: judge(about); break;
            case EventKind::Settled: settled(about, Outcome{event.code}); break;
            case EventKind::Sent: sent(about, std::string{caption.name.text()}); break;
            case EventKind::Called:
                if (caption.name.text() == "sdk") {
                    sent(about, {});
                }
                break;
            case EventKind::Read:
                for (Stretch* stretch = about.current; stretch != nullptr; stretch = stretch->parent) {
                    stretch->unanswered.erase(std::string{caption.name.text()});
                }
                break;
            default: break;
        }
    }

    int retries_seen = 0;
    int doubts_seen = 0;

private:
    static void sent(const Job& sender, const std::string& port) {
        bool query = false;
        for (Stretch* stretch = sender.current; stretch != nullptr; stretch = stretch->parent) {
            query = query || stretch->is_query;
            stretch->sent = true;
            stretch->commanded = stretch->commanded || !query;
            if (!query && !port.empty()) {
                stretch->unanswered.insert(port);
            }
        }
    }

    // After the drain.
    static void judge(Job& job) {
        if (std::exchange(job.failed, false) && job.attempt != nullptr && !job.attempt->unanswered.empty()) {
            doubt(*job.attempt);
        }
    }

    void settled(Job& job, Outcome outcome) {
        judge(job);
        if (outcome == Outcome::CleanupFailed && job.attempt != nullptr && job.attempt->commanded) {
            allow_doubt(*job.attempt);
        }
        const bool retriable = outcome == Outcome::Failed || outcome == Outcome::TimedOut;
        if (job.whole != nullptr && retriable && !job.cut_off && (job.idempotent || !job.whole->may_doubt)) {
            demand(job.attempts == job.allowed, "a job that was in no doubt was not retried");
        }
    }

    std::deque<Stretch> stretches_;
    std::map<JobNumber, Job> jobs_;
    JobNumber running_ = 0;
    std::vector<const Stretch*> claimed_unsent_;
    std::vector<std::string> breaches_;
};

}  // namespace sluice::testing::devices
