// Clocks, sleeps and timers.
#include <sys/timerfd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "calls.hpp"

namespace sluice::posix {

namespace {

// Programs take a time near zero for "unset" or "long ago", as they may on any machine that has booted.
constexpr Duration uptime = std::chrono::seconds{1000};

// The key of the one timer that `alarm` and `setitimer` share.
constexpr int alarm_timer = -1;

bool is_wall_clock(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

// The clocks of other threads and processes have negative ids.
bool counts_processor_time(clockid_t clock) {
    return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID || clock < 0;
}

bool can_only_be_read(clockid_t clock) {
    return clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_REALTIME_COARSE;
}

void check(const itimerspec* setting) {
    if (setting != nullptr) {
        checked(setting->it_value);
        checked(setting->it_interval);
    }
}

void arm(Process& process, SignalTimer& timer, Instant due) {
    timer.alarm.set(due, [&process, &timer, due] {
        if (timer.period > Duration{}) {
            const std::int64_t missed = (process.executor.now() - due) / timer.period;
            timer.unsent += missed + (timer.is_pending ? 1 : 0);
            arm(process, timer, due + (timer.period * (missed + 1)));
        }
        timer.is_pending = !process.ignores(timer.signal);
        process.signal(timer.signal, nullptr);
    });
}

class TimerFile final : public File {
public:
    TimerFile(Process& process, clockid_t its_clock, int its_flags)
        : File(O_RDWR | (its_flags & O_NONBLOCK)),
          clock(its_clock),
          process_(process),
          alarm_(process.executor.world, process.actor) {}

    [[nodiscard]] std::string title() const override { return "a timerfd"; }
    unsigned events() override { return process_.executor.now() >= next_ ? POLLIN : 0; }

    long read(Thread& /*caller*/, std::span<char> into, Envelope& /*envelope*/) override {
        std::uint64_t count = 1;
        if (into.size() < sizeof count || events() == 0) {
            return into.size() < sizeof count ? -EINVAL : -EAGAIN;
        }
        count += period_ > Duration{} ? (process_.executor.now() - next_) / period_ : 0;
        set(period_ > Duration{} ? next_ + (period_ * count) : Instant::max(), period_);
        std::memcpy(into.data(), &count, sizeof count);
        return sizeof count;
    }

    void set(Instant next, Duration period) {
        next_ = next;
        period_ = period;
        ++times_emptied;
        alarm_.set(next, [this] { process_.machine.file_changes.wake_all(); });
    }

    [[nodiscard]] itimerspec setting() const {
        const Duration late = process_.executor.now() - next_;
        const Duration left = next_ == Instant::max() || (late >= Duration{} && period_ == Duration{}) ? Duration{}
                              : late < Duration{} ? next_ - process_.executor.now()
                                                  : period_ - (late - (period_ * (late / period_)));
        return {.it_interval = timespec_of(period_), .it_value = timespec_of(left)};
    }

    const clockid_t clock;

private:
    Process& process_;
    detail::World::Alarm alarm_;
    Instant next_ = Instant::max();
    Duration period_{};
};

}  // namespace

timespec checked(const timespec& time) {
    if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= nanoseconds_a_second) {
        throw BadTime{};
    }
    return time;
}

Limit Calls::limit_at(clockid_t clock, const timespec* time) const {
    Limit limit;
    const Duration shown = time != nullptr ? length_of(*time) : Duration::max();
    if (shown == Duration::max()) {
        return limit;
    }
    if (is_wall_clock(clock)) {
        limit.on_wall_clock = shown;
    } else {
        limit.at = Instant{shown - uptime};
    }
    return limit;
}

Instant Calls::first_expiry(clockid_t clock, bool is_absolute, const timespec& time) const {
    return length_of(time) == Duration{} ? Instant::max()
           : is_absolute                 ? thread_.instant_of(limit_at(clock, &time))
                                         : now() + length_of(time);
}

long Calls::clock_gettime(clockid_t clock, timespec& time) {
    if (clock > CLOCK_TAI) {
        return -EINVAL;
    }
    thread_.note_poll();
    // Once start-up is over, each reading costs a little, so that no difference of two is zero.
    process_.time_spun += Duration{process_.before_request ? 0 : 1};
    time = timespec_of(counts_processor_time(clock) ? process_.time_spun
                       : is_wall_clock(clock)       ? process_.executor.wall_time().since_1970
                                                    : now().time_since_epoch() + uptime);
    return 0;
}

long Calls::clock_nanosleep(clockid_t clock, int flags, const timespec& time, timespec* left) {
    if (can_only_be_read(clock)) {
        return -ENOTSUP;
    }
    if (counts_processor_time(clock)) {
        process_.refuse(thread_, "clock_nanosleep on the time that it has used the processor");
    }
    checked(time);
    const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
    const Limit until = is_absolute ? limit_at(clock, &time) : now() + length_of(time);
    if (thread_.has_passed(until)) {
        thread_.yield();
    }
    while (!thread_.has_passed(until)) {
        if (thread_.wait({.what = "a sleep to end", .until = until, .is_a_sleep = true}) == Woke::ByASignal) {
            if (left != nullptr && !is_absolute) {
                *left = timespec_of(std::max(until.at - now(), Duration{}));
            }
            return -EINTR;
        }
    }
    return 0;
}

long Calls::timer_create(clockid_t clock, const sigevent* event, int& id) {
    if (event != nullptr &&
        (event->sigev_notify != SIGEV_SIGNAL || event->sigev_signo < 1 || event->sigev_signo > 64)) {
        process_.refuse(thread_, "timer_create with anything but a signal to the process");
    }
    if (can_only_be_read(clock)) {
        return -ENOTSUP;
    }
    if (counts_processor_time(clock)) {
        process_.refuse(thread_, "timer_create on the time that it has used the processor");
    }
    id = process_.timers.empty() ? 0 : process_.timers.rbegin()->first + 1;
    process_.timers.try_emplace(id, process_, event != nullptr ? event->sigev_signo : SIGALRM, clock)
        .first->second.value = event != nullptr ? reinterpret_cast<long>(event->sigev_value.sival_ptr) : id;
    return 0;
}

long Calls::timer_settime(int id, int flags, const itimerspec* wanted, itimerspec* old) {
    check(wanted);
    const auto found = process_.timers.find(id);
    if (found == process_.timers.end()) {
        return -EINVAL;
    }
    SignalTimer& timer = found->second;
    if (const Instant due = timer.alarm.due(); old != nullptr) {
        *old = {timespec_of(timer.period), timespec_of(due != Instant::max() ? due - now() : Duration{})};
    }
    if (wanted != nullptr) {
        timer.period = length_of(wanted->it_interval);
        timer.unsent = timer.overrun = 0;
        arm(process_, timer, first_expiry(timer.clock, (flags & TIMER_ABSTIME) != 0, wanted->it_value));
    }
    return 0;
}

long Calls::setitimer(int which, const itimerval* wanted, itimerval* old) {
    if (which != ITIMER_REAL) {
        process_.refuse(thread_, "setitimer on the time that it has used the processor");
    }
    process_.timers.try_emplace(alarm_timer, process_, SIGALRM, CLOCK_MONOTONIC);
    const itimerval given = wanted != nullptr ? *wanted : itimerval{};
    const itimerspec setting{timespec_of(given.it_interval), timespec_of(given.it_value)};
    itimerspec before{};
    const long outcome = timer_settime(alarm_timer, 0, wanted != nullptr ? &setting : nullptr, &before);
    if (old != nullptr) {
        *old = {timeval_of(length_of(before.it_interval)), timeval_of(length_of(before.it_value))};
    }
    return outcome;
}

long Calls::alarm(unsigned seconds) {
    const itimerval wanted{{}, {seconds, 0}};
    itimerval old{};
    setitimer(ITIMER_REAL, &wanted, &old);
    const Duration left = length_of(old.it_value);
    return left == Duration{} ? 0 : std::max<long>(std::chrono::round<std::chrono::seconds>(left).count(), 1);
}

long Calls::timerfd_create(clockid_t clock, int flags) {
    if (can_only_be_read(clock) || counts_processor_time(clock) || clock >= CLOCK_TAI) {
        return -EINVAL;
    }
    return process_.add_file(std::make_shared<TimerFile>(process_, clock, flags), flags);
}

long Calls::timerfd_settime(int descriptor, int flags, const itimerspec* wanted, itimerspec* old) {
    check(wanted);
    const auto timer = std::dynamic_pointer_cast<TimerFile>(file(descriptor));
    if (!timer) {
        return file(descriptor) ? -EINVAL : -EBADF;
    }
    if (old != nullptr) {
        *old = timer->setting();
    }
    if (wanted != nullptr) {
        timer->set(first_expiry(timer->clock, (flags & TFD_TIMER_ABSTIME) != 0, wanted->it_value),
                   length_of(wanted->it_interval));
    }
    return 0;
}

}  // namespace sluice::posix
