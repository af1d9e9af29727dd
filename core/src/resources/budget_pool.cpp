#include "budget_pool.hpp"

namespace sluice::detail {

BudgetPool::BudgetPool(Services& services, std::string name, std::int64_t total, JobNumber owner)
    : services_(services),
      text_(std::move(name)),
      name_(text_),
      number_(services.next_object_number()),
      total_(total),
      free_(total) {
    report(EventKind::BudgetOpened, owner, total);
}

void BudgetPool::report(EventKind kind, JobNumber job, std::int64_t units) {
    services_.emit({.job = job, .value = number_, .kind = kind}, {name_, std::to_string(units)});
}

void BudgetPool::enter(Holding& holding) {
    holding.pool = this;
    holdings_.push_back(holding);
    free_ -= holding.units;
    report(EventKind::Granted, number_of(*holding.run), holding.units);
}

void BudgetPool::leave(Holding& holding) {
    List<Holding, BudgetPool>::remove(holding);
    free_ += holding.units;
    report(EventKind::Returned, number_of(*holding.run), holding.units);
}

void BudgetPool::grant(BudgetRequest& request) {
    RunningJob& run = *request.run;
    if (Holdings::of(run) == nullptr) {
        attachment_of(run) = new Holdings;
    }
    auto* const holding = new Holding;
    holding->run = &run;
    holding->units = request.units();
    Holdings::of(run)->all.push_back(*holding);
    enter(*holding);
    if (request.shared) {
        holding->share = std::make_shared<BudgetPool>(services_, text_, *request.shared, number_of(run));
    }
    request.granted = holding;
}

bool BudgetPool::try_grant(BudgetRequest& request) {
    if (request.units() > 0 && (!line.empty() || request.units() > free_)) {
        return false;
    }
    grant(request);
    return true;
}

Wait BudgetPool::enquire(BudgetRequest& request, Site site) {
    report(EventKind::Wanted, number_of(*request.run), request.units());
    return {.kind = WaitKind::Lock, .object = name_, .value = number_, .parcel = &request, .site = site};
}

void BudgetPool::serve() {
    while (auto* const request = static_cast<BudgetRequest*>(line.oldest())) {
        if (request->units() > free_) {
            return;
        }
        grant(*request);
        line.wake_one();
    }
}

void BudgetPool::take_back(Holding& holding) {
    leave(holding);
    if (holding.share) {
        holding.share->close(this);
    }
    serve();
}

void BudgetPool::close(BudgetPool* outer) {
    while (outer != nullptr && !holdings_.empty()) {
        Holding& holding = holdings_.front();
        leave(holding);
        outer->enter(holding);
    }
    line.wake_all();
    report(EventKind::BudgetClosed, 0, total_);
}

void Holding::end() {
    if (grant != nullptr) {
        grant->holding_ = nullptr;
    }
    List<Holding, Holdings>::remove(*this);
    pool->take_back(*this);
    delete this;
}

Budgets::~Budgets() {
    for (const auto& each : pools) {
        each->close(nullptr);
    }
}

Holdings::~Holdings() {
    while (!all.empty()) {
        all.front().end();  // NOLINT(clang-analyzer-cplusplus.NewDelete): it leaves the list first
    }
}

}  // namespace sluice::detail
