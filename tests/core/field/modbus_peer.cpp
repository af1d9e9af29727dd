// An independent Modbus RTU device: all of the protocol is libmodbus's. Usage: modbus-peer pty|tcp
//
// Descriptor 3 is a pty's master, or a listening socket whose connections carry RTU frames as a serial gateway's do.
// Register n holds 1000 + n. A read of the last one is never answered.
#include <modbus.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <string_view>

namespace sluice::testing::modbus_peer {

constexpr int inherited = 3;
constexpr int registers = 64;

// Until the line fails, or a frame is damaged.
void serve(modbus_t* context, modbus_mapping_t* mapping) {
    std::array<std::uint8_t, MODBUS_RTU_MAX_ADU_LENGTH> request{};
    for (int size = 0; (size = modbus_receive(context, request.data())) >= 0;) {
        if (request[1] == MODBUS_FC_READ_HOLDING_REGISTERS && request[3] == registers - 1) {
            std::puts("in mid-exchange");
            std::fflush(stdout);
            pause();
        }
        modbus_reply(context, request.data(), size, mapping);
    }
}

}  // namespace sluice::testing::modbus_peer

int main(int count, char** words) {
    using namespace sluice::testing::modbus_peer;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_IGN);
    modbus_t* const context = modbus_new_rtu("inherited", 115200, 'N', 8, 1);
    modbus_mapping_t* const mapping = modbus_mapping_new(0, 0, registers, 0);
    if (count != 2 || context == nullptr || mapping == nullptr) {
        return 2;
    }
    modbus_set_slave(context, 1);
    modbus_set_response_timeout(context, 0, 1000);  // how long it pauses before it refuses an unknown function
    for (int address = 0; address < registers; ++address) {
        mapping->tab_registers[address] = static_cast<std::uint16_t>(1000 + address);
    }
    for (;;) {
        const int line = std::string_view{words[1]} == "tcp" ? accept(inherited, nullptr, nullptr) : dup(inherited);
        modbus_set_socket(context, line);
        serve(context, mapping);
        close(line);
        usleep(1000);  // a master reads EIO for as long as nobody has the other end open
    }
}
