#include "inputs.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <memory>

#include "console.hpp"
#include "rigs.hpp"
#include "text/nearest.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

std::span<const Scenario> checked_scenarios() {
    if (rig_in_use() != nullptr) {
        return {rig_in_use(), 1};
    }
    const std::span<const Scenario> all = scenarios();
    if (const auto twice = std::ranges::adjacent_find(all, {}, &Scenario::name); twice != all.end()) {
        throw CommandError{fmt::format("two scenarios are named \"{}\": rename one", twice->name)};
    }
    return all;
}

// `list` shows names in their printable form, so that form is taken too.
bool is_named(const Scenario& scenario, const std::string& name) { return printable(scenario.name) == printable(name); }

bool matches_glob(const Scenario& scenario, const std::string& glob) {
    return is_named(scenario, glob) || ::fnmatch(glob.c_str(), scenario.name.c_str(), 0) == 0;
}

std::string suggest_scenarios(const std::string& typed) {
    if (rig_in_use() != nullptr) {
        return "; a rig is one scenario, so name none";
    }
    if (scenarios().empty()) {
        return "; this program has no SLUICE_SCENARIO (if they are in a static library, link all of it)";
    }
    // A glob or a lone topic is compared with the topics, and with the names.
    std::string stem = typed;
    std::erase_if(stem, [](char letter) { return letter == '*' || letter == '?'; });
    const auto topic_of = [](std::string_view name) { return name.substr(0, name.find('/')); };
    std::vector<std::string_view> names;
    std::vector<std::string_view> topics;
    for (const Scenario& scenario : scenarios()) {
        names.emplace_back(scenario.name);
        topics.push_back(topic_of(scenario.name));
    }
    std::vector<std::string> near;
    const auto offer = [&](std::string_view name) {
        if (near.size() < 4 && std::ranges::find(near, name) == near.end()) {
            near.emplace_back(name);
        }
    };
    for (const auto& name : detail::nearest(stem, names)) {
        offer(name);
    }
    for (const auto& topic : detail::nearest(topic_of(stem), topics)) {
        for (const std::string_view name : names) {
            if (topic_of(name) == topic) {
                offer(name);
            }
        }
    }
    std::string text;
    for (const std::string& name : near) {
        text += (text.empty() ? "; did you mean " : name == near.back() ? " or " : ", ") + name;
    }
    return text.empty() ? "; `" + own_command({"list"}) + "` shows them all" : text + "?";
}

void read_in_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rbe")};
    std::string piece(std::size_t{1} << 16U, '\0');
    while (file != nullptr && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
        take({piece.data(), std::fread(piece.data(), 1, piece.size(), file.get())});
    }
    if (file == nullptr || std::ferror(file.get()) != 0) {
        throw_errno("cannot read " + path);
    }
}

}  // namespace

const Scenario& scenario_named(const std::string& name) {
    for (const Scenario& scenario : checked_scenarios()) {
        if (is_named(scenario, name)) {
            return scenario;
        }
    }
    throw CommandError{fmt::format("no scenario is named \"{}\"{}", name, suggest_scenarios(name))};
}

std::vector<const Scenario*> scenarios_matching(const std::vector<std::string>& globs,
                                                const std::vector<std::string>& excluded) {
    const std::span<const Scenario> all = checked_scenarios();
    const std::vector<std::string> wanted = globs.empty() ? std::vector<std::string>{"*"} : globs;
    for (const std::string& glob : wanted) {
        if (std::ranges::none_of(all, [&](const Scenario& scenario) { return matches_glob(scenario, glob); })) {
            throw CommandError{fmt::format("no scenario matches \"{}\"{}", glob, suggest_scenarios(glob))};
        }
    }
    std::vector<const Scenario*> chosen;
    for (const Scenario& scenario : all) {
        const auto matches = [&](const std::string& glob) { return matches_glob(scenario, glob); };
        if (std::ranges::any_of(wanted, matches) && std::ranges::none_of(excluded, matches)) {
            chosen.push_back(&scenario);
        }
    }
    if (chosen.empty()) {
        throw CommandError{"--exclude leaves no scenario"};
    }
    return chosen;
}

const Scenario& scenario_of(const TraceHeader& header, const std::string& path) {
    if (!header.simulated) {
        throw CommandError{path + ": it was recorded in production, so it can be shown and exported, but not run"};
    }
    require_same_kind(header, path);
    try {
        return rig_in_use() != nullptr ? *rig_in_use() : scenario_named(header.scenario);
    } catch (const CommandError& error) {
        throw CommandError{path + ": " + error.what()};
    }
}

std::string read_small_file(const std::string& path, std::size_t limit_in_mib) {
    std::string text;
    read_in_pieces(path, [&](std::string_view piece) {
        text += piece;
        if (text.size() > limit_in_mib << 20U) {
            throw CommandError{fmt::format("{}: it is larger than the limit of {} MiB", path, limit_in_mib)};
        }
    });
    return text;
}

std::uint64_t checksum_of(const std::vector<std::string>& paths) {
    XXH64_hash_t sum = 0;
    for (const std::string& path : paths) {
        read_in_pieces(path,
                       [&](std::string_view piece) { sum = XXH3_64bits_withSeed(piece.data(), piece.size(), sum); });
    }
    return sum;
}

std::string build_identity() {
    static const std::string own =
        fmt::format("sluice {}, {}, program {:016x}", SLUICE_VERSION, SLUICE_COMPILER, checksum_of({"/proc/self/exe"}));
    return own + rig_identity();
}

}  // namespace sluice::runner
