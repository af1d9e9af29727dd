// A resident that owns a Parrot.
#pragma once

#include <sluice/channel.hpp>
#include <sluice/resident.hpp>

#include "support/wire.hpp"

namespace sluice::testing {

template <Urgency Rank = Urgency::Normal, bool Query = false>
struct Say {
    static constexpr auto urgency = Rank;
    static constexpr bool query = Query;
    static constexpr auto timeout = 20s;
    std::string text;
    Duration limit = 15s;
};

// Fails in this way, without touching the device.
struct Fail {
    Trouble trouble;
};

struct ParrotDriver {
    Port* port;
    Texts* log;

    DeviceResult<> set_up(Scope& scope) const {
        log->emplace_back("set up");
        return port->reconnect(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) const {
        log->emplace_back("resynchronise");
        SLUICE_TRY(port->exchange(scope, "long mark\n", Framing::delimited("long mark\n"), 15s));
        return {};
    }

    DeviceResult<> shut_down(Scope& scope) const {
        log->push_back("shut down " + std::string{port->name()});
        return port->write(scope, "bye\n");
    }

    template <Urgency Rank, bool Query>
    DeviceResult<std::string> serve(Scope& scope, const Say<Rank, Query>& say) const {
        std::string reply = SLUICE_TRY(ask(scope, *port, say.text, say.limit));
        return reply == "no" ? rejected("it said no") : DeviceResult<std::string>{std::move(reply)};
    }

    static DeviceResult<> serve(Scope& /*scope*/, Fail fail) {
        if (fail.trouble == Trouble::Exception) {
            throw std::runtime_error("a bug in the driver");
        }
        return std::unexpected(DeviceError{fail.trouble, Effect::NotSent, "on purpose"});
    }
};

struct PlainDriver : ParrotDriver {};

template <class Driver = PlainDriver>
struct Aviary {
    struct Resources {
        Resident<Driver> bird;
        Resident<Driver> other;
    };

    explicit Aviary(ResidentOptions options = {}, const SimulationOptions& simulated = {.strategy = Strategy::Fifo})
        : rig(Builder<Aviary>{}
                  .declare(lanes<Lanes>())
                  .declare(resident(
                      "keeper", &Resources::bird,
                      [this](Resources& resources) {
                          bird = resources.bird;
                          return Driver{{&rig.sim.link("bird"), &log}};
                      },
                      std::move(options))),
              simulated) {
        rig.sim.advance(1ms);
    }

    // What the call itself gave goes to `fates`, in the order of ending.
    template <class Call>
    auto start(Call given) {
        auto handle = rig.sim.submit(task([this, call = std::move(given)](Scope& scope) {
            auto result = bird.call(scope, call);
            fates.push_back(fate(result));
            return result;
        }));
        rig.sim.advance(0s);
        return handle;
    }

    template <class Call>
    std::string call(Call request) {
        static_cast<void>(rig.sim.settle(start(std::move(request))));
        return fates.back();
    }

    [[nodiscard]] const ResidentStatus& status() const { return bird.status().get(); }
    [[nodiscard]] Texts sent() const { return texts_of(rig.events, EventKind::Sent); }

    Texts log;
    Texts fates;
    Resident<Driver> bird;
    Rig rig;
    Simulation& sim = rig.sim;
    Parrot& parrot = sim.device<Parrot>("bird");
};

}  // namespace sluice::testing
