// A serial device: termios, VMIN and VTIME, flushing and the modem lines.
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <cstring>

#include "port_file.hpp"
#include "wires/serial_medium.hpp"

namespace sluice::posix {

namespace {

// As the kernel lays it out. The rates at its end belong to termios2 alone.
struct KernelTermios {
    tcflag_t input, output, control, local;
    cc_t discipline;
    std::array<cc_t, 19> characters;
    speed_t input_rate, output_rate;
};

constexpr std::size_t short_termios = offsetof(KernelTermios, input_rate);
constexpr unsigned get_termios2 = _IOR('T', 0x2A, KernelTermios);
constexpr unsigned set_termios2 = _IOW('T', 0x2B, KernelTermios);  // the next two drain and flush, as after TCSETS
constexpr tcflag_t other_rate = CBAUDEX;                           // BOTHER

// By their codes: the second half has CBAUDEX set.
constexpr std::array<std::uint32_t, 32> coded_rates{
    0,      50,     75,      110,     134,     150,     200,     300,     600,     1200,   1800,
    2400,   4800,   9600,    19200,   38400,   0,       57600,   115200,  230400,  460800, 500000,
    576000, 921600, 1000000, 1152000, 1500000, 2000000, 2500000, 3000000, 3500000, 4000000};

class Terminal final : public PortFile {
public:
    Terminal(std::string path, Link& its_link, int its_flags)
        : PortFile(its_flags),
          path_(std::move(path)),
          line_(static_cast<detail::SerialMedium&>(detail::PortAccess::medium(its_link))) {
        // It starts raw, with the link's settings, as if stty had been run.
        const SerialSettings& now = line_.host_settings();
        const auto code = static_cast<tcflag_t>(std::ranges::find(coded_rates, now.baud) - coded_rates.begin());
        termios_.control =
            (code < 16   ? code
             : code < 32 ? CBAUDEX | (code - 16)
                         : other_rate) |
            CREAD | CLOCAL | (static_cast<tcflag_t>(now.data_bits - 5) * CS6) | (now.stop_bits == 2 ? CSTOPB : 0) |
            (now.parity != Parity::None ? PARENB : 0) | (now.parity == Parity::Odd ? PARODD : 0) |
            (now.flow_control == FlowControl::RtsCts ? CRTSCTS : 0) | (now.close_drops_dtr.value_or(true) ? HUPCL : 0);
        termios_.input = now.flow_control == FlowControl::XonXoff ? IXON | IXOFF : 0;
        termios_.characters[VMIN] = 1;
        termios_.input_rate = termios_.output_rate = now.baud;
    }

    long open(Thread& caller, Link& wanted) {
        if (!begin_connecting(caller, wanted)) {
            return -EBUSY;
        }
        while (is_opening()) {
            caller.wait({.what = path_, .for_a_file = true, .interruptible = false});
        }
        return wanted.connected() ? 0 : -ENOENT;
    }

    [[nodiscard]] std::string title() const override { return path_; }
    [[nodiscard]] unsigned type() const override { return S_IFCHR; }

    unsigned events() override {
        if (!link()->connected()) {
            return POLLIN | POLLOUT | POLLERR | POLLHUP;
        }
        constexpr std::size_t low_water = 256;
        const std::size_t wanted =
            is_canonical() || termios_.characters[VTIME] != 0 ? 1 : std::max<std::size_t>(termios_.characters[VMIN], 1);
        return (readable() >= wanted ? POLLIN : 0) | (line_.unsent() <= low_water ? POLLOUT : 0);
    }

    // It waits by itself, because VTIME counts from the last byte.
    long read(Thread& caller, std::span<char> into) override {
        const std::size_t least = is_canonical() ? 1 : termios_.characters[VMIN];
        const Duration pause = std::chrono::milliseconds{100} * (is_canonical() ? 0 : termios_.characters[VTIME]);
        const std::size_t wanted = std::min(std::max<std::size_t>(least, 1), into.size());
        Instant until = least == 0 ? caller.scope().now() + pause : Instant::max();
        for (std::size_t had = 0; link()->connected() && readable() < wanted;) {
            if (readable() > had && pause > Duration{}) {
                had = readable();
                until = caller.scope().now() + pause;
            }
            if (caller.scope().now() >= until || (!blocks() && readable() > 0)) {
                break;
            }
            if (!blocks()) {
                return -EAGAIN;
            }
            if (caller.wait({.what = path_, .until = until, .for_a_file = true}) == Woke::ByASignal &&
                readable() == 0) {
                return restart_call;
            }
        }
        const std::size_t count = link()->connected() ? std::min(readable(), into.size()) : 0;
        std::string bytes = count > 0 ? take(caller, count, is_canonical() ? count : wanted) : std::string{};
        if ((termios_.input & IGNCR) != 0) {
            std::erase(bytes, '\r');
        } else if ((termios_.input & ICRNL) != 0) {
            std::ranges::replace(bytes, '\r', '\n');
        }
        return bytes.empty() && count > 0 ? -EAGAIN : static_cast<long>(bytes.copy(into.data(), into.size()));
    }

    long write(Thread& /*caller*/, std::string_view bytes) override {
        if (!link()->connected()) {
            return -EIO;
        }
        const bool adds_returns = (termios_.output & OPOST) != 0 && (termios_.output & ONLCR) != 0;
        if (adds_returns && bytes.starts_with('\n')) {
            constexpr std::size_t nearly_full = 4094;
            return line_.unsent() <= nearly_full && detail::PortAccess::write_now(*link(), "\r\n") > 0 ? 1 : -EAGAIN;
        }
        const std::size_t taken =
            detail::PortAccess::write_now(*link(), bytes.substr(0, adds_returns ? bytes.find('\n') : bytes.size()));
        return taken > 0 || bytes.empty() ? static_cast<long>(taken) : -EAGAIN;
    }

    long control(Thread& caller, unsigned request, long argument) override {
        if (!link()->connected()) {
            return -EIO;
        }
        switch (request) {
            case TCGETS:
            case get_termios2:
                std::memcpy(pointer<void>(argument), &termios_, request == TCGETS ? short_termios : sizeof termios_);
                return 0;
            case TCSETS:
            case TCSETSW:
            case TCSETSF: return set(caller, request - TCSETS, argument, short_termios);
            case set_termios2:
            case set_termios2 + 1:
            case set_termios2 + 2: return set(caller, request - set_termios2, argument, sizeof termios_);
            case TCFLSH: return flush(argument);
            case TCSBRK: drain(caller); return argument == 0 ? send_break(caller) : 0;
            case TIOCSBRK: drain(caller); [[fallthrough]];
            case TIOCCBRK: set_line(ControlLine::Break, request == TIOCSBRK); return 0;
            case FIONREAD: *pointer<int>(argument) = static_cast<int>(readable()); return 0;
            case TIOCOUTQ: *pointer<int>(argument) = static_cast<int>(line_.unsent()); return 0;
            case TIOCMGET:
            case TIOCMSET:
            case TIOCMBIS:
            case TIOCMBIC: return modem_lines(request, *pointer<int>(argument));
            case TIOCEXCL:
            case TIOCNXCL: return 0;
            case TIOCGSERIAL:
            case TIOCSSERIAL:
            case TIOCGRS485:
            case TIOCSRS485:
            case TIOCGWINSZ: return -ENOTTY;
            default: caller.process.refuse(caller, "ioctl " + std::to_string(request) + " on " + path_);
        }
    }

private:
    [[nodiscard]] bool is_canonical() const { return (termios_.local & ICANON) != 0; }

    // In canonical mode, only the first whole line.
    [[nodiscard]] std::size_t readable() const {
        const std::string_view bytes = unread();
        const bool ends_at_return = (termios_.input & (ICRNL | IGNCR)) == ICRNL;
        return is_canonical() ? bytes.find_first_of(ends_at_return ? "\r\n" : "\n") + 1 : bytes.size();
    }

    void drain(Thread& caller) {
        while (link()->connected() && line_.unsent() > 0) {
            caller.wait({.what = "its bytes to leave",
                         .until = caller.scope().now() + detail::time_for(line_.unsent(), line_.host_settings()),
                         .interruptible = false});
        }
    }

    long flush(long which) {
        if (which == TCIFLUSH || which == TCIOFLUSH) {
            link()->discard();
        }
        if (which == TCOFLUSH || which == TCIOFLUSH) {
            line_.drop_unsent();
        }
        return which >= TCIFLUSH && which <= TCIOFLUSH ? 0 : -EINVAL;
    }

    // `when` is 0 for now, 1 for after the output has left, and 2 for that and a flush of the input.
    long set(Thread& caller, unsigned when, long argument, std::size_t size) {
        if (when > 0) {
            drain(caller);
        }
        if (when > 1) {
            flush(TCIFLUSH);
        }
        std::memcpy(&termios_, pointer<const void>(argument), size);
        if ((termios_.local & ECHO) != 0) {
            caller.process.refuse(caller, "tcsetattr with ECHO on " + path_);
        }
        const tcflag_t bits = termios_.control;
        SerialSettings settings = line_.host_settings();
        const std::uint32_t rate = (bits & CBAUD) == other_rate
                                       ? termios_.output_rate
                                       : coded_rates.at((bits & 15U) + ((bits & CBAUDEX) != 0 ? 16 : 0));
        termios_.input_rate = termios_.output_rate = settings.baud = rate != 0 ? rate : settings.baud;
        settings.data_bits = 5 + static_cast<int>((bits & CSIZE) / CS6);
        settings.parity = (bits & PARENB) == 0 ? Parity::None : (bits & PARODD) != 0 ? Parity::Odd : Parity::Even;
        settings.stop_bits = (bits & CSTOPB) != 0 ? 2 : 1;
        settings.flow_control = (bits & CRTSCTS) != 0          ? FlowControl::RtsCts
                                : (termios_.input & IXON) != 0 ? FlowControl::XonXoff
                                                               : FlowControl::None;
        settings.close_drops_dtr = (bits & HUPCL) != 0;
        line_.configure_host(settings);
        if (rate == 0) {
            set_line(ControlLine::Dtr, false);  // B0 hangs up
        }
        return 0;
    }

    void set_line(ControlLine which, bool asserted) {
        if (line_.is_asserted(which) != asserted) {
            line_.change_line(std::make_shared<detail::LineChange>(which, asserted));
        }
    }

    long send_break(Thread& caller) {
        set_line(ControlLine::Break, true);
        caller.wait({.what = "a break to end", .until = caller.scope().now() + std::chrono::milliseconds{250}});
        set_line(ControlLine::Break, false);
        return 0;
    }

    long modem_lines(unsigned request, int& bits) {
        int now = TIOCM_CTS | TIOCM_DSR;
        for (const auto& [which, bit] : {std::pair{ControlLine::Dtr, TIOCM_DTR}, {ControlLine::Rts, TIOCM_RTS}}) {
            now |= line_.is_asserted(which) ? bit : 0;
            if (request == TIOCMSET || (request != TIOCMGET && (bits & bit) != 0)) {
                set_line(which, request != TIOCMBIC && (bits & bit) != 0);
            }
        }
        if (request == TIOCMGET) {
            bits = now;
        }
        return 0;
    }

    std::string path_;
    detail::SerialMedium& line_;
    KernelTermios termios_{};
};

}  // namespace

long open_terminal(Thread& caller, const std::string& path, Link& link, int flags) {
    const auto terminal = std::make_shared<Terminal>(path, link, flags & (O_ACCMODE | O_NONBLOCK));
    const long error = terminal->open(caller, link);
    return error != 0 ? error : caller.process.add_file(terminal);
}

}  // namespace sluice::posix
