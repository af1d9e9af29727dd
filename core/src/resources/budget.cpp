// Declaring budgets, and asking for their units.
#include <sluice/budget.hpp>

#include <algorithm>

#include "budget_pool.hpp"

namespace sluice {
namespace detail {
namespace {

using SharedPool = std::shared_ptr<BudgetPool>;

SharedPool declared_pool(const Services& services, const Name& budget) {
    if (const auto* const budgets = services.boot_objects.find<Budgets>()) {
        for (const SharedPool& source : budgets->pools) {
            if (source->name() == budget) {
                return source;
            }
        }
    }
    return nullptr;
}

SharedPool share_held_by(RunningJob& run, const Name& budget) {
    if (const Holdings* const holdings = Holdings::of(run)) {
        for (const Holding& holding : holdings->all) {
            if (holding.share && holding.share->name() == budget) {
                return holding.share;
            }
        }
    }
    return nullptr;
}

// The nearest share above the job, else the whole budget, else null.
SharedPool pool_drawn_on(RunningJob& run, const Name& budget) {
    for (RunningJob* above = parent_of(run); above != nullptr; above = parent_of(*above)) {
        if (SharedPool share = share_held_by(*above, budget)) {
            return share;
        }
    }
    return declared_pool(services_of(run), budget);
}

void add_need(BudgetRequest& request, const Need& need) {
    if (need.units < 0) {
        throw Misuse("a job asked for " + std::to_string(need.units) + " units of the budget '" +
                     std::string{need.budget.text()} + "': ask for zero or more");
    }
    if (need.for_children) {
        request.shared = saturating_sum(request.shared.value_or(0), need.units);
    } else {
        request.own = saturating_sum(request.own, need.units);
    }
}

// `refusal()` gives the job's refusal if it has been marked. `park(line, wait)` gives whether it was woken.
Result<Holding*> obtain_units(BudgetRequest request, const Name& budget, Site site, auto refusal, auto park) {
    while (request.granted == nullptr) {
        SLUICE_TRY(refusal());
        const SharedPool source = pool_drawn_on(*request.run, budget);
        if (!source || request.units() > source->total()) {
            return std::unexpected(source ? Refusal::Exhausted : Refusal::Unavailable);
        }
        if (!source->try_grant(request) && !park(source->line, source->enquire(request, site))) {
            source->serve();
        }
    }
    return request.granted;
}

// One request for each budget, all in one order, so that jobs which only declare cannot wait for each other in a
// circle.
Result<std::vector<std::pair<Name, BudgetRequest>>> requests_of(RunningJob& run, const std::vector<Need>& needs) {
    if (!std::ranges::all_of(needs, [&](const Need& need) { return !!declared_pool(services_of(run), need.budget); })) {
        return std::unexpected(Refusal::Unavailable);
    }
    std::vector<std::pair<Name, BudgetRequest>> requests;
    for (const SharedPool& source : services_of(run).boot_objects.one<Budgets>().pools) {
        const Name& budget = source->name();
        BudgetRequest request{.run = &run};
        for (const Need& need : needs) {
            if (need.budget == budget) {
                add_need(request, need);
            }
        }
        if (request.units() > pool_drawn_on(run, budget)->total()) {
            return std::unexpected(Refusal::Exhausted);
        }
        if (request.own > 0 || request.shared) {
            requests.emplace_back(budget, request);
        }
    }
    return requests;
}

}  // namespace

Result<void, BootError> BudgetDeclaration::install(Services& services) const {
    if (name.empty()) {
        return refuse_boot("a budget has an empty name (\"\"): give it one");
    }
    if (total < 1) {
        return refuse_boot("the budget '" + name + "' has a total of " + std::to_string(total) +
                           ": give it at least 1");
    }
    if (declared_pool(services, name)) {
        return refuse_boot("the budget name '" + name + "' is a duplicate: declare each budget once");
    }
    services.boot_objects.one<Budgets>().pools.push_back(std::make_shared<BudgetPool>(services, name, total, 0));
    return {};
}

Result<void> meet_needs(RunningJob& job, const std::vector<Need>& needs) {
    const auto refusal = [&] { return may_start(job); };
    const auto queue = [&](WaitList& line, const Wait& wait) { return wait_to_start(job, line, wait); };
    for (const auto& [budget, request] : SLUICE_TRY(requests_of(job, needs))) {
        SLUICE_TRY(obtain_units(request, budget, Site{0}, refusal, queue));
    }
    return refusal();
}

}  // namespace detail

Grant::Grant(detail::Holding* holding) : holding_(holding) {
    if (holding_ != nullptr) {
        holding_->grant = this;
    }
}

Grant::Grant(Grant&& other) noexcept : Grant(std::exchange(other.holding_, nullptr)) {}

Grant& Grant::operator=(Grant&& other) noexcept {
    detail::Holding* const taken = std::exchange(other.holding_, nullptr);
    release();
    holding_ = taken;
    if (holding_ != nullptr) {
        holding_->grant = this;
    }
    return *this;
}

std::int64_t Grant::units() const { return holding_ != nullptr ? holding_->units : 0; }

void Grant::release() noexcept {
    if (holding_ != nullptr) {
        std::exchange(holding_, nullptr)->end();
    }
}

Result<Grant> Budget::wait_for(Scope& scope, const Need& need, Site site) {
    detail::RunningJob& job = detail::caller_of(scope);
    detail::BudgetRequest request{.run = &job};
    detail::add_need(request, need);
    if (need.for_children && detail::share_held_by(job, need.budget)) {
        throw Misuse("job '" + std::string{name_of(job).text()} + "' has a share of the budget '" +
                     std::string{need.budget.text()} + "' already: release that before it divides another");
    }
    SLUICE_TRY(scope.yield(need.budget, site));
    const auto refusal = [&]() -> Result<void> {
        if (scope.marked()) {
            return std::unexpected(detail::refuse(scope));
        }
        return {};
    };
    const auto park = [&](WaitList& line, const Wait& wait) { return line.wait(scope, wait).has_value(); };
    return Grant{SLUICE_TRY(detail::obtain_units(request, need.budget, site, refusal, park))};
}

std::optional<Grant> Budget::try_acquire(Scope& scope, std::int64_t count) const {
    detail::BudgetRequest request{.run = &detail::caller_of(scope)};
    detail::add_need(request, units(count));
    const auto source = detail::pool_drawn_on(*request.run, name_);
    if (scope.marked() || !source || !source->try_grant(request)) {
        return std::nullopt;
    }
    return Grant{request.granted};
}

std::int64_t Budget::available(const Scope& scope) const {
    const auto source = detail::pool_drawn_on(detail::job_of(scope), name_);
    return source ? source->free() : 0;
}

}  // namespace sluice
