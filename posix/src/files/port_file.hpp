// What terminals and sockets share: a simulated link, which is disconnected when the last descriptor closes.
#pragma once

#include <algorithm>

#include "devices/port_access.hpp"
#include "file.hpp"
#include "process.hpp"

namespace sluice::posix {

class PortFile : public File {
public:
    using File::File;
    ~PortFile() override { let_go(); }

protected:
    // False if someone else has it.
    bool begin_connecting(Thread& caller, Link& link) {
        if (link.connected() || detail::PortAccess::is_opening(link)) {
            return false;
        }
        link_ = &link;
        detail::PortAccess::set_watchers(link, &caller.process.file_changes);
        detail::PortAccess::open_now(link, caller.scope());
        return true;
    }

    void let_go() {
        if (link_ != nullptr) {
            link_->disconnect();
            detail::PortAccess::set_watchers(*std::exchange(link_, nullptr), nullptr);
        }
    }

    [[nodiscard]] Link* link() const { return link_; }
    [[nodiscard]] bool is_opening() const { return link_ != nullptr && detail::PortAccess::is_opening(*link_); }

    // As a UART's FIFO does, a serial line wakes a reader after a few bytes or at the end of a burst.
    [[nodiscard]] std::string_view unread() const {
        constexpr std::size_t fifo = 16;
        const detail::ReceiveBuffer& input = detail::PortAccess::input(*link_);
        if (link_->connected()) {
            detail::PortAccess::medium(*link_).catch_up();
            detail::PortAccess::medium(*link_).await_frame(Framing::fixed(input.unread().size() + fifo));
        }
        return input.unread();
    }

    // POSIX lets a read give fewer bytes than there are, so that is a recorded choice. It gives at least `least`.
    std::string take(Thread& caller, std::size_t most, std::size_t least = 1) const {
        constexpr std::uint64_t one_in = 16;
        most = std::min(most, detail::PortAccess::input(*link_).unread().size());
        if (most > least && caller.choose(one_in, "whether a read is short") == one_in - 1) {
            most = least + caller.choose(most - least, "how short a read is");
        }
        return detail::PortAccess::read_now(*link_, Framing::fixed(1), most);
    }

private:
    Link* link_ = nullptr;
};

}  // namespace sluice::posix
