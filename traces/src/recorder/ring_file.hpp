// A recorder's file, mapped into memory. What is stored there survives the process without any call.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "host/file_lock.hpp"
#include "ring_format.hpp"

namespace sluice::detail::inline traces {

class RingFile {
public:
    // It throws std::runtime_error.
    RingFile(const std::string& path, RingHeader header);
    RingFile(const RingFile&) = delete;
    RingFile& operator=(const RingFile&) = delete;
    ~RingFile();

    // False in a forked child, which must not touch the file.
    [[nodiscard]] bool is_ours() const { return lock_.is_held(); }

    [[nodiscard]] std::size_t free_slots() const { return free_slots_.size(); }
    [[nodiscard]] static std::size_t slots_for(std::string_view words);
    // Stores an event that has left the window, and gives its slots. Enough have to be free.
    [[nodiscard]] std::vector<RingSlot*> keep(std::uint64_t index, const Event& event, std::string_view words,
                                              std::size_t name_size);
    void release(std::span<RingSlot* const> slots);

    RingProgress* progress = nullptr;
    std::span<RingEntry> entries;
    std::span<char> text;

private:
    FileLock lock_;
    std::span<char> mapped_;
    std::vector<RingSlot*> free_slots_;
};

// The process can die between any two instructions, so the compiler must keep the stores before this ahead of those
// after.
inline void keep_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace sluice::detail::inline traces
