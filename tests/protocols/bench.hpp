// What the tests of the protocols share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/sim.hpp>

#include "support/wire.hpp"

namespace sluice::testing::protocol_bench {

using Words = std::vector<std::uint16_t>;
using Bits = std::vector<bool>;

inline const std::string not_sent = "rejected, not sent";
inline const std::string refusal = "rejected, refused by the device";
inline const std::string nonsense = "defect, outcome unknown";

// "01 ff" as two bytes.
inline std::string hex(const std::string& digits) {
    std::string bytes;
    for (std::size_t at = 0; at < digits.size(); at += 3) {
        bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
    }
    return bytes;
}

// Each call is a job of its own, with no resident.
template <class Driver>
struct Direct {
    Direct(RuntimeBase& its_runtime, Driver its_driver) : runtime(its_runtime), driver(std::move(its_driver)) {
        const auto ready = runtime.settle(runtime.submit(task([this](Scope& scope) { return driver.set_up(scope); })));
        REQUIRE(ready == DeviceResult<>{});
    }

    auto begin(const auto& call) {
        return runtime.submit(task([kept = driver, call](Scope& scope) { return kept.serve(scope, call); }));
    }
    auto operator()(const auto& call) { return runtime.settle(begin(call)); }

    RuntimeBase& runtime;
    Driver driver;
};

template <class Driver>
struct Owner {
    struct Resources {
        Resident<Driver> device;
    };

    static void boot(Simulation& sim, const Driver& driver) {
        const auto make = [driver] { return driver; };
        REQUIRE(sim.boot(Builder<Owner>{}.declare(lanes<Lanes>()).declare(resident("it", &Resources::device, make))));
    }

    // The call is given up after `limit`.
    static auto call(Simulation& sim, const auto& request, Duration limit = 10min) {
        return sim.settle(sim.submit(task([request, limit](Scope& scope) {
            return scope.within(limit,
                                [&](Scope& inner) { return inner.resources<Owner>().device.call(inner, request); });
        })));
    }
};

// A device whose replies the test writes.
struct Scripted {
    Framing requests;
    std::function<void(Device&, const std::string&)> answer;

    [[nodiscard]] Framing framing() const { return requests; }
    void receive(Device& device, std::string_view request) const { answer(device, std::string{request}); }
};

// Sends the bytes with no driver, and gives all that comes back within a second.
inline std::string raw(Rig& rig, Port& port, const std::string& bytes) {
    const auto reply = rig.run([&](Scope& scope) -> DeviceResult<std::string> {
        SLUICE_TRY(port.connect(scope));
        SLUICE_TRY(port.write(scope, bytes));
        SLUICE_TRY(scope.sleep(1s));
        const auto all = Framing::measured([](std::string_view arrived) { return arrived.size(); });
        return port.read(scope, all, 1ms).value_or("");
    });
    REQUIRE(reply.has_value());
    return *reply;
}

}  // namespace sluice::testing::protocol_bench
