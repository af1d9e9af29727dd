#include "digest.hpp"

namespace sluice::detail {

void Digest::add(const Event& event, const Caption& caption) {
    if (event.kind < EventKind::Overdue || event.kind > EventKind::FaultEnded) {
        add(event, EventTags{event},
            event.kind == EventKind::BodyEnded ? caption.name.hash() : hash_of(event.kind, caption));
    }
}

[[gnu::noinline]] std::uint64_t Digest::hash_without_addresses(const Caption& caption) {
    const std::optional<std::string> name = without_addresses(caption.name.text());
    const std::optional<std::string> text = without_addresses(caption.text);
    return hash_of({name ? Name{*name} : caption.name, text ? *text : caption.text});
}

}  // namespace sluice::detail
