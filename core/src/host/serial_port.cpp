// This uses Linux's termios2 through ioctl, because the C library's termios knows only a fixed list of rates.
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/major.h>
#include <linux/serial.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <cstdlib>
#include <expected>
#include <optional>

#include "devices/port_settings.hpp"
#include "wire.hpp"

namespace sluice {
namespace detail {
namespace {

// Other programs, such as stty, can read back only the rates that have a code.
tcflag_t baud_code(std::uint32_t baud) {
    static constexpr auto codes = std::to_array<std::pair<std::uint32_t, tcflag_t>>({
        {300, B300},
        {600, B600},
        {1200, B1200},
        {2400, B2400},
        {4800, B4800},
        {9600, B9600},
        {19200, B19200},
        {38400, B38400},
        {57600, B57600},
        {115200, B115200},
        {230400, B230400},
        {460800, B460800},
        {921600, B921600},
    });
    for (const auto& [rate, code] : codes) {
        if (rate == baud) {
            return code;
        }
    }
    return BOTHER;
}

void make_raw(termios2& line, const SerialSettings& settings) {
    static constexpr std::array<tcflag_t, 4> sizes{CS5, CS6, CS7, CS8};
    const bool has_parity = settings.parity != Parity::None;
    line.c_oflag = 0;
    line.c_lflag = 0;
    line.c_iflag = IGNBRK | (has_parity ? INPCK : 0);
    line.c_iflag |= settings.flow_control == FlowControl::XonXoff ? IXON | IXOFF : 0;
    const bool drops_dtr = settings.close_drops_dtr.value_or((line.c_cflag & HUPCL) != 0);
    line.c_cflag = (drops_dtr ? HUPCL : 0) | CREAD | CLOCAL | baud_code(settings.baud) | sizes[settings.data_bits - 5];
    line.c_cflag |= (has_parity ? PARENB : 0) | (settings.parity == Parity::Odd ? PARODD : 0);
    line.c_cflag |= settings.stop_bits == 2 ? CSTOPB : 0;
    line.c_cflag |= settings.flow_control == FlowControl::RtsCts ? CRTSCTS : 0;
    line.c_ispeed = line.c_ospeed = settings.baud;
    // With a minimum of 0, a read of nothing would give 0, which is how a hang-up shows.
    line.c_cc[VMIN] = 1;
    line.c_cc[VTIME] = 0;
    line.c_cc[VSTART] = 0x11;
    line.c_cc[VSTOP] = 0x13;
}

bool is_pty(int terminal) {
    struct stat status{};
    return fstat(terminal, &status) == 0 && major(status.st_rdev) >= UNIX98_PTY_SLAVE_MAJOR &&
           major(status.st_rdev) < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
}

// A PC's own UART can only divide 115,200 by a whole number, but its driver reports the rate that was asked for. Other
// chips have finer dividers that nothing reports, so their drivers are believed.
std::uint32_t true_rate(int terminal, std::uint32_t reported) {
    constexpr std::uint32_t base = 115'200;
    serial_struct uart{};
    if (reported == 0 || reported > base || ioctl(terminal, TIOCGSERIAL, &uart) != 0 || uart.type < PORT_8250 ||
        uart.type > PORT_16550A || uart.io_type != SERIAL_IO_PORT || uart.port == 0 || uart.baud_base != base) {
        return reported;
    }
    return base / ((base + (reported / 2)) / reported);
}

// A driver that cannot do what was asked does something else, and reports no error.
std::optional<std::string> shortfall(int terminal, const termios2& asked, const termios2& got) {
    const std::uint32_t rate = true_rate(terminal, got.c_ospeed);
    if (std::abs(std::int64_t{rate} - asked.c_ospeed) * 100 > std::int64_t{asked.c_ospeed} * 3) {
        return "it runs at " + std::to_string(rate) + " baud when asked for " + std::to_string(asked.c_ospeed);
    }
    // A pty passes whole bytes, so it always reports 8 bits and no parity.
    const tcflag_t moot = is_pty(terminal) ? CSIZE | PARENB : 0;
    const tcflag_t changed = (asked.c_cflag ^ got.c_cflag) & ~moot;
    static constexpr auto names = std::to_array<std::pair<tcflag_t, const char*>>(
        {{CSIZE, "data_bits"}, {PARENB | PARODD, "parity"}, {CSTOPB, "stop_bits"}, {CRTSCTS, "flow_control"}});
    for (const auto& [bits, name] : names) {
        if ((changed & bits) != 0) {
            return std::string{"its driver does not support this setting of "} + name;
        }
    }
    return std::nullopt;
}

std::optional<std::string> use_rs485(int terminal, const Rs485Settings& settings) {
    using std::chrono::milliseconds;
    serial_rs485 asked{};
    asked.flags = SER_RS485_ENABLED | (settings.rts_while_sending ? SER_RS485_RTS_ON_SEND : SER_RS485_RTS_AFTER_SEND) |
                  (settings.hears_itself ? SER_RS485_RX_DURING_TX : 0);
    asked.delay_rts_before_send = static_cast<std::uint32_t>(settings.before_sending / milliseconds{1});
    asked.delay_rts_after_send = static_cast<std::uint32_t>(settings.after_sending / milliseconds{1});
    serial_rs485 got = asked;  // the call writes back what the driver has made of it
    if (ioctl(terminal, TIOCSRS485, &got) != 0) {
        return errno == ENOTTY ? "its driver has no RS-485 mode; leave rs485 out for an adapter that switches by itself"
                               : std::system_category().message(errno);
    }
    constexpr std::uint32_t ours =
        SER_RS485_ENABLED | SER_RS485_RTS_ON_SEND | SER_RS485_RTS_AFTER_SEND | SER_RS485_RX_DURING_TX;
    if ((got.flags & ours) != asked.flags || got.delay_rts_before_send != asked.delay_rts_before_send ||
        got.delay_rts_after_send != asked.delay_rts_after_send) {
        return "its driver does not support this setting of rs485";
    }
    return std::nullopt;
}

// Gives why it failed, or nothing. A break waits until the bytes before it have left.
std::string drive_line(int terminal, ControlLine line, bool high) {
    const int bit = line == ControlLine::Dtr ? TIOCM_DTR : TIOCM_RTS;
    const int result = line == ControlLine::Break ? ioctl(terminal, high ? TIOCSBRK : TIOCCBRK)
                                                  : ioctl(terminal, high ? TIOCMBIS : TIOCMBIC, &bit);
    if (result == 0) {
        return {};
    }
    return errno == ENOTTY || errno == EINVAL ? "its driver has no such control line"
                                              : std::system_category().message(errno);
}

using OpenedTerminal = std::expected<Descriptor, std::string>;

OpenedTerminal open_terminal(const std::string& path, const SerialSettings& settings) {
    const auto system_failure = [] { return std::unexpected(std::system_category().message(errno)); };
    Descriptor terminal{
        despite_signals([&] { return open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC); })};
    if (!terminal) {
        return errno == EBUSY ? std::unexpected<std::string>("it is in use, and locked") : system_failure();
    }
    termios2 line{};
    if (ioctl(terminal.get(), TCGETS2, &line) != 0) {
        return errno == ENOTTY ? std::unexpected<std::string>("it is not a serial device") : system_failure();
    }
    if (settings.exclusive && flock(terminal.get(), LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK ? std::unexpected<std::string>("it is in use, and locked") : system_failure();
    }
    make_raw(line, settings);
    termios2 taken{};
    if (ioctl(terminal.get(), TCSETS2, &line) != 0 || ioctl(terminal.get(), TCGETS2, &taken) != 0 ||
        ioctl(terminal.get(), TCFLSH, TCIFLUSH) != 0) {
        return system_failure();
    }
    if (auto lacking = shortfall(terminal.get(), line, taken)) {
        return std::unexpected(std::move(*lacking));
    }
    if (auto lacking = settings.rs485 ? use_rs485(terminal.get(), *settings.rs485) : std::nullopt) {
        return std::unexpected(std::move(*lacking));
    }
    // The last close forgets an XOFF, but someone else may have kept the terminal open. Only a stop by TCOOFF can be
    // lifted from here.
    if (settings.flow_control == FlowControl::XonXoff &&
        (ioctl(terminal.get(), TCXONC, TCOOFF) != 0 || ioctl(terminal.get(), TCXONC, TCOON) != 0)) {
        return system_failure();
    }
    if (settings.exclusive && ioctl(terminal.get(), TIOCEXCL) != 0) {
        return system_failure();
    }
    return terminal;
}

// TIOCEXCL would outlive the close while anyone else has the terminal open, as the master of a pty does.
void release(const Descriptor& terminal, const SerialSettings& settings) {
    if (settings.exclusive) {
        ioctl(terminal.get(), TIOCNXCL);
        flock(terminal.get(), LOCK_UN);
    }
}

class ClosingTerminal final : public ClosingDescriptor {
public:
    ClosingTerminal(Descriptor terminal, const SerialSettings& settings, std::shared_ptr<WorkerThread> thread)
        : terminal_(std::move(terminal)), thread_(std::move(thread)), byte_time_(time_for(1, settings)) {}

    [[nodiscard]] std::size_t undelivered() const override {
        int queued = 0;
        return ioctl(terminal_.get(), TIOCOUTQ, &queued) == 0 ? static_cast<std::size_t>(queued) : 0;
    }

    [[nodiscard]] Duration byte_time() const override { return byte_time_; }

    void close() noexcept override {
        // Without a flush, `close` would wait for undelivered bytes, for 30 s by default. A needless flush could empty
        // the chip's own buffer.
        if (undelivered() != 0) {
            ioctl(terminal_.get(), TCFLSH, TCOFLUSH);
        }
        thread_->give([terminal = std::move(terminal_)] {}, [closed = closed_] { *closed = true; });
    }

    [[nodiscard]] bool closed() const override { return *closed_; }

private:
    Descriptor terminal_;
    std::shared_ptr<WorkerThread> thread_;
    Duration byte_time_;
    std::shared_ptr<std::atomic<bool>> closed_ = std::make_shared<std::atomic<bool>>(false);
};

// Opening and closing a USB adapter talks to it, so both happen off the loop.
class SerialWire final : public Wire {
public:
    SerialWire(const std::string& name, std::string path, const SerialSettings& settings)
        : Wire(path), path_(std::move(path)), settings_(settings) {
        if (path_.empty() || path_.contains('\0')) {
            throw Misuse("port '" + name + "' needs the path of a serial device");
        }
        require_possible("port '" + name + "'", settings);
    }

private:
    void dial() override {
        opening_ = std::make_shared<OpenedTerminal>();
        off_the_loop(
            [opening = opening_, path = path_, settings = settings_] { *opening = open_terminal(path, settings); },
            [this] { take_over(*std::exchange(opening_, nullptr)); });
    }

    void take_over(OpenedTerminal& terminal) {
        if (!terminal) {
            return fail(terminal.error());
        }
        adopt(std::move(*terminal), EPOLLIN) ? established() : fail(errno);
    }

    std::unique_ptr<ClosingDescriptor> hang_up(Descriptor terminal, bool /*given_up*/) noexcept override {
        if (terminal) {
            if (std::exchange(breaking_, false)) {
                thread()->give([number = terminal.get()] { ioctl(number, TIOCCBRK); });
            }
            release(terminal, settings_);
            return std::make_unique<ClosingTerminal>(std::move(terminal), settings_, thread());
        }
        if (opening_ && thread() != nullptr) {
            thread()->give([unwanted = std::move(opening_), settings = settings_] {
                if (*unwanted && **unwanted) {
                    release(**unwanted, settings);
                }
                *unwanted = Descriptor{};
            });
        }
        return nullptr;
    }

    // The descriptor is closed on the same thread, and so only after this.
    bool change_line(const std::shared_ptr<LineChange>& change) override {
        const ControlLine line = change->line;
        if (line == ControlLine::Rts && (settings_.rs485 || settings_.flow_control == FlowControl::RtsCts)) {
            PortAccess::line_changed(*port, *change, std::string{rts_is_in_use});
            return true;
        }
        breaking_ = breaking_ || line == ControlLine::Break;
        const auto failure = std::make_shared<std::string>();
        off_the_loop([failure, terminal = descriptor(), line,
                      high = change->high] { *failure = drive_line(terminal, line, high); },
                     [this, failure, change] { PortAccess::line_changed(*port, *change, *failure); });
        return true;
    }

    ssize_t write_some(std::string_view bytes) override { return write(descriptor(), bytes.data(), bytes.size()); }

    std::string path_;
    SerialSettings settings_;
    std::shared_ptr<OpenedTerminal> opening_;
    bool breaking_ = false;  // this connection has sent a break, which may not have ended
};

}  // namespace
}  // namespace detail

SerialPort::SerialPort(const std::string& name, std::string path, const SerialSettings& settings)
    : WiredPort(name, std::make_unique<detail::SerialWire>(name, std::move(path), settings)) {}

}  // namespace sluice
