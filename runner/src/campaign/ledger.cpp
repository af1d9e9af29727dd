#include "ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "process/post_mortem.hpp"

namespace sluice::runner {
namespace {

// Each hang takes a whole watchdog period to detect.
constexpr std::size_t hangs_before_stopping = 3;

}  // namespace

void Ledger::add(const Batch& batch, Results part) {
    // A run that hung is a batch of its own.
    const bool hung = !part.failures.empty() && has_hung(part.failures.front().found);
    const bool differs = !part.nondeterministic.empty();
    if (hung) {
        hangs_.insert(batch.first);
    }
    if (hangs_.size() >= hangs_before_stopping) {
        end_ = std::min(end_, *std::next(hangs_.begin(), hangs_before_stopping - 1) + 1);
    }
    if (differs) {
        end_ = std::min(end_, whole_.plan.position_of(part.nondeterministic.front().seed) + 1);
    }

    // Neighbours are joined, so that a run which never ends does not make the later ones fill the memory.
    const auto entry =
        waiting_.emplace(batch.first, Entry{batch.first + batch.count, std::move(part), hung || differs}).first;
    join_with_next(entry);
    if (entry != waiting_.begin()) {
        join_with_next(std::prev(entry));
    }
    while (!waiting_.empty() && waiting_.begin()->first == next_) {
        commit_first();
    }
}

void Ledger::close() {
    while (!waiting_.empty()) {
        commit_first();
    }
}

void Ledger::join_with_next(Entries::iterator entry) {
    const auto next = std::next(entry);
    if (next != waiting_.end() && next->first == entry->second.end && !entry->second.may_be_last) {
        entry->second.results.add(next->second.results);
        entry->second.end = next->second.end;
        entry->second.may_be_last = next->second.may_be_last;
        waiting_.erase(next);
    }
}

void Ledger::commit_first() {
    const auto node = waiting_.extract(waiting_.begin());
    Entry& entry = node.mapped();
    next_ = entry.end;
    if (node.key() >= end_) {
        return;
    }
    if (entry.end == end_ && end_ < whole_.plan.share() && entry.results.nondeterministic.empty()) {
        entry.results.scenarios.at(0).cut_short = fmt::format("it hung {} times, so no seed after {} was run",
                                                              hangs_before_stopping, whole_.plan.seed_at(end_ - 1));
    }
    whole_.add(entry.results);
}

}  // namespace sluice::runner
