#include "spill.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "kernel/services.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view spill_mark = "SLUICES\n";
constexpr std::size_t spill_chunk_size = std::size_t{16} << 10U;
constexpr std::size_t most_unstored_bytes = std::size_t{4} << 20U;
// The unread rows wait in memory while the storage is emptied.
constexpr std::uint64_t most_carried_bytes = most_unstored_bytes / 2;
// A stop waits for the write in progress.
constexpr Duration spill_write_limit = std::chrono::minutes{1};

std::uint64_t chunk_checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace

struct Spill::Writer {
    // This runs on destruction, because a job that gets no stack, or loses power first, never starts.
    struct Ended {
        void operator()(Spill* ended) const { ended->has_writer_ = false; }
    };

    std::unique_ptr<Spill, Ended> spill;

    Result<void> attempt(Scope& scope) const {
        spill->write_chunks(scope);
        return {};
    }
};

Spill::Spill(Services& services, const StreamPlan& plan, const std::vector<const std::uint64_t*>& places)
    : services_(services),
      stream_(plan.id),
      storage_(plan.storage),
      storage_turn_("the spill of " + plan.id),
      limit_(static_cast<std::uint64_t>(plan.spill_limit)),
      places_(places),
      used_(spill_mark.size()) {}

Spill::~Spill() {
    if (opened_) {
        storage_->close();
    }
}

// The `spill_mark` header is written with the first chunk, so a boot that is refused later leaves the storage
// untouched.
Stored<void> Spill::open() {
    const std::uint64_t size = SLUICE_TRY(storage_->open());
    opened_ = true;
    if (size == 0) {
        return {};
    }
    std::string start(std::min<std::uint64_t>(size, spill_mark.size()), '\0');
    SLUICE_TRY(storage_->read(0, start));
    // A power cut can leave a part of the header, and zeros for the rest.
    const std::string_view written = std::string_view{start}.substr(0, start.find_last_not_of('\0') + 1);
    if (written != spill_mark && (size > spill_mark.size() || !spill_mark.starts_with(written))) {
        return std::unexpected(
            StorageError{StorageError::Kind::Failed, "it holds something that is no spill; nothing was changed"});
    }
    return storage_->rewrite_from(0, {});
}

void Spill::note(const std::string& text) { services_.announce(EventKind::Note, {stream_, text}); }

void Spill::add(std::uint64_t number, std::string_view bytes) {
    if (failed_ || unstored_bytes_ >= most_unstored_bytes) {
        return;
    }
    Chunk* last = chunks_.empty() || chunks_.rbegin()->second.sealed ? nullptr : &chunks_.rbegin()->second;
    const bool fits = !full_ && used_ + bytes.size() <= limit_;
    if (last != nullptr && (!fits || last->rows.first + last->rows.count != number)) {
        seal(*std::exchange(last, nullptr));
    }
    if (!fits && !make_room(bytes.size())) {
        if (!std::exchange(full_, true)) {
            note("its spill has reached the limit of " + std::to_string(limit_) + " bytes");
        }
        return;
    }
    Chunk& chunk = last != nullptr ? *last : chunks_[number] = {.rows = {.first = number}, .preceded_by = taken_};
    chunk.rows.bytes += bytes;
    ++chunk.rows.count;
    used_ += bytes.size();
    taken_ += bytes.size();
    unstored_bytes_ += bytes.size();
    if (chunk.rows.bytes.size() >= spill_chunk_size) {
        seal(chunk);
    }
}

// With no subscription, the rows are kept for one that may yet ask for them.
bool Spill::make_room(std::size_t bytes) {
    if (places_.empty()) {
        return false;
    }
    const auto unread = chunk_from(*std::ranges::min(places_, {}, [](const std::uint64_t* next) { return *next; }));
    const std::uint64_t carried = unread != chunks_.end() ? taken_ - unread->second.preceded_by : 0;
    if (carried > std::min(limit_ / 2, most_carried_bytes) || spill_mark.size() + carried + bytes > limit_) {
        return false;
    }
    while (chunks_.begin() != unread) {
        unstored_bytes_ -= chunks_.extract(chunks_.begin()).mapped().rows.bytes.size();
    }
    used_ = spill_mark.size() + carried;
    full_ = false;
    must_empty_ = true;
    start_writer();
    return true;
}

void Spill::seal(Chunk& chunk) {
    chunk.sealed = true;
    chunk.size = chunk.rows.bytes.size();
    chunk.checksum = chunk_checksum(chunk.rows.bytes);
    start_writer();
}

void Spill::start_writer() {
    if (services_.state() == RuntimeState::Running && !std::exchange(has_writer_, true)) {
        static constexpr JobType type = background_job_type<Writer>("spill");
        Writer writer{std::unique_ptr<Spill, Writer::Ended>{this}};
        services_.start_background({type, &writer, nullptr});
    }
}

bool Spill::has_work() const {
    const auto unstored = chunks_.lower_bound(first_unstored_);
    return must_empty_ || (unstored != chunks_.end() && unstored->second.sealed);
}

// After a failure, the chunks that were not stored stay in memory, where they can still be read.
void Spill::write_chunks(Scope& scope) {
    while (services_.state() == RuntimeState::Running && has_work()) {
        const Stored<void> written = scope.within(spill_write_limit, [&](Scope& inner) -> Stored<void> {
            const Mutex::Guard turn = SLUICE_TRY(storage_turn_.lock(inner));
            return must_empty_ ? empty_storage(inner) : append_sealed(inner);
        });
        if (!written) {
            failed_ = true;
            return note("its spill has failed: " + std::string{storage_->name()} + ": " + written.error().message);
        }
    }
}

// During any wait, `make_room` may forget chunks. So these look each one up again afterwards.
Stored<void> Spill::empty_storage(Scope& scope) {
    for (auto at = chunks_.begin(); at != chunks_.end() && at->second.stored;) {
        const std::uint64_t first = at->first;
        SpilledRows rows = SLUICE_TRY(read_back(scope, at->second));
        if (const auto kept = chunks_.find(first); kept != chunks_.end()) {
            unstored_bytes_ += rows.bytes.size();
            kept->second.rows = std::move(rows);
            kept->second.stored = false;
        }
        at = chunks_.upper_bound(first);
    }
    if (services_.state() != RuntimeState::Running) {
        return {};
    }
    must_empty_ = false;
    first_unstored_ = 0;
    storage_size_ = 0;
    return storage_->can_replace_all() ? storage_->replace_all(scope, {}) : storage_->rewrite_from(0, {});
}

Stored<void> Spill::append_sealed(Scope& scope) {
    std::vector<std::uint64_t> batch;
    std::string bytes;
    const std::uint64_t start = std::max<std::uint64_t>(storage_size_, spill_mark.size());
    for (auto at = chunks_.lower_bound(first_unstored_); at != chunks_.end() && at->second.sealed; ++at) {
        batch.push_back(at->first);
        at->second.offset = start + bytes.size();
        bytes += at->second.rows.bytes;
    }
    if (std::exchange(storage_size_, start + bytes.size()) == 0) {
        SLUICE_TRY(storage_->append(scope, std::string{spill_mark}));  // alone, so that it is whole before more
    }
    SLUICE_TRY(storage_->append(scope, std::move(bytes)));
    for (const std::uint64_t first : batch) {
        if (const auto kept = chunks_.find(first); kept != chunks_.end()) {
            kept->second.stored = true;
            unstored_bytes_ -= std::exchange(kept->second.rows.bytes, {}).size();
        }
        first_unstored_ = first + 1;
    }
    return {};
}

Spill::Chunks::const_iterator Spill::chunk_from(std::uint64_t number) const {
    const auto after = chunks_.upper_bound(number);
    if (after != chunks_.begin()) {
        if (const SpilledRows& rows = std::prev(after)->second.rows; number < rows.first + rows.count) {
            return std::prev(after);
        }
    }
    return after;
}

std::optional<std::uint64_t> Spill::kept_from(std::uint64_t number) const {
    const auto chunk = chunk_from(number);
    return chunk != chunks_.end() ? std::optional{std::max(number, chunk->first)} : std::nullopt;
}

Result<SpilledRows> Spill::fetch(Scope& scope, std::uint64_t number) {
    if (const Chunk& chunk = chunk_from(number)->second; !chunk.stored) {
        return chunk.rows;
    }
    const Mutex::Guard turn = SLUICE_TRY(storage_turn_.lock(scope));
    // The storage may have been emptied meanwhile.
    const auto chunk = chunk_from(number);
    if (chunk == chunks_.end()) {
        return SpilledRows{};
    }
    return chunk->second.stored ? read_back(scope, chunk->second) : chunk->second.rows;
}

Result<SpilledRows> Spill::read_back(Scope& scope, Chunk chunk) {
    Stored<std::string> bytes = storage_->fetch(scope, chunk.offset, chunk.size);
    if (bytes && chunk_checksum(*bytes) == chunk.checksum) {
        chunk.rows.bytes = std::move(*bytes);
        return std::move(chunk.rows);
    }
    if (scope.marked()) {
        return std::unexpected(refuse(scope));
    }
    chunks_.erase(chunk.rows.first);
    note(std::to_string(chunk.rows.count) + " spilled rows cannot be read from " + std::string{storage_->name()} +
         ": " + (bytes ? "they are damaged" : bytes.error().message));
    return SpilledRows{};
}

}  // namespace sluice::detail
