// What a running attempt can reach.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sluice/detail/text_of.hpp>
#include <sluice/event.hpp>
#include <sluice/job.hpp>
#include <sluice/name.hpp>
#include <sluice/site.hpp>
#include <sluice/time.hpp>
#include <sluice/wall_time.hpp>

namespace sluice {

template <class App>
class Journal;

namespace detail {

// What a section gives for a function that returns R.
template <class R>
using SectionResult = std::conditional_t<is_result<R>, R, Result<R>>;

struct SectionBody {
    Returned (*call)(void* closure, Scope& inner);
    void* closure;
};

std::uint64_t checked_bound(bool positive, std::uint64_t bound);

// Matches a callable that was passed where a bool was meant. Without this check, a function or a lambda with no
// captures would convert to true.
template <class T>
concept UncalledCondition = (std::is_function_v<std::remove_pointer_t<T>> || std::is_member_pointer_v<T> ||
                             std::is_invocable_v<T&> || requires { &T::operator(); }) &&
                            !requires(const T& value) {
                                requires std::is_convertible_v<T, bool>;
                                value.operator bool();
                            };

}  // namespace detail

/// The runtime gives a scope to each attempt, section and cleanup. When it closes, its children are cancelled and
/// waited for.
///
/// A cancel, a timeout or the end of a scope above *marks* the scope permanently. Its wait in progress then ends, and
/// every later one is refused at once: with `TimedOut` if its own limit passed, and `Cancelled` otherwise. Propagate
/// that error with `SLUICE_TRY`. A job that ignores a thousand refusals is unwound by an exception.
///
/// Every wait that is not refused lets other jobs run, even if its result is ready. Waiting or submitting on any but
/// the running job's innermost scope throws `Misuse`.
class Scope {
public:
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    /// Makes the job a child of this scope. It never waits and never starts an attempt. A refusal is the handle's
    /// answer, and fails this attempt unless that answer is taken.
    template <class J>
    [[nodiscard]] HandleOf<J> submit(J job) {
        return HandleOf<J>{submit_erased(detail::Submittable<J>::erase(job))};
    }

    /// As `submit`, but first waits until the lane has a free slot or a place in its queue, so that a full queue holds
    /// the submitter back. If the wait is refused, nothing is submitted. A plain `submit` can take the place first.
    template <class J>
    [[nodiscard]] Result<HandleOf<J>> submit_when_room(J job, Site site = Site::here()) {
        SLUICE_TRY(wait_for_room(detail::Submittable<J>::erase(job).type, site));
        return submit(std::move(job));
    }

    [[nodiscard]] Result<void> sleep(Duration length, Site site = Site::here());
    [[nodiscard]] Result<void> sleep_until(Instant end, Site site = Site::here());

    /// Lets other jobs run. `yield("x")` promises that the job touches only x, of all that it shares with other jobs,
    /// until its next wait. Searches use that to find the jobs that race.
    [[nodiscard]] Result<void> yield(Name touches = {}, Site site = Site::of_yield());

    /// Runs `body(inner)` in an inner scope that is marked when `limit` passes or this one is marked, then closes it.
    /// It gives what `body` returns, or the refusal if the mark cut `body` short.
    template <std::invocable<Scope&> Body>
    [[nodiscard]] auto within(Duration limit, Body&& body) {
        return section(false, limit, body);
    }

    /// Like `within`, but once it has begun only `limit` can mark the inner scope. If this scope is marked meanwhile,
    /// that takes effect at its first wait after the section.
    template <std::invocable<Scope&> Body>
    [[nodiscard]] auto uninterrupted(Duration limit, Body&& body) {
        return section(true, limit, body);
    }

    /// Whether this scope has been cancelled or has timed out. Use it to tell that from a child's `Cancelled` or
    /// `TimedOut`.
    [[nodiscard]] bool marked() const;

    /// In a cleanup: how the attempt before it ended. Elsewhere it throws `Misuse`.
    [[nodiscard]] Outcome ending() const;

    /// Counts this job's attempts from 1.
    [[nodiscard]] std::uint64_t attempt_number() const;

    /// The name of this job's lane.
    [[nodiscard]] std::string_view lane() const;

    [[nodiscard]] std::optional<Position> cause() const;

    [[nodiscard]] Instant now() const;

    /// The time of day. Do not measure durations with it, because it can jump.
    [[nodiscard]] WallTime wall_time() const;

    /// Uniform in [0, bound), from the runtime's entropy. A bound below 1 throws `Misuse`.
    template <std::integral Number>
    Number random(Number bound) {
        return static_cast<Number>(draw(detail::checked_bound(bound > 0, static_cast<std::uint64_t>(bound))));
    }

    /// The value that the application was booted with. Naming another application throws `Misuse`.
    template <class App>
    [[nodiscard]] typename App::Resources& resources() const {
        return *static_cast<typename App::Resources*>(resources_of(&detail::type_tag<App>, detail::type_name<App>()));
    }

    /// The application's journal, for entries with this job's cause. It is in <sluice/journal.hpp>.
    template <class App>
    [[nodiscard]] Journal<App> journal() {
        return Journal<App>{*this};
    }

    /// Adds a line to the events, and so to traces and logs.
    void note(Name topic, std::string_view text = {}) const;

protected:
    Scope() = default;
    ~Scope() = default;

private:
    template <class Body>
    auto section(bool shielded, Duration limit, Body& body) {
        using Plain = std::remove_cvref_t<std::invoke_result_t<Body&, Scope&>>;
        using Answer = detail::SectionResult<Plain>;
        std::optional<Answer> answer;
        auto closure = [&](Scope& inner) {
            if constexpr (std::is_void_v<Plain>) {
                body(inner);
                return detail::summary_of(answer.emplace());
            } else {
                return detail::summary_of(answer.emplace(body(inner)));
            }
        };
        const auto call = [](void* erased, Scope& inner) { return (*static_cast<decltype(closure)*>(erased))(inner); };
        return detail::result_of(run_section(shielded, limit, {call, &closure}), answer);
    }

    detail::JobRecord* submit_erased(const detail::ErasedJob& job);
    Result<void> wait_for_room(const detail::JobType& type, Site site);
    detail::Ending run_section(bool shielded, Duration limit, detail::SectionBody body);
    std::uint64_t draw(std::uint64_t bound);
    [[nodiscard]] void* resources_of(const void* application, std::string_view name) const;
};

/// A property that must hold whenever it is reached. A false one fails a simulated run. It only emits an event and
/// never changes what happens next, so it may stay in shipped code.
void always(const Scope& scope, bool condition, Name name);

namespace detail {
void fail_with_values(const Scope& scope, const Name& name, std::string_view values);
}

/// The same, with values for the report, which are put into words only if it is false:
/// `always(scope, got == 100, "the answer is right", "expected 100, got ", got)`. They may be text, numbers, durations,
/// optionals, results, and any type that describes itself as a job's error can (docs/jobs.md).
void always(const Scope& scope, bool condition, Name name, const auto& value, const auto&... more) {
    condition ? always(scope, true, name) : detail::fail_with_values(scope, name, detail::texts_of(value, more...));
}

/// A condition that some run of a campaign should find true. It shows that the search reaches the case.
void sometimes(const Scope& scope, bool condition, Name name);

template <detail::UncalledCondition Function>
void always(const Scope& /*scope*/, const Function& /*condition*/, Name /*name*/) {
    static_assert(!detail::UncalledCondition<Function>,
                  "always() takes a bool, and would not call a function: write always(scope, condition(), name)");
}

template <detail::UncalledCondition Function>
void sometimes(const Scope& /*scope*/, const Function& /*condition*/, Name /*name*/) {
    static_assert(!detail::UncalledCondition<Function>,
                  "sometimes() takes a bool, and would not call a function: write sometimes(scope, condition(), name)");
}

}  // namespace sluice
