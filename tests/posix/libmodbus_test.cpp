// libmodbus's two bugs on the real kernel, without Sluice. runner_test.cpp finds them in a simulation.
#include "../../examples/third_party/libmodbus.hpp"

#include <sluice/models/rtu.hpp>

#include "wires/real_world.hpp"

namespace sluice::testing::guest_libmodbus {

using with_libmodbus::read_six;

// Answers each request only once the next has come, and so the first one late.
void answer_one_behind(int descriptor, bool over_tcp) {
    namespace rtu = models::rtu;
    std::string owed;
    for (int count = 0; count < 6; ++count) {
        std::string request;
        for (const std::size_t size = over_tcp ? 12 : 8; request.size() < size;) {
            const std::string more = readable(descriptor, patience) ? take_from(descriptor, size - request.size()) : "";
            if (more.empty()) {
                return;
            }
            request += more;
        }
        const std::string data = rtu::byte(2) + rtu::word(std::size_t{100} * rtu::word_at(request, over_tcp ? 8 : 2));
        const std::string reply =
            over_tcp ? request.substr(0, 4) + rtu::word(5) + request.substr(6, 2) + data : rtu::frame(1, 3, data);
        // After that it has caught up, and answers at once.
        const std::string sent = count == 0 ? "" : owed + reply;
        over_tcp ? send(descriptor, sent.data(), sent.size(), MSG_NOSIGNAL) : give_to(descriptor, sent);
        owed = count == 0 ? reply : "";
    }
}

TEST_CASE("libmodbus's two bugs show without Sluice") {
    const Folder folder;
    const Pty pty{folder.path + "/plc"};
    const Descriptor kept_open{open(pty.path.c_str(), O_RDWR | O_NOCTTY)};
    std::jthread device{answer_one_behind, pty.master.get(), false};
    CHECK(read_six(modbus_new_rtu(pty.path.c_str(), 19'200, 'N', 8, 1)) == std::vector{-1, 100, 200, 300, 400, 500});

    const Listener listener;
    listener.listen();
    Descriptor accepted;
    device = std::jthread{[&] {
        accepted = listener.accept();
        answer_one_behind(accepted.get(), true);
    }};
    CHECK(read_six(modbus_new_tcp("127.0.0.1", listener.port())) == std::vector(6, -1));
    device.join();
}

}  // namespace sluice::testing::guest_libmodbus
