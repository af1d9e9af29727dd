// What all the guests of a simulation share, as the programs of one computer do.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "files/file_system.hpp"
#include "thread.hpp"

namespace sluice {
class Link;
class Port;
}  // namespace sluice

namespace sluice::posix {

class DatagramSocket;
class FarEnd;
class PortChannel;
class StreamSocket;
struct Tty;

// A mutex, a read-write lock, a condition, a semaphore or a futex.
struct Lock {
    [[nodiscard]] bool is_unused() const { return holders.empty() && waiters.empty() && !is_abandoned; }

    std::vector<Thread*> holders;  // once for each time that they have taken it
    std::vector<Thread*> waiters;
    bool is_shared = false;  // its holders only read
    bool is_robust = false;
    bool is_abandoned = false;  // it is robust, and its holder has ended
};

struct Machine {
    // Valid until the next call, or while the lock is in use.
    Lock& lock_at(long address) {
        for (const auto& [known, lock] : recent_) {
            if (known == address && lock != nullptr) {
                return *lock;
            }
        }
        if (locks.size() > 2 * locks_in_use_) [[unlikely]] {
            std::erase_if(locks, [](const auto& entry) { return entry.second.is_unused(); });
            locks_in_use_ = std::max(locks.size(), locks_in_use_);
            recent_ = {};
        }
        recent_ = {std::pair{address, &locks[address]}, recent_[0]};
        return *recent_[0].second;
    }

    // Nothing that a run can see depends on the order of these two.
    std::unordered_map<long, Lock> locks;
    std::unordered_map<std::uint64_t, std::uint32_t> sites;

    std::size_t live_threads = 0;
    FileSystem files;
    WaitList file_changes;

    // By port number.
    std::map<std::uint16_t, StreamSocket*> stream_ports;
    std::map<std::uint16_t, DatagramSocket*> datagram_ports;
    std::uint16_t ports_chosen = 0;

    // These are only searched.
    std::map<const Port*, PortChannel*> port_users;
    std::map<const Link*, FarEnd*> far_ends;
    std::map<const Link*, std::vector<Process*>> attached_by;
    std::map<std::pair<const Link*, bool>, std::shared_ptr<Tty>> ttys;  // the second is whether it is the far end

private:
    std::size_t locks_in_use_ = 64;
    std::array<std::pair<long, Lock*>, 2> recent_{};  // most calls are about one mutex and its condition
};

}  // namespace sluice::posix
