// A user's job as the core sees it, with its type erased.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sluice/detail/job_checks.hpp>
#include <sluice/detail/text_of.hpp>
#include <sluice/detail/traffic.hpp>
#include <sluice/detail/type_name.hpp>
#include <sluice/event.hpp>
#include <sluice/need.hpp>
#include <sluice/position.hpp>

namespace sluice::detail {

inline constexpr Refusal no_refusal{};

// What a body, a cleanup or a section returned.
struct Returned {
    bool ok = true;
    Refusal refusal = no_refusal;  // the Refusal inside the error, if one can be found; only for reports
    bool leaves_doubt = false;
};

template <class E>
constexpr Refusal refusal_in(const E& error) {
    if constexpr (std::same_as<E, Refusal>) {
        return error;
    } else if constexpr (is_variant<E>) {
        return std::visit([](const auto& held) { return refusal_in(held); }, error);
    } else {
        return no_refusal;
    }
}

template <class O, class E>
constexpr Returned summary_of(const Result<O, E>& result) {
    if (result.has_value()) {
        return {};
    }
    return {.ok = false, .refusal = refusal_in(result.error()), .leaves_doubt = leaves_doubt(result.error())};
}

// How a job or a section ended, beside what it returned.
struct Ending {
    Refusal refusal = no_refusal;  // set if a refusal replaces the returned result
    Traffic traffic = Traffic::None;
};

// The result that the caller gets. Without a refusal, `returned` holds a result, which is moved from.
template <class O, class E>
constexpr Result<O, E> result_of(Ending ending, std::optional<Result<O, E>>& returned) {
    if (ending.refusal != no_refusal) {
        E error = widen<E>(ending.refusal);
        correct_effect(error, ending.traffic);
        return Result<O, E>{std::unexpect, std::move(error)};
    }
    if (!returned->has_value()) {
        correct_effect(returned->error(), ending.traffic);
    }
    return std::move(*returned);
}

// The job object and its answer. The job is destroyed when it settles, and the answer with its handle.
class Payload {
public:
    virtual ~Payload() = default;
    virtual Returned attempt(Scope& scope) = 0;
    virtual Returned cleanup(Scope& scope, std::string& error_text) = 0;
    // Of the error that `attempt` has just returned.
    [[nodiscard]] virtual std::string error_text() const = 0;
    // Asks the job whether to retry after the error that `attempt` returned, or after the refusal that replaced it.
    [[nodiscard]] virtual bool repeatable(Ending ending) = 0;
    virtual void drop_answer() noexcept = 0;
    virtual void destroy_job() noexcept = 0;
};

template <class O, class E>
class Answering : public Payload {
public:
    std::optional<Result<O, E>> answer;

    [[nodiscard]] std::string error_text() const final {
        return answer && !answer->has_value() ? texts_of(answer->error()) : "";
    }
    void drop_answer() noexcept final { answer.reset(); }
};

template <class J>
class PayloadOf final : public Answering<typename AnswerOf<J>::value_type, ErrorOf<J>> {
public:
    explicit PayloadOf(J&& job) : job_(std::in_place, std::move(job)) {}

    Returned attempt(Scope& scope) override { return summary_of(this->answer.emplace(job_->attempt(scope))); }

    Returned cleanup([[maybe_unused]] Scope& scope, [[maybe_unused]] std::string& error_text) override {
        if constexpr (HasCleanup<J>) {
            const auto result = job_->cleanup(scope);
            if (!result.has_value()) {
                error_text = texts_of(result.error());
            }
            return summary_of(result);
        } else {
            return {};
        }
    }

    [[nodiscard]] bool repeatable([[maybe_unused]] Ending ending) override {
        if constexpr (HasRepeatable<J>) {
            if (ending.refusal != no_refusal) {
                this->answer.emplace(std::unexpect, widen<ErrorOf<J>>(ending.refusal));
            }
            correct_effect(this->answer->error(), ending.traffic);
            return std::as_const(*job_).repeatable(std::as_const(this->answer->error()));
        } else {
            return true;
        }
    }

    void destroy_job() noexcept override { job_.reset(); }

    static J& job_in(Payload& payload) { return *static_cast<PayloadOf&>(payload).job_; }

private:
    std::optional<J> job_;
};

// A member called `needs` is ignored unless it is a Need or a list of them.
inline std::vector<Need> listed_needs(const Need& need) { return {need}; }
inline std::vector<Need> listed_needs(std::span<const Need> needs) { return {needs.begin(), needs.end()}; }

struct RunningJob;

// Waits until the budgets have granted all of them.
Result<void> meet_needs(RunningJob& job, const std::vector<Need>& needs);

struct JobType {
    Caption caption;
    Policy policy;
    Duration cleanup_timeout;  // zero when there is no cleanup
    const LaneShape* catalog = nullptr;
    std::uint32_t lane = 0;  // within the catalog
    bool idempotent = false;
    bool must_start = false;  // true for a resident's job, whose cleanup has to run at every stop
    bool trivial = false;     // neither the job nor its answer has a destructor that does anything
    std::size_t size = 0;
    std::size_t alignment = 0;
    Payload* (*move_to)(void* place, void* job) = nullptr;
    // Runs before the first attempt, and may wait. Null for most jobs.
    Result<void> (*prepare)(RunningJob& job, Payload& payload) = nullptr;
};

// Fills in everything but the name, the policy and the lane, since a resident does not get those from its type.
template <class J>
constexpr JobType erase_type() {
    JobType type{};
    type.trivial = std::is_trivially_destructible_v<J> && std::is_trivially_destructible_v<AnswerOf<J>>;
    type.size = sizeof(PayloadOf<J>);
    type.alignment = alignof(PayloadOf<J>);
    type.move_to = [](void* place, void* job) -> Payload* {
        return new (place) PayloadOf<J>(std::move(*static_cast<J*>(job)));
    };
    if constexpr (HasCleanup<J> && HasCleanupTimeout<J>) {
        type.cleanup_timeout = J::cleanup_timeout;
    }
    if constexpr (HasIdempotent<J>) {
        type.idempotent = J::idempotent;
    }
    return type;
}

template <class J>
consteval JobType describe_job() {
    JobType type = erase_type<J>();
    type.caption.name = name_of<J>();
    if constexpr (HasPolicy<J>) {
        type.policy = J::policy;
    }
    if constexpr (requires(J& job) { listed_needs(job.needs()); }) {
        type.prepare = [](RunningJob& job, Payload& payload) {
            return meet_needs(job, listed_needs(PayloadOf<J>::job_in(payload).needs()));
        };
    } else if constexpr (requires(J& job) { listed_needs(job.needs); }) {
        type.prepare = [](RunningJob& job, Payload& payload) {
            return meet_needs(job, listed_needs(PayloadOf<J>::job_in(payload).needs));
        };
    }
    if constexpr (NamesLane<J>) {
        using Known = Catalog<std::remove_cv_t<decltype(J::lane)>>;
        type.catalog = Known::shapes.data();
        type.lane = Known::index(Known::has_id(J::lane));
    } else if constexpr (NamesLanes<J>) {
        using Known = Catalog<typename J::lanes>;
        type.catalog = Known::shapes.data();
        type.lane = Known::index(Known::is_default);
    }
    return type;
}

template <class J>
inline constexpr JobType job_type = describe_job<J>();

struct SubmitOptions {
    std::optional<Policy> policy;
    std::optional<Position> cause;
    int priority = 0;
};

// A type-erased job that is being submitted. The core moves from it.
struct ErasedJob {
    const JobType& type;
    void* job;
    const SubmitOptions* options;  // or null
};

}  // namespace sluice::detail
