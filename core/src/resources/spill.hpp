// The rows that have left a stream's window. They gather in chunks, which a background job appends to the storage.
//
// No later boot reads them, so the storage holds only a header and their bytes, and the index stays in memory. A
// storage grows only at its end, so space is reclaimed by emptying it, and writing again the few rows that are unread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/detail/stream_state.hpp>
#include <sluice/mutex.hpp>

namespace sluice::detail {

class Spill {
public:
    Spill(Services& services, const StreamPlan& plan, const std::vector<const std::uint64_t*>& places);
    Spill(const Spill&) = delete;
    Spill& operator=(const Spill&) = delete;
    ~Spill();

    Stored<void> open();
    // It drops the row if it is full, has failed, or is too far ahead of the storage.
    void add(std::uint64_t number, std::string_view bytes);
    [[nodiscard]] std::optional<std::uint64_t> kept_from(std::uint64_t number) const;
    Result<SpilledRows> fetch(Scope& scope, std::uint64_t number);

private:
    struct Writer;

    struct Chunk {
        SpilledRows rows;               // its bytes go once they are stored
        std::uint64_t preceded_by = 0;  // how many bytes of rows the spill had taken before
        std::uint64_t offset = 0;       // once it is stored
        std::size_t size = 0;
        std::uint64_t checksum = 0;
        bool sealed = false;
        bool stored = false;
    };

    using Chunks = std::map<std::uint64_t, Chunk>;  // by first row

    // The chunk with that row, or else the next.
    [[nodiscard]] Chunks::const_iterator chunk_from(std::uint64_t number) const;
    void seal(Chunk& chunk);
    // Forgets the rows that every subscription has read, if that leaves room for so many more bytes.
    bool make_room(std::size_t bytes);
    void start_writer();
    void write_chunks(Scope& scope);
    // These two need the turn at the storage.
    Stored<void> empty_storage(Scope& scope);
    Stored<void> append_sealed(Scope& scope);
    // It gives no bytes, and forgets the chunk, if they cannot be read. It needs the turn too.
    Result<SpilledRows> read_back(Scope& scope, Chunk chunk);
    [[nodiscard]] bool has_work() const;
    void note(const std::string& text);

    Services& services_;
    std::string stream_;
    std::shared_ptr<Storage> storage_;
    Mutex storage_turn_;
    std::uint64_t limit_;
    const std::vector<const std::uint64_t*>& places_;
    std::uint64_t used_;       // bytes used by the header and every chunk, stored or not
    std::uint64_t taken_ = 0;  // bytes of rows in this boot
    std::uint64_t storage_size_ = 0;
    std::uint64_t unstored_bytes_ = 0;
    std::uint64_t first_unstored_ = 0;
    Chunks chunks_;
    bool opened_ = false;
    bool has_writer_ = false;
    bool full_ = false;
    bool must_empty_ = false;  // the storage holds rows that `used_` no longer counts
    bool failed_ = false;
};

}  // namespace sluice::detail
