// Follows bytes from a job to a device and back, and finds which faults touched them on the way.
#pragma once

#include "moments.hpp"

namespace sluice::detail::inline traces {

class WireCauses {
public:
    explicit WireCauses(Moments& moments) : moments_(moments) {}

    // `bytes` is the event's whole text.
    void add(std::uint64_t index, Moment& moment, std::string_view bytes);
    // The job has stopped waiting, as after a timeout or a cancel.
    void give_up(std::uint64_t index, Moment& moment);

    void forget(JobNumber job) { askers_.erase(job); }

private:
    // Bytes that have yet to get to the next place.
    struct Parcel {
        std::uint64_t index;
        std::string from;
        std::string bytes;
        std::uint64_t reply = no_event;  // of bytes that have arrived
    };

    struct Asker {
        std::uint64_t sent = no_event;
        bool has_read = false;
    };

    void sent(std::uint64_t index, Moment& moment, std::string_view bytes);
    void received(std::uint64_t index, Moment& moment, std::string_view bytes);
    void answered(std::uint64_t index, Moment& moment);
    void arrived(std::uint64_t index, Moment& moment, std::string_view bytes);
    void taken(std::uint64_t index, Moment& moment, std::string_view bytes);
    void note_reader(std::uint64_t index, Moment& moment);
    void give_up_all(Moment& fault);
    void note_trouble(std::uint64_t request);
    void fired(std::uint64_t index, Moment& moment);
    void strike(std::uint64_t fault, const std::string& where, bool is_a_reply, std::string_view bytes);
    void change_copies(std::uint64_t reply, std::string_view fault, std::uint64_t request);
    void strike_by_outage(std::uint64_t index, Moment& moment);
    [[nodiscard]] bool is_on(const std::string& device, const std::string& port) const;
    [[nodiscard]] Parcel* sender_of(const std::string& device, std::string_view bytes);

    Moments& moments_;
    std::vector<Parcel> sent_;
    std::vector<Parcel> replies_;
    std::vector<Parcel> unread_;
    std::map<JobNumber, Asker> askers_;
    std::map<std::string, std::string> ports_;            // by device
    std::map<std::uint64_t, std::uint64_t> receipts_;     // by the request's number
    std::map<std::string, std::uint64_t> last_receipts_;  // by device
    std::map<std::string, std::uint64_t> last_replies_;   // by device
    std::map<std::string, std::uint64_t> last_sends_;     // by port
    std::map<std::string, std::uint64_t> give_ups_;       // by port, since its last write
    std::map<std::string, std::uint64_t> last_reads_;     // by port
    std::map<std::uint64_t, std::uint64_t> faults_;       // by their place among those fired
    std::map<std::uint64_t, Instant> outages_;            // when each ends, by the index of its fault
    std::vector<std::uint64_t> troubled_;                 // requests that were struck or given up
    std::uint64_t fault_count_ = 0;
    std::uint64_t last_noise_ = no_event;
};

}  // namespace sluice::detail::inline traces
