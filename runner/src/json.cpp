#include "json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "inputs.hpp"
#include "text/printable.hpp"
#include "text/tallies.hpp"

namespace sluice::runner {
namespace {

using Json = nlohmann::json;

constexpr std::string_view report_format = "sluice-campaign-1";
constexpr std::size_t largest_report_in_mib = 64;
constexpr int deepest_report = 16;

std::string_view spelling(Verdict verdict) { return to_string(verdict); }
std::string_view spelling(Strategy strategy) { return to_string(strategy); }
std::string_view spelling(Tally::Kind kind) { return detail::tally_kind_name(kind); }

struct Hex {
    std::uint64_t& number;
};

// Each record lists its fields once, for both directions. Reports of release 0.1.0 lack those that are `optional`.

void fields(TraceHeader& header, auto& field) {
    field("scenario", header.scenario)("seed", header.seed)("options", header.options)("script", header.script);
    field("build", header.build)("simulated", header.simulated);
}

void fields(Tally& tally, auto& field) {
    field("kind", tally.kind)("name", tally.name)("seen", tally.seen)("hit", tally.hit);
    field.optional("cause", tally.cause);
}

void fields(Report& report, auto& field) {
    Hex digest{report.digest};
    field("verdict", report.verdict)("property", report.property)("message", report.message)("digest", digest);
    field("choices", report.choices)("faults", report.faults)("steps", report.steps)("elapsed_ns", report.elapsed);
    field("tallies", report.tallies)("simulated", report.simulated);
    field.optional("exercised", report.exercised).optional("crash", report.crash);
}

void fields(CampaignPlan& plan, auto& field) {
    SimulationOptions& options = plan.options;
    field("scenarios", plan.scenarios)("first_seed", options.seed)("strategy", options.strategy);
    field("step_limit", options.step_limit)("script", options.script)("runs", plan.runs);
    field("extra_lane_width", options.extra_lane_width);
    field("time_limit_ns", plan.time_limit)("fail_fast", plan.fail_fast)("require_coverage", plan.require_coverage);
    field("shrink_runs", plan.shrink_runs)("shard", plan.shard.index)("shards", plan.shard.count)("build", plan.build);
    field.optional("max_steps", options.max_steps).optional("search", plan.search).optional("guided", plan.guided);
}

void fields(LongTime& time, auto& field) { field("seconds", time.seconds)("nanoseconds", time.nanoseconds); }

void fields(ScenarioResults& scenario, auto& field) {
    field("name", scenario.name)("runs", scenario.runs)("failed", scenario.failed);
    field("simulated_time", scenario.simulated)("seconds", scenario.seconds)("tallies", scenario.tallies);
    Hex digest{scenario.digest};
    field.optional("exercised", scenario.exercised)
        .optional("cut_short", scenario.cut_short)
        .optional("digest", digest);
}

void fields(Failure& failure, auto& field) {
    fields(failure.report, field);
    field("scenario", failure.scenario)("count", failure.count)("seed", failure.seed)("found", failure.found);
    field("trace_file", failure.trace_file)("timeline_file", failure.timeline_file);
    field("lead_up", failure.lead_up)("output", failure.output)("replay", failure.replay);
    field.optional("guided_run", failure.guided_run);
}

void fields(Nondeterminism& found, auto& field) {
    field("scenario", found.scenario)("seed", found.seed)("message", found.message)("detail", found.detail);
}

void fields(Search& search, auto& field) {
    field("scenario", search.scenario)("coverage", search.coverage)("finished", search.finished);
    field("complete", search.complete)("interleavings", search.interleavings);
}

void fields(Growth::Row& row, auto& field) {
    field("run", row.run)("sometimes", row.sometimes)("states", row.states)("faults", row.faults)("code", row.code);
}

void fields(Growth& growth, auto& field) {
    field("scenario", growth.scenario)("shard", growth.shard)("runs", growth.runs)("stored", growth.stored);
    field("added", growth.added)("full", growth.is_full)("reached", growth.rows);
}

void fields(Results& results, auto& field) {
    field("plan", results.plan)("scenarios", results.scenarios)("failures", results.failures);
    field("nondeterministic", results.nondeterministic)("unfinished", results.unfinished);
    field("seconds", results.seconds)("workers", results.workers)("searches", results.searches);
    field.optional("guided", results.growth);
}

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

template <class T>
concept JsonValue =
    std::is_arithmetic_v<T> || std::same_as<T, std::string> || std::same_as<T, std::map<std::string, std::string>>;

struct FieldWriter {
    Json object = Json::object();

    template <class T>
    static Json encode(const T& value) {
        if constexpr (JsonValue<T>) {
            return value;
        } else if constexpr (std::is_enum_v<T>) {
            return spelling(value);
        } else if constexpr (std::same_as<T, Duration>) {
            return value.count();
        } else if constexpr (std::same_as<T, Hex>) {
            return fmt::format("{:016x}", value.number);
        } else if constexpr (is_list<T>) {
            Json list = Json::array();
            for (const auto& each : value) {
                list.push_back(encode(each));
            }
            return list;
        } else {
            FieldWriter writer;
            fields(const_cast<T&>(value), writer);  // a writer only reads
            return std::move(writer.object);
        }
    }

    FieldWriter& operator()(const char* key, const auto& value) {
        object[key] = encode(value);
        return *this;
    }

    // It is left out where it is empty or zero.
    template <class T>
    FieldWriter& optional(const char* key, const T& value) {
        return value == T{} ? *this : (*this)(key, value);
    }
    template <class T>
    FieldWriter& optional(const char* key, const std::vector<T>& list) {
        return list.empty() ? *this : (*this)(key, list);
    }
    FieldWriter& optional(const char* key, const Hex& value) { return value.number == 0 ? *this : (*this)(key, value); }
};

struct FieldReader {
    const Json& object;

    template <class Enum>
    static Enum enumerator(const std::string& name) {
        for (int number = 0; number <= std::numeric_limits<std::uint8_t>::max() && name != "unknown"; ++number) {
            if (const Enum value{static_cast<std::uint8_t>(number)}; spelling(value) == name) {
                return value;
            }
        }
        throw std::invalid_argument{fmt::format("this version does not know \"{}\"", name)};
    }

    template <class T>
    static void decode(const Json& json, T& value) {
        if constexpr (JsonValue<T>) {
            if (std::unsigned_integral<T> && !std::same_as<T, bool> && !json.is_number_unsigned()) {
                throw std::invalid_argument{"a count is not a whole number"};
            }
            json.get_to(value);
        } else if constexpr (std::same_as<T, Strategy>) {
            value = strategy_named(json.get<std::string>()).value();
        } else if constexpr (std::is_enum_v<T>) {
            value = enumerator<T>(json.get<std::string>());
        } else if constexpr (std::same_as<T, Duration>) {
            value = Duration{json.get<std::int64_t>()};
        } else if constexpr (std::same_as<T, Hex>) {
            value.number = std::stoull(json.get<std::string>(), nullptr, 16);
        } else if constexpr (is_list<T>) {
            for (const Json& each : json.get_ref<const Json::array_t&>()) {
                decode(each, value.emplace_back());
            }
        } else {
            FieldReader reader{json};
            fields(value, reader);
        }
    }

    FieldReader& operator()(const char* key, auto& value) {
        decode(object.at(key), value);
        return *this;
    }

    FieldReader& optional(const char* key, auto& value) { return object.contains(key) ? (*this)(key, value) : *this; }
};

// JSON holds only Unicode, so text that is not UTF-8 goes in its printable form.
void make_text_valid(Json& json) {
    if (json.is_string()) {
        try {
            static_cast<void>(json.dump());
        } catch (const Json::type_error&) {
            json = printable_lines(json.get<std::string>());
        }
    } else if (json.is_structured()) {
        for (Json& each : json) {
            make_text_valid(each);
        }
    }
}

std::string dumped(Json json, const Fields& more = {}) {
    for (const auto& [key, value] : more) {
        json[key] = std::visit([](const auto& held) { return Json(held); }, value);
    }
    make_text_valid(json);
    return json.dump(-1, ' ', true) + "\n";
}

Json run_object(const RunRecord& run) {
    Json json = FieldWriter::encode(run.report);
    json["scenario"] = run.header.scenario;
    json["seed"] = run.header.seed;
    for (const auto& [key, value] : run.more) {
        json[key] = std::visit([](const auto& held) { return Json(held); }, value);
    }
    return json;
}

}  // namespace

template <class T>
std::string pack(const T& value) {
    std::string bytes;
    Json::to_cbor(FieldWriter::encode(value), bytes);
    return bytes;
}

template <class T>
T unpack(std::string_view bytes) {
    T value;
    FieldReader::decode(Json::from_cbor(bytes), value);
    return value;
}

template std::string pack(const TraceHeader&);
template std::string pack(const Report&);
template std::string pack(const CampaignPlan&);
template std::string pack(const Results&);
template TraceHeader unpack(std::string_view);
template Report unpack(std::string_view);
template Results unpack(std::string_view);

std::string json_text(const Fields& fields) { return dumped(Json::object(), fields); }

std::string json_text(const RunRecord& run) { return dumped(run_object(run)); }

std::string json_text(const RunRecord& worst, std::span<const RunRecord> all) {
    Json json = run_object(worst);
    for (const RunRecord& run : all) {
        json["traces"].push_back(run_object(run));
    }
    return dumped(std::move(json));
}

std::string json_text(const Nondeterminism& found) {
    return dumped(FieldWriter::encode(found), {{"verdict", "nondeterministic"}, {"simulated", true}});
}

std::string json_text(const Results& results) {
    Json json = FieldWriter::encode(results);
    json["format"] = report_format;
    json["simulated"] = true;
    json["passed"] = results.exit() == Exit::Passed;
    json["runs"] = results.runs();
    json["failed_runs"] = results.failed_runs();
    json["runs_per_second"] = results.runs_a_second();
    json["simulated_time"] = FieldWriter::encode(results.simulated());
    json["faults"] = FieldWriter::encode(results.faults());
    for (std::size_t at = 0; at < results.failures.size(); ++at) {
        const Failure& failure = results.failures[at];
        json["failures"][at]["trace"] = failure.path_of(failure.trace_file);
    }
    json["unreached"] = json["uncovered"] = Json::array();
    for (const ScenarioResults& scenario : results.scenarios) {
        for (const Tally& tally : unreached(scenario)) {
            json["unreached"].push_back(FieldWriter::encode(tally));
            json["unreached"].back()["scenario"] = scenario.name;
        }
        for (const Tally& gap : detail::coverage_gaps(scenario.exercised)) {
            json["uncovered"].push_back(FieldWriter::encode(gap));
            json["uncovered"].back().update({{"scenario", scenario.name}, {"message", detail::describe_gap(gap)}});
        }
    }
    return dumped(std::move(json));
}

Results read_results(const std::string& path) {
    const std::string text = read_small_file(path, largest_report_in_mib);
    const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
        return depth <= deepest_report ? true : throw std::invalid_argument{"it is nested too deeply"};
    };
    try {
        const Json json = Json::parse(text, limit_depth);
        if (json.at("format").get<std::string>() != report_format) {
            throw std::invalid_argument{"it has another format, " + json.at("format").dump()};
        }
        Results results;
        FieldReader::decode(json, results);
        if (const Shard& shard = results.plan.shard; shard.index == 0 || shard.index > shard.count) {
            throw std::invalid_argument{"its shard is out of range"};
        }
        return results;
    } catch (const std::exception& error) {
        throw CommandError{fmt::format("{}: it is not a campaign's report that this version can read: {}", path,
                                       std::string_view{error.what()}.substr(0, 300))};
    }
}

}  // namespace sluice::runner
