// A production program. It links the core alone, and ends with status 0 if its job answers.
#include <sluice/sluice.hpp>

#include <chrono>
#include <cstdint>

namespace consumer {

using namespace std::chrono_literals;

enum class Lanes : std::uint8_t { Any };

constexpr auto lane_catalog(Lanes /*unused*/) { return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any")}; }

struct Double {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};

    int number;

    sluice::Result<int> attempt(sluice::Scope& scope) const {
        SLUICE_TRY(scope.sleep(1ms));
        return number * 2;
    }
};

}  // namespace consumer

int main() {
    sluice::Runtime runtime;
    runtime.boot(sluice::Builder<>{}.declare(sluice::lanes<consumer::Lanes>())).value();
    return runtime.settle(runtime.submit(consumer::Double{.number = 21})) == 42 ? 0 : 1;
}
