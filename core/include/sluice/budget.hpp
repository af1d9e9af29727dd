// Named, finite amounts that jobs share: memory, threads, blocking calls, an accelerator, I/O, a share of the CPU.
//
//     inline constexpr sluice::Budget memory{"memory"};
//     builder.declare(memory.of(4096));                        // in whatever unit you like
//
//     struct Stitch {
//         auto needs() const { return memory.units(tiles * 8); }   // or `static constexpr auto needs = ...`
//     };
//     const auto grant = SLUICE_TRY(memory.acquire(scope, 64));    // or for a part of an attempt
//
// `needs` is one Need or a `std::array` or `std::vector` of them. The job gets them after its lane's slot and before
// its first attempt, in the order in which the budgets were declared, and keeps them until it settles. That wait counts
// as queueing: `timeout` does not run, and a cancel or `total` ends it. The job answers `Unavailable` if a budget was
// not declared, and `Exhausted` if it needs more than there is in all.
//
// Sluice only keeps the accounts. It neither measures nor enforces what a job really uses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/builder.hpp>
#include <sluice/need.hpp>
#include <sluice/scope.hpp>

namespace sluice {

namespace detail {

struct Holding;

struct BudgetDeclaration {
    std::string name;
    std::int64_t total = 0;

    [[nodiscard]] Result<void, BootError> install(Services& services) const;
    [[nodiscard]] Result<void, BootError> install(Services& services, auto& /*resources*/) const {
        return install(services);
    }
};

}  // namespace detail

/// Units of a budget that a job holds. They are returned when the grant is destroyed, and at the latest when that job
/// settles, however it ends and even if the grant was moved elsewhere.
class [[nodiscard]] Grant {
public:
    Grant() = default;
    Grant(Grant&& other) noexcept;
    Grant& operator=(Grant&& other) noexcept;
    ~Grant() { release(); }

    /// The units held, or 0 once they have been returned.
    [[nodiscard]] std::int64_t units() const;

    /// Returns the units early. Calling it again does nothing.
    void release() noexcept;

private:
    friend class Budget;
    friend struct detail::Holding;

    explicit Grant(detail::Holding* holding);

    detail::Holding* holding_ = nullptr;
};

/// A `Budget` is only a name, and each boot has its own units. Jobs that wait are served strictly in order, so that
/// small requests never starve a large one. A negative number of units throws `Misuse`.
class Budget {
public:
    /// The name is borrowed.
    constexpr explicit Budget(Name name) : name_(name) {}

    /// For `Builder::declare`. An empty or duplicate name, or a total below 1, refuses the boot.
    [[nodiscard]] detail::BudgetDeclaration of(std::int64_t total) const { return {std::string{name_.text()}, total}; }

    /// For a job's `needs`: units for itself.
    [[nodiscard]] constexpr Need units(std::int64_t count) const { return {name_, count, false}; }
    /// For a job's `needs`: units that are reserved for its children, as in `divide`.
    [[nodiscard]] constexpr Need share(std::int64_t count) const { return {name_, count, true}; }

    /// Waits for the units. It gives `Unavailable` if the budget was not declared, and `Exhausted` if they are more
    /// than this job could ever get. A refused wait has taken none.
    [[nodiscard]] Result<Grant> acquire(Scope& scope, std::int64_t count, Site site = Site::here()) const {
        return wait_for(scope, units(count), site);
    }

    /// Like `acquire`, but reserves the units as a share for this job's descendants. They can take units only from the
    /// share, and nobody else can. When the grant ends, they keep what they hold, and take further units from where
    /// this job took the share. A job has one share of a budget at a time; a second throws `Misuse`.
    [[nodiscard]] Result<Grant> divide(Scope& scope, std::int64_t count, Site site = Site::here()) const {
        return wait_for(scope, share(count), site);
    }

    /// Takes the units without waiting. It gives nothing if too few are free, if another job is waiting for them, or if
    /// the scope is marked.
    [[nodiscard]] std::optional<Grant> try_acquire(Scope& scope, std::int64_t count) const;

    /// The free units of the budget, or of the share, that this job takes its units from. 0 if the budget was not
    /// declared.
    [[nodiscard]] std::int64_t available(const Scope& scope) const;

private:
    static Result<Grant> wait_for(Scope& scope, const Need& need, Site site);

    Name name_;
};

}  // namespace sluice
