#include "ring_file.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <utility>

namespace sluice::detail::inline traces {

namespace {

constexpr int earlier_recordings = 3;

struct OpenFile {
    explicit OpenFile(int its_number) : number(its_number) {}
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile() { close(number); }

    int number;
};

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

// A store to a page that has no room on the disk would be a SIGBUS, so every page is written now. A file system that
// copies on write is asked not to, since it would need new room for each store.
void fill(int file, const RingHeader& header, const std::string& path) {
    const RingLayout layout{header};
    check(ftruncate(file, 0) == 0, path);
    if (int flags = 0; ioctl(file, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= FS_NOCOW_FL;
        ioctl(file, FS_IOC_SETFLAGS, &flags);
    }
    const std::string zeros(std::size_t{1} << 20U, '\0');
    for (std::uint64_t left = layout.last_page + ring_page; left > 0;) {
        const ssize_t written = write(file, zeros.data(), std::min<std::uint64_t>(left, zeros.size()));
        check(written > 0 || errno == EINTR, path);
        left -= std::max<ssize_t>(written, 0);
    }
    for (const std::uint64_t at : {std::uint64_t{0}, layout.last_page}) {
        check(pwrite(file, &header, sizeof header, static_cast<off_t>(at)) == sizeof header, path);
    }
    check(fsync(file) == 0, path);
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
    const auto earlier = [&](int nth) { return nth == 0 ? path : path + "." + std::to_string(nth); };
    OpenFile file{open(next.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR | S_IRGRP)};
    check(file.number >= 0 && flock(file.number, LOCK_EX | LOCK_NB) == 0, given_path);
    header.seal = header.checksum();
    const RingLayout layout{header};
    try {
        const OpenFile old{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
        check(old.number >= 0 ? flock(old.number, LOCK_SH | LOCK_NB) == 0 : errno == ENOENT, given_path);
        const bool keeps_old = old.number >= 0 && holds_events(old.number, given_path);
        if (keeps_old) {
            unlink(earlier(earlier_recordings).c_str());
        }
        fill(file.number, header, given_path);
        for (int nth = keeps_old ? earlier_recordings : 0; nth > 0; --nth) {
            check(rename(earlier(nth - 1).c_str(), earlier(nth).c_str()) == 0 || errno == ENOENT, given_path);
        }
        check(rename(next.c_str(), path.c_str()) == 0, given_path);
    } catch (const std::runtime_error&) {
        unlink(next.c_str());
        throw;
    }
    fsync(OpenFile{open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC)}.number);

    void* const start =
        mmap(nullptr, layout.last_page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.number, 0);
    check(start != MAP_FAILED, given_path);
    descriptor_ = std::exchange(file.number, -1);
    mapped_ = {static_cast<char*>(start), layout.last_page};
    progress = reinterpret_cast<RingProgress*>(&mapped_[RingLayout::progress]);
    entries = {reinterpret_cast<RingEntry*>(&mapped_[RingLayout::entries]), header.entries};
    text = mapped_.subspan(layout.text, header.text_bytes);
    for (std::uint64_t slot = header.slots; slot-- > 0;) {
        free_slots_.push_back(reinterpret_cast<RingSlot*>(&mapped_[layout.slots + (slot * sizeof(RingSlot))]));
    }
}

RingFile::~RingFile() {
    progress->is_closed = 1;
    msync(mapped_.data(), mapped_.size(), MS_SYNC);
    munmap(mapped_.data(), mapped_.size());
    close(descriptor_);
}

std::vector<RingSlot*> RingFile::keep(std::uint64_t index, const Event& event, std::string_view words,
                                      std::size_t name_size) {
    constexpr std::size_t room = sizeof(RingSlot::words);
    const std::size_t count = std::max<std::size_t>((words.size() + room - 1) / room, 1);
    std::vector<RingSlot*> slots(count <= free_slots_.size() ? count : 0);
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
