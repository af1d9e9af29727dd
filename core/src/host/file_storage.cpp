#include <sluice/file_storage.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <optional>

#include <sluice/blocking.hpp>

#include "descriptor.hpp"

namespace sluice {
namespace detail {
namespace {

std::unexpected<StorageError> file_error(std::string_view call, int number = errno) {
    const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return std::unexpected(StorageError{full ? StorageError::Kind::Full : StorageError::Kind::Failed,
                                        std::string{call} + ": " + std::system_category().message(number)});
}

std::unexpected<StorageError> file_unusable(std::string why) {
    return std::unexpected(StorageError{StorageError::Kind::Failed, std::move(why)});
}

// A call shares it, so the lock lasts until a write that nobody waits for any more has ended.
class LockedFile {
public:
    Stored<std::uint64_t> open(const std::string& path) {
        // Without O_NONBLOCK, opening a terminal by mistake could wait for ever. A regular file ignores it.
        file_ = Descriptor{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666)};
        if (!file_) {
            return file_error("open");
        }
        if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
            return errno == EWOULDBLOCK
                       ? std::unexpected(StorageError{StorageError::Kind::Locked, "another writer has it open"})
                       : file_error("flock");
        }
        struct stat status{};
        if (fstat(file_.get(), &status) != 0) {
            return file_error("fstat");
        }
        if (!S_ISREG(status.st_mode)) {
            return file_unusable("it is not a regular file");
        }
        SLUICE_TRY(sync_folder_of(path));
        return size_ = static_cast<std::uint64_t>(status.st_size);
    }

    Stored<void> read(std::uint64_t offset, std::span<char> into) const {
        while (!into.empty()) {
            const ssize_t count = despite_signals(
                [&] { return pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset)); });
            if (count <= 0) {
                return count < 0 ? file_error("read") : file_unusable("a read went past its end");
            }
            offset += count;
            into = into.subspan(count);
        }
        return {};
    }

    Stored<void> cut_to(std::uint64_t size) {
        if (size != size_ && !truncate(size)) {
            return file_error("ftruncate");
        }
        size_ = size;
        return {};
    }

    // After a failed sync, Linux may show bytes that never reached the disk, and report success for the next sync. So
    // those bytes are taken away, and nothing is tried again.
    Stored<void> append(std::string_view bytes) {
        if (outcome_) {
            outcome_ = write_and_sync(bytes);
            if (outcome_) {
                size_ += bytes.size();
            } else if (!truncate(size_)) {
                outcome_.error().message += ", and what was written could not be taken back";
            }
        }
        return outcome_;
    }

private:
    // A new file's name is durable only once its folder is. An earlier process may have died between the two.
    static Stored<void> sync_folder_of(const std::string& path) {
        const std::unique_ptr<char, void (*)(void*)> resolved{realpath(path.c_str(), nullptr), std::free};
        if (!resolved) {
            return file_error("realpath");
        }
        std::string folder{resolved.get()};
        folder.erase(folder.rfind('/') + 1);
        const Descriptor opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
        if (!opened || fsync(opened.get()) != 0) {
            return file_error("fsync of its folder");
        }
        return {};
    }

    [[nodiscard]] bool truncate(std::uint64_t size) const {
        return despite_signals([&] { return ftruncate(file_.get(), static_cast<off_t>(size)); }) == 0;
    }

    Stored<void> write_and_sync(std::string_view bytes) const {
        for (std::uint64_t offset = size_; !bytes.empty();) {
            const ssize_t count = despite_signals(
                [&] { return pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
            if (count < 0) {
                return file_error("write");
            }
            offset += count;
            bytes.remove_prefix(count);
        }
        if (fdatasync(file_.get()) != 0) {
            return file_error("fdatasync");
        }
        // A file that has been deleted still takes writes, and none of them would be there at the next boot.
        if (struct stat status{}; fstat(file_.get(), &status) == 0 && status.st_nlink == 0) {
            return file_unusable("the file has been deleted");
        }
        return {};
    }

    Descriptor file_;
    std::uint64_t size_ = 0;
    Stored<void> outcome_;
};

class FileStorage final : public Storage {
public:
    explicit FileStorage(std::string path) : path_(std::move(path)) {}

    [[nodiscard]] std::string_view name() const override { return path_; }

    Stored<std::uint64_t> open() override {
        auto file = std::make_shared<LockedFile>();
        const std::uint64_t size = SLUICE_TRY(file->open(path_));
        file_ = std::move(file);
        // Whoever waits sets the limit.
        calls_.emplace("storage", OnCancel::StopWaiting,
                       BoundaryOptions{.pinned = true, .hung_after = Duration::max()});
        return size;
    }

    void close() noexcept override {
        calls_.reset();
        file_.reset();
    }

    Stored<void> read(std::uint64_t offset, std::span<char> into) override { return opened()->read(offset, into); }

    Stored<void> rewrite_from(std::uint64_t offset, std::string_view bytes) override {
        SLUICE_TRY(opened()->cut_to(offset));
        return file_->append(bytes);
    }

    Stored<void> append(Scope& scope, std::string bytes) override {
        return call<void>(scope, "append", [file = opened(), owned = std::move(bytes)] { return file->append(owned); });
    }

    Stored<std::string> fetch(Scope& scope, std::uint64_t offset, std::size_t size) override {
        return call<std::string>(scope, "fetch", [file = opened(), offset, size]() -> Stored<std::string> {
            std::string bytes(size, '\0');
            SLUICE_TRY(file->read(offset, bytes));
            return bytes;
        });
    }

private:
    [[nodiscard]] const std::shared_ptr<LockedFile>& opened() const {
        if (!file_) {
            throw Misuse("the storage '" + path_ + "' was used before open()");
        }
        return file_;
    }

    template <class O>
    Stored<O> call(Scope& scope, std::string_view what, auto function) {
        auto called = calls_->call(scope, what, std::move(function));
        if (called) {
            return std::move(*called);
        }
        const DeviceError& error = called.error();
        return error.refusal ? std::unexpected(StorageError{*error.refusal}) : file_unusable(error.message);
    }

    std::string path_;
    std::shared_ptr<LockedFile> file_;
    std::optional<Boundary> calls_;
};

}  // namespace
}  // namespace detail

std::shared_ptr<Storage> file_storage(std::string path) {
    return std::make_shared<detail::FileStorage>(std::move(path));
}

}  // namespace sluice
