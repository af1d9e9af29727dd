// The streamer in production, with its model on a pty and an operator on 127.0.0.1.
#include <chrono>
#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/host/peers.hpp"
#include "gcode/workshop.hpp"

namespace sluice::testing::gcode_production {

// A simulation that keeps step with the real clock. Its only jobs carry bytes between the model's link and the pty.
class Workshop {
public:
    explicit Workshop(const std::string& source) : program{{STREAMER_PROGRAM, pty_.path, source}} {
        REQUIRE(sim_.boot(application()).has_value());
        sim_.submit(task([this](Scope& scope) -> DeviceResult<> {
            const Framing whatever_came = Framing::measured([](std::string_view bytes) { return bytes.size(); });
            SLUICE_TRY(link_.connect(scope));
            for (;;) {
                give_to(pty_.master.get(), SLUICE_TRY(link_.read(scope, whatever_came, 1h)));
            }
        }));
        REQUIRE(serve_until([&] { return program.output().ends_with('\n'); }));
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(program.output())));
        or_throw(connect(operator_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "connect");
    }

    [[nodiscard]] bool serve_until(auto condition) {
        return soon([&] {
            sim_.advance(std::chrono::steady_clock::now() - started_ - sim_.now().time_since_epoch());
            if (std::string bytes = link_.connected() ? take_from(pty_.master.get()) : ""; !bytes.empty()) {
                sim_.submit(task<Lanes::Serial>([this, bytes](Scope& scope) { return link_.write(scope, bytes); }));
            }
            return condition();
        });
    }

    std::string ask(const std::string& command) {
        give_to(operator_.get(), command + "\n");
        std::string reply;
        REQUIRE(serve_until([&] { return (reply += take_from(operator_.get())).ends_with('\n'); }));
        return reply;
    }

    // Gives the first status that says so.
    std::string await_ready() {
        std::string status;
        REQUIRE_MESSAGE(serve_until([&] { return (status = ask("status")).starts_with("ready"); }), status);
        return status;
    }

    void start() {
        if (await_ready().contains("state=Alarm")) {
            REQUIRE(ask("unlock") == "ok\n");
            await_ready();
        }
        REQUIRE(ask("start") == "ok\n");
    }

private:
    Folder folder_;
    Pty pty_{folder_.path + "/grbl"};
    Simulation sim_{{.strategy = Strategy::Fifo}};
    Link& link_ = gcode::grbl_link(sim_);
    Descriptor operator_{or_throw(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();

public:
    const gcode::Grbl& grbl = sim_.device<gcode::Grbl>("grbl");
    Child program;
};

TEST_CASE("the production streamer cuts a part that is longer than the controller's buffers") {
    const gcode::Zigzag part;
    Workshop shop{part.source()};
    shop.start();
    CHECK(shop.await_ready() == "ready state=Idle position=30.000,0.000,0.000 acknowledged=34 outcome=finished\n");
    CHECK(shop.grbl.path == part.path());
    CHECK(shop.grbl.safe());
}

TEST_CASE("an operator holds, resumes and aborts the production streamer, and SIGINT stops the machine") {
    Workshop shop{"M3 S1000\nG1 X100 F1\n"};  // the move takes an hour
    const auto cuts = [&] { return shop.grbl.moving() && shop.grbl.spindle; };
    shop.start();
    REQUIRE(shop.serve_until(cuts));
    CHECK(shop.ask("hold") == "ok\n");
    REQUIRE(shop.serve_until([&] { return !shop.grbl.moving(); }));
    CHECK(shop.grbl.spindle);
    CHECK(shop.ask("resume") == "ok\n");
    REQUIRE(shop.serve_until(cuts));
    CHECK(shop.ask("abort") == "ok\n");
    CHECK(shop.await_ready().ends_with("outcome=aborted\n"));
    CHECK(shop.grbl.safe());

    shop.start();
    REQUIRE(shop.serve_until(cuts));
    shop.program.send(SIGINT);
    REQUIRE(shop.serve_until([&] { return shop.program.ended(); }));
    CHECK_MESSAGE(shop.program.wait() == 0, shop.program.output());
    CHECK(shop.grbl.safe());
}

}  // namespace sluice::testing::gcode_production
