#include "stored_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "file_lock.hpp"
#include "kernel/services.hpp"

namespace sluice::detail {
namespace {

std::unexpected<StorageError> file_error(std::string_view call, int number = errno) {
    const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return std::unexpected(StorageError{full ? StorageError::Kind::Full : StorageError::Kind::Failed,
                                        std::string{call} + ": " + std::system_category().message(number)});
}

std::unexpected<StorageError> file_unusable(std::string why) {
    return std::unexpected(StorageError{StorageError::Kind::Failed, std::move(why)});
}

// Without O_NONBLOCK, opening a terminal by mistake could wait for ever. A regular file ignores it.
Descriptor open_path(const std::string& path, int flags) {
    return Descriptor{::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666)};
}

Stored<struct stat> regular_status(const Descriptor& file) {
    struct stat status{};
    if (fstat(file.get(), &status) != 0) {
        return file_error("fstat");
    }
    if (!S_ISREG(status.st_mode)) {
        return S_ISDIR(status.st_mode) ? file_error("open", EISDIR) : file_unusable("it is not a regular file");
    }
    return status;
}

Stored<void> read_fully(const Descriptor& file, std::uint64_t offset, std::span<char> into) {
    while (!into.empty()) {
        const ssize_t count =
            despite_signals([&] { return pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset)); });
        if (count <= 0) {
            return count < 0 ? file_error("read") : file_unusable("a read went past its end");
        }
        offset += count;
        into = into.subspan(count);
    }
    return {};
}

Stored<void> write_and_sync(const Descriptor& file, std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count =
            despite_signals([&] { return pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
        if (count < 0) {
            return file_error("write");
        }
        offset += count;
        bytes.remove_prefix(count);
    }
    return fdatasync(file.get()) == 0 ? Stored<void>{} : file_error("fdatasync");
}

struct LockedFile {
    std::unique_ptr<FileLock> lock = std::make_unique<FileLock>();
    struct stat status{};
    Descriptor file;
};

Stored<LockedFile> open_locked(const std::string& path, int flags) {
    const auto taken = [] {
        return std::unexpected(StorageError{StorageError::Kind::Locked, "another writer has it open"});
    };
    Descriptor for_lock = open_path(path, O_RDWR | flags);
    if (!for_lock) {
        return file_error("open");
    }
    LockedFile opened;
    opened.status = SLUICE_TRY(regular_status(for_lock));
    if (!opened.lock->take(std::move(for_lock))) {
        return errno == EWOULDBLOCK ? taken() : file_error("flock");
    }
    opened.file = open_path(path, O_RDWR);
    if (!opened.file) {
        return file_error("open");
    }
    // A writer that compacts lets go of the old file, whose lock is then worth nothing.
    if (SLUICE_TRY(regular_status(opened.file)).st_ino != opened.status.st_ino) {
        return taken();
    }
    return opened;
}

class RealFile final : public StoredFile {
public:
    Stored<void> open(const std::string& path) {
        hold(SLUICE_TRY(open_locked(path, O_CREAT)));
        std::error_code error;
        path_ = std::filesystem::absolute(path, error);  // the process may change its folder later
        SLUICE_TRY(sync_folder());
        return remember_end(static_cast<std::uint64_t>(SLUICE_TRY(regular_status(file_)).st_size));
    }

    [[nodiscard]] std::uint64_t size() const override { return size_; }

    Stored<void> read(std::uint64_t offset, std::span<char> into) override { return read_fully(file_, offset, into); }

    Stored<void> cut_to(std::uint64_t size) override {
        SLUICE_TRY(verify());
        if (size != size_ && !truncate(size)) {
            return file_error("ftruncate");
        }
        return remember_end(size);
    }

    // After a failed sync, Linux may show bytes that never reached the disk, and report success for the next sync. So
    // those bytes are taken away, and nothing is tried again.
    Stored<void> append(std::string_view bytes) override {
        if (outcome_) {
            outcome_ = checked_append(bytes);
        }
        return outcome_;
    }

    Stored<void> replace_all(std::string_view bytes) override {
        if (outcome_) {
            outcome_ = checked_replace(bytes);
        }
        return outcome_;
    }

    Stored<void> verify() override { return verify(size_); }

private:
    static constexpr std::uint64_t remembered_bytes = 64;

    void hold(LockedFile opened) {
        lock_ = std::move(opened.lock);
        locked_ = opened.status;
        file_ = std::move(opened.file);
    }

    Stored<void> checked_replace(std::string_view bytes) {
        SLUICE_TRY(verify());
        std::error_code error;
        const std::string target = std::filesystem::canonical(path_, error);  // a symbolic link stays one
        if (error) {
            return file_error("realpath", error.value());
        }
        const std::string draft = target + ".compacting";
        ::unlink(draft.c_str());  // a process that was killed may have left one
        if (Stored<void> moved = write_and_rename(draft, target, bytes); !moved) {
            ::unlink(draft.c_str());
            return moved;
        }
        SLUICE_TRY(sync_folder());
        return remember_end(bytes.size());
    }

    // The new file is locked and durable before it has the name, so the name never leads to one that is not.
    Stored<void> write_and_rename(const std::string& draft, const std::string& target, std::string_view bytes) {
        const struct stat old = SLUICE_TRY(regular_status(file_));
        LockedFile next = SLUICE_TRY(open_locked(draft, O_CREAT | O_EXCL));
        // Few processes may give a file away, so the owner is kept only where that is allowed.
        [[maybe_unused]] const bool owned = fchown(next.file.get(), old.st_uid, old.st_gid) == 0 ||
                                            fchown(next.file.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
        if (next.status.st_mode != old.st_mode && fchmod(next.file.get(), old.st_mode & ALLPERMS) != 0) {
            return file_error("fchmod");
        }
        SLUICE_TRY(write_and_sync(next.file, 0, bytes));
        SLUICE_TRY(verify());
        if (::rename(draft.c_str(), target.c_str()) != 0) {
            return file_error("rename");
        }
        hold(std::move(next));
        return {};
    }

    Stored<void> checked_append(std::string_view bytes) {
        SLUICE_TRY(verify());
        Stored<void> written = write_and_sync(file_, size_, bytes);
        if (!written) {
            if (!truncate(size_)) {
                written.error().message += ", and what was written could not be taken back";
            }
            return written;
        }
        SLUICE_TRY(verify(size_ + bytes.size()));
        return remember_end(size_ + bytes.size());
    }

    // A file that was deleted, replaced or cut still takes writes, and the next boot would find none of them. A write
    // past the end fills the gap with zeros, so the size alone does not show a cut.
    [[nodiscard]] Stored<void> verify(std::uint64_t expected_size) const {
        const struct stat status = SLUICE_TRY(regular_status(file_));
        struct stat named{};
        if (stat(path_.c_str(), &named) != 0) {
            return errno != ENOENT
                       ? file_error("stat")
                       : file_unusable(status.st_nlink == 0 ? "the file has been deleted" : "the file has been moved");
        }
        if (named.st_dev != locked_.st_dev || named.st_ino != locked_.st_ino) {
            return file_unusable("the file has been replaced");
        }
        if (std::cmp_not_equal(status.st_size, expected_size) || SLUICE_TRY(bytes_before(size_)) != end_) {
            return file_unusable("the file has been cut or changed by something else");
        }
        return {};
    }

    [[nodiscard]] Stored<std::string> bytes_before(std::uint64_t offset) const {
        std::string bytes(std::min(offset, remembered_bytes), '\0');
        SLUICE_TRY(read_fully(file_, offset - bytes.size(), bytes));
        return bytes;
    }

    Stored<void> remember_end(std::uint64_t size) {
        end_ = SLUICE_TRY(bytes_before(size));
        size_ = size;
        return {};
    }

    // A new file's name is durable only once its folder is. An earlier process may have died between the two.
    [[nodiscard]] Stored<void> sync_folder() const {
        std::error_code error;
        const std::filesystem::path file = std::filesystem::canonical(path_, error);
        if (error) {
            return file_error("realpath", error.value());
        }
        const Descriptor folder = open_path(file.parent_path(), O_RDONLY | O_DIRECTORY);
        // EINVAL says that this kind of file system cannot sync a folder (fsync(2)).
        if (!folder || (fsync(folder.get()) != 0 && errno != EINVAL)) {
            return file_error("fsync of its folder");
        }
        return {};
    }

    [[nodiscard]] bool truncate(std::uint64_t size) const {
        return despite_signals([&] { return ftruncate(file_.get(), static_cast<off_t>(size)); }) == 0;
    }

    std::unique_ptr<FileLock> lock_;
    struct stat locked_{};
    Descriptor file_;
    std::filesystem::path path_;
    std::uint64_t size_ = 0;
    std::string end_;  // the last bytes
    Stored<void> outcome_;
};

class SimulatedFile final : public StoredFile {
public:
    explicit SimulatedFile(std::shared_ptr<MemoryStorage> opened) : copy_(std::move(opened)) {}
    SimulatedFile(const SimulatedFile&) = delete;
    SimulatedFile& operator=(const SimulatedFile&) = delete;
    ~SimulatedFile() override { copy_->close(); }

    [[nodiscard]] std::uint64_t size() const override { return copy_->bytes().size(); }
    Stored<void> read(std::uint64_t offset, std::span<char> into) override { return copy_->read(offset, into); }
    Stored<void> cut_to(std::uint64_t size) override { return copy_->rewrite_from(size, {}); }
    Stored<void> append(std::string_view bytes) override { return copy_->rewrite_from(size(), bytes); }
    Stored<void> replace_all(std::string_view bytes) override { return copy_->rewrite_from(0, bytes); }
    Stored<void> verify() override { return {}; }

private:
    std::shared_ptr<MemoryStorage> copy_;
};

// It takes no lock, so that it keeps out neither production nor the other workers of a campaign.
Stored<std::string> contents_of_file(const std::filesystem::path& path) {
    const Descriptor file = open_path(path, O_RDONLY);
    if (!file) {
        const int number = errno;
        std::error_code ignored;
        const bool could_be_made = number == ENOENT && std::filesystem::is_directory(path.parent_path(), ignored);
        return could_be_made ? Stored<std::string>{} : file_error("open", number);
    }
    std::string bytes(static_cast<std::size_t>(SLUICE_TRY(regular_status(file)).st_size), '\0');
    SLUICE_TRY(read_fully(file, 0, bytes));
    return bytes;
}

}  // namespace

Stored<std::shared_ptr<StoredFile>> open_real_file(const std::string& path) {
    auto file = std::make_shared<RealFile>();
    SLUICE_TRY(file->open(path));
    return file;
}

struct SimulatedFiles {
    std::map<std::string, std::shared_ptr<MemoryStorage>> by_path;
};

Stored<std::shared_ptr<StoredFile>> open_simulated_file(Services& simulation, const std::string& path) {
    std::error_code error;
    const std::filesystem::path file = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    if (error) {
        return file_error("open", error.value());
    }
    std::shared_ptr<MemoryStorage>& copy = simulation.lasting_objects.one<SimulatedFiles>().by_path[file];
    if (!copy) {
        std::string bytes = SLUICE_TRY(contents_of_file(file));
        copy = std::make_shared<MemoryStorage>(std::move(bytes));
    }
    SLUICE_TRY(copy->open());
    return std::make_shared<SimulatedFile>(copy);
}

}  // namespace sluice::detail
