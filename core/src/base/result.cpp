#include <sluice/result.hpp>

namespace sluice {

std::string_view to_string(Refusal refusal) {
    switch (refusal) {
        case Refusal::TimedOut: return "TimedOut";
        case Refusal::Cancelled: return "Cancelled";
        case Refusal::SelfLane: return "SelfLane";
        case Refusal::UndeclarablePacing: return "UndeclarablePacing";
        case Refusal::Unavailable: return "Unavailable";
        case Refusal::Exhausted: return "Exhausted";
        case Refusal::Panicked: return "Panicked";
        case Refusal::CleanupFailed: return "CleanupFailed";
    }
    return "unknown";
}

}  // namespace sluice
