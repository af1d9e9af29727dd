#include "file/whole_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "text/printable.hpp"

namespace sluice {

namespace {

constexpr std::size_t write_buffer_size = std::size_t{256} * 1024;

std::filesystem::path folder_of(const std::filesystem::path& file) {
    return file.has_parent_path() ? file.parent_path() : ".";
}

// Where the links lead, even if nothing is there yet. Empty for a link such as /dev/stdout, which refers to a
// descriptor that is already open: renaming over its file would cut that descriptor off.
std::string follow_links(std::filesystem::path path) {
    constexpr int most_links = 40;  // as the kernel
    std::error_code error;
    for (int links = 0; links < most_links && std::filesystem::is_symlink(path, error); ++links) {
        if (std::filesystem::canonical(folder_of(path), error).native().starts_with("/proc/")) {
            return {};
        }
        path = folder_of(path) / std::filesystem::read_symlink(path, error);
    }
    return path;
}

// Makes a rename durable. Some file systems refuse, and the file is whole either way.
void sync_folder(const std::filesystem::path& folder) {
    if (const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); descriptor >= 0) {
        ::fsync(descriptor);
        ::close(descriptor);
    }
}

}  // namespace

WholeFile::WholeFile(std::string path) : path_(std::move(path)), target_(follow_links(path_)) { open(); }

WholeFile::~WholeFile() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
    if (!temporary_.empty()) {
        ::unlink(temporary_.c_str());
    }
}

void WholeFile::open() {
    struct stat existing{};
    const bool exists = ::stat(path_.c_str(), &existing) == 0;
    check(exists || errno == ENOENT);
    if (target_.empty() || (exists && !S_ISREG(existing.st_mode))) {
        descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
        check(descriptor_ >= 0);
        return;
    }
    // A rename would replace a read-only file without complaint.
    check(!exists || ::access(path_.c_str(), W_OK) == 0);
    if (error_ == 0) {
        open_temporary();
    }
    if (exists && error_ == 0) {
        ::fchmod(descriptor_, existing.st_mode & ACCESSPERMS);
    }
}

void WholeFile::open_temporary() {
    for (unsigned attempt = 0; descriptor_ < 0 && error_ == 0; ++attempt) {
        const std::string name =
            folder_of(target_) / (".sluice-" + std::to_string(::getpid()) + "-" + std::to_string(attempt) + ".tmp");
        descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
        check(descriptor_ >= 0 || errno == EEXIST);
        if (descriptor_ >= 0) {
            temporary_ = name;
        }
    }
}

void WholeFile::check(bool succeeded) {
    if (!succeeded && error_ == 0) {
        error_ = errno;
    }
}

void WholeFile::write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() >= write_buffer_size) {
        flush();
    }
}

void WholeFile::flush() {
    for (std::string_view left = buffer_; !left.empty() && error_ == 0;) {
        const ssize_t written = ::write(descriptor_, left.data(), left.size());
        check(written >= 0 || errno == EINTR);
        left.remove_prefix(written > 0 ? static_cast<std::size_t>(written) : 0);
    }
    buffer_.clear();
}

Result<void, std::string> WholeFile::status() const {
    if (error_ != 0) {
        return std::unexpected(printable(path_) + ": cannot write: " + std::generic_category().message(error_));
    }
    return {};
}

Result<void, std::string> WholeFile::commit() {
    flush();
    if (error_ != 0) {
        return status();
    }
    // A full disk may only show here, on file systems that allocate late.
    check(temporary_.empty() || ::fsync(descriptor_) == 0);
    check(::close(std::exchange(descriptor_, -1)) == 0);
    if (error_ == 0 && !temporary_.empty()) {
        check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
        if (error_ == 0) {
            temporary_.clear();
            sync_folder(folder_of(target_));
        }
    }
    return status();
}

Result<void, std::string> write_whole_file(const std::string& path, std::string_view bytes) {
    WholeFile file{path};
    file.write(bytes);
    return file.commit();
}

}  // namespace sluice
