// A reference model of admission, drain, retry and cancel, written from the contract and sharing no code with the core.
// Its jobs do only what they are told, and it knows only the states in which nothing is ready.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "support/jobs.hpp"

namespace sluice::testing::model_test {

enum class State : std::uint8_t { Queued, Body, Drain, Cleanup, Pause, Done };

struct ModelLane {
    std::size_t width;
    std::size_t queue;
};

// Lanes::Any, Serial, Pair and Tight.
inline constexpr std::array<ModelLane, 4> model_lanes{{{1000, 0}, {1, 1024}, {2, 1024}, {1, 1}}};

struct Spec {
    std::size_t lane = 0;
    int priority = 0;
    Policy policy{};
    bool cleans_up = false;
    std::optional<std::size_t> parent{};
};

struct ModelJob : Spec {
    State state = State::Queued;
    Outcome outcome = Outcome::Succeeded;  // of the last attempt, until it is the answer
    int attempts = 0;
    int parents_attempt = 0;
    int passed_over = 0;  // in the queue; 16 times are worth one level of priority
    bool cancelled = false;
    bool spent = false;
    bool observed = false;
    Instant body_ended{};
    std::optional<Instant> timer{};  // of the body, the cleanup or the pause
    std::optional<Instant> total{};
};

class Model {
public:
    void submit(const Spec& spec) {
        const ModelLane lane = model_lanes.at(spec.lane);
        const bool self_lane = spec.parent && jobs[*spec.parent].lane == spec.lane && lane.width == 1;
        const bool full = holders(spec.lane) == lane.width && count(spec.lane, State::Queued) == lane.queue;
        ModelJob job{spec};
        job.parents_attempt = spec.parent ? jobs[*spec.parent].attempts : 0;
        if (self_lane || full) {
            settle(job, self_lane ? Outcome::SelfLane : Outcome::Exhausted);
        } else if (spec.policy.total) {
            job.total = now + *spec.policy.total;
        }
        jobs.push_back(job);
    }

    void end_body(std::size_t index, Outcome outcome) {
        ModelJob& job = jobs[index];
        job.state = State::Drain;
        job.outcome = outcome;
        job.body_ended = now;
        job.timer.reset();
        for (const std::size_t child : children_of(index)) {
            cancel(child, Outcome::Cancelled);
        }
    }

    void end_cleanup(std::size_t index, bool safe) {
        jobs[index].outcome = safe ? jobs[index].outcome : Outcome::CleanupFailed;
        retry_or_settle(jobs[index]);
    }

    // `refusal` is TimedOut for a total.
    void cancel(std::size_t index, Outcome refusal) {
        ModelJob& job = jobs[index];
        (refusal == Outcome::Cancelled ? job.cancelled : job.spent) = true;
        if (job.state == State::Body) {
            end_body(index, refusal);
        } else if (job.state == State::Queued || job.state == State::Pause) {
            settle(job, refusal);
        }
    }

    // When each timer is due, earliest first.
    [[nodiscard]] std::vector<Instant> timers() const {
        std::vector<Instant> all;
        for (const ModelJob& job : jobs) {
            for (const auto& timer : {job.timer, job.total}) {
                if (timer) {
                    all.push_back(*timer);
                }
            }
        }
        std::ranges::sort(all);
        return all;
    }

    void fire_timer() {
        now = timers().front();
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            ModelJob& job = jobs[index];
            if (job.total == now) {
                job.total.reset();
                cancel(index, Outcome::TimedOut);
            } else if (job.timer == now && job.state == State::Body) {
                end_body(index, Outcome::TimedOut);
            } else if (job.timer == now && job.state == State::Cleanup) {
                end_cleanup(index, false);
            } else if (job.timer == now) {
                start(job);
            }
        }
    }

    // Ends every drain that can end, and fills every free slot.
    void come_to_rest() {
        for (std::size_t index = jobs.size(); index-- > 0;) {
            const auto done = [&](std::size_t child) { return jobs[child].state == State::Done; };
            if (jobs[index].state == State::Drain && std::ranges::all_of(children_of(index), done)) {
                end_drain(index);
            }
        }
        for (std::size_t lane = 0; lane < model_lanes.size(); ++lane) {
            while (holders(lane) < model_lanes.at(lane).width && count(lane, State::Queued) > 0) {
                start(*std::ranges::max_element(jobs, {}, [&](const ModelJob& job) {
                    return std::pair{job.lane == lane && job.state == State::Queued,
                                     (16 * job.priority) + job.passed_over};
                }));
                for (ModelJob& job : jobs) {
                    job.passed_over += job.lane == lane && job.state == State::Queued ? 1 : 0;
                }
            }
        }
    }

    std::vector<ModelJob> jobs;
    Instant now;

private:
    [[nodiscard]] std::size_t count(std::size_t lane, State state) const {
        return std::ranges::count_if(jobs, [&](const ModelJob& job) { return job.lane == lane && job.state == state; });
    }

    [[nodiscard]] std::size_t holders(std::size_t lane) const {
        return count(lane, State::Body) + count(lane, State::Drain) + count(lane, State::Cleanup) +
               count(lane, State::Pause);
    }

    // Those of its last attempt.
    [[nodiscard]] std::vector<std::size_t> children_of(std::size_t parent) const {
        std::vector<std::size_t> children;
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            if (jobs[index].parent == parent && jobs[index].parents_attempt == jobs[parent].attempts) {
                children.push_back(index);
            }
        }
        return children;
    }

    void start(ModelJob& job) const {
        ++job.attempts;
        job.state = State::Body;
        job.timer = now + job.policy.timeout;
    }

    void end_drain(std::size_t index) {
        ModelJob& job = jobs[index];
        for (const std::size_t number : children_of(index)) {
            const ModelJob& child = jobs[number];
            const bool turned_away =
                child.attempts == 0 && (child.outcome == Outcome::SelfLane || child.outcome == Outcome::Exhausted);
            if (child.outcome == Outcome::CleanupFailed ||
                (!child.observed && child.outcome == Outcome::Panicked && job.outcome != Outcome::CleanupFailed) ||
                (!child.observed && turned_away && job.outcome == Outcome::Succeeded)) {
                job.outcome = child.outcome;
            }
        }
        if (job.cleans_up) {
            job.state = State::Cleanup;
            job.timer = now + 10s;
        } else {
            retry_or_settle(job);
        }
    }

    void retry_or_settle(ModelJob& job) const {
        const bool final = job.outcome == Outcome::Succeeded || job.outcome == Outcome::Cancelled ||
                           job.outcome == Outcome::Panicked || job.outcome == Outcome::CleanupFailed;
        if (final || job.attempts > job.policy.retries) {
            return settle(job, job.outcome);
        }
        if (job.cancelled || job.spent) {
            return settle(job, job.cancelled ? Outcome::Cancelled : Outcome::TimedOut);
        }
        const Backoff& backoff = job.policy.backoff;
        job.state = State::Pause;
        job.timer = job.body_ended + std::min(backoff.base * (1 << (job.attempts - 1)), backoff.cap);
        if (*job.timer <= now) {
            start(job);
        }
    }

    static void settle(ModelJob& job, Outcome outcome) {
        job.state = State::Done;
        job.outcome = outcome;
        job.timer.reset();
        job.total.reset();
    }
};

}  // namespace sluice::testing::model_test
