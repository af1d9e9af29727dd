#include "digest.hpp"

#include <xxhash.h>

#include "text/varying.hpp"

namespace sluice::detail {

void Digest::add(const Event& event, const Caption& caption) {
    if (event.kind == EventKind::BodyEnded) {
        return add(event, EventTags{event}, caption.name.hash());
    }
    if (event.kind >= EventKind::Overdue && event.kind <= EventKind::FaultEnded) {
        return;
    }
    const auto masked = [&](std::string_view words) {
        return has_wire_bytes(event.kind) ? std::nullopt : without_addresses(words);
    };
    const std::optional<std::string> masked_name = masked(caption.name.text());
    const std::optional<std::string> masked_text = masked(caption.text);
    const std::uint64_t name = masked_name ? Name{*masked_name}.hash() : caption.name.hash();
    const std::string_view text = masked_text ? *masked_text : caption.text;
    add(event, EventTags{event}, text.empty() ? name : combine(name, XXH3_64bits(text.data(), text.size())));
}

}  // namespace sluice::detail
