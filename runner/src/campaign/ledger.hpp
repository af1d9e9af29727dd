// Adds up one scenario's batches in the order of their seeds, and decides where it is stopped early. What other workers
// have done beyond that seed is dropped, so that the sums do not depend on how many there are.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>

#include "worker.hpp"

namespace sluice::runner {

class Ledger {
public:
    explicit Ledger(Results& whole) : whole_(whole) {}

    // Positions from here on are not to be run: the scenario keeps hanging, or it is not deterministic.
    [[nodiscard]] std::uint64_t end() const { return end_; }

    // The first position that is not in the whole.
    [[nodiscard]] std::uint64_t next() const { return next_; }

    void add(const Batch& batch, Results part);

    // Adds what still waits for earlier seeds, which will never come.
    void close();

private:
    struct Entry {
        std::uint64_t end;
        Results results;
        bool may_be_last;
    };
    using Entries = std::map<std::uint64_t, Entry>;  // by first position

    void join_with_next(Entries::iterator entry);
    void commit_first();

    Results& whole_;
    Entries waiting_;
    std::uint64_t next_ = 0;
    std::uint64_t end_ = std::numeric_limits<std::uint64_t>::max();
    std::set<std::uint64_t> hangs_;
};

}  // namespace sluice::runner
