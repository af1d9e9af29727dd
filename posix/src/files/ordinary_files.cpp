// Files whose calls never wait: those of the file system, entropy, and the standard streams.
#include <sys/syscall.h>
#include <sys/sysmacros.h>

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

int open_real(const Node& node, int flags) {
    const std::string path = node.copy ? path_of(node.copy->bytes.get()) : node.path;
    return open(path.c_str(), (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) | O_CLOEXEC);
}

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

// Its numbers follow from its path, and its major number is that of USB serial adapters.
struct stat File::status_of_terminal(std::string_view path) {
    struct stat status = status_of_type(S_IFCHR);
    status.st_ino = Name{path}.hash() >> 33U;
    status.st_rdev = makedev(188, Name{path}.hash() % (1U << 20U));
    return status;
}

std::shared_ptr<File> OrdinaryFile::open(const Node& node, int flags) {
    const int descriptor = open_real(node, flags);
    return descriptor >= 0 ? std::make_shared<OrdinaryFile>(node, descriptor, flags) : nullptr;
}

struct stat OrdinaryFile::status() const {
    Node now = node;
    now.refresh();
    return now.status;
}

std::shared_ptr<File> OrdinaryFile::copy() const {
    const std::shared_ptr<File> again = open(node, flags);
    lseek(again ? again->real() : -1, lseek(real(), 0, SEEK_CUR), SEEK_SET);
    return again;
}

long OrdinaryFile::read(Thread& /*caller*/, std::span<char> into, Envelope& /*envelope*/) {
    return read_real(real(), into);
}

long OrdinaryFile::write(Thread& caller, std::string_view bytes, const Envelope& /*envelope*/) {
    note_change(caller.process);
    return write_real(real(), bytes);
}

void OrdinaryFile::note_change(const Process& process) const {
    if (node.copy) {
        node.copy->modified = wall_clock_of(process);
    }
}

void OrdinaryFile::go_over_to(const Node& copied) {
    const off_t offset = lseek(real(), 0, SEEK_CUR);
    node = copied;
    descriptor_.reset(detail::or_throw(open_real(node, flags), "open"));
    lseek(real(), offset, SEEK_SET);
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
