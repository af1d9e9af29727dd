// Contract R3: a stop shuts each device down, or says that it could not. And no hook is passed over in silence.
#include "aviary.hpp"

namespace sluice::testing::shutting_down {

struct Lamp {
    bool on = true;
    int drivers = 0;
    int most_drivers = 100;
    bool set_up_fails = false;
    int lost_connections = 0;
};

struct LampDriver {
    Lamp* lamp;

    DeviceResult<> set_up(Scope& /*scope*/) const { return lamp->set_up_fails ? garbled("noise") : DeviceResult<>{}; }
    static DeviceResult<> resynchronise(Scope& /*scope*/) { return {}; }
    static DeviceResult<> serve(Scope& scope, Fail fail) { return ParrotDriver::serve(scope, fail); }

    DeviceResult<> shut_down(Scope& scope) const {
        SLUICE_TRY(scope.sleep(1ms));
        if (lamp->lost_connections-- > 0) {
            return serve(scope, Fail{Trouble::DeviceLost});
        }
        lamp->on = false;
        return {};
    }
};

struct LampRig {
    struct Resources {
        Resident<LampDriver> lamp;
    };

    explicit LampRig(Supervision supervision = {})
        : rig(Builder<LampRig>{}
                  .declare(lanes<Lanes>())
                  .declare(resident("lamp", &Resources::lamp,
                                    [this] {
                                        if (++lamp.drivers > lamp.most_drivers) {
                                            throw std::runtime_error("no driver");
                                        }
                                        return LampDriver{&lamp};
                                    },
                                    {.supervision = std::move(supervision)}))
                  .on_unsafe([this](const Unsafe& unsafe) { reported.emplace_back(unsafe.job); })) {}

    void break_it() {
        CHECK_FALSE(
            rig.run([](Scope& scope) { return scope.resources<LampRig>().lamp.call(scope, Fail{Trouble::Defect}); })
                .has_value());
    }

    Lamp lamp;
    Texts reported;
    Rig rig;
};

TEST_CASE("R3: a resident that is out of service gets a new driver to shut its device down") {
    for (const Response response : {Response::Quarantine, Response::Terminate, Response::Escalate, Response::Restart}) {
        LampRig lab{{.on_defect = response, .budget = 0}};
        lab.break_it();
        lab.rig.sim.stop();
        CHECK_FALSE(lab.lamp.on);
        CHECK(lab.lamp.drivers == 2);
        CHECK(lab.reported.empty());
    }
}

TEST_CASE("R3: a driver whose set_up fails still gets to shut down") {
    LampRig lab;
    lab.lamp.set_up_fails = true;
    lab.rig.sim.advance(1min);
    lab.rig.sim.stop();
    CHECK_FALSE(lab.lamp.on);
}

TEST_CASE("R3: a stop right after the boot shuts down too") {
    LampRig lab;
    lab.rig.sim.stop();
    CHECK_FALSE(lab.lamp.on);
    CHECK(lab.lamp.drivers == 1);
}

TEST_CASE("R3: a shut_down that finds the connection broken gets one more try, on a new driver") {
    for (const int losses : {1, 2}) {
        LampRig lab;
        lab.rig.sim.advance(1s);
        lab.lamp.lost_connections = losses;
        lab.rig.sim.stop();
        CHECK(lab.lamp.on == (losses == 2));
        CHECK(lab.reported == Texts(losses - 1, "lamp"));
        lab.rig.expected = losses == 2 ? Verdict::CleanupFailed : Verdict::Passed;
    }
}

TEST_CASE("R3: where no driver can be made, the stop is not clean") {
    LampRig lab{{.on_defect = Response::Quarantine}};
    lab.lamp.most_drivers = 1;
    lab.rig.sim.expect_panic("no driver");
    lab.break_it();
    lab.rig.sim.stop();
    CHECK(lab.lamp.on);
    CHECK(lab.reported == Texts{"lamp"});
    lab.rig.expected = Verdict::CleanupFailed;
}

TEST_CASE("R3: a resident that gets no stack is reported") {
    Lamp lamp;
    Texts reported;
    Rig rig{Builder<LampRig>{}
                .declare(resident("lamp", &LampRig::Resources::lamp, [&] { return LampDriver{&lamp}; }))
                .stack_size(std::size_t{1} << 60U)
                .on_unsafe([&](const Unsafe& unsafe) { reported.emplace_back(unsafe.reason); })};
    rig.sim.stop();
    CHECK(reported == Texts{"it got no stack, so its device will not be shut down"});
    rig.expected = Verdict::CleanupFailed;
}

struct Varying {
    std::string text;
    Urgency urgency = Urgency::Normal;
    bool query = false;
    Duration timeout = 20s;
};

struct UnusualDriver : ParrotDriver {
    using ParrotDriver::serve;

    DeviceResult<> set_up(Scope& scope) const { return set_up(scope, 0); }
    DeviceResult<> set_up(Scope& scope, int /*speed*/) const { return ParrotDriver::set_up(scope); }
    DeviceResult<> shut_down(auto& scope) const { return ParrotDriver::shut_down(scope); }

    DeviceResult<std::string> serve(Scope& scope, const Varying& call) const { return serve(scope, Say<>{call.text}); }
};

TEST_CASE("D3: a driver's hooks may be overloaded or templates, and a call's settings may be ordinary members") {
    Aviary<UnusualDriver> aviary;
    aviary.start(Say<>{"long"});
    CHECK(aviary.call(Varying{.text = "stop", .urgency = Urgency::Interrupts}) == "done");
    CHECK(aviary.fates.front() == "cancelled, outcome unknown");

    auto query = aviary.start(Varying{.text = "long", .query = true, .timeout = 2s});
    CHECK(aviary.sim.settle(query).error().message == "resident 'keeper' did not finish within 2 s");
    CHECK_FALSE(query.in_doubt());
    aviary.sim.stop();
    CHECK(aviary.log.front() == "set up");
    CHECK(aviary.log.back() == "shut down bird");
}

struct UnusualModel : Parrot {
    bool connected = false;

    void power_cycle() { power_cycle(1); }
    void power_cycle(int times) { power_cycles += times; }
    static bool accepts(auto request) { return request != "not for me"; }
};

TEST_CASE("D3: a model's hooks may be overloaded or templates") {
    Rig rig;
    const auto& model = rig.sim.device<UnusualModel>("bird");
    Port& port = rig.sim.link("bird");
    device_named(rig.sim, "bird").power_cycle();
    CHECK(model.power_cycles == 1);
    CHECK(rig.run([&](Scope& scope) -> DeviceResult<std::string> {
        SLUICE_TRY(port.connect(scope));
        return ask(scope, port, "not for me\nfor me");
    }) == "for me");
    CHECK(model.done == Texts{"for me"});
}

}  // namespace sluice::testing::shutting_down
