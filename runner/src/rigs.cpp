#include "rigs.hpp"

#include <fmt/format.h>

#include <sluice/name.hpp>

#include "inputs.hpp"

namespace sluice::runner {
namespace {

constexpr std::size_t largest_rig_in_mib = 1;
constexpr std::string_view file_label = ", rig file ";
constexpr std::string_view program_label = ", its program ";

constinit const RigSupport* rig_support = nullptr;

struct RigInUse {
    std::optional<Scenario> scenario;
    std::string identity;
};

RigInUse& the_rig() {
    static RigInUse rig;
    return rig;
}

auto with_rig_file(const std::string& path, const auto& work) {
    if (rig_support == nullptr) {
        throw CommandError{
            "this program cannot run rigs: use the `sluice` program, or link sluice-rig and include "
            "<sluice/rig.hpp>, on x86-64"};
    }
    try {
        return work(read_small_file(path, largest_rig_in_mib));
    } catch (const ScriptError& error) {
        throw CommandError{path + ": " + error.what()};
    }
}

std::string_view checksum_after(std::string_view label, std::string_view identity) {
    const std::size_t at = identity.find(label);
    return at != std::string_view::npos ? identity.substr(at + label.size(), 16) : "";
}

}  // namespace

void offer_rigs(const RigSupport& support) { rig_support = &support; }

void use_rig(Isolation& isolation) {
    if (isolation.rig_file.empty()) {
        return;
    }
    if (isolation.under_gdb) {
        isolation.in_process = true;
    }
    with_rig_file(isolation.rig_file, [&](const std::string& text) {
        LoadedRig rig = rig_support->load(isolation, text);
        the_rig() = {std::move(rig.scenario), fmt::format("{}{:016x}{}{:016x}", file_label, Name{text}.hash(),
                                                          program_label, checksum_of(rig.program_files))};
    });
}

const Scenario* rig_in_use() { return the_rig().scenario ? &*the_rig().scenario : nullptr; }

const std::string& rig_identity() { return the_rig().identity; }

bool is_of_a_rig(const TraceHeader& recorded) { return recorded.build.contains(file_label); }

void require_same_kind(const TraceHeader& recorded, const std::string& path) {
    if (const bool needs_a_rig = is_of_a_rig(recorded); needs_a_rig != (rig_in_use() != nullptr)) {
        throw CommandError{path + (needs_a_rig ? ": it is the trace of a rig, and a trace never chooses what is "
                                                 "executed, so name the rig's file with --rig"
                                               : ": it is not the trace of a rig, so leave out --rig")};
    }
}

std::vector<std::string> changes_to_rig(const TraceHeader& recorded) {
    std::vector<std::string> changes;
    for (const auto& [label, what] : {std::pair{file_label, "The rig file"}, {program_label, "The rig's program"}}) {
        if (checksum_after(label, recorded.build) != checksum_after(label, rig_identity())) {
            changes.push_back(std::string{what} + " has changed since this trace was recorded.");
        }
    }
    return changes;
}

Exit execute(const ServeCommand& command) {
    return with_rig_file(command.rig_file, [&](const std::string& text) { return rig_support->serve(command, text); });
}

}  // namespace sluice::runner
