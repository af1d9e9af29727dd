#include "listeners.hpp"

#include <map>

#include "devices/port_access.hpp"
#include "devices/port_settings.hpp"
#include "tcp_stream.hpp"

namespace sluice::detail {

namespace {

class SimAcceptedPort final : public Port, private TcpProgram, private PortMedium {
public:
    SimAcceptedPort(const std::string& name, std::shared_ptr<TcpStream> stream)
        : Port(name), stream_(std::move(stream)) {
        PortAccess::set_medium(*this, *this);
    }
    ~SimAcceptedPort() override { close(); }

private:
    void open(Scope& /*scope*/) override {
        if (!stream_) {
            return lost("only the client can make this connection again");
        }
        stream_->attach(TcpStream::End::Host, *this);
        opened();
    }

    void close() noexcept override {
        if (stream_) {
            std::exchange(stream_, nullptr)->close(TcpStream::End::Host);
        }
    }

    std::size_t transmit(std::string_view bytes) override { return stream_->write(TcpStream::End::Host, bytes); }

    [[nodiscard]] bool has_room() override { return stream_->has_room(TcpStream::End::Host); }
    void end_writing() override { stream_->end_writing(TcpStream::End::Host); }

    std::size_t read(std::string_view bytes) override {
        arrived(bytes);
        return bytes.size();
    }
    void input_ended() override { PortAccess::input_ended(*this); }
    void can_write() override { writable(); }
    void broken(std::string_view why) override { lost(why); }

    std::shared_ptr<TcpStream> stream_;
};

class SimListener final : public PortListener {
public:
    SimListener(SimExecutor& executor, const std::string& name) : PortListener(name), executor_(executor) {}
    ~SimListener() override { close(); }

    void enqueue(std::shared_ptr<TcpStream> stream) {
        waiting_.push_back(std::move(stream));
        client_waits();
        if (watchers != nullptr) {
            watchers->wake_all();
        }
    }

    [[nodiscard]] std::size_t waiting_clients() const { return waiting_.size(); }

    WaitList* watchers = nullptr;
    std::optional<TcpSettings> settings;  // unset while only clients have named it

private:
    Result<void, std::string> open(Scope& scope) override {
        if (&state_of(scope).run.kernel != &executor_.kernel) {
            return std::unexpected("it belongs to another simulation");
        }
        return {};
    }

    void shut() noexcept override {
        for (const auto& stream : std::exchange(waiting_, {})) {
            stream->abort(TcpStream::End::Host);
        }
    }

    Result<std::shared_ptr<Port>, std::string> take(const std::string& port_name) override {
        if (waiting_.empty()) {
            return nullptr;
        }
        auto port = std::make_shared<SimAcceptedPort>(port_name, std::move(waiting_.front()));
        waiting_.pop_front();
        return port;
    }

    SimExecutor& executor_;
    std::deque<std::shared_ptr<TcpStream>> waiting_;
};

class SimClient final : public SimulatedClient, private CableUser, private TcpProgram {
public:
    SimClient(SimExecutor& executor, const std::string& name, SimListener& its_listener)
        : listener(its_listener),
          cable_(executor, name),
          dialer_(cable_, [] { return true; }, [this](bool reached) { establish(reached); }) {
        cable_.user = this;
    }

    void connect() override {
        close();
        if (std::exchange(has_dialled_, true)) {
            cable_.injector.reconnecting(cable_);
        }
        dialer_.start();
    }

    [[nodiscard]] bool connected() const override { return current_ != nullptr; }

    void send(std::string_view bytes) override {
        cable_.executor.kernel.announce(EventKind::DeviceReplied, {cable_.label(), bytes});
        if (current_) {
            current_->write_all(TcpStream::End::Far, bytes);
        } else if (dialer_.is_dialling()) {
            early_ += bytes;
        }
        cable_.injector.message({.target = &cable_, .where = cable_.label(), .reply = bytes, .link = &cable_}, true);
    }

    [[nodiscard]] std::string take() override { return std::exchange(received_, {}); }

    void set_reading(bool reading) override {
        reading_ = reading;
        look_again();
    }

    void end_sending() override {
        current_ ? current_->end_writing(TcpStream::End::Far) : static_cast<void>(ends_early_ = true);
    }

    void close() override {
        if (const auto stream = let_go()) {
            stream->close(TcpStream::End::Far);
        }
    }

    void vanish() override {
        *is_there_ = false;
        is_there_ = std::make_shared<bool>(true);
        note("vanishes");
        if (const auto stream = let_go()) {
            stream->forget(TcpStream::End::Far);
        }
    }

    [[nodiscard]] bool has_dialled() const { return has_dialled_; }
    [[nodiscard]] std::uint64_t connections() const { return connections_; }

    SimListener& listener;

private:
    void note(std::string_view state) const { cable_.report(EventKind::DeviceState, state); }

    std::shared_ptr<TcpStream> let_go() {
        dialer_.cancel();
        early_.clear();
        ends_early_ = false;
        return std::exchange(current_, nullptr);
    }

    void establish(bool reached) {
        if (!reached || !listener.listening() || cable_.is_unplugged() ||
            cable_.injector.strike(FaultKind::RefuseConnect, {&cable_, cable_.label()})) {
            return broken(reached ? "the connection was refused" : tcp_timed_out);
        }
        note("connected");
        ++connections_;
        std::erase_if(streams_, [](const auto& stream) { return stream->is_over(); });
        current_ = streams_.emplace_back(std::make_shared<TcpStream>(cable_, listener.settings.value_or(TcpSettings{}),
                                                                     [there = is_there_] { return *there; }));
        current_->attach(TcpStream::End::Far, *this);
        current_->write_all(TcpStream::End::Far, std::exchange(early_, {}));
        if (std::exchange(ends_early_, false)) {
            end_sending();
        }
        listener.enqueue(current_);
    }

    void look_again() { std::ranges::for_each(streams_, &TcpStream::look_again); }

    std::size_t read(std::string_view bytes) override {
        if (!reading_) {
            return 0;
        }
        cable_.report(EventKind::DeviceReceived, bytes);
        received_ += bytes;
        return bytes.size();
    }

    void input_ended() override {
        note("disconnected: the application has closed it");
        close();
    }

    void broken(std::string_view why) override {
        note("disconnected: " + std::string{why});
        let_go();
    }

    void outage_changed(FaultKind /*kind*/, bool /*began*/) override { look_again(); }
    void unplugged() override { std::ranges::for_each(streams_, &TcpStream::cut); }

    void host_lost_power() override {
        for (const auto& stream : streams_) {
            stream->forget(TcpStream::End::Host);
        }
    }

    Cable cable_;
    TcpDialer dialer_;
    std::vector<std::shared_ptr<TcpStream>> streams_;
    std::shared_ptr<TcpStream> current_;
    std::shared_ptr<bool> is_there_ = std::make_shared<bool>(true);  // the machine that its streams were made on
    std::string early_;                                              // sent while it connects
    std::string received_;
    std::uint64_t connections_ = 0;
    bool ends_early_ = false;
    bool reading_ = true;
    bool has_dialled_ = false;
};

struct ListenerTable final : Extension {
    explicit ListenerTable(SimExecutor& its_executor) : executor(its_executor) {}

    SimListener& listener(std::string_view name) {
        if (name.empty()) {
            throw Misuse("a listener needs a name");
        }
        return listeners.try_emplace(std::string{name}, executor, std::string{name}).first->second;
    }

    // The clients of a misspelt listener are all refused, so every safety property would hold.
    void finish() override {
        for (const auto& [name, client] : clients) {
            const char* const cause = client.has_dialled()
                                          ? "no connect succeeded; the application has to listen() first"
                                          : "it never connects";
            executor.verdicts.report.exercised.push_back({Tally::Kind::Job, "the client '" + name + "'", 1,
                                                          client.connections(),
                                                          client.connections() == 0 ? cause : ""});
        }
        SeenNames::Names known;
        for (const auto& [name, one] : listeners) {
            if (one.settings) {
                known.insert(name);
            }
        }
        for (const auto& [name, one] : listeners) {
            if (!one.settings) {
                executor.verdicts.fail(
                    {.time = executor.now()}, Verdict::ScriptUnmet, name,
                    "a client names the listener '" + name + "', but there is none" + suggestion_for(name, known));
            }
        }
    }

    SimExecutor& executor;
    std::map<std::string, SimListener, std::less<>> listeners;
    std::map<std::string, SimClient, std::less<>> clients;
};

}  // namespace

PortListener& listener_named(SimExecutor& executor, std::string_view name, const TcpSettings& settings) {
    require_possible("the listener '" + std::string{name} + "'", settings);
    SimListener& listener = executor.extension<ListenerTable>().listener(name);
    if (listener.settings && settings.dead_after != listener.settings->dead_after &&
        settings.dead_after != TcpSettings{}.dead_after) {
        throw Misuse("the listener '" + std::string{name} + "' has other settings already: give them at its first use");
    }
    listener.settings = listener.settings.value_or(settings);
    return listener;
}

bool is_simulated(const PortListener& listener) { return dynamic_cast<const SimListener*>(&listener) != nullptr; }

std::size_t waiting_clients(const PortListener& listener) {
    return static_cast<const SimListener&>(listener).waiting_clients();
}

void set_watchers(PortListener& listener, WaitList* watchers) {
    static_cast<SimListener&>(listener).watchers = watchers;
}

SimulatedClient& client_named(SimExecutor& executor, std::string_view name, std::string_view listener) {
    auto& table = executor.extension<ListenerTable>();
    SimListener& wanted = table.listener(listener);
    const std::string key{name};
    if (name.empty() || &table.clients.try_emplace(key, executor, key, wanted).first->second.listener != &wanted) {
        throw Misuse("each client needs a name of its own, and '" + key + "' is empty or has another listener");
    }
    return table.clients.at(key);
}

}  // namespace sluice::detail
