#include "far_end.hpp"

#include "system/process.hpp"

namespace sluice::posix {

class FarEnd::Connection final : public Channel {
public:
    Connection(FarEnd& end, std::uint64_t number) : end_(end), number_(number), stream_(end.streams_[number]) {}

    ~Connection() override {
        end_writing();
        end_.streams_.erase(number_);
    }

    [[nodiscard]] std::string_view unread() override { return stream_.unread; }
    void consume(std::size_t count) override { stream_.unread.erase(0, count); }

    std::size_t put(std::string_view bytes) override {
        end_.device_->push(bytes, number_);
        return bytes.size();
    }

    void end_writing() override {
        if (number_ != 0) {
            end_.device_->close(number_);
        }
    }

    [[nodiscard]] bool is_open() const override { return !stream_.has_ended; }
    [[nodiscard]] int error() const override { return stream_.is_reset ? ECONNRESET : 0; }

private:
    FarEnd& end_;
    std::uint64_t number_;
    Stream& stream_;
};

bool FarEnd::can_be_on(const Machine& machine, Link& link) {
    return machine.far_ends.contains(&link) || medium_of(link).devices().empty();
}

FarEnd& FarEnd::of(Process& process, Link& link) {
    FarEnd*& known = process.machine.far_ends[&link];
    if (known == nullptr) {
        const std::string name{link.name()};
        known = &process.sim.device<FarEnd>({process.name + " on " + name, name}, process.machine);
    }
    return *known;
}

void FarEnd::set_listening(bool listens) {
    listens_ = listens;
    device_->configure({.connections = listens ? SIZE_MAX : 0});
    while (!listens && !waiting_.empty()) {
        accept().reset();
    }
}

std::unique_ptr<Channel> FarEnd::accept() {
    const std::uint64_t number = waiting_.front();
    waiting_.pop_front();
    return std::make_unique<Connection>(*this, number);
}

std::unique_ptr<Channel> FarEnd::open_line() { return std::make_unique<Connection>(*this, 0); }

Framing FarEnd::framing() {
    return Framing::measured([](std::string_view bytes) { return bytes.size(); });
}

void FarEnd::start(Device& device) {
    device_ = &device;
    device.on_disconnect([this] {
        if (const auto found = streams_.find(device_->connection()); found != streams_.end()) {
            found->second.has_ended = true;
            machine_.file_changes.wake_all();
        }
    });
}

void FarEnd::connected(Device& device) {
    if (listens_) {
        streams_[waiting_.emplace_back(device.connection())] = {};
        machine_.file_changes.wake_all();
    }
}

void FarEnd::receive(Device& device, std::string_view bytes) {
    if (on_datagram) {
        on_datagram(bytes, device.connection());
    } else if (const auto found = streams_.find(streams_.contains(0) ? 0 : device.connection());
               found != streams_.end()) {
        found->second.unread += bytes;
    }
    machine_.file_changes.wake_all();
}

// The guest goes on, and loses its connections.
void FarEnd::power_cycle() {
    for (auto& [number, stream] : streams_) {
        stream = {.unread = {}, .has_ended = number != 0, .is_reset = number != 0};
    }
    machine_.file_changes.wake_all();
}

}  // namespace sluice::posix
