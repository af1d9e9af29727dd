// Decides at which accesses to memory a thread may be switched, for code that is built with sluice-preempt.
//
// Whether memory is shared shows only in its address, and addresses differ from run to run. So every access counts, and
// the cost is bounded by instruction instead: each is a schedule point the first few times that a thread reaches it,
// and now and then after that.
#include "requests.hpp"

namespace sluice::posix {

namespace {

class Visits {
public:
    // Gives how often the thread has been there, this time included.
    std::uint64_t count(std::uintptr_t instruction) {
        for (std::size_t at = instruction % entries_.size();; at = (at + 1) % entries_.size()) {
            if (entries_[at].instruction == instruction) {
                return ++entries_[at].visits;
            }
            if (entries_[at].instruction == 0) {
                return add(at, instruction);
            }
        }
    }

private:
    struct Entry {
        std::uintptr_t instruction;
        std::uint64_t visits;
    };

    // It starts afresh when it is half full, which depends on no address.
    std::uint64_t add(std::size_t at, std::uintptr_t instruction) {
        entries_[at] = {instruction, 1};
        if (++used_ > entries_.size() / 2) {
            *this = {};
        }
        return 1;
    }

    std::array<Entry, 512> entries_{};
    std::size_t used_ = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Visits visits;

// An inline function that was compiled with the hooks may have replaced the copy that Sluice's own code calls.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_in_hook = false;

}  // namespace

extern "C" [[gnu::visibility("default")]] void sluice_memory_access(const void* instruction, bool is_atomic) {
    constexpr std::uint64_t first_visits = 4;
    constexpr std::uint64_t later_one_in = 61;
    if (!own_thread.is_guest || is_in_hook) {
        return;
    }
    is_in_hook = true;
    if (const std::uint64_t nth = is_atomic ? 0 : visits.count(reinterpret_cast<std::uintptr_t>(instruction));
        nth <= first_visits || nth % later_one_in == 0) {
        own_thread.caller = reinterpret_cast<std::uintptr_t>(instruction);
        own_thread.depth = 0;
        call(Operation::Yield);
    }
    is_in_hook = false;
}

}  // namespace sluice::posix
