// What all real ports share: a non-blocking descriptor in the runtime's poller, and a thread for the few calls that
// have no non-blocking form.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include <sluice/host_ports.hpp>

#include "devices/closing.hpp"
#include "devices/port_access.hpp"
#include "poller.hpp"
#include "worker_thread.hpp"

namespace sluice::detail {

class HostExecutor;

// The executor of a production runtime, or null in a simulation.
HostExecutor* host_of(Scope& scope);

class Wire : public Watcher, public PortMedium {
public:
    // `address` begins every reason that the port is given.
    explicit Wire(std::string address) : address_(std::move(address)) {}

    void open(Scope& scope);
    // `given_up` says that nobody counts on the last write any more.
    void close(bool given_up) noexcept;
    virtual std::size_t transmit(std::string_view bytes);
    void ready(std::uint32_t events) override;

    WiredPort* port = nullptr;

protected:
    // It ends in `established` or `fail`, now or later.
    virtual void dial() = 0;
    // Gives what is left to do, or null.
    virtual std::unique_ptr<ClosingDescriptor> hang_up(Descriptor descriptor, bool given_up) noexcept = 0;
    virtual ssize_t write_some(std::string_view bytes) = 0;

    // Reads once, and gives whether there may be more.
    virtual bool receive();

    // The other end will send no more.
    virtual void end_of_input() { fail(std::string{closed_by_peer}); }

    // Runs `work` on the port's thread and `then` on the runtime's, unless the port is closed before each.
    void off_the_loop(WorkerThread::Work work, WorkerThread::Work then);
    // Null until `off_the_loop` has made it.
    [[nodiscard]] const std::shared_ptr<WorkerThread>& thread() const { return thread_; }

    // False, with errno set, if the poller cannot take it.
    [[nodiscard]] bool adopt(Descriptor descriptor, std::uint32_t events);
    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    Descriptor let_go();

    // Of the runtime that last opened it.
    [[nodiscard]] Services& services() const;

    void established();
    void stop_reading();
    void watch_for(bool room);
    [[nodiscard]] std::span<char> read_buffer() const;
    void fail(const std::string& why);
    void fail(int error) { fail(std::system_category().message(error)); }

private:
    std::string address_;
    HostExecutor* host_ = nullptr;  // a connection ends with its boot, so this outlives it
    Descriptor descriptor_;
    bool wants_room_ = false;
    bool reads_ = true;
    std::shared_ptr<std::atomic<bool>> wanted_;  // tells work on the port's thread whether it is still wanted
    std::shared_ptr<WorkerThread> thread_;
};

}  // namespace sluice::detail
