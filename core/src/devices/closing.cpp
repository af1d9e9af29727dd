#include "closing.hpp"

#include <algorithm>
#include <vector>

#include "kernel/services.hpp"

namespace sluice::detail {
namespace {

constexpr Duration closing_poll_period = std::chrono::milliseconds{2};
// Both come on top of the time that the line needs for the bytes.
constexpr Duration longest_standstill = std::chrono::seconds{2};
constexpr Duration longest_drain = std::chrono::seconds{10};

class Closing {
public:
    Closing(Services& services, std::string port, std::string address, std::unique_ptr<ClosingDescriptor> descriptor)
        : services_(services),
          port_(std::move(port)),
          address_(std::move(address)),
          descriptor_(std::move(descriptor)) {}
    Closing(const Closing&) = delete;
    Closing& operator=(const Closing&) = delete;
    ~Closing() { close(); }

    [[nodiscard]] const std::string& address() const { return address_; }

    // Gives how many bytes that threw away.
    std::size_t close() {
        if (!std::exchange(open_, false)) {
            return 0;
        }
        const std::size_t lost = descriptor_->undelivered();
        descriptor_->close();
        return lost;
    }

    void drop() {
        if (const std::size_t lost = close(); lost != 0) {
            services_.announce(EventKind::Note, {port_, loss_of(lost)});
        }
    }

    Result<void> see_out(Scope& scope) {
        SLUICE_TRY(drain(scope));
        if (const std::size_t lost = close(); lost != 0) {
            report(loss_of(lost));
        }
        // A serial driver has buffers that it does not count, and its close waits for those.
        const Instant deadline = scope.now() + longest_standstill + (descriptor_->byte_time() * uncounted_bytes);
        while (!descriptor_->closed() && scope.now() < deadline) {
            SLUICE_TRY(scope.sleep(closing_poll_period));
        }
        if (!descriptor_->closed()) {
            report("closing " + address_ + " has not ended, so the last bytes may not have left");
        }
        return {};
    }

private:
    static constexpr int uncounted_bytes = 512;

    [[nodiscard]] bool stopping() const { return services_.state() == RuntimeState::Stopping; }

    [[nodiscard]] std::string loss_of(std::size_t bytes) const {
        return std::to_string(bytes) + " bytes that were written had not reached " + address_ + ", and are dropped";
    }

    Result<void> drain(Scope& scope) {
        std::size_t left = open_ ? descriptor_->undelivered() : 0;
        const Instant on_time = scope.now() + (descriptor_->byte_time() * left);
        Instant moved = on_time;
        while (left != 0 && (stopping() || !descriptor_->late()) &&
               scope.now() < std::min(moved + longest_standstill, on_time + longest_drain)) {
            SLUICE_TRY(scope.sleep(closing_poll_period));
            const std::size_t before = std::exchange(left, open_ ? descriptor_->undelivered() : 0);
            moved = left < before ? std::max(moved, scope.now()) : moved;
        }
        return {};
    }

    void report(const std::string& loss) {
        stopping() ? services_.report_unclean_stop(port_, loss) : services_.announce(EventKind::Note, {port_, loss});
    }

    Services& services_;
    std::string port_;
    std::string address_;
    std::unique_ptr<ClosingDescriptor> descriptor_;
    bool open_ = true;
};

struct ClosingJob {
    std::shared_ptr<Closing> closing;

    Result<void> attempt(Scope& scope) const { return closing->see_out(scope); }
};

struct AllClosing {
    std::vector<std::weak_ptr<Closing>> list;
};

}  // namespace

void close_when_drained(Services& services, std::string port, std::string address,
                        std::unique_ptr<ClosingDescriptor> descriptor) {
    if (descriptor->late() && services.state() != RuntimeState::Stopping) {
        return Closing{services, std::move(port), std::move(address), std::move(descriptor)}.drop();
    }
    static constexpr JobType type = background_job_type<ClosingJob>("closing a port");
    ClosingJob job{std::make_shared<Closing>(services, std::move(port), std::move(address), std::move(descriptor))};
    auto& list = services.boot_objects.one<AllClosing>().list;
    std::erase_if(list, [](const auto& closing) { return closing.expired(); });
    list.push_back(job.closing);
    services.start_background({type, &job, nullptr});
}

void close_at_once(Services& services, const std::string& address) {
    for (const auto& entry : services.boot_objects.one<AllClosing>().list) {
        if (const auto closing = entry.lock(); closing && closing->address() == address) {
            closing->drop();
        }
    }
}

}  // namespace sluice::detail
