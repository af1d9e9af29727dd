// The bytes of a snapshot, as docs/formats.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format.hpp"

namespace sluice::detail {

inline constexpr std::uint64_t largest_snapshot = 0xffffffffU;  // a frame's length has four bytes

struct SnapshotBody {
    struct Kept {
        Position at;
        bool family_cut = false;
        bool unanswered = false;
        std::string_view body;
    };
    struct Undoable {
        Position at;
        Position original;
        std::string_view inverse;  // an entry's body
    };
    struct Redoable {
        Position at;  // of the undo
        Position subject;
        Position original;
    };

    Position last;
    Position horizon;           // every later entry is kept
    std::uint64_t version = 0;  // of the state
    std::string_view shape;
    std::string_view state;
    std::vector<TypeDefinition> thinned{};  // the types that have lost entries, without their shapes
    std::vector<Kept> entries{};
    std::vector<Undoable> done{};
    std::vector<Redoable> undone{};
};

std::string snapshot_bytes(const SnapshotBody& snapshot);

// Nothing if the bytes are no snapshot, or its positions do not agree with each other.
std::optional<SnapshotBody> parse_snapshot(std::string_view bytes);

}  // namespace sluice::detail
