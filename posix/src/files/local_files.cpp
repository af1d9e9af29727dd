// Files that lead to no link: ordinary ones, entropy, pipes, socket pairs and event counters.
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "base/hash.hpp"
#include "file.hpp"
#include "process.hpp"

namespace sluice::posix {

namespace {

class RealFile final : public File {
public:
    RealFile(int descriptor, int its_flags, bool is_owned)
        : File(its_flags), number_(descriptor), owned_(is_owned ? descriptor : -1) {}

    [[nodiscard]] std::string title() const override { return "a file"; }
    [[nodiscard]] int real() const override { return number_; }

    long read(Thread& /*caller*/, std::span<char> into) override {
        return number_ < 0 ? 0 : real_call(SYS_read, {number_, reinterpret_cast<long>(into.data()), std::ssize(into)});
    }

    long write(Thread& /*caller*/, std::string_view bytes) override {
        return real_call(SYS_write, {number_, reinterpret_cast<long>(bytes.data()), std::ssize(bytes)});
    }

private:
    int number_;
    detail::Descriptor owned_;
};

class EntropyFile final : public File {
public:
    [[nodiscard]] std::string title() const override { return "/dev/urandom"; }
    [[nodiscard]] unsigned type() const override { return S_IFCHR; }

    long read(Thread& caller, std::span<char> into) override {
        fill_with_entropy(caller, into);
        return std::ssize(into);
    }
};

class EventCounter final : public File {
public:
    EventCounter(Process& process, std::uint64_t count, int its_flags)
        : File(O_RDWR | (its_flags & O_NONBLOCK)),
          changes_(process.file_changes),
          count_(count),
          one_at_a_time_((its_flags & EFD_SEMAPHORE) != 0) {}

    [[nodiscard]] std::string title() const override { return "an eventfd"; }
    unsigned events() override { return (count_ > 0 ? POLLIN : 0) | (count_ < UINT64_MAX - 1 ? POLLOUT : 0); }

    long read(Thread& /*caller*/, std::span<char> into) override {
        if (into.size() < sizeof count_ || count_ == 0) {
            return into.size() < sizeof count_ ? -EINVAL : -EAGAIN;
        }
        const std::uint64_t taken = one_at_a_time_ ? 1 : count_;
        count_ -= taken;
        std::memcpy(into.data(), &taken, sizeof taken);
        changes_.wake_all();
        return sizeof taken;
    }

    long write(Thread& /*caller*/, std::string_view bytes) override {
        std::uint64_t added = UINT64_MAX;
        std::memcpy(&added, bytes.data(), bytes.size() < sizeof added ? 0 : sizeof added);
        if (added >= UINT64_MAX - count_) {
            return added == UINT64_MAX ? -EINVAL : -EAGAIN;
        }
        count_ += added;
        ++times_emptied;  // every write is an edge
        changes_.wake_all();
        return sizeof added;
    }

private:
    WaitList& changes_;
    std::uint64_t count_;
    bool one_at_a_time_;
};

struct LocalBuffer {
    static constexpr std::size_t capacity = 65'536;
    static constexpr std::size_t atomic_write = 4096;  // PIPE_BUF

    std::string bytes;
    bool has_reader = true;
    bool has_writer = true;
};

// Either buffer is null at the end of a pipe that lacks that direction.
class LocalEnd final : public File {
public:
    LocalEnd(Process& process, std::shared_ptr<LocalBuffer> in, std::shared_ptr<LocalBuffer> out, int its_flags)
        : File(its_flags | (in && out ? O_RDWR
                            : in      ? O_RDONLY
                                      : O_WRONLY)),
          changes_(process.file_changes),
          in_(std::move(in)),
          out_(std::move(out)) {}

    ~LocalEnd() override {
        if (in_) {
            in_->has_reader = false;
        }
        if (out_) {
            out_->has_writer = false;
        }
        changes_.wake_all();
    }

    [[nodiscard]] std::string title() const override { return in_ && out_ ? "a socket pair" : "a pipe"; }
    [[nodiscard]] unsigned type() const override { return in_ && out_ ? S_IFSOCK : S_IFIFO; }

    unsigned events() override {
        const bool has_ended = in_ && !in_->has_writer;
        const bool has_room = out_ && out_->bytes.size() + LocalBuffer::atomic_write <= LocalBuffer::capacity;
        return (in_ && (!in_->bytes.empty() || (has_ended && out_)) ? POLLIN : 0) | (has_ended ? POLLHUP : 0) |
               (has_room ? POLLOUT : 0) | (!in_ && !out_->has_reader ? POLLERR : 0);
    }

    long read(Thread& /*caller*/, std::span<char> into) override {
        if (!in_ || (in_->bytes.empty() && in_->has_writer && !into.empty())) {
            return in_ ? -EAGAIN : -EBADF;
        }
        const std::size_t count = in_->bytes.copy(into.data(), into.size());
        in_->bytes.erase(0, count);
        changes_.wake_all();
        return static_cast<long>(count);
    }

    long write(Thread& /*caller*/, std::string_view bytes) override {
        if (!out_ || !out_->has_reader) {
            return out_ ? -EPIPE : -EBADF;
        }
        const std::size_t count = std::min(bytes.size(), LocalBuffer::capacity - out_->bytes.size());
        if (count < bytes.size() && (count == 0 || bytes.size() <= LocalBuffer::atomic_write)) {
            return -EAGAIN;
        }
        out_->bytes += bytes.substr(0, count);
        changes_.wake_all();
        return static_cast<long>(count);
    }

    long control(Thread& /*caller*/, unsigned request, long argument) override {
        if (request != FIONREAD) {
            return -ENOTTY;
        }
        *pointer<int>(argument) = static_cast<int>((in_ ? in_ : out_)->bytes.size());
        return 0;
    }

private:
    WaitList& changes_;
    std::shared_ptr<LocalBuffer> in_;
    std::shared_ptr<LocalBuffer> out_;
};

}  // namespace

std::map<long, std::shared_ptr<File>> standard_files() {
    return {{0, std::make_shared<RealFile>(-1, O_RDONLY, false)},
            {1, std::make_shared<RealFile>(1, O_WRONLY, false)},
            {2, std::make_shared<RealFile>(2, O_WRONLY, false)}};
}

std::shared_ptr<File> real_file(int descriptor, int flags) {
    return std::make_shared<RealFile>(descriptor, flags, true);
}

std::shared_ptr<File> entropy_file() { return std::make_shared<EntropyFile>(); }

std::shared_ptr<File> event_counter(Process& process, std::uint64_t count, int flags) {
    return std::make_shared<EventCounter>(process, count, flags);
}

std::pair<std::shared_ptr<File>, std::shared_ptr<File>> connected_pair(Process& process, bool is_socket, int flags) {
    const auto forth = std::make_shared<LocalBuffer>();
    const auto back = is_socket ? std::make_shared<LocalBuffer>() : nullptr;
    return {std::make_shared<LocalEnd>(process, forth, back, flags),
            std::make_shared<LocalEnd>(process, back, forth, flags)};
}

// One recorded choice for each call, however many bytes it wants.
void fill_with_entropy(Thread& caller, std::span<char> bytes) {
    const std::uint64_t seed = caller.choose(UINT64_MAX, "entropy");
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        bytes[at] = static_cast<char>(detail::scale(detail::combine(seed, at), 256));
    }
}

}  // namespace sluice::posix
