// A terminal's settings, in the kernel's form and in a link's.
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <array>

#include <sluice/port_settings.hpp>

namespace sluice::posix {

// The rates at its end belong to termios2 alone.
struct KernelTermios {
    tcflag_t input, output, control, local;
    cc_t discipline;
    std::array<cc_t, 19> characters;
    speed_t input_rate, output_rate;
};

inline constexpr unsigned get_termios2 = _IOR('T', 0x2A, KernelTermios);
inline constexpr unsigned set_termios2 =
    _IOW('T', 0x2B, KernelTermios);  // the next two drain and flush, as after TCSETS

// A raw terminal, as if stty had been run.
KernelTermios termios_of(const SerialSettings& settings);

// It is 0 for B0, which hangs up.
std::uint32_t rate_of(const KernelTermios& termios);

// What termios does not say stays as it was `before`.
SerialSettings settings_of(const KernelTermios& termios, SerialSettings before);

}  // namespace sluice::posix
