// A stream of bytes to a device. A driver that takes a `Port&` is the same code against a model and against hardware.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/detail/receive_buffer.hpp>
#include <sluice/device_error.hpp>
#include <sluice/framing.hpp>
#include <sluice/site.hpp>
#include <sluice/wait.hpp>

namespace sluice {

namespace detail {
class BootBinding;
class PortMedium;
class Services;
struct LineChange;
struct PortAccess;
}  // namespace detail

/// What a host can set on a serial line, apart from sending bytes.
enum class ControlLine : std::uint8_t {
    Dtr,
    Rts,
    Break,  ///< while it is set, the data line is held low
};

/// Use it on the runtime's thread, and keep it alive while a job may use it. A connection ends with the boot that made
/// it. Every error names the port. A port does not stop two jobs from interleaving their exchanges. To prevent that,
/// give it to a resident.
class Port {
public:
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    virtual ~Port();

    [[nodiscard]] std::string_view name() const { return name_.text(); }
    [[nodiscard]] bool connected() const { return state_ == State::Open; }

    /// Does nothing if it is connected. Bytes left from an earlier connection are discarded.
    [[nodiscard]] DeviceResult<> connect(Scope& scope, Duration limit = std::chrono::seconds{5},
                                         Site site = Site::here());

    /// Closes the connection if there is one, and makes a new one.
    [[nodiscard]] DeviceResult<> reconnect(Scope& scope, Duration limit = std::chrono::seconds{5},
                                           Site site = Site::here());

    /// Jobs that wait on the port get `DeviceLost`.
    void disconnect();

    /// Returns once all the bytes are on their way. A marked scope sends nothing more; if some had gone, the error's
    /// effect is `Unknown`.
    ///
    /// On a UDP port each write is one datagram, of at most 65,507 bytes. An empty write sends nothing.
    [[nodiscard]] DeviceResult<> write(Scope& scope, std::string_view bytes, Site site = Site::here());

    /// Waits up to `limit` for one whole frame, even if it arrives in pieces. A read that fails consumes nothing,
    /// unless the frame is oversized: later reads then skip the rest of it. Frames that came before the connection
    /// broke can still be read.
    ///
    /// Once this attempt has written to the port, a failure puts it in doubt (contract T7): a frame that came in
    /// between may have been an echo, or meant for someone else.
    [[nodiscard]] DeviceResult<std::string> read(Scope& scope, const Framing& framing, Duration limit,
                                                 Site site = Site::here());

    /// A `write`, then a `read`. The limit is for both together.
    [[nodiscard]] DeviceResult<std::string> exchange(Scope& scope, std::string_view request, const Framing& framing,
                                                     Duration limit, Site site = Site::here());

    /// Throws away what has arrived, and says how many bytes that was. A reply that is on its way still comes, and
    /// the next byte counts as the start of a frame.
    std::size_t discard();

    /// Asserts or clears a control line of a serial port. Connecting asserts DTR and RTS. A break begins once all that
    /// was written has left. A port that has no such line, as a pty has no DTR, gives `Trouble::Rejected`.
    [[nodiscard]] DeviceResult<> set_line(Scope& scope, ControlLine line, bool asserted, Site site = Site::here());

    /// Sets the break for that long. A cancel or a timeout ends it early, and never leaves it set.
    [[nodiscard]] DeviceResult<> send_break(Scope& scope, Duration length, Site site = Site::here());

    /// With more bytes than this unread, the connection counts as lost.
    static constexpr std::size_t unread_limit = std::size_t{64} * 1024 * 1024;

protected:
    explicit Port(std::string name);

    // A derived class implements these three functions. None of them may wait or block. Its destructor must close the
    // connection.

    /// Begins to connect. It calls `opened` or `lost`, now or later.
    virtual void open(Scope& scope) = 0;
    /// Called exactly once after each `open`. The derived class must report nothing more about that connection.
    virtual void close() noexcept = 0;
    /// Gives how many of the bytes it took. If that is not all, it calls `writable` or `lost`, now or later.
    virtual std::size_t transmit(std::string_view bytes) = 0;

    // The derived class calls these to report what happens, on the runtime's thread.

    void opened();
    void arrived(std::string_view bytes);
    void writable();
    /// Calls `close` before it returns.
    void lost(std::string_view why);

private:
    friend struct detail::PortAccess;

    enum class State : std::uint8_t { Closed, Opening, Open };
    enum class Side : std::uint8_t { Device, Host };

    void begin_connecting(Scope& scope);
    void require_runtime(const detail::Services* services) const;
    void end_connection(std::string_view why, Side by, std::optional<DeviceError::Exit> exit = {});
    void report(EventKind kind, std::string_view text, std::uint8_t code = 0) const;
    [[nodiscard]] bool carries_datagrams() const;
    [[nodiscard]] bool admit(std::string_view bytes);
    void catch_up();
    void wake(WaitList& waiters);
    void throw_away(const Framing& framing, std::size_t size);
    DeviceResult<> await_line(Scope& scope, const detail::LineChange& change, Site site);
    // Gives the time at which the limit passes.
    DeviceResult<Instant> send(Scope& scope, std::string_view bytes, Duration limit, Site site);
    DeviceResult<std::string> receive(Scope& scope, const Framing& framing, Duration limit, Instant deadline,
                                      Site site);
    DeviceResult<std::string> await_frame(Scope& scope, const Framing& framing, Duration limit, Instant deadline,
                                          Site site);
    Result<WaitEnd> await_room(Scope& scope, Instant deadline, Site site);
    DeviceResult<std::string> take_frame(const Framing& framing, const detail::FrameCutter::Piece& piece);
    void give_up_write(Scope& scope, DeviceError& error);
    void give_up_read(Scope& scope, DeviceError& error, const Framing& framing);
    [[noreturn]] void misuse(std::string_view what) const;
    [[nodiscard]] std::unexpected<DeviceError> failure(Trouble trouble, std::string_view what) const;
    [[nodiscard]] std::unexpected<DeviceError> failure(Refusal refusal) const;
    [[nodiscard]] std::unexpected<DeviceError> failure_of_connection() const;

    std::string name_text_;
    Name name_;
    State state_ = State::Closed;
    std::string why_closed_ = "it has not been connected";
    std::optional<DeviceError::Exit> exit_;  // if that is why it closed
    std::uint64_t connection_ = 0;
    bool given_up_ = false;  // since the last write, a job has been told that its outcome is unknown
    bool input_ended_ = false;
    detail::ReceiveBuffer input_;
    WaitList connectors_;
    WaitList readers_;
    WaitList writers_;
    WaitList* watchers_ = nullptr;  // woken at every change, for code that waits on several ports
    detail::PortMedium* medium_ = nullptr;
    std::unique_ptr<detail::BootBinding> binding_;
};

}  // namespace sluice
