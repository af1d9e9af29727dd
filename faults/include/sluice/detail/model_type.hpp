// A user's device model as a simulation sees it, and the mistakes in it that do not compile (contract D3).
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sluice/detail/has_member.hpp>
#include <sluice/framing.hpp>

namespace sluice {
class Device;
class Scope;
}  // namespace sluice

namespace sluice::detail {

class AnyModel {
public:
    virtual ~AnyModel() = default;
    virtual void receive(Device& device, std::string_view request) = 0;
    virtual void start(Device& device) = 0;
    virtual void connected(Device& device) = 0;
    virtual void power_cycle() = 0;
    virtual Framing framing() = 0;
    virtual bool accepts(std::string_view request) = 0;
    virtual bool waits_its_turn(std::string_view request) = 0;
    [[nodiscard]] virtual bool says_what_waits() const = 0;
    virtual std::string describe() = 0;
    virtual std::string error_reply(std::string_view request) = 0;
    // Null for a model that cannot be copied.
    virtual std::unique_ptr<AnyModel> copy() = 0;
};

SLUICE_DETAIL_HAS_MEMBER(NamesStart, start);
SLUICE_DETAIL_HAS_MEMBER(NamesConnected, connected);
SLUICE_DETAIL_HAS_MEMBER(NamesPowerCycle, power_cycle);
SLUICE_DETAIL_HAS_MEMBER(NamesFraming, framing);
SLUICE_DETAIL_HAS_MEMBER(NamesAccepts, accepts);
SLUICE_DETAIL_HAS_MEMBER(NamesWaitsItsTurn, waits_its_turn);
SLUICE_DETAIL_HAS_MEMBER(NamesDescribe, describe);
SLUICE_DETAIL_HAS_MEMBER(NamesErrorReply, error_reply);

// `start` and `connected` are common member names. A model may use them for data, for a getter such as
// `bool connected()`, or for a function such as `start(int speed)`, since nobody would take those for the hook.
template <class Returned, class... Parameters>
inline constexpr bool is_everyday_function =
    sizeof...(Parameters) == 0 ? !std::is_void_v<Returned>
                               : ((!std::same_as<std::remove_cvref_t<std::remove_pointer_t<Parameters>>, Device> &&
                                   !std::same_as<std::remove_cvref_t<Parameters>, Scope>) &&
                                  ...);

template <class Returned, class Model, class... Parameters>
    requires is_everyday_function<Returned, Parameters...>
void everyday_member(Returned (Model::*)(Parameters...));
template <class Returned, class Model, class... Parameters>
    requires is_everyday_function<Returned, Parameters...>
void everyday_member(Returned (Model::*)(Parameters...) const);

template <class Member>
concept IsData = std::is_object_v<std::remove_reference_t<Member>>;

template <class Model>
class ModelOf final : public AnyModel {
public:
    static_assert(
        requires(Model& model, Device& device) { model.receive(device, std::string_view{}); },
        "A device model needs a public `void receive(sluice::Device&, std::string_view request)`.");

    template <class... Args>
    explicit ModelOf(std::in_place_t /*tag*/, Args&&... args) : model(std::forward<Args>(args)...) {}

    void receive(Device& device, std::string_view request) override { model.receive(device, request); }

    void start([[maybe_unused]] Device& device) override {
        if constexpr (requires { model.start(device); }) {
            model.start(device);
        } else {
            static_assert(
                !NamesStart<Model> || requires { requires IsData<decltype(Model::start)>; } ||
                    requires { everyday_member(&Model::start); },
                "This start has the wrong signature: write a public `void start(sluice::Device&)`, or rename it.");
        }
    }

    void connected([[maybe_unused]] Device& device) override {
        if constexpr (requires { model.connected(device); }) {
            model.connected(device);
        } else {
            static_assert(
                !NamesConnected<Model> || requires { requires IsData<decltype(Model::connected)>; } ||
                    requires { everyday_member(&Model::connected); },
                "This connected has the wrong signature: write a public `void connected(sluice::Device&)`, or rename "
                "it.");
        }
    }

    void power_cycle() override {
        if constexpr (requires { model.power_cycle(); }) {
            model.power_cycle();
        } else {
            static_assert(!NamesPowerCycle<Model>,
                          "This power_cycle has the wrong signature: write a public `void power_cycle()`.");
        }
    }

    Framing framing() override {
        if constexpr (requires {
                          { model.framing() } -> std::convertible_to<Framing>;
                      }) {
            return model.framing();
        } else {
            static_assert(!NamesFraming<Model>,
                          "This framing has the wrong signature: write a public `sluice::Framing framing() const`.");
            return Framing::delimited();
        }
    }

    bool accepts([[maybe_unused]] std::string_view request) override {
        if constexpr (requires {
                          { model.accepts(request) } -> std::convertible_to<bool>;
                      }) {
            return model.accepts(request);
        } else {
            static_assert(
                !NamesAccepts<Model>,
                "This accepts has the wrong signature: write a public `bool accepts(std::string_view request) const`.");
            return true;
        }
    }

    bool waits_its_turn([[maybe_unused]] std::string_view request) override {
        if constexpr (requires {
                          { model.waits_its_turn(request) } -> std::convertible_to<bool>;
                      }) {
            return model.waits_its_turn(request);
        } else {
            static_assert(!NamesWaitsItsTurn<Model>,
                          "This waits_its_turn has the wrong signature: write a public `bool "
                          "waits_its_turn(std::string_view request) const`.");
            return false;
        }
    }

    [[nodiscard]] bool says_what_waits() const override { return NamesWaitsItsTurn<Model>; }

    std::string describe() override {
        if constexpr (requires {
                          { model.describe() } -> std::convertible_to<std::string>;
                      }) {
            return model.describe();
        } else {
            static_assert(!NamesDescribe<Model>,
                          "This describe has the wrong signature: write a public `std::string describe() const`.");
            return {};
        }
    }

    std::string error_reply([[maybe_unused]] std::string_view request) override {
        if constexpr (requires {
                          { model.error_reply(request) } -> std::convertible_to<std::string>;
                      }) {
            return model.error_reply(request);
        } else {
            static_assert(!NamesErrorReply<Model>,
                          "This error_reply has the wrong signature: write a public `std::string "
                          "error_reply(std::string_view request) const`.");
            return "ERR\n";
        }
    }

    std::unique_ptr<AnyModel> copy() override {
        if constexpr (std::copy_constructible<Model>) {
            return std::make_unique<ModelOf>(std::in_place, std::as_const(model));
        } else {
            return nullptr;
        }
    }

    Model model;
};

}  // namespace sluice::detail
