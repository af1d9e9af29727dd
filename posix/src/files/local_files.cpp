// Pipes and event counters.
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "channel.hpp"
#include "system/process.hpp"

namespace sluice::posix {

namespace {

class EventCounter final : public File {
public:
    EventCounter(Process& process, std::uint64_t count, int its_flags)
        : File(O_RDWR | (its_flags & O_NONBLOCK)),
          changes_(process.machine.file_changes),
          count_(count),
          one_at_a_time_((its_flags & EFD_SEMAPHORE) != 0) {}

    [[nodiscard]] std::string title() const override { return "an eventfd"; }
    unsigned events() override { return (count_ > 0 ? POLLIN : 0) | (count_ < UINT64_MAX - 1 ? POLLOUT : 0); }
    [[nodiscard]] std::uint64_t arrivals() override { return writes_; }

    long read(Thread& /*caller*/, std::span<char> into, Envelope& /*envelope*/) override {
        if (into.size() < sizeof count_ || count_ == 0) {
            return into.size() < sizeof count_ ? -EINVAL : -EAGAIN;
        }
        const std::uint64_t taken = one_at_a_time_ ? 1 : count_;
        count_ -= taken;
        std::memcpy(into.data(), &taken, sizeof taken);
        changes_.wake_all();
        return sizeof taken;
    }

    long write(Thread& /*caller*/, std::string_view bytes, const Envelope& /*envelope*/) override {
        std::uint64_t added = UINT64_MAX;
        std::memcpy(&added, bytes.data(), bytes.size() < sizeof added ? 0 : sizeof added);
        if (added >= UINT64_MAX - count_) {
            return added == UINT64_MAX ? -EINVAL : -EAGAIN;
        }
        count_ += added;
        ++writes_;
        changes_.wake_all();
        return sizeof added;
    }

private:
    WaitList& changes_;
    std::uint64_t count_;
    std::uint64_t writes_ = 0;
    bool one_at_a_time_;
};

class PipeEnd final : public File {
public:
    PipeEnd(std::unique_ptr<LocalChannel> channel, int its_flags) : File(its_flags), channel_(std::move(channel)) {}

    [[nodiscard]] std::string title() const override { return "a pipe"; }
    [[nodiscard]] struct stat status() const override { return status_of_type(S_IFIFO); }

    unsigned events() override {
        return (flags & O_ACCMODE) == O_RDONLY
                   ? (channel_->unread().empty() ? 0 : POLLIN) | (channel_->is_open() ? 0 : POLLHUP)
                   : (channel_->has_room() ? POLLOUT : 0) | (channel_->is_open() ? 0 : POLLERR);
    }

    [[nodiscard]] std::uint64_t arrivals() override { return channel_->arrivals(); }

    long read(Thread& caller, std::span<char> into, Envelope& /*envelope*/) override {
        const bool must_wait = channel_->unread().empty() && channel_->is_open() && !into.empty();
        return must_wait ? -EAGAIN : static_cast<long>(channel_->take(caller, into));
    }

    long write(Thread& /*caller*/, std::string_view bytes, const Envelope& /*envelope*/) override {
        if (!channel_->is_open()) {
            return -EPIPE;
        }
        const std::size_t count = channel_->put(bytes);
        return count > 0 || bytes.empty() ? static_cast<long>(count) : -EAGAIN;
    }

    long control(Thread& /*caller*/, unsigned request, Argument argument) override {
        if (request != FIONREAD) {
            return -ENOTTY;
        }
        argument.one<int>() = static_cast<int>(channel_->unread().size());
        return 0;
    }

    // Linux rounds it up to a power of two pages, and lets an ordinary user have 1 MiB.
    long size_pipe(std::optional<std::size_t> wanted) override {
        if (wanted > std::size_t{1} << 20U) {
            return -EPERM;
        }
        const bool fits = !wanted || channel_->set_capacity(std::bit_ceil(std::max<std::size_t>(*wanted, PIPE_BUF)));
        return fits ? static_cast<long>(channel_->capacity()) : -EBUSY;
    }

private:
    std::unique_ptr<LocalChannel> channel_;
};

}  // namespace

std::shared_ptr<File> event_counter(Process& process, std::uint64_t count, int flags) {
    return std::make_shared<EventCounter>(process, count, flags);
}

std::pair<std::shared_ptr<File>, std::shared_ptr<File>> pipe_ends(Process& process, int flags) {
    constexpr std::size_t pipe_buffer = 65'536;
    auto [reading, writing] = local_channel(process.machine, pipe_buffer);
    return {std::make_shared<PipeEnd>(std::move(reading), O_RDONLY | (flags & O_NONBLOCK)),
            std::make_shared<PipeEnd>(std::move(writing), O_WRONLY | (flags & O_NONBLOCK))};
}

}  // namespace sluice::posix
