#include "ring_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <utility>

#include "host/file_room.hpp"

namespace sluice::detail::inline traces {

namespace {

constexpr int earlier_recordings = 3;

void check(bool succeeded, const std::string& path) {
    if (!succeeded) {
        throw std::runtime_error{"cannot record in " + path + ": " +
                                 (errno == EWOULDBLOCK ? "another recorder is using it" : std::strerror(errno))};
    }
}

// It throws for another kind of file.
bool holds_events(int file, const std::string& path) {
    const auto has_magic = [file](off_t at) {
        std::array<char, 8> start{};
        return pread(file, start.data(), start.size(), at) > 0 && start == ring_magic;
    };
    const off_t size = lseek(file, 0, SEEK_END);
    if (size > 0 && !has_magic(0) && !has_magic(size - static_cast<off_t>(ring_page))) {
        throw std::runtime_error{"cannot record in " + path + ": it is some other kind of file"};
    }
    // After a power cut, only a recording that was closed can say that it is empty.
    RingProgress progress;
    return pread(file, &progress, sizeof progress, RingLayout::progress) > 0 &&
           (progress.end > 0 || progress.is_closed == 0);
}

struct RecordingLength {
    // A quiet machine makes few events in a long time.
    [[nodiscard]] bool is_dwarfed_by(const RecordingLength& other) const {
        return events < other.events / 2 || (time < std::chrono::minutes{1} && time.count() < other.time.count() / 10);
    }

    std::uint64_t events = 0;  // in its window
    Duration time{};           // of its last event
};

// Nothing if there is no such file.
std::optional<RecordingLength> length_of_recording(const std::string& path) {
    const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    const auto read_at = [&](auto& record, std::uint64_t at) {
        return pread(file.get(), &record, sizeof record, static_cast<off_t>(at)) == sizeof record;
    };
    RingHeader header;
    RingProgress progress;
    RingEntry last;
    if (read_at(header, 0) && header.entries > 0 && read_at(progress, RingLayout::progress) &&
        read_at(last, RingLayout::entries + ((progress.end - 1) % header.entries * sizeof last))) {
        return RecordingLength{progress.end - progress.first, Duration{last.time}};
    }
    return file ? std::optional{RecordingLength{}} : std::nullopt;
}

std::string earlier_path(const std::string& path, int nth) {
    return nth == 0 ? path : path + "." + std::to_string(nth);
}

// Which earlier recording makes way for the latest. It is the oldest, but a loop of crashes must not erase the incident
// that began it, so a much longer one is passed over.
int recording_to_drop(const std::string& path) {
    const RecordingLength latest = length_of_recording(path).value_or(RecordingLength{});
    int dropped = earlier_recordings;
    for (int nth = 1; nth <= earlier_recordings; ++nth) {
        const std::optional<RecordingLength> length = length_of_recording(earlier_path(path, nth));
        if (!length) {
            return nth;
        }
        dropped = latest.is_dwarfed_by(*length) ? dropped : nth;
    }
    return dropped;
}

void fill(const Descriptor& file, const RingHeader& header, const std::string& path) {
    const RingLayout layout{header};
    check(take_room(file, layout.last_page + ring_page), path);
    for (const std::uint64_t at : {std::uint64_t{0}, layout.last_page}) {
        check(pwrite(file.get(), &header, sizeof header, static_cast<off_t>(at)) == sizeof header, path);
    }
    check(fsync(file.get()) == 0, path);
}

}  // namespace

// The new file is made beside the old one, and is locked before it takes that one's name.
RingFile::RingFile(const std::string& given_path, RingHeader header) {
    std::error_code ignored;
    const std::filesystem::path resolved = std::filesystem::weakly_canonical(given_path, ignored);
    const std::string path = resolved.empty() ? given_path : resolved.string();
    if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored)) {
        throw std::runtime_error{"cannot record in " + given_path + ": it is not an ordinary file"};
    }
    const std::string next = path + ".new";
    // A mapping keeps its open file alive in a forked child, so the lock has another.
    Descriptor for_lock{open(next.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR | S_IRGRP)};
    check(for_lock && lock_.take(std::move(for_lock)), given_path);
    const Descriptor file{open(next.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW)};
    check(file.get() >= 0, given_path);
    header.seal = header.checksum();
    const RingLayout layout{header};
    try {
        const Descriptor old{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
        check(old ? flock(old.get(), LOCK_SH | LOCK_NB) == 0 : errno == ENOENT, given_path);
        const int dropped = old && holds_events(old.get(), given_path) ? recording_to_drop(path) : 0;
        if (dropped > 0) {
            unlink(earlier_path(path, dropped).c_str());
        }
        fill(file, header, given_path);
        for (int nth = dropped; nth > 0; --nth) {
            check(rename(earlier_path(path, nth - 1).c_str(), earlier_path(path, nth).c_str()) == 0 || errno == ENOENT,
                  given_path);
        }
        check(rename(next.c_str(), path.c_str()) == 0, given_path);
    } catch (const std::runtime_error&) {
        unlink(next.c_str());
        throw;
    }
    fsync(Descriptor{open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC)}.get());

    void* const start =
        mmap(nullptr, layout.last_page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.get(), 0);
    check(start != MAP_FAILED, given_path);
    mapped_ = {static_cast<char*>(start), layout.last_page};
    progress = reinterpret_cast<RingProgress*>(&mapped_[RingLayout::progress]);
    entries = {reinterpret_cast<RingEntry*>(&mapped_[RingLayout::entries]), header.entries};
    text = mapped_.subspan(layout.text, header.text_bytes);
    for (std::uint64_t slot = header.slots; slot-- > 0;) {
        free_slots_.push_back(reinterpret_cast<RingSlot*>(&mapped_[layout.slots + (slot * sizeof(RingSlot))]));
    }
}

RingFile::~RingFile() {
    if (is_ours()) {
        progress->is_closed = 1;
        msync(mapped_.data(), mapped_.size(), MS_SYNC);
    }
    munmap(mapped_.data(), mapped_.size());
}

std::size_t RingFile::slots_for(std::string_view words) {
    return std::max<std::size_t>((words.size() + sizeof(RingSlot::words) - 1) / sizeof(RingSlot::words), 1);
}

std::vector<RingSlot*> RingFile::keep(std::uint64_t index, const Event& event, std::string_view words,
                                      std::size_t name_size) {
    constexpr std::size_t room = sizeof(RingSlot::words);
    std::vector<RingSlot*> slots(slots_for(words));
    for (std::size_t at = 0; RingSlot * &slot : slots) {
        slot = free_slots_.back();
        free_slots_.pop_back();
        const RingEntry entry = entry_for(index, event, at, name_size, words.size() - name_size);
        const std::string_view piece = words.substr(std::exchange(at, at + room), room);
        piece.copy(slot->words.data(), room);
        slot->entry = entry;
        keep_order();
        slot->entry.seal = entry.seal_with(piece);
    }
    return slots;
}

void RingFile::release(std::span<RingSlot* const> slots) {
    for (RingSlot* const slot : slots) {
        slot->entry.seal = 0;
        free_slots_.push_back(slot);
    }
    keep_order();
}

}  // namespace sluice::detail::inline traces
