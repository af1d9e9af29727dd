#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "devices/port_settings.hpp"
#include "helper_process.hpp"
#include "wire.hpp"

namespace sluice {
namespace detail {
namespace {

// The port's thread sees each helper through to its end before it starts the next, so two never share the hardware.
class HelperWire final : public Wire {
public:
    HelperWire(const std::string& name, std::vector<std::string> command, const HelperSettings& settings)
        : Wire(command.empty() ? "" : command.front()), command_(std::move(command)), settings_(settings) {
        if (command_.empty() || command_.front().empty() ||
            std::ranges::any_of(command_, [](const std::string& word) { return word.contains('\0'); })) {
            throw Misuse("port '" + name + "' needs a program and its arguments, with no zero byte in them");
        }
        require_possible("port '" + name + "'", settings);
    }

private:
    [[nodiscard]] std::optional<Duration> helper_grace() const override { return settings_.grace; }

    void dial() override {
        helper_ = std::make_shared<HelperProcess>(command_, settings_.grace);
        off_the_loop([helper = helper_] { helper->start(); }, [this] { take_over(); });
        if (helper_) {
            thread()->give([helper = helper_] { helper->watch(); });
            off_the_loop([] {}, [this] { report_exit(); });
        }
    }

    void take_over() {
        if (!helper_->failure().empty()) {
            return fail(std::string{helper_->failure()});
        }
        if (!adopt(helper_->take_stream(), EPOLLIN)) {
            return fail(errno);
        }
        helper_started(services(), {std::string{port->name()}, command_});
        established();
    }

    void report_exit() {
        while (receive()) {  // its last words
        }
        if (helper_) {
            const DeviceError::Exit exit = helper_->end()->exit;
            PortAccess::exited(*port, command_.front() + ": " + describe(exit), exit);
        }
    }

    std::unique_ptr<ClosingDescriptor> hang_up(Descriptor /*stream*/, bool /*given_up*/) noexcept override {
        if (helper_) {
            helper_->dismiss();
            see_helper_out(services(), {std::string{port->name()}, command_}, std::exchange(helper_, nullptr),
                           settings_.grace);
        }
        return nullptr;
    }

    ssize_t write_some(std::string_view bytes) override {
        return send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }

    std::vector<std::string> command_;
    HelperSettings settings_;
    std::shared_ptr<HelperProcess> helper_;
};

}  // namespace
}  // namespace detail

HelperPort::HelperPort(const std::string& name, std::vector<std::string> command, const HelperSettings& settings)
    : WiredPort(name, std::make_unique<detail::HelperWire>(name, std::move(command), settings)) {}

}  // namespace sluice
