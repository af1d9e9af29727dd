#include <sluice/listener.hpp>

#include "port_access.hpp"

namespace sluice {

PortListener::PortListener(std::string name) : name_text_(std::move(name)), name_(name_text_) {}

PortListener::~PortListener() = default;

std::unexpected<DeviceError> PortListener::failure(DeviceError error) const {
    error.message = "listener '" + name_text_ + "': " + error.message;
    return std::unexpected(std::move(error));
}

void PortListener::require_runtime(Scope& scope) const {
    if (const detail::Services& services = services_of(detail::caller_of(scope));
        binding_ && &binding_->services != &services) {
        throw Misuse("listener '" + name_text_ + "' is in use by another runtime: stop that one first");
    }
}

DeviceResult<> PortListener::listen(Scope& scope, Site site) {
    require_runtime(scope);
    if (const auto turn = scope.yield(name_, site); !turn) {
        return failure(turn.error());
    }
    if (!binding_) {
        binding_ = std::make_unique<detail::BootBinding>(
            services_of(detail::caller_of(scope)), name_text_, [this] { close(); }, [this] { binding_.reset(); });
    }
    if (!listening_) {
        if (const auto opened = open(scope); !opened) {
            binding_->services.announce(EventKind::Disconnected, {name_, opened.error()});
            return failure({Trouble::DeviceLost, Effect::NotSent, opened.error()});
        }
        listening_ = true;
        binding_->services.announce(EventKind::Listening, {.name = name_}, 1);
    }
    return {};
}

DeviceResult<std::shared_ptr<Port>> PortListener::accept(Scope& scope, Duration limit, Site site) {
    require_runtime(scope);
    const Instant deadline = limit == Duration::max() ? Instant::max() : scope.now() + limit;
    if (const auto turn = scope.yield(name_, site); !turn) {
        return failure(turn.error());
    }
    for (bool expired = false; listening_;) {
        // A wait can succeed although its scope was marked before the job ran again.
        if (scope.marked()) {
            return failure(detail::refuse(scope));
        }
        const auto port = take(name_text_ + "#" + std::to_string(accepted_ + 1));
        if (!port) {
            return failure({Trouble::Exhausted, Effect::NotSent, port.error()});
        }
        if (*port) {
            ++accepted_;
            detail::PortAccess::open_now(**port, scope);
            return *port;
        }
        if (expired) {
            return failure({Trouble::TimedOut, Effect::NotSent, "no client within " + to_string(limit)});
        }
        const auto end =
            acceptors_.wait(scope, {.kind = WaitKind::Device, .object = name_, .until = deadline, .site = site});
        if (!end) {
            return failure(end.error());
        }
        expired = *end == WaitEnd::Expired;
    }
    return failure({Trouble::DeviceLost, Effect::NotSent, "it is not listening: call listen() first"});
}

void PortListener::close() {
    if (std::exchange(listening_, false)) {
        shut();
        binding_->services.announce(EventKind::Listening, {.name = name_}, 0);
        acceptors_.wake_all();
    }
}

}  // namespace sluice
