// Each of our two halves against the other half from libmodbus, over a real pty and a real socket.
#include <modbus.h>

#include <cerrno>
#include <future>
#include <memory>
#include <thread>

#include <sluice/host_ports.hpp>
#include <sluice/models/modbus.hpp>

#include "bench.hpp"
#include "core/host/peers.hpp"

namespace sluice::testing::libmodbus_tests {

using namespace protocol_bench;
namespace modbus = protocols::modbus;
using modbus::Transport;
using Bytes = std::vector<std::uint8_t>;
using Context = std::unique_ptr<modbus_t, decltype(&modbus_free)>;

constexpr int unit = 17;
constexpr int table_size = 2100;

// No pattern repeats in step with the bytes, so a wrong order of bits or bytes shows.
template <class Values>
Values pattern(std::size_t count, std::size_t salt) {
    Values values(count);
    for (std::size_t at = 0; at < count; ++at) {
        const std::size_t mixed = (((at + salt) * 2654435761U) >> 13U) & 0xffffU;
        values[at] = static_cast<typename Values::value_type>(std::is_same_v<Values, Words> ? mixed : mixed % 2);
    }
    return values;
}

template <class Values>
Values slice(const auto& table, std::ptrdiff_t first, std::ptrdiff_t count) {
    return Values(table.begin() + first, table.begin() + first + count);
}

Context patient(modbus_t* made) {
    REQUIRE(made != nullptr);
    modbus_set_slave(made, unit);
    modbus_set_response_timeout(made, 60, 0);
    modbus_set_byte_timeout(made, 60, 0);
    return {made, modbus_free};
}

// Carries what libmodbus sends to a simulated link, and the model's replies back.
struct Bridge : Rig {
    Bridge(Transport transport, modbus_t* its_client, int its_descriptor)
        : client(its_client),
          descriptor(its_descriptor),
          link(transport == Transport::Rtu ? sim.serial_link("unit", {.baud = 115200}) : sim.tcp_link("unit")),
          model(sim.device<models::ModbusUnit>("unit", models::ModbusUnit{transport, unit, 115200})) {}

    // Makes one libmodbus call, which sends one request. It gives the call's result, or minus its errno.
    int operator()(auto function, auto... arguments) {
        auto result = std::async(std::launch::async, [&] {
            const int count = function(client, arguments...);
            return count < 0 ? -errno : count;
        });
        REQUIRE(readable(descriptor, patience));
        last_reply = raw(*this, link, take_from(descriptor));
        CHECK(give_to(descriptor, last_reply) == last_reply.size());
        return result.get();
    }

    // For a request that libmodbus would not make by itself. It gives the exception in the reply.
    int exception_for(const std::string& pdu) {
        Bytes request{unit};
        request.insert(request.end(), pdu.begin(), pdu.end());
        REQUIRE((*this)(modbus_send_raw_request, request.data(), static_cast<int>(request.size())) > 0);
        REQUIRE(!last_reply.empty());
        Bytes reply(MODBUS_MAX_ADU_LENGTH);
        REQUIRE(modbus_receive_confirmation(client, reply.data()) > 0);
        const int header = modbus_get_header_length(client);
        return reply[header] == (request[1] | 0x80) ? reply[header + 1] : 0;
    }

    modbus_t* client;
    int descriptor;
    Link& link;
    models::ModbusUnit& model;
    std::string last_reply;
};

void check_model(Bridge& call) {
    models::ModbusUnit& model = call.model;
    model.coils = pattern<Bits>(table_size, 1);
    model.discrete_inputs = pattern<Bits>(table_size, 2);
    model.holding_registers = pattern<Words>(table_size, 3);
    model.input_registers = pattern<Words>(table_size, 4);

    for (const int count : {1, 11, 2000}) {
        Bytes bits(count);
        CHECK(call(modbus_read_bits, 19, count, bits.data()) == count);
        CHECK(bits == slice<Bytes>(model.coils, 19, count));
        CHECK(call(modbus_read_input_bits, 100, count, bits.data()) == count);
        CHECK(bits == slice<Bytes>(model.discrete_inputs, 100, count));
    }
    for (const int count : {1, 125}) {
        Words words(count);
        CHECK(call(modbus_read_registers, 300, count, words.data()) == count);
        CHECK(words == slice<Words>(model.holding_registers, 300, count));
        CHECK(call(modbus_read_input_registers, 1975, count, words.data()) == count);
        CHECK(words == slice<Words>(model.input_registers, 1975, count));
    }
    for (const int value : {1, 0}) {
        CHECK(call(modbus_write_bit, 260, value) == 1);
        CHECK(model.coils[260] == (value == 1));
    }
    CHECK(call(modbus_write_register, 261, std::uint16_t{0xbeef}) == 1);
    CHECK(model.holding_registers[261] == 0xbeef);
    for (const int count : {11, 1968}) {
        const Bytes bits = pattern<Bytes>(count, count);
        CHECK(call(modbus_write_bits, 5, count, bits.data()) == count);
        CHECK(slice<Bytes>(model.coils, 5, count) == bits);
    }
    const Words words = pattern<Words>(123, 6);
    CHECK(call(modbus_write_registers, 700, 123, words.data()) == 123);
    CHECK(slice<Words>(model.holding_registers, 700, 123) == words);

    Words scratch(2);
    Bytes identity(MODBUS_MAX_PDU_LENGTH);
    CHECK(call(modbus_read_registers, table_size - 1, 2, scratch.data()) == -EMBXILADD);
    CHECK(call(modbus_write_bit, table_size, 1) == -EMBXILADD);
    CHECK(call(modbus_report_slave_id, MODBUS_MAX_PDU_LENGTH, identity.data()) == -EMBXILFUN);
    CHECK(call.exception_for(hex("2b 0e 01 00")) == 1);
    for (const char* pdu : {"01 00 00 07 d1", "02 00 00 00 00", "03 00 00 00 7e", "04 00 00 00 7e", "05 00 00 00 01",
                            "10 00 00 00 02 02 00 00"}) {
        CAPTURE(pdu);
        CHECK(call.exception_for(hex(pdu)) == 3);
    }
    CHECK(call.exception_for(hex("0f 00 00 07 b1 f7") + std::string(247, '\0')) == 3);
    call.sim.inject({.kind = FaultKind::ExecutionError});
    CHECK(call(modbus_read_registers, 0, 1, scratch.data()) == -EMBXSFAIL);
    CHECK(call(modbus_read_registers, 0, 1, scratch.data()) == 1);
}

TEST_CASE("libmodbus talks to the Modbus model over RTU") {
    const Folder folder;
    const Pty pty{folder / "unit"};
    const Context client = patient(modbus_new_rtu(pty.path.c_str(), 115200, 'N', 8, 1));
    REQUIRE(modbus_connect(client.get()) == 0);
    Bridge call{Transport::Rtu, client.get(), pty.master.get()};
    check_model(call);

    Bytes broadcast{0, 6, 0, 9, 0x12, 0x34};
    CHECK(call(modbus_send_raw_request, broadcast.data(), 6) == 8);
    CHECK(call.last_reply.empty());
    CHECK(call.model.holding_registers[9] == 0x1234);
    modbus_close(client.get());
}

TEST_CASE("libmodbus talks to the Modbus model over TCP") {
    const Listener listener;
    listener.listen();
    const Context client = patient(modbus_new_tcp("127.0.0.1", listener.port()));
    REQUIRE(modbus_connect(client.get()) == 0);
    const Descriptor accepted = listener.accept();
    Bridge call{Transport::Tcp, client.get(), accepted.get()};
    check_model(call);

    for (const int direct : {0, MODBUS_TCP_SLAVE}) {
        modbus_set_slave(client.get(), direct);
        CHECK(call(modbus_write_register, 9, static_cast<std::uint16_t>(direct)) == 1);
        CHECK(call.model.holding_registers[9] == direct);
    }
    modbus_close(client.get());
}

void check_driver(Direct<modbus::Driver>& call, modbus_t* server, int descriptor, Transport transport) {
    auto coils = pattern<Bytes>(table_size, 1);
    auto inputs = pattern<Bytes>(table_size, 2);
    auto holding = pattern<Words>(table_size, 3);
    auto readings = pattern<Words>(table_size, 4);
    modbus_mapping_t tables{
        table_size,    0, table_size, 0, table_size, 0, table_size, 0, coils.data(), inputs.data(), readings.data(),
        holding.data()};
    modbus_set_socket(server, descriptor);
    modbus_set_response_timeout(server, 0, 1000);  // how long it pauses before it refuses an unknown function
    std::jthread serving{[&](const std::stop_token& stop) {
        Bytes request(MODBUS_MAX_ADU_LENGTH);
        while (!stop.stop_requested()) {
            if (const int size = readable(descriptor, 5ms) ? modbus_receive(server, request.data()) : 0; size > 0) {
                modbus_reply(server, request.data(), size, &tables);
            }
        }
    }};

    for (const std::uint16_t count : Words{1, 11, 2000}) {
        CHECK(call(modbus::ReadCoils{19, count}) == slice<Bits>(pattern<Bits>(table_size, 1), 19, count));
        CHECK(call(modbus::ReadDiscreteInputs{100, count}) == slice<Bits>(pattern<Bits>(table_size, 2), 100, count));
    }
    for (const std::uint16_t count : Words{1, 125}) {
        CHECK(call(modbus::ReadHoldingRegisters{300, count}) ==
              slice<Words>(pattern<Words>(table_size, 3), 300, count));
        CHECK(call(modbus::ReadInputRegisters{1975, count}) ==
              slice<Words>(pattern<Words>(table_size, 4), 1975, count));
    }
    CHECK(fate(call(modbus::WriteCoils{5, pattern<Bits>(1968, 5)})) == "done");
    CHECK(fate(call(modbus::WriteCoils{2000, {true, true, false, true, false}})) == "done");
    CHECK(fate(call(modbus::WriteCoil{2000, false})) == "done");
    CHECK(fate(call(modbus::WriteCoil{2002, true})) == "done");
    CHECK(fate(call(modbus::WriteRegister{261, 0xbeef})) == "done");
    CHECK(fate(call(modbus::WriteRegisters{700, pattern<Words>(123, 6)})) == "done");
    // On RTU this is a broadcast, and on TCP it is answered.
    CHECK(fate(call(modbus::WriteRegister{.address = 9, .value = 0x1234, .unit = 0})) == "done");
    CHECK(fate(call(modbus::ReadCoils{.unit = 0})) == (transport == Transport::Rtu ? not_sent : "done"));
    const auto beyond = call(modbus::ReadHoldingRegisters{table_size - 1, 2});
    REQUIRE(fate(beyond) == refusal);
    CHECK(modbus::exception_code(beyond.error()) == 2);

    serving.request_stop();
    serving.join();
    CHECK(slice<Bytes>(coils, 5, 1968) == pattern<Bytes>(1968, 5));
    CHECK(slice<Bytes>(coils, 2000, 5) == Bytes{0, 1, 1, 1, 0});
    CHECK(holding[261] == 0xbeef);
    CHECK(holding[9] == 0x1234);
    CHECK(slice<Words>(holding, 700, 123) == pattern<Words>(123, 6));
}

TEST_CASE("the Modbus driver talks to libmodbus over RTU, and its probe is refused as an unknown function") {
    const Folder folder;
    const Pty pty{folder / "unit"};
    const SerialSettings line{.baud = 115200};
    SerialPort port{"unit", pty.path, line};
    Production host;
    Direct call{host.runtime, modbus::Driver{port, {.unit = unit, .limit = patience, .serial = line, .probe = true}}};
    check_driver(call, patient(modbus_new_rtu("given", 115200, 'N', 8, 1)).get(), pty.master.get(), Transport::Rtu);
    CHECK(texts_of(host.events, EventKind::Sent).at(0).starts_with(hex("11 64")));
}

TEST_CASE("the Modbus driver talks to libmodbus over TCP") {
    const Listener listener;
    listener.listen();
    TcpPort port{"unit", "127.0.0.1", listener.port()};
    Production host;
    Direct call{host.runtime, modbus::Driver{port, {.transport = Transport::Tcp, .unit = unit, .limit = patience}}};
    const Descriptor accepted = listener.accept();
    check_driver(call, patient(modbus_new_tcp("127.0.0.1", listener.port())).get(), accepted.get(), Transport::Tcp);
}

}  // namespace sluice::testing::libmodbus_tests
