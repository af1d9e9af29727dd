// The path that a depth-first search is on. No program state is saved, so each run repeats the path's choices from the
// start.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runs/parcel.hpp"

namespace sluice::detail {

class ChoiceTree {
public:
    struct Branch {
        std::uint64_t value = 0;
        // For a step that has run: the one object that it touched, or 0 if it may have touched anything.
        std::uint64_t footprint = 0;
        bool whole = false;  // it has been searched, and no bound cut anything beneath it
    };

    // Whether the run has gone past the choices that it shares with the run before.
    [[nodiscard]] bool on_new_ground() const { return at_ >= path_.size(); }
    // Whether the run met other alternatives than an earlier one with the same choices.
    [[nodiscard]] bool diverged() const { return diverged_; }

    // The branches of this choice as far as the one to take, which is the last. They last until `advance`.
    std::span<Branch> choose(const std::vector<std::uint64_t>& values) {
        if (on_new_ground()) {
            Node& node = path_.emplace_back(Node{.cuts_before = cuts_});
            for (const std::uint64_t value : values) {
                node.branches.push_back({.value = value});
            }
        }
        Node& node = path_[at_++];
        if (node.branches.size() != values.size() || node.branches[node.taken].value != values[node.taken]) {
            diverged_ = true;
            stray_ = {.value = values.front()};
            return {&stray_, 1};
        }
        return {node.branches.data(), node.taken + 1};
    }

    // A bound has left out some order of steps here.
    void cut() { cuts_ += on_new_ground() ? 1 : 0; }

    // After a run, moves to the next path. False if there is none.
    bool advance() {
        diverged_ = diverged_ || !on_new_ground();
        at_ = 0;
        while (!path_.empty() && path_.back().taken + 1 == path_.back().branches.size()) {
            path_.pop_back();
        }
        if (path_.empty()) {
            return false;
        }
        Node& node = path_.back();
        node.branches[node.taken++].whole = node.cuts_before == cuts_;
        node.cuts_before = cuts_;
        return true;
    }

    void carry_in(Parcel& parcel) { parcel.carry(path_, at_, cuts_, diverged_); }

private:
    struct Node {
        void carry_in(Parcel& parcel) { parcel.carry(branches, taken, cuts_before); }

        std::vector<Branch> branches{};
        std::size_t taken = 0;
        std::uint64_t cuts_before = 0;  // the value of `cuts_` when the current branch was taken
    };

    std::vector<Node> path_;
    std::size_t at_ = 0;
    std::uint64_t cuts_ = 0;
    bool diverged_ = false;
    Branch stray_;
};

}  // namespace sluice::detail
