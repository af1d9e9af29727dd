#include <linux/serial.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cstdarg>

#include "real_ports.hpp"

// This takes the place of the C library's in this program.
extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {  // NOLINT(cert-dcl50-cpp)
    auto& driver = sluice::testing::serial_driver;
    std::va_list more;
    va_start(more, request);
    void* argument = va_arg(more, void*);
    va_end(more);
    termios2 altered{};
    if (const auto quirk = driver.quirk.load(); quirk != nullptr && request == TCSETS2) {
        altered = *static_cast<const termios2*>(argument);
        quirk(altered);
        argument = &altered;
    } else if (request == TIOCGSERIAL && driver.is_16550) {
        auto& uart = *static_cast<serial_struct*>(argument);
        uart.type = PORT_16550A;
        uart.port = 0x3f8;
        uart.baud_base = 115'200;
        return 0;
    } else if ((request == TIOCMBIS || request == TIOCMBIC) && driver.has_lines) {
        const int bits = *static_cast<const int*>(argument);
        request == TIOCMBIS ? driver.lines |= bits : driver.lines &= ~bits;
        return 0;
    } else if (request == TIOCSRS485 && driver.has_lines) {
        auto& mode = *static_cast<serial_rs485*>(argument);
        mode.delay_rts_before_send = 0;  // it has no such delay
        driver.rs485_flags = mode.flags;
        return 0;
    } else if (request == TIOCSBRK || request == TIOCCBRK) {
        driver.breaking = request == TIOCSBRK;
    } else if (request == TIOCOUTQ && driver.queued > 0) {
        driver.queued = std::max(driver.queued - driver.sent_per_look, 0);
        *static_cast<int*>(argument) = driver.queued;
        return 0;
    } else if (request == TCFLSH && static_cast<int>(reinterpret_cast<std::intptr_t>(argument)) != TCIFLUSH) {
        driver.flushed += driver.queued.exchange(0);
    }
    return static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
}
