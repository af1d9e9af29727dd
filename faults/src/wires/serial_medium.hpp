// A serial line, or with several devices or RS-485 a two-wire bus.
//
// The line is brought up to date only when something depends on it: when a frame is whole at some receiver, a buffer
// fills or empties, a burst begins or ends, or someone looks. Between two such moments the same stations are sending.
#pragma once

#include <deque>
#include <list>

#include "medium.hpp"
#include "transmitter.hpp"

namespace sluice::detail {

class SerialMedium final : public Medium {
public:
    static constexpr std::size_t kernel_buffer = 4096;
    // Linux wakes a writer when no more than this many bytes are left to send.
    static constexpr std::size_t low_water = 256;

    SerialMedium(Port& its_port, Cable& its_cable, const SerialSettings& settings);

    void configure(const SerialSettings& settings);

    // A guest sets its own end of the line. The devices stay as they were.
    void configure_host(const SerialSettings& settings);
    [[nodiscard]] const SerialSettings& host_settings() const { return settings_; }
    [[nodiscard]] bool is_asserted(ControlLine line) const { return lines_.at(std::to_underlying(line)); }

    // The bytes that the host has written and that have not left. Its writers are woken when few are left.
    [[nodiscard]] std::size_t unsent();
    void drop_unsent();

    // What a device had sent before this medium was chosen.
    void carry_from(const SimDevice& device, std::string_view bytes);

    [[nodiscard]] std::string_view maker() const override { return "serial_link"; }
    void attach(SimDevice& device) override;

    void open() override;
    void close() noexcept override;
    std::size_t transmit(std::string_view bytes) override;
    void catch_up() override;
    void await_frame(const Framing& framing) override;
    bool change_line(const std::shared_ptr<LineChange>& change) override;

    void carry(Connection& from, std::string_view bytes) override;
    [[nodiscard]] Duration time_to_send(const Connection& from, std::size_t more) override;
    void device_will_change() override { advance(); }
    void device_changed() override { plan(); }
    [[nodiscard]] std::optional<Instant> busy_until(const Connection& to) const override;
    void device_lost_power(Connection& connection) override;

    void outage_will_change() override { advance(); }
    void outage_changed(FaultKind /*kind*/, bool /*began*/) override { plan(); }
    void unplugged() override;
    void host_lost_power() override;

private:
    class LastBytes;

    // The host, or a device.
    struct Station {
        Connection* connection = nullptr;  // null for the host
        Transmitter out{};
        Instant drives_from{};  // an RS-485 host drives the bus for a while around its bytes
        Instant drives_until{};
        bool damaged = false;  // the byte that is leaving
        bool stopped = false;  // by an XOFF that it has received
        bool sent_xoff = false;
        bool is_behind = false;
        bool told_of_mismatch = false;
    };

    // Bytes or a change of a line that a device has yet to see. Models run only in the world's own steps.
    struct Delivery {
        Station* to;
        Transmitter::Burst burst{};
        std::optional<std::pair<ControlLine, bool>> line{};
    };

    [[nodiscard]] Station& host() { return stations_.front(); }
    [[nodiscard]] Station& station_of(const Connection& connection);
    [[nodiscard]] const SerialSettings& settings_of(const Station& station) const;
    [[nodiscard]] std::string name_of(const Station& station) const;
    [[nodiscard]] bool is_bus() const { return stations_.size() > 2 || settings_.rs485; }
    [[nodiscard]] bool hears(const Station& receiver, const Station& sender) const;

    void advance();
    void damage(Station& sender, Transmitter::Burst& burst, bool collided) const;
    void reach(Station& receiver, const Station& sender, Transmitter::Burst burst);
    void take_flow_bytes(Station& receiver, std::string& bytes);
    void deliver();

    void plan();
    void send_flow_byte(Station& device);
    [[nodiscard]] bool may_send(const Station& sender) const;
    [[nodiscard]] std::size_t wanted(const Station& receiver, const Station& sender) const;
    [[nodiscard]] Instant next_moment(const Station& sender) const;

    void set_line(ControlLine line, bool asserted);
    void finish_closing();
    void flush(Station& station);

    SerialSettings settings_;
    std::optional<SerialSettings> devices_settings_;  // unset while they are the host's
    std::list<Station> stations_{1};
    std::deque<Delivery> deliveries_;
    std::vector<Framing> awaited_;  // by the host's readers, since bytes last arrived
    std::shared_ptr<LineChange> next_break_;
    std::array<bool, 3> lines_{};  // by ControlLine
    Instant up_to_{};
    std::size_t ever_dropped_ = 0;  // of the host's bytes, because its adapter or its power went
    bool is_open_ = false;          // as the system sees it, which includes the time in which the last bytes leave
    bool writer_waits_ = false;
    bool colliding_ = false;
    World::Alarm alarm_;
    World::Alarm opening_;
};

}  // namespace sluice::detail
