// The Port that a driver holds. It is plain until the scenario chooses another medium for it.
#pragma once

#include <functional>

#include <sluice/link.hpp>

#include "plain_medium.hpp"
#include "serial_medium.hpp"

namespace sluice::detail {

class SimLink final : public sluice::Link {
public:
    SimLink(SimExecutor& executor, const std::string& its_name, Cable* trunk = nullptr)
        : sluice::Link(its_name), cable(executor, its_name, trunk), plain_(*this, cable) {
        use(plain_);
    }

    void set_latency(Duration latency) override {
        if (latency < Duration{}) {
            throw Misuse("a link's latency is zero or more");
        }
        cable.given_latency = latency;
    }

    void attach(SimDevice& device) {
        device.carriers.push_back(medium_in_use_);
        medium_in_use_->attach(device);
        if (chosen_) {
            cable.injector.declare({FaultKind::CutRequest, {}, &device});
        }
    }

    // The medium of that kind, which the first call makes.
    template <class Kind>
    Kind& choose(const auto& settings) {
        const std::string title = "the link '" + std::string{name()} + "'";
        require_possible(title, settings);
        if (auto* const same = dynamic_cast<Kind*>(chosen_.get())) {
            return *same;
        }
        auto made = std::make_unique<Kind>(*this, cable, settings);
        if (chosen_ || opened_) {
            throw Misuse(title + " is in use as a " + std::string{medium_in_use_->maker()} +
                         "(), so it cannot become a " + std::string{made->maker()} + "()");
        }
        Kind& medium = *made;
        chosen_ = std::move(made);
        use(medium);
        std::vector<PlainMedium::Reply> sent = plain_.retire();
        std::ranges::for_each(plain_.devices(), [this](SimDevice* device) { attach(*device); });
        if constexpr (std::same_as<Kind, SerialMedium>) {
            std::ranges::for_each(sent, [&](auto& reply) { medium.carry_from(*reply.from, reply.bytes); });
        }
        return medium;
    }

    [[nodiscard]] const std::vector<SimDevice*>& devices() const { return medium_in_use_->devices(); }
    [[nodiscard]] bool was_opened() const { return closed_; }

    Cable cable;
    // If it is set and gives false, the write waits until the port is told that it is writable.
    std::function<bool(std::string_view bytes)> admits{};

private:
    void use(Medium& medium) {
        medium_in_use_ = &medium;
        cable.user = &medium;
        PortAccess::set_medium(*this, medium);
    }

    void open(Scope& scope) override {
        if (&state_of(scope).run.kernel != &cable.executor.kernel) {
            return lost("it belongs to another simulation");
        }
        opened_ = true;
        // The first connection is no reconnect.
        if (closed_) {
            cable.injector.reconnecting(cable.trunk);
            std::ranges::for_each(devices(), &SimDevice::reconnecting);
        }
        medium_in_use_->open();
    }

    void close() noexcept override {
        closed_ = true;
        medium_in_use_->close();
    }

    std::size_t transmit(std::string_view bytes) override {
        return admits && !admits(bytes) ? 0 : medium_in_use_->transmit(bytes);
    }

    PlainMedium plain_;  // it stays, because timers may refer to it
    std::unique_ptr<Medium> chosen_;
    Medium* medium_in_use_ = nullptr;
    bool opened_ = false;
    bool closed_ = false;
};

}  // namespace sluice::detail
