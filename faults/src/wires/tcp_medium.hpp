// The host as a TCP client, and the devices on the link as its server.
#pragma once

#include <list>

#include "medium.hpp"
#include "tcp_stream.hpp"

namespace sluice::detail {

class TcpMedium final : public Medium, private TcpProgram {
public:
    TcpMedium(Port& its_port, Cable& its_cable, const TcpSettings& its_settings);

    [[nodiscard]] std::string_view maker() const override { return "tcp_link"; }
    void open() override;
    void close() noexcept override;
    std::size_t transmit(std::string_view bytes) override { return current_->write(TcpStream::End::Host, bytes); }

    [[nodiscard]] bool has_room() override { return current_->has_room(TcpStream::End::Host); }
    void end_writing() override { current_->end_writing(TcpStream::End::Host); }

    void carry(Connection& from, std::string_view bytes) override;
    [[nodiscard]] std::span<const FaultKind> ruled_out() const override;
    void device_changed() override;
    [[nodiscard]] bool can_hang_up() const override { return true; }
    void hang_up(Connection& connection) override;
    void device_lost_power(Connection& connection) override;

    void outage_changed(FaultKind /*kind*/, bool /*began*/) override { device_changed(); }
    void unplugged() override;
    void host_lost_power() override;

    TcpSettings settings;

private:
    class LastBytes;

    // The devices' end of one stream. Several devices share it as the units behind a gateway do.
    struct Server final : TcpProgram {
        std::size_t read(std::string_view bytes) override;
        [[nodiscard]] bool has_read_all() const override;
        void input_ended() override;
        void broken(std::string_view why) override;

        std::shared_ptr<TcpStream> stream;
        std::vector<Connection*> connections;
    };

    std::size_t read(std::string_view bytes) override;
    void input_ended() override { PortAccess::lost(port(), closed_by_peer); }
    void can_write() override { PortAccess::writable(port()); }
    void broken(std::string_view why) override { PortAccess::lost(port(), why); }

    void establish();
    [[nodiscard]] bool is_powered() const { return devices().size() != 1 || !devices().front()->is_off(); }
    [[nodiscard]] Server* server_of(const Connection& connection);

    TcpDialer dialer_;
    std::shared_ptr<TcpStream> current_;
    std::list<Server> servers_;
};

}  // namespace sluice::detail
