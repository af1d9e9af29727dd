// Carries what a run has found out of the process that it was made in, for `--fork-each-run`.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <sluice/trace.hpp>

namespace sluice::detail {

// If set, it calls `work` in a copy of this process, and gives what that returned.
inline thread_local std::string (*call_in_copy)(const std::function<std::string()>& work) = nullptr;

// One call of `carry` packs values, and the same call on a parcel that is made from its bytes overwrites them.
class Parcel {
public:
    Parcel() = default;
    explicit Parcel(std::string packed) : bytes(std::move(packed)), unpacks_(true) {}

    void carry(auto&... values) { (carry_one(values), ...); }

    std::string bytes;

private:
    template <class Value>
    void carry_one(Value& value) {
        if constexpr (std::is_trivially_copyable_v<Value>) {
            carry_bytes(reinterpret_cast<char*>(&value), sizeof value);
        } else {
            value.carry_in(*this);
        }
    }

    template <class Element>
    void carry_one(std::vector<Element>& elements) {
        carry_size(elements);
        for (Element& element : elements) {
            carry_one(element);
        }
    }

    void carry_one(std::string& text) {
        carry_size(text);
        carry_bytes(text.data(), text.size());
    }

    void carry_one(Choice& choice) { carry(choice.key, choice.value, choice.label); }
    void carry_one(Tally& tally) { carry(tally.kind, tally.name, tally.seen, tally.hit, tally.cause); }

    void carry_one(Report& report) {
        auto& [verdict, property, message, digest, choices, faults, steps, elapsed, tallies, simulated, exercised,
               crash] = report;
        carry(verdict, property, message, digest, choices, faults, steps, elapsed, tallies, simulated, exercised,
              crash);
    }

    // It adds to the log that it unpacks into.
    void carry_one(EventLog& log) {
        std::size_t size = log.size();
        carry(size);
        for (std::size_t at = 0; at < size; ++at) {
            Event event = unpacks_ ? Event{} : log.event(at);
            std::string name{unpacks_ ? "" : log.caption(at).name.text()};
            std::string text{unpacks_ ? "" : log.caption(at).text};
            carry(event, name, text);
            if (unpacks_) {
                log.record(event, {name, text});
            }
        }
    }

    void carry_size(auto& container) {
        std::size_t size = container.size();
        carry(size);
        container.resize(size);
    }

    void carry_bytes(char* place, std::size_t size) {
        if (unpacks_) {
            taken_ += bytes.copy(place, size, taken_);
        } else {
            bytes.append(place, size);
        }
    }

    bool unpacks_ = false;
    std::size_t taken_ = 0;
};

}  // namespace sluice::detail
