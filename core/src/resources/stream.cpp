// Declaring streams, and the part of a stream that does not depend on its rows' type.
#include <sluice/stream.hpp>

#include "kernel/services.hpp"
#include "spill.hpp"

namespace sluice::detail {

struct StreamRegistry {
    std::vector<std::shared_ptr<StreamCore>> all;
};

namespace {

// Handles may keep the registry alive, so this object tells it when the boot ends.
struct BootStreams {
    BootStreams() = default;
    BootStreams(const BootStreams&) = delete;
    BootStreams& operator=(const BootStreams&) = delete;
    ~BootStreams() {
        for (const auto& stream : registry->all) {
            stream->orphan();
        }
    }

    std::shared_ptr<StreamRegistry> registry = std::make_shared<StreamRegistry>();
};

// Why the stream cannot be declared, or empty if it can.
std::string objection_to(const StreamPlan& plan, const StreamRegistry& registry) {
    const std::string title = "the stream '" + plan.id + "'";
    if (plan.id.empty()) {
        return "the stream of " + std::string{plan.type_name} + " has an empty id (\"\"): give it one";
    }
    if (plan.window < 1) {
        return title + " has a window of " + std::to_string(plan.window) + " rows: give it at least 1";
    }
    if (plan.spills && !plan.storage) {
        return title + " spills to a null storage: give it one";
    }
    if (plan.spills && plan.spill_limit < 1) {
        return title + " has a spill limit of " + std::to_string(plan.spill_limit) + " bytes: give it a positive one";
    }
    for (const auto& earlier : registry.all) {
        if (earlier->name() == plan.id) {
            return "the stream id '" + plan.id + "' is a duplicate: ids must differ across all declared catalogs";
        }
        if (earlier->type == plan.type) {
            return "the streams '" + std::string{earlier->name().text()} + "' and '" + plan.id + "' both carry " +
                   std::string{plan.type_name} + ": give each a row type of its own";
        }
    }
    return {};
}

}  // namespace

Result<std::shared_ptr<StreamRegistry>, BootError> install_streams(Services& services,
                                                                   const std::vector<StreamPlan>& plans) {
    std::shared_ptr<StreamRegistry> registry = services.boot_objects.one<BootStreams>().registry;
    for (const StreamPlan& plan : plans) {
        if (std::string objection = objection_to(plan, *registry); !objection.empty()) {
            return refuse_boot(std::move(objection));
        }
        SLUICE_TRY(registry->all.emplace_back(plan.make(plan))->open(services, plan));
    }
    return registry;
}

std::shared_ptr<StreamCore> stream_in(const StreamRegistry* registry, const void* type, std::string_view type_name) {
    if (registry != nullptr) {
        for (const auto& stream : registry->all) {
            if (stream->type == type) {
                return stream;
            }
        }
    }
    const std::string name{type_name};
    throw Misuse("no stream here carries " + name + ": declare sluice::streams(&Resources::member, sluice::stream<" +
                 name + ">(id, window))");
}

void throw_empty_read(const Name& stream) {
    throw Misuse("a read of the stream '" + std::string{stream.text()} + "' asked for no rows: ask for at least 1");
}

StreamCore::StreamCore(const StreamPlan& plan)
    : SyncObject("stream", plan.id),
      type(plan.type),
      window(static_cast<std::uint64_t>(plan.window)),
      demand("the demand for " + plan.id) {}

StreamCore::~StreamCore() = default;

Result<void, BootError> StreamCore::open(Services& its_services, const StreamPlan& plan) {
    bind(its_services);
    if (plan.spills) {
        spill_ = std::make_unique<Spill>(its_services, plan, places);
        if (const Stored<void> opened = spill_->open(); !opened) {
            return refuse_boot("the stream '" + plan.id + "' cannot spill to '" + std::string{plan.storage->name()} +
                               "': " + opened.error().message);
        }
    }
    return {};
}

void StreamCore::orphan() {
    retire(readers);
    spill_.reset();
}

Instant StreamCore::now() { return services()->now(); }

void StreamCore::spill(std::uint64_t number, std::string_view bytes) { spill_->add(number, bytes); }

std::uint64_t StreamCore::kept_from(std::uint64_t number) const {
    if (number >= first) {
        return number;
    }
    return spill_ ? spill_->kept_from(number).value_or(first) : first;
}

Result<SpilledRows> StreamCore::fetch(Scope& scope, std::uint64_t number) { return spill_->fetch(scope, number); }

}  // namespace sluice::detail
