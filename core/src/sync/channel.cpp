#include <sluice/channel.hpp>

#include <string>

namespace sluice::detail {

ChannelCore::ChannelCore(std::string_view name, std::int64_t its_capacity, WhenFull its_rule,
                         std::int64_t its_sample_every)
    : SyncObject("channel", name),
      capacity(static_cast<std::size_t>(its_capacity)),
      sample_every(its_sample_every),
      rule(its_rule) {
    if (its_capacity < 1 || sample_every < 1) {
        throw Misuse("the channel '" + std::string{name} + "' has a " +
                     (its_capacity < 1 ? "capacity of " + std::to_string(its_capacity)
                                       : "sample_every of " + std::to_string(sample_every)) +
                     ": give it at least 1");
    }
}

ChannelCore::Overflow ChannelCore::overflow() {
    if (rule == WhenFull::Wait) {
        return Overflow::Keep;
    }
    lose(1);
    if (rule == WhenFull::DropOldest || (rule == WhenFull::Sample && ++overflows == sample_every)) {
        overflows = 0;
        return Overflow::Displace;
    }
    return rule == WhenFull::Reject ? Overflow::Keep : Overflow::Drop;
}

}  // namespace sluice::detail
