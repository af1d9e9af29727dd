#include "line_settings.hpp"

#include <sys/ttydefaults.h>

#include <algorithm>

namespace sluice::posix {

namespace {

constexpr tcflag_t other_rate = CBAUDEX;  // BOTHER

// By their codes: the second half has CBAUDEX set.
constexpr std::array<std::uint32_t, 32> coded_rates{
    0,      50,     75,      110,     134,     150,     200,     300,     600,     1200,   1800,
    2400,   4800,   9600,    19200,   38400,   0,       57600,   115200,  230400,  460800, 500000,
    576000, 921600, 1000000, 1152000, 1500000, 2000000, 2500000, 3000000, 3500000, 4000000};

}  // namespace

KernelTermios termios_of(const SerialSettings& settings) {
    const auto code = static_cast<tcflag_t>(std::ranges::find(coded_rates, settings.baud) - coded_rates.begin());
    KernelTermios termios{};
    termios.control = code < 16 ? code : code < 32 ? CBAUDEX | (code - 16) : other_rate;
    termios.control |= CREAD | CLOCAL | (static_cast<tcflag_t>(settings.data_bits - 5) * CS6) |
                       (settings.stop_bits == 2 ? CSTOPB : 0) | (settings.parity != Parity::None ? PARENB : 0) |
                       (settings.parity == Parity::Odd ? PARODD : 0) |
                       (settings.flow_control == FlowControl::RtsCts ? CRTSCTS : 0) |
                       (settings.close_drops_dtr.value_or(true) ? HUPCL : 0);
    termios.input = settings.flow_control == FlowControl::XonXoff ? IXON | IXOFF : 0;
    for (const auto& [which, usual] : {std::pair{VINTR, CINTR},
                                       {VQUIT, CQUIT},
                                       {VERASE, CERASE},
                                       {VKILL, CKILL},
                                       {VEOF, CEOF},
                                       {VSUSP, CSUSP},
                                       {VMIN, CMIN}}) {
        termios.characters.at(which) = static_cast<cc_t>(usual);
    }
    termios.input_rate = termios.output_rate = settings.baud;
    return termios;
}

std::uint32_t rate_of(const KernelTermios& termios) {
    const tcflag_t code = termios.control & CBAUD;
    return code == other_rate ? termios.output_rate : coded_rates.at((code & 15U) + ((code & CBAUDEX) != 0 ? 16 : 0));
}

SerialSettings settings_of(const KernelTermios& termios, SerialSettings before) {
    const tcflag_t bits = termios.control;
    before.baud = rate_of(termios) != 0 ? rate_of(termios) : before.baud;
    before.data_bits = 5 + static_cast<int>((bits & CSIZE) / CS6);
    before.parity = (bits & PARENB) == 0 ? Parity::None : (bits & PARODD) != 0 ? Parity::Odd : Parity::Even;
    before.stop_bits = (bits & CSTOPB) != 0 ? 2 : 1;
    before.flow_control = (bits & CRTSCTS) != 0         ? FlowControl::RtsCts
                          : (termios.input & IXON) != 0 ? FlowControl::XonXoff
                                                        : FlowControl::None;
    before.close_drops_dtr = (bits & HUPCL) != 0;
    return before;
}

}  // namespace sluice::posix
