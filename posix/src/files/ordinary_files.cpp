// Files whose calls never wait: those of the file system, entropy, and the standard streams.
#include <sys/syscall.h>

#include "base/hash.hpp"
#include "file_system.hpp"
#include "inside/trap.hpp"
#include "system/process.hpp"

namespace sluice::posix {

namespace {

std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

// These pass the runner's guard, which would take them for a job's.
long read_real(int descriptor, std::span<char> into) {
    return real_call(SYS_read, {descriptor, reinterpret_cast<long>(into.data()), std::ssize(into)});
}

long write_real(int descriptor, std::string_view bytes) {
    return real_call(SYS_write, {descriptor, reinterpret_cast<long>(bytes.data()), std::ssize(bytes)});
}

class OrdinaryFile final : public File {
public:
    OrdinaryFile(Node node, int descriptor, int its_flags)
        : File(its_flags), node_(std::move(node)), descriptor_(descriptor) {}

    [[nodiscard]] std::string title() const override { return "a file"; }
    [[nodiscard]] int real() const override { return descriptor_.get(); }
    [[nodiscard]] bool is_ordinary() const override { return true; }

    [[nodiscard]] struct stat status() const override {
        struct stat known = node_.status;
        if (struct stat now{}; fstat(real(), &now) == 0) {
            known.st_size = now.st_size;
        }
        return known;
    }

    [[nodiscard]] std::shared_ptr<File> copy() const override {
        const std::shared_ptr<File> again = ordinary_file(node_, flags);
        lseek(again ? again->real() : -1, lseek(real(), 0, SEEK_CUR), SEEK_SET);
        return again;
    }

    long read(Thread& /*caller*/, std::span<char> into, Envelope& /*envelope*/) override {
        return read_real(real(), into);
    }

    long write(Thread& /*caller*/, std::string_view bytes, const Envelope& /*envelope*/) override {
        return write_real(real(), bytes);
    }

private:
    Node node_;
    detail::Descriptor descriptor_;
};

// It looks like a pipe, wherever the scenario's own stream leads.
class StandardStream final : public File {
public:
    explicit StandardStream(int descriptor)
        : File(descriptor == STDIN_FILENO ? O_RDONLY : O_WRONLY), descriptor_(descriptor) {}

    [[nodiscard]] std::string title() const override { return "a standard stream"; }
    [[nodiscard]] struct stat status() const override { return status_of_type(S_IFIFO); }
    [[nodiscard]] bool is_ordinary() const override { return true; }
    [[nodiscard]] std::shared_ptr<File> copy() const override { return standard_file(descriptor_); }

    long read(Thread& /*caller*/, std::span<char> /*into*/, Envelope& /*envelope*/) override { return 0; }

    long write(Thread& caller, std::string_view bytes, const Envelope& /*envelope*/) override {
        if (caller.process.on_output) {
            caller.process.on_output(descriptor_ == STDERR_FILENO, bytes);
            return std::ssize(bytes);
        }
        return write_real(descriptor_, bytes);
    }

private:
    int descriptor_;
};

class EntropyFile final : public File {
public:
    [[nodiscard]] std::string title() const override { return "/dev/urandom"; }
    [[nodiscard]] struct stat status() const override { return status_of_type(S_IFCHR); }
    [[nodiscard]] bool is_ordinary() const override { return true; }
    [[nodiscard]] std::shared_ptr<File> copy() const override { return entropy_file(); }

    long read(Thread& caller, std::span<char> into, Envelope& /*envelope*/) override {
        fill_with_entropy(caller, into);
        return std::ssize(into);
    }

    long write(Thread& /*caller*/, std::string_view bytes, const Envelope& /*envelope*/) override {
        return std::ssize(bytes);
    }
};

}  // namespace

struct stat File::status_of_type(unsigned type) {
    struct stat status{};
    status.st_mode = type | (type == S_IFDIR ? 0777 : 0666);
    status.st_nlink = status.st_ino = 1;
    status.st_uid = getuid();
    status.st_gid = getgid();
    status.st_blksize = 4096;
    return status;
}

std::shared_ptr<File> ordinary_file(const Node& node, int flags) {
    const std::string path = node.copy ? path_of(node.copy->get()) : node.path;
    const int descriptor = open(path.c_str(), (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) | O_CLOEXEC);
    return descriptor >= 0 ? std::make_shared<OrdinaryFile>(node, descriptor, flags) : nullptr;
}

std::shared_ptr<File> standard_file(int descriptor) { return std::make_shared<StandardStream>(descriptor); }

std::shared_ptr<File> entropy_file() { return std::make_shared<EntropyFile>(); }

// One recorded choice for each call, however many bytes it wants.
void fill_with_entropy(Thread& caller, std::span<char> bytes) {
    const std::uint64_t seed = caller.choose(UINT64_MAX, "entropy");
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        bytes[at] = static_cast<char>(detail::scale(detail::combine(seed, at), 256));
    }
}

}  // namespace sluice::posix
