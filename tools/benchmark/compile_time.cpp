// How long a user's file with ten jobs and a scenario takes to compile.
#include <unistd.h>

#include <cstdio>
#include <string>

#include "benchmark.hpp"

namespace sluice::benchmark::compile_time {

constexpr const char* opening = R"(
#include <sluice/sim.hpp>
#include <sluice/sluice.hpp>
using namespace std::chrono_literals;
enum class Lanes { Any, Optics };
constexpr auto lane_catalog(Lanes) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::serial(Lanes::Optics, "optics")};
}
)";

// Each job has an answer of its own type, so that they share no instantiation.
constexpr const char* job = R"(
struct Job {
    static constexpr auto lane = Lanes::Optics;
    static constexpr sluice::Policy policy{.timeout = 2s, .retries = 3};
    static constexpr auto cleanup_timeout = 1s;
    struct Reading { int value; };
    enum class Signal { Noisy };
    using Error = std::variant<sluice::Refusal, Signal>;

    sluice::Result<Reading, Error> attempt(sluice::Scope& scope) {
        SLUICE_TRY(scope.within(1s, [](sluice::Scope& inner) { return inner.sleep(50ms); }));
        return Reading{scope.random(4)};
    }
    sluice::Result<void, Error> cleanup(sluice::Scope& scope) {
        SLUICE_TRY(scope.sleep(20ms));
        return {};
    }
};
)";

std::string users_file() {
    std::string text = opening;
    std::string scenario = R"(SLUICE_SCENARIO("ten-jobs", sim) {
        sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value();)";
    for (int number = 0; number < 10; ++number) {
        const std::string name = "part" + std::to_string(number);
        text += "namespace " + name + " {" + job + "}\n";
        scenario += "sluice::always(sim, sim.settle(sim.submit(" + name + "::Job{})).has_value(), \"it answers\");\n";
    }
    return text + scenario + "}\n";
}

SLUICE_BENCHMARK("compile/ten-jobs") {
    require(chdir(SLUICE_CHECKOUT) == 0, "the checkout is still there");
    const double took = wall_seconds_for([] {
        FILE* const compiler = popen("CCACHE_DISABLE=1 " SLUICE_COMPILER
                                     " -std=c++23 -O0 -Icore/include -Itraces/include -Isim/include -Ifaults/include"
                                     " -x c++ -c - -o /dev/null",
                                     "w");
        require(compiler != nullptr, "the compiler started");
        const bool written = std::fputs(users_file().c_str(), compiler) >= 0;
        require(pclose(compiler) == 0 && written, "the file compiled");
    });
    report("ten jobs and a scenario at -O0", took, "s");
}

}  // namespace sluice::benchmark::compile_time
