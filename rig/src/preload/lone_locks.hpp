// The locks of a program that has only one thread. Python takes several for each call, and to ask the simulation about
// each would take most of a run. So they are only noted, and are handed over when they may begin to matter.
#pragma once

#include <algorithm>
#include <span>

#include "inside/requests.hpp"

namespace sluice::rig {

class LoneLocks {
public:
    // Whether the request has succeeded here.
    bool serves(const posix::Request& request) {
        using posix::Operation;
        if (!is_alone_ || request.is(Operation::Notify)) {
            return is_alone_;
        }
        if (request.is(Operation::NewLock)) {
            while (unlock(request.arguments)) {
            }
            return true;
        }
        if (request.is(Operation::Yield)) {
            return ++yields_ % yields_for_each_request != 0;
        }
        if ((request.is(Operation::Lock) && lock(request.arguments)) ||
            (request.is(Operation::Unlock) && unlock(request.arguments))) {
            return true;
        }
        if (request.is(Operation::Lock) || request.is(Operation::Unlock) || request.is(Operation::AwaitCondition) ||
            request.is(Operation::Spawn)) {
            is_alone_ = false;
            for (const Held& one : held()) {
                posix::call(Operation::Lock, one.address, one.kind, true);
            }
        }
        return false;
    }

private:
    // A loop that spins until a signal comes still has to move time on.
    static constexpr std::uint64_t yields_for_each_request = 256;

    struct Held {
        long address;
        long kind;
    };

    [[nodiscard]] std::span<Held> held() { return std::span{held_}.first(count_); }

    bool lock(const posix::Arguments& arguments) {
        const auto earlier = std::ranges::find(held(), arguments[0], &Held::address);
        const auto kind = static_cast<posix::LockKind>(arguments[1]);
        const bool can_repeat = kind == posix::LockKind::Recursive || kind == posix::LockKind::Reading;
        if (count_ == held_.size() || (earlier != held().end() && (earlier->kind != arguments[1] || !can_repeat))) {
            return false;
        }
        held_[count_++] = {arguments[0], arguments[1]};
        return true;
    }

    bool unlock(const posix::Arguments& arguments) {
        const auto found = std::ranges::find(held(), arguments[0], &Held::address);
        if (found == held().end()) {
            return false;
        }
        *found = held_[--count_];
        return true;
    }

    bool is_alone_ = true;
    std::uint64_t yields_ = 0;
    std::array<Held, 64> held_{};
    std::size_t count_ = 0;
};

}  // namespace sluice::rig
