// A user's test program, with a model and a check of its own.
#include <sluice/rig.hpp>

namespace {

struct Pump {
    bool running = false;

    void receive(sluice::Device& device, std::string_view line) {
        running = line == "RUN";
        device.reply(running ? "pumping\n" : "idle\n");
    }
};

SLUICE_RIG_MODEL("pump", sim, placement) {
    const Pump& pump = sim.device<Pump>(placement);
    return {{"running", [&pump] { return std::string{pump.running ? "true" : "false"}; }}};
}

SLUICE_RIG_CHECK("never dry", sim) {
    sim.always("the pump never runs dry", [&sim] {
        return sluice::rig_state(sim, "pump", "running") == "false" || sluice::rig_state(sim, "valve", "open") == "1";
    });
}

}  // namespace
