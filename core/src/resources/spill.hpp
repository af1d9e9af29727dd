// The rows that have left a stream's window. They gather in chunks, which a background job appends to the storage.
//
// No later boot reads them, so the storage holds only a header and their bytes, and the index stays in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <sluice/detail/stream_state.hpp>
#include <sluice/mutex.hpp>

namespace sluice::detail {

class Spill {
public:
    Spill(Services& services, const StreamPlan& plan);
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
        SpilledRows rows;  // its bytes go once they are stored
        std::uint64_t offset = 0;
        std::size_t size = 0;
        std::uint64_t checksum = 0;
        bool sealed = false;
        bool stored = false;
    };

    using Chunks = std::map<std::uint64_t, Chunk>;  // by first row

    // The chunk with that row, or else the next.
    [[nodiscard]] Chunks::const_iterator chunk_from(std::uint64_t number) const;
    void seal(Chunk& chunk);
    void write_chunks(Scope& scope);
    void note(const std::string& text);

    Services& services_;
    std::string stream_;
    std::shared_ptr<Storage> storage_;
    Mutex storage_turn_;
    std::uint64_t limit_;
    std::uint64_t used_;  // bytes used by the header and every chunk, stored or not
    std::uint64_t unstored_bytes_ = 0;
    std::uint64_t first_unstored_ = 0;
    Chunks chunks_;
    bool opened_ = false;
    bool has_writer_ = false;
    bool ended_ = false;  // it takes no more rows
};

}  // namespace sluice::detail
