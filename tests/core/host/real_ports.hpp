// Real ports, each with its far end, and a stand-in for what a pty cannot show of a serial driver.
#pragma once

#include <asm/termbits.h>

#include <atomic>

#include <sluice/host_ports.hpp>

#include "peers.hpp"

namespace sluice::testing {

// See serial_driver.cpp.
struct SerialDriver {
    std::atomic<void (*)(termios2&)> quirk;  // quietly changes the settings that it is given
    std::atomic<bool> is_16550;
    std::atomic<int> queued;         // bytes that wait to be sent
    std::atomic<int> sent_per_look;  // how many of them leave each time that somebody asks
    std::atomic<int> flushed;
    std::atomic<bool> has_lines;  // DTR, RTS and RS-485, which a pty lacks
    std::atomic<int> lines;       // TIOCM_DTR and TIOCM_RTS
    std::atomic<unsigned> rs485_flags;
    std::atomic<bool> breaking;
};

inline SerialDriver serial_driver;

struct OverSerial {
    void accept() {}
    void unplug() { pty.reset(); }
    void plug_in() { pty.emplace(path); }
    [[nodiscard]] int peer() const { return pty->master.get(); }

    Folder folder;
    std::string path = folder.path + "/stage";
    std::optional<Pty> pty{path};
    SerialPort port{"stage", path};
};

struct OverTcp {
    OverTcp() { listener.listen(); }
    void accept() { accepted = listener.accept(); }
    void unplug() { accepted = {}; }
    void plug_in() {}
    [[nodiscard]] int peer() const { return accepted.get(); }

    Listener listener;
    Descriptor accepted;
    TcpPort port{"stage", "127.0.0.1", listener.port()};
};

inline DeviceResult<> connect(Production& host, Port& port, Duration limit = patience) {
    return host.run([&](Scope& scope) { return port.connect(scope, limit); });
}

inline std::string why_not(Port& port) {
    Production host;
    const auto connected = connect(host, port);
    return connected ? "it connected" : connected.error().message;
}

template <class Way>
struct Connected : Way, Production {
    explicit Connected(Builder<> builder = application()) : Production(std::move(builder)) { reconnect(); }

    void reconnect() {
        REQUIRE(connect(*this, this->port).has_value());
        this->accept();
    }

    auto reads(Framing framing = Framing::delimited()) {
        return runtime.submit(
            task([this, kept = std::move(framing)](Scope& scope) { return this->port.read(scope, kept, patience); }));
    }

    auto writes(std::string bytes) {
        return runtime.submit(
            task([this, kept = std::move(bytes)](Scope& scope) { return this->port.write(scope, kept); }));
    }
};

}  // namespace sluice::testing
