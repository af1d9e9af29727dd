#include "context.hpp"

namespace manual::resources {

#include "resources-1.inc"

void declare(sluice::Builder<>& builder) {
#include "resources-2.inc"
}

struct Temperature {
    double kelvin;
};
using Spectrum = std::vector<float>;

struct Laboratory {
    struct Resources {
        sluice::Streams telemetry;
        sluice::Lessor stage_lessor;
    };
};
using Hardware = Laboratory::Resources;

sluice::Result<void> use(sluice::Builder<Laboratory>& builder, Hardware& hardware, sluice::Scope& scope,
                         sluice::Storage& storage) {
#include "resources-3.inc"
#include "resources-4.inc"
    return {};
}

}  // namespace manual::resources
