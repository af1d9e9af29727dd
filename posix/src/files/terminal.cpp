// A serial device: termios, VMIN and VTIME, flushing and the modem lines.
#include <sys/ioctl.h>

#include <cstring>

#include "far_end.hpp"
#include "line_settings.hpp"
#include "system/process.hpp"
#include "wires/serial_medium.hpp"

namespace sluice::posix {

// One end of a serial link. It keeps its settings while nobody has it open, as a real terminal does.
struct Tty {
    KernelTermios termios{};
    std::weak_ptr<Channel> channel{};
    bool is_exclusive = false;
};

namespace {

constexpr std::size_t short_termios = offsetof(KernelTermios, input_rate);

class Terminal final : public File {
public:
    // The far end has no lines to set, and no bytes that wait to leave.
    Terminal(std::string path, Tty& tty, detail::SerialMedium& line, FarEnd* far_end, int its_flags)
        : File(its_flags),
          path_(std::move(path)),
          tty_(tty),
          termios_(tty.termios),
          channel_(tty.channel.lock()),
          line_(line),
          far_end_(far_end) {}

    [[nodiscard]] std::string title() const override { return path_; }
    [[nodiscard]] struct stat status() const override { return status_of_terminal(path_); }

    unsigned events() override {
        if (!channel_->is_open()) {
            return POLLIN | POLLOUT | POLLERR | POLLHUP;
        }
        const std::size_t wanted =
            is_canonical() || termios_.characters[VTIME] != 0 ? 1 : std::max<std::size_t>(termios_.characters[VMIN], 1);
        return (readable() >= wanted ? POLLIN : 0) | (unsent() <= detail::SerialMedium::low_water ? POLLOUT : 0);
    }

    [[nodiscard]] std::uint64_t arrivals() override { return channel_->arrivals(); }

    long read(Thread& caller, std::span<char> into, Envelope& /*envelope*/) override {
        // Mapping can drop bytes, and the caller's buffer must not change beyond those that are left.
        std::string bytes(std::min(into.size(), detail::SerialMedium::kernel_buffer), '\0');
        for (;;) {
            const long taken = take_input(caller, bytes);
            if (taken <= 0) {
                return taken;
            }
            const bool ends_the_file = is_canonical() && is_special(VEOF, bytes[taken - 1]);
            if (const long left = map_input(std::span{bytes}.first(taken)); left > 0 || ends_the_file) {
                return static_cast<long>(bytes.copy(into.data(), left));
            }
        }
    }

    long write(Thread& caller, std::string_view bytes, const Envelope& /*envelope*/) override {
        if (!channel_->is_open()) {
            return -EIO;
        }
        const tcflag_t modes = (termios_.output & OPOST) != 0 ? termios_.output & (ONLCR | OCRNL) : 0;
        std::size_t taken = 0;
        if (modes == 0) {
            taken = channel_->give(caller, bytes, blocks());
        } else {
            std::string mapped;
            for (const std::size_t room = detail::SerialMedium::kernel_buffer - unsent();
                 taken < bytes.size() && mapped.size() + 2 <= room; ++taken) {
                mapped += bytes[taken] == '\n' && (modes & ONLCR) != 0   ? "\r\n"
                          : bytes[taken] == '\r' && (modes & OCRNL) != 0 ? "\n"
                                                                         : bytes.substr(taken, 1);
            }
            channel_->put(mapped);
        }
        return taken > 0 || bytes.empty() ? static_cast<long>(taken) : -EAGAIN;
    }

    long control(Thread& caller, unsigned request, Argument argument) override {
        if (!channel_->is_open()) {
            return -EIO;
        }
        switch (request) {
            case TCGETS: return get(argument.many<char>(short_termios));
            case get_termios2: return get(argument.many<char>(sizeof termios_));
            case TCSETS:
            case TCSETSW:
            case TCSETSF: return set(caller, request - TCSETS, argument.bytes(short_termios));
            case set_termios2:
            case set_termios2 + 1:
            case set_termios2 + 2: return set(caller, request - set_termios2, argument.bytes(sizeof termios_));
            case TCFLSH: return flush(argument);
            case TCSBRK: drain(caller); return argument.value == 0 ? send_break(caller, 0) : 0;
            case TCSBRKP: drain(caller); return send_break(caller, argument);
            case TIOCSBRK: drain(caller); [[fallthrough]];
            case TIOCCBRK: set_line(ControlLine::Break, request == TIOCSBRK); return 0;
            case FIONREAD: argument.one<int>() = static_cast<int>(readable()); return 0;
            case TIOCOUTQ: argument.one<int>() = static_cast<int>(unsent()); return 0;
            case TIOCMGET:
            case TIOCMSET:
            case TIOCMBIS:
            case TIOCMBIC: return modem_lines(request, argument.one<int>());
            case TIOCEXCL:
            case TIOCNXCL: tty_.is_exclusive = request == TIOCEXCL; return 0;
            case TIOCGWINSZ: argument.one<winsize>() = {}; return 0;
            // As with a pty and many USB adapters.
            case TIOCGSERIAL:
            case TIOCSSERIAL:
            case TIOCGRS485:
            case TIOCSRS485:
            case TIOCGICOUNT:
            case TIOCSERGETLSR:
            case TCGETX:
            case TIOCGPGRP: return -ENOTTY;
            default: caller.process.refuse(caller, "ioctl " + std::to_string(request) + " on " + path_);
        }
    }

private:
    [[nodiscard]] bool is_canonical() const { return (termios_.local & ICANON) != 0; }
    [[nodiscard]] std::size_t unsent() const { return far_end_ == nullptr ? line_.unsent() : 0; }

    [[nodiscard]] bool is_special(int which, char byte) const {
        return byte != _POSIX_VDISABLE && termios_.characters.at(which) == static_cast<cc_t>(byte);
    }

    // It waits by itself, because VTIME counts from the last byte.
    long take_input(Thread& caller, std::span<char> into) {
        const std::size_t least = is_canonical() ? 1 : termios_.characters[VMIN];
        const Duration pause = std::chrono::milliseconds{100} * (is_canonical() ? 0 : termios_.characters[VTIME]);
        const std::size_t wanted = std::min(std::max<std::size_t>(least, 1), into.size());
        Instant until = least == 0 ? caller.scope().now() + pause : Instant::max();
        for (std::size_t had = 0; channel_->is_open() && readable() < wanted;) {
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
            if (caller.wait({.what = path_, .until = until, .for_a_file = true}) == Woke::ByASignal) {
                if (readable() == 0) {
                    return restart_call;
                }
                break;
            }
        }
        into = into.first(channel_->is_open() ? std::min(readable(), into.size()) : 0);
        return into.empty() ? 0
                            : static_cast<long>(channel_->take(caller, into, is_canonical() ? into.size() : wanted));
    }

    // In canonical mode, only the first whole line.
    [[nodiscard]] std::size_t readable() const {
        const std::string_view bytes = channel_->unread();
        const bool ends_at_return = (termios_.input & (ICRNL | IGNCR)) == ICRNL;
        if (!is_canonical()) {
            return bytes.size();
        }
        const auto* const end = std::ranges::find_if(bytes, [&](char byte) {
            return byte == '\n' || (byte == '\r' && ends_at_return) || is_special(VEOL, byte) || is_special(VEOF, byte);
        });
        return end != bytes.end() ? end - bytes.begin() + 1 : 0;
    }

    // Gives how many bytes are left.
    [[nodiscard]] long map_input(std::span<char> bytes) const {
        const tcflag_t modes = termios_.input;
        long count = 0;
        for (char byte : bytes) {
            byte = (modes & ISTRIP) != 0 ? static_cast<char>(byte & 0x7f) : byte;
            const bool signals = is_special(VINTR, byte) || is_special(VQUIT, byte) || is_special(VSUSP, byte);
            if ((termios_.local & ISIG) != 0 && signals) {
                count = (termios_.local & NOFLSH) != 0 ? count : 0;
            } else if (is_canonical() && (is_special(VERASE, byte) || is_special(VKILL, byte))) {
                count = is_special(VKILL, byte) ? 0 : std::max(count - 1, 0L);
            } else if ((byte != '\r' || (modes & IGNCR) == 0) && !(is_canonical() && is_special(VEOF, byte))) {
                bytes[count++] = byte == '\r' && (modes & ICRNL) != 0   ? '\n'
                                 : byte == '\n' && (modes & INLCR) != 0 ? '\r'
                                                                        : byte;
            }
        }
        return count;
    }

    void drain(Thread& caller) {
        while (channel_->is_open() && unsent() > 0) {
            caller.wait({.what = "its bytes to leave",
                         .until = caller.scope().now() + detail::time_for(unsent(), line_.host_settings()),
                         .interruptible = false});
        }
    }

    long flush(long which) {
        if (which == TCIFLUSH || which == TCIOFLUSH) {
            channel_->discard();
            ++times_emptied;
        }
        if ((which == TCOFLUSH || which == TCIOFLUSH) && far_end_ == nullptr) {
            line_.drop_unsent();
        }
        return which >= TCIFLUSH && which <= TCIOFLUSH ? 0 : -EINVAL;
    }

    [[nodiscard]] long get(std::span<char> into) const {
        std::memcpy(into.data(), &termios_, into.size());
        return 0;
    }

    // `when` is 0 for now, 1 for after the output has left, and 2 for that and a flush of the input.
    long set(Thread& caller, unsigned when, std::string_view wanted) {
        if (when > 0) {
            drain(caller);
        }
        if (when > 1) {
            flush(TCIFLUSH);
        }
        std::memcpy(&termios_, wanted.data(), wanted.size());
        if ((termios_.local & ECHO) != 0) {
            caller.process.refuse(caller, "tcsetattr with ECHO on " + path_);
        }
        const SerialSettings settings = settings_of(termios_, line_.host_settings());
        far_end_ != nullptr ? far_end_->configure(settings) : line_.configure_host(settings);
        if (rate_of(termios_) == 0) {
            set_line(ControlLine::Dtr, false);
        }
        termios_.input_rate = termios_.output_rate = settings.baud;
        return 0;
    }

    void set_line(ControlLine which, bool asserted) {
        if (far_end_ == nullptr && line_.is_asserted(which) != asserted) {
            line_.change_line(std::make_shared<detail::LineChange>(which, asserted));
        }
    }

    long send_break(Thread& caller, int tenths) {
        const std::chrono::milliseconds length{tenths > 0 ? tenths * 100L : 250};
        set_line(ControlLine::Break, true);
        caller.wait({.what = "a break to end", .until = caller.scope().now() + length, .is_a_sleep = true});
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
    Tty& tty_;
    KernelTermios& termios_;
    std::shared_ptr<Channel> channel_;
    detail::SerialMedium& line_;
    FarEnd* far_end_;
};

}  // namespace

long open_terminal(Thread& caller, const std::string& path, Link& link, int flags) {
    Process& process = caller.process;
    Machine& machine = process.machine;
    auto& line = static_cast<detail::SerialMedium&>(medium_of(link));
    // Two guests on a link that has no device are its two ends.
    const std::vector<Process*>& guests = machine.attached_by[&link];
    FarEnd* const far_end =
        guests.size() > 1 && FarEnd::can_be_on(machine, link) ? &FarEnd::of(*guests.back(), link) : nullptr;
    const bool is_far = far_end != nullptr && guests.back() == &process;
    std::shared_ptr<Tty>& tty = machine.ttys[{&link, is_far}];
    if (!tty) {
        tty = std::make_shared<Tty>(termios_of(line.host_settings()));
    }

    std::shared_ptr<Channel> channel = tty->channel.lock();
    if (channel && (channel->is_open() || channel->is_opening()) ? tty->is_exclusive : !is_far && is_in_use(link)) {
        return -EBUSY;
    }
    if (!channel || !(channel->is_open() || channel->is_opening())) {
        channel = is_far ? far_end->open_line() : std::make_unique<PortChannel>(machine, caller.scope(), link);
        tty->channel = channel;
        tty->is_exclusive = false;
    }
    const auto terminal = std::make_shared<Terminal>(path, *tty, line, is_far ? far_end : nullptr, flags);
    while (channel->is_opening()) {
        caller.wait({.what = path, .for_a_file = true, .interruptible = false});
    }
    return channel->is_open() ? process.add_file(terminal, flags) : -ENOENT;
}

}  // namespace sluice::posix
