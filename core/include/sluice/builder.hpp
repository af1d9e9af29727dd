// A `Builder` describes an application. The same builder boots production, a simulation and each reboot.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/detail/type_name.hpp>
#include <sluice/event.hpp>
#include <sluice/lanes.hpp>
#include <sluice/result.hpp>

namespace sluice {

struct BootError {
    std::string message;  ///< names what was refused
};

/// The argument of the `on_unsafe` hook. Its strings are valid only during the call.
struct Unsafe {
    std::string_view job;
    Outcome ending;           ///< how the attempt before the cleanup ended
    std::string_view reason;  ///< why the cleanup counts as failed
};

/// The application of `Builder<>`.
struct NoResources {
    struct Resources {};
};

namespace detail {

class Services;

// Sets up one declared thing, such as a resident, while the application boots.
using Installer = std::function<Result<void, BootError>(Services& services, void* resources)>;

struct Recipe {
    const void* application = nullptr;
    std::string_view application_name{};
    std::function<std::shared_ptr<void>()> make_resources{};
    std::vector<LaneDeclaration> catalogs{};
    std::vector<Installer> installers{};
    std::function<void(void* resources, const Unsafe&)> on_unsafe{};
    std::size_t stack_size = std::size_t{256} * 1024;
};

}  // namespace detail

/// `App` is any type with a `Resources` member type, which jobs reach through `scope.resources<App>()`.
template <class App = NoResources>
class Builder {
public:
    using Resources = typename App::Resources;

    /// Each boot gets a fresh `Resources{}`.
    Builder()
        requires std::default_initializable<Resources>
        : Builder([] { return Resources{}; }) {}

    /// Each boot gets a copy.
    explicit Builder(Resources resources)
        requires std::copy_constructible<Resources>
        : Builder([kept = std::move(resources)] { return kept; }) {}

    /// Each boot calls `make`. What it returns need not be movable.
    template <class Make>
        requires std::same_as<std::invoke_result_t<Make&>, Resources>
    explicit Builder(Make make) {
        recipe_.application = &detail::type_tag<App>;
        recipe_.application_name = detail::type_name<App>();
        recipe_.make_resources = [maker = std::move(make)]() mutable {
            return std::shared_ptr<Resources>{new Resources(maker())};  // NOLINT(modernize-make-shared): it would move
        };
    }

    /// Adds a declaration of any kind: `lanes<Enum>()`, `resident(...)` and so on. Call it once for each.
    template <class Declaration>
    Builder& declare(Declaration declaration) & {
        if constexpr (std::same_as<Declaration, detail::LaneDeclaration>) {
            recipe_.catalogs.push_back(declaration);
        } else {
            recipe_.installers.emplace_back(
                [kept = std::move(declaration)](detail::Services& services, void* resources) {
                    return kept.install(services, *static_cast<Resources*>(resources));
                });
        }
        return *this;
    }

    /// `hook(unsafe)` or `hook(resources, unsafe)` runs when a cleanup has failed, before that job's slot is freed. It
    /// cannot wait, but it can submit through a `Work`.
    template <class Hook>
    Builder& on_unsafe(Hook hook) & {
        recipe_.on_unsafe = [kept = std::move(hook)]([[maybe_unused]] void* resources, const Unsafe& unsafe) mutable {
            if constexpr (std::invocable<Hook&, Resources&, const Unsafe&>) {
                kept(*static_cast<Resources*>(resources), unsafe);
            } else {
                kept(unsafe);
            }
        };
        return *this;
    }

    /// The size of each job's guarded stack: 256 KiB without this, and at least 16 KiB. Only touched pages use memory.
    Builder& stack_size(std::size_t bytes) & {
        recipe_.stack_size = bytes;
        return *this;
    }

    // Overloads for chaining calls on a temporary builder.
    Builder declare(auto declaration) && { return std::move(declare(std::move(declaration))); }
    Builder on_unsafe(auto hook) && { return std::move(on_unsafe(std::move(hook))); }
    Builder stack_size(std::size_t bytes) && { return std::move(stack_size(bytes)); }

private:
    friend class RuntimeBase;

    detail::Recipe recipe_;
};

}  // namespace sluice
