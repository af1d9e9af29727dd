// Contract T2, T3, T6 and C2: the order of attempt, drain, cleanup and settling, and that each job settles once.
#pragma once

#include "books.hpp"
#include "verdicts.hpp"

namespace sluice::detail {

class LifecycleChecker {
public:
    LifecycleChecker(Books& books, Verdicts& verdicts) : books_(books), verdicts_(verdicts) {}

    void submitted(const Event& event, const Caption& caption) {
        JobBook* const parent = Origin{event.code} == Origin::Child ? books_.jobs.find(event.value) : nullptr;
        JobBook& job = books_.jobs.add(event.job);
        job.name = caption.name.text().data();
        job.name_size = static_cast<std::uint16_t>(caption.name.text().size());
        job.lane = event.lane;
        if (parent != nullptr) [[likely]] {
            job.parent = parent;
            job.parent_sections = parent->open_sections;
            parent->children.push_back(job);
        }
        if (Origin{event.code} == Origin::Child && (parent == nullptr || parent->doing == JobBook::Doing::Nothing))
            [[unlikely]] {
            verdicts_.broken(event, "T2", "its parent has no open scope");
        }
    }

    void attempt_started(const Event& event, JobBook& job) {
        require_closed(event, job, "an attempt started before the last one and its children had ended");
        if (job.marked) [[unlikely]] {
            verdicts_.broken(event, job.attempts == 0 ? "C2" : "T3", "an attempt started after the job was marked");
        }
        if (!job.may_retry || event.value != ++job.attempts) [[unlikely]] {
            verdicts_.broken(event, "T3", "an attempt started that should not have");
        }
        job.doing = JobBook::Doing::Body;
    }

    static void body_ended(const Event& event, JobBook& job) {
        job.doing = JobBook::Doing::Nothing;
        job.may_retry = Outcome{event.code} != Outcome::Panicked && Outcome{event.code} != Outcome::Cancelled;
    }

    void cleanup_started(const Event& event, JobBook& job) {
        require_closed(event, job, "its cleanup started before the drain had ended");
        job.doing = JobBook::Doing::Cleanup;
    }

    static void cleanup_ended(const Event& event, JobBook& job) {
        job.doing = JobBook::Doing::Nothing;
        job.may_retry = job.may_retry && event.code == 0;
    }

    void section_closed(const Event& event, JobBook& job) {
        if (!job.children.empty() && job.children.back().parent_sections == job.open_sections) {
            verdicts_.broken(event, "C5", "a section closed before its children had settled");
        }
        --job.open_sections;
    }

    // This is the end of the job's book.
    void settled(const Event& event, JobBook& job) {
        if (halted_) [[unlikely]] {
            job.doing = JobBook::Doing::Nothing;  // a cleanup that the power loss cut short has no end
        }
        require_closed(event, job, "it settled before its attempt and its children had ended");
        while (!job.children.empty()) [[unlikely]] {
            job.children.pop_front().parent = nullptr;
        }
        if (job.parent != nullptr) {
            List<JobBook, AmongSiblings>::remove(job);
        }
        books_.jobs.remove(job);
    }

    void halted() { halted_ = true; }

    void stopped(const Event& event) {
        halted_ = false;
        if (books_.jobs.size() != 0) {
            verdicts_.broken(event, "R2", "the runtime stopped with jobs unsettled");
        }
    }

    void unknown_job(const Event& event) {
        verdicts_.broken(event, "T6", "it has settled already, or was never submitted");
    }

private:
    void require_closed(const Event& event, const JobBook& job, const char* otherwise) {
        if (job.doing != JobBook::Doing::Nothing || !job.children.empty()) [[unlikely]] {
            verdicts_.broken(event, "T2", otherwise);
        }
    }

    Books& books_;
    Verdicts& verdicts_;
    bool halted_ = false;
};

}  // namespace sluice::detail
