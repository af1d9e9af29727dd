// The state behind a stream, for one boot.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/builder.hpp>
#include <sluice/detail/codec.hpp>
#include <sluice/storage.hpp>
#include <sluice/watch.hpp>

namespace sluice {

template <class T>
struct Row {
    std::uint64_t number = 0;  ///< counts the stream's rows from 0, in each boot
    Instant time;              ///< when it was published
    T value;
};

namespace detail {

class Spill;
class StreamCore;

struct StreamPlan {
    std::string id;
    std::int64_t window = 0;
    const void* type = nullptr;
    std::string_view type_name{};
    std::shared_ptr<StreamCore> (*make)(const StreamPlan& plan) = nullptr;
    bool spills = false;
    std::shared_ptr<Storage> storage{};
    std::int64_t spill_limit = 0;
};

// Rows with consecutive numbers, encoded one after the other.
struct SpilledRows {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::string bytes{};
};

class StreamCore : public SyncObject {
public:
    explicit StreamCore(const StreamPlan& plan);
    virtual ~StreamCore();

    Result<void, BootError> open(Services& its_services, const StreamPlan& plan);
    void orphan();

    [[nodiscard]] Instant now();
    void spill(std::uint64_t number, std::string_view bytes);
    // The number of the first row from `number` on that is still kept, or `next` if there is none.
    [[nodiscard]] std::uint64_t kept_from(std::uint64_t number) const;
    // Reads back the chunk of spilled rows that holds this row. If the read fails, those rows are dropped, and it gives
    // none.
    Result<SpilledRows> fetch(Scope& scope, std::uint64_t number);

    const void* type;
    std::uint64_t window;
    std::uint64_t first = 0;  // the number of the window's first row
    std::uint64_t next = 0;
    Watch<std::size_t> demand;
    WaitList readers;
    std::vector<const std::uint64_t*> places;  // for each subscription, the number of the row that it reads next

private:
    std::unique_ptr<Spill> spill_;
};

template <class T>
struct StreamState final : StreamCore {
    using StreamCore::StreamCore;

    std::deque<Row<T>> rows;
    // Set only if it spills, so that other streams can carry any type.
    std::string (*encode_row)(const Row<T>& row) = nullptr;
    std::deque<Row<T>> (*decode_rows)(const SpilledRows& spilled) = nullptr;
};

template <class T>
std::shared_ptr<StreamCore> make_stream(const StreamPlan& plan) {
    return std::make_shared<StreamState<T>>(plan);
}

template <class T>
std::shared_ptr<StreamCore> make_spilling_stream(const StreamPlan& plan) {
    auto state = std::make_shared<StreamState<T>>(plan);
    state->encode_row = [](const Row<T>& row) {
        std::string bytes = encode(row.time.time_since_epoch());
        put_value(bytes, row.value);
        return bytes;
    };
    state->decode_rows = [](const SpilledRows& spilled) {
        std::deque<Row<T>> rows;
        ByteReader in{spilled.bytes};
        while (rows.size() < spilled.count) {
            Duration time;
            get_value(in, time);
            rows.push_back({spilled.first + rows.size(), Instant{time}, T{}});
            get_value(in, rows.back().value);
        }
        return rows;
    };
    return state;
}

struct StreamRegistry;

Result<std::shared_ptr<StreamRegistry>, BootError> install_streams(Services& services,
                                                                   const std::vector<StreamPlan>& plans);
// Finds the stream that carries this type, or throws Misuse.
std::shared_ptr<StreamCore> stream_in(const StreamRegistry* registry, const void* type, std::string_view type_name);
[[noreturn]] void throw_empty_read(const Name& stream);

}  // namespace detail

}  // namespace sluice
