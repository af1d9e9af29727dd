#include <sluice/device_error.hpp>

namespace sluice {
namespace {

Trouble trouble_of(Refusal refusal) {
    switch (refusal) {
        case Refusal::TimedOut: return Trouble::TimedOut;
        case Refusal::Cancelled: return Trouble::Cancelled;
        case Refusal::Exhausted: return Trouble::Exhausted;
        case Refusal::Panicked: return Trouble::Exception;
        case Refusal::Unavailable: return Trouble::Unavailable;
        case Refusal::SelfLane:
        case Refusal::UndeclarablePacing:
        case Refusal::CleanupFailed: break;
    }
    return Trouble::Defect;
}

}  // namespace

DeviceError::DeviceError(Refusal its_refusal)
    : trouble(trouble_of(its_refusal)),
      effect(Effect::NotSent),
      message(to_string(its_refusal)),
      refusal(its_refusal) {}

std::string_view to_string(Trouble trouble) {
    switch (trouble) {
        case Trouble::Rejected: return "rejected";
        case Trouble::TimedOut: return "timed out";
        case Trouble::Cancelled: return "cancelled";
        case Trouble::Exhausted: return "exhausted";
        case Trouble::DeviceLost: return "device lost";
        case Trouble::WorkerLost: return "worker lost";
        case Trouble::Defect: return "defect";
        case Trouble::Exception: return "exception";
        case Trouble::Latched: return "latched";
        case Trouble::Exited: return "helper exited";
        case Trouble::Unavailable: break;
    }
    return "unavailable";
}

std::string_view to_string(Effect effect) {
    switch (effect) {
        case Effect::NotSent: return "not sent";
        case Effect::Rejected: return "refused by the device";
        case Effect::Unknown: break;
    }
    return "outcome unknown";
}

}  // namespace sluice
