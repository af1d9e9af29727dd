// Who holds how much of a budget. A share that a job divides among its children is a pool of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/budget.hpp>

#include "base/block_pool.hpp"
#include "kernel/services.hpp"

namespace sluice::detail {

class BudgetPool;
struct Holdings;

// Units that a job holds. The job owns this object, so the units are returned at the latest when it settles.
struct Holding : ListNode<BudgetPool>, ListNode<Holdings>, Pooled {
    BudgetPool* pool = nullptr;
    RunningJob* run = nullptr;
    Grant* grant = nullptr;  // none for what a job declared
    std::int64_t units = 0;
    std::shared_ptr<BudgetPool> share;

    // Gives the units back, and deletes this.
    void end();
};

// All the holdings of one job. They are returned when it settles.
struct Holdings final : JobAttachment, Pooled {
    ~Holdings() override;

    // Null if it has never held any.
    static Holdings* of(RunningJob& job) { return static_cast<Holdings*>(attachment_of(job)); }

    List<Holding, Holdings> all;
};

// What one job asks of one budget. Its own units and its children's share are granted together.
struct BudgetRequest {
    RunningJob* run = nullptr;
    std::int64_t own = 0;
    std::optional<std::int64_t> shared{};
    Holding* granted = nullptr;

    [[nodiscard]] std::int64_t units() const { return saturating_sum(own, shared.value_or(0)); }
};

class BudgetPool {
public:
    BudgetPool(Services& services, std::string name, std::int64_t total, JobNumber owner);

    [[nodiscard]] const Name& name() const { return name_; }
    [[nodiscard]] std::int64_t total() const { return total_; }
    [[nodiscard]] std::int64_t free() const { return free_; }

    // Grants the request if that takes no waiting.
    bool try_grant(BudgetRequest& request);
    // Announces the request, and gives the wait with which to join `line`. A wake that grants nothing means that the
    // pool has closed.
    Wait enquire(BudgetRequest& request, Site site);
    // Grants the waiting requests that now fit. Call it when a job leaves the line unserved, since it may have blocked
    // others.
    void serve();
    void take_back(Holding& holding);
    // What is still held moves to `outer`.
    void close(BudgetPool* outer);

    WaitList line;

private:
    void grant(BudgetRequest& request);
    void enter(Holding& holding);
    void leave(Holding& holding);
    void report(EventKind kind, JobNumber job, std::int64_t units);

    Services& services_;
    std::string text_;
    Name name_;
    std::uint64_t number_;
    std::int64_t total_;
    std::int64_t free_;
    List<Holding, BudgetPool> holdings_;
};

// The budgets of one boot, in the order of their declaration.
struct Budgets {
    Budgets() = default;
    Budgets(const Budgets&) = delete;
    Budgets& operator=(const Budgets&) = delete;
    ~Budgets();

    std::vector<std::shared_ptr<BudgetPool>> pools;
};

}  // namespace sluice::detail
