// A device's end of one connection: its buffer, the requests that it cuts from the bytes, and its replies on their way
// out. It lasts as long as the device, though it may close.
#pragma once

#include <sluice/detail/receive_buffer.hpp>

#include "carrier.hpp"
#include "outbox.hpp"

namespace sluice::detail {

struct ReceivedRequest {
    std::string text;
    std::uint64_t command = 0;
    Connection* connection = nullptr;
    std::size_t size = 0;  // with its delimiter; 0 for a real-time byte, which never waits
};

class Connection {
public:
    Connection(SimExecutor& executor, SimDevice& its_device, Carrier& its_carrier, std::uint64_t its_number);

    // How many more bytes the buffer holds. A model that is reading and has no request waiting takes any number.
    [[nodiscard]] std::size_t room() const;
    [[nodiscard]] std::size_t capacity() const;

    // Whether bytes wait for a model that has stopped reading.
    [[nodiscard]] bool has_unread() const;

    // After how many of the coming bytes the device may do something, or its buffer be full. All, if neither.
    [[nodiscard]] std::size_t wanted(std::string_view coming) const;

    // What does not fit is lost, as an overrun.
    void hear(std::string_view bytes, Instant began, Instant ended);
    void hear_datagram(std::string_view bytes);

    // Cuts requests from what has arrived.
    void read();

    void discard_input();

    // Forgets all that is on its way in or out.
    void clear();

    // What faults see of a request or a reply here.
    [[nodiscard]] Operation operation(std::string_view request, std::uint64_t command);

    SimDevice& device;
    Carrier& carrier;
    const std::uint64_t number;
    Outbox outbox;
    bool open = true;
    std::size_t backlog = 0;  // the bytes of the requests that wait their turn

private:
    void hear_in_parts(std::string_view bytes, Instant began, Instant ended);
    void read_datagrams();
    // The request's text still has its delimiter, after `length` bytes.
    void take(ReceivedRequest& request, std::size_t length);
    void take_past_faults(ReceivedRequest& request, std::size_t length, const Operation& taken);
    void pass(ReceivedRequest& request, Duration delay);
    void await_silence(Instant until);
    void report_overrun(std::size_t bytes);

    SimExecutor& executor_;
    Injector& injector_;
    bool has_datagrams_;
    ReceiveBuffer input_;
    std::size_t searched_ = 0;
    Pipe<ReceivedRequest> inbox_;
    World::Alarm silence_;
};

}  // namespace sluice::detail
