// The host loses power between a dose and its record. After the reboot, the journal says that the well is still dry.
#include <algorithm>
#include <array>
#include <string>

#include "devices/rig.hpp"
#include "drivers/text_line.hpp"
#include "power_cuts.hpp"

namespace hazards::lost_dose {

constexpr std::int64_t wells = 4;

// DOSE w answers DONE once the liquid is in well w. STROKES gives the number of doses that the pump has ever made.
struct DispenserModel {
    std::int64_t strokes = 0;
    std::array<int, wells> doses{};

    static bool waits_its_turn(std::string_view /*line*/) { return true; }

    void receive(sluice::Device& device, std::string_view line) {
        sluice::models::Words words{line};
        const std::string_view verb = words.next();
        if (const auto number = words.number(); verb == "DOSE" && number >= 0 && number < wells) {
            device.after(300ms, [this, &device, well = *number] {
                ++doses.at(well);
                ++strokes;
                device.reply("DONE\n");
            });
        } else {
            device.reply((verb == "STROKES" ? std::to_string(strokes) : std::string{line}) + "\n");
        }
    }

    [[nodiscard]] std::string describe() const {
        std::string text;
        for (int well = 0; const int count : doses) {
            text += "well " + std::to_string(well++) + " = " + std::to_string(count) + ", ";
        }
        return text + "strokes = " + std::to_string(strokes);
    }
};

struct Dispense {
    std::int64_t well;
};

struct CountStrokes {
    static constexpr bool query = true;
    bool twice = false;
};

struct DispenserDriver {
    drivers::TextLine line;

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(line.port().reconnect(scope));
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) const { return line.get_in_step(scope); }

    DeviceResult<> serve(Scope& scope, Dispense dispense) const {
        return line.command(scope, "DOSE " + std::to_string(dispense.well), "DONE");
    }

    DeviceResult<std::int64_t> serve(Scope& scope, CountStrokes count) const {
        return count.twice ? line.ask_number_twice(scope, "STROKES") : line.ask_number(scope, "STROKES");
    }
};

struct Plate {
    std::int64_t next_well = 0;

    friend bool operator==(const Plate&, const Plate&) = default;
};

struct Doser {
    struct Resources {
        sluice::Resident<DispenserDriver> dispenser;
    };
    using State = Plate;
};

struct Dose {
    static constexpr bool is_command = true;

    std::int64_t well;
    std::int64_t strokes_before;
};

struct Dosed {
    using outcome_of = Dose;

    std::int64_t well;

    void apply(Plate& plate) const { plate.next_well = well + 1; }
};

// The job that carries out a Dose command, which is its cause.
struct GiveDose {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 10s};

    std::int64_t well;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(scope.resources<Doser>().dispenser.call(scope, Dispense{well}));
        SLUICE_TRY(scope.journal<Doser>().commit(Dosed{well}));
        return {};
    }
};

// It goes on from the first well that has no record of a dose, though a command for that one may have got through.
struct FillPlate {
    static constexpr auto name = "fill-plate";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5min};

    static DeviceResult<> attempt(Scope& scope) { return fill_the_rest(scope, {}); }

    static DeviceResult<> fill_the_rest(Scope& scope, CountStrokes count) {
        const auto journal = scope.journal<Doser>();
        while (journal.state().next_well < wells) {
            const std::int64_t strokes = SLUICE_TRY(scope.resources<Doser>().dispenser.call(scope, count));
            const Dose dose{.well = journal.state().next_well, .strokes_before = strokes};
            auto giving = SLUICE_TRY(journal.issue(dose, GiveDose{dose.well}));
            SLUICE_TRY(giving.await());
        }
        return {};
    }
};

// It first asks the pump what became of a command that has no outcome. That also makes it safe to try again after the
// line has lost a reply.
struct ReconcileAndFillPlate : FillPlate {
    static constexpr sluice::Policy policy{.timeout = 5min, .retries = 10, .backoff = {.base = 100ms, .cap = 5s}};
    static constexpr bool idempotent = true;

    static DeviceResult<> attempt(Scope& scope) {
        constexpr CountStrokes count{.twice = true};
        const auto journal = scope.journal<Doser>();
        for (const auto& [position, cause, dose] : journal.unanswered<Dose>()) {
            const std::int64_t strokes = SLUICE_TRY(scope.resources<Doser>().dispenser.call(scope, count));
            const bool given = strokes > dose.strokes_before;
            sluice::sometimes(scope, given, "an unanswered dose had been given");
            sluice::sometimes(scope, !given, "an unanswered dose had not been given");
            if (given) {
                SLUICE_TRY(journal.caused_by(position).commit(Dosed{dose.well}));
            } else {
                SLUICE_TRY(scope.submit(sluice::job(GiveDose{dose.well}).caused_by(position)).await());
            }
        }
        return fill_the_rest(scope, count);
    }
};

template <class Job>
void fill(Simulation& sim) {
    const auto& dispenser = sim.device<DispenserModel>("dispenser");
    DispenserDriver driver{drivers::TextLine{sim.link("dispenser")}};
    power_cuts::allow(sim, 0.02, 400ms);
    sluice::check_replay<Doser>(sim);
    sim.boot(sluice::Builder<Doser>{}
                 .declare(sluice::lanes<Lanes>())
                 .declare(sluice::resident("dispenser", &Doser::Resources::dispenser, [driver] { return driver; }))
                 .declare(sluice::journal<Doser, Dose, Dosed>().stored_in(sluice::disk_named(sim, "disk"))))
        .value();

    const auto filled = power_cuts::see_through<Doser>(sim, [&] { return sim.submit(Job{}); });
    sim.advance(1s);
    sluice::always(sim, filled && std::ranges::count(dispenser.doses, 1) == wells, "every well gets exactly one dose");
}

SLUICE_SCENARIO("lost-dose/buggy", sim) { fill<FillPlate>(sim); }
SLUICE_SCENARIO("lost-dose/fixed", sim) { fill<ReconcileAndFillPlate>(sim); }

}  // namespace hazards::lost_dose
