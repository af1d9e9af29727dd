// A port whose other end is the test.
#pragma once

#include <algorithm>
#include <string>

#include "wire.hpp"

namespace sluice::testing {

struct Tap final : Port {
    Tap() : Port("tap") {}

    void open(Scope& /*scope*/) override {
        if (answers) {
            opened();
        }
    }
    void close() noexcept override { ++closings; }
    std::size_t transmit(std::string_view bytes) override {
        const std::size_t taken = std::min(room, bytes.size());
        room -= taken;
        sent += bytes.substr(0, taken);
        return taken;
    }

    using Port::arrived;
    using Port::lost;
    using Port::writable;

    bool answers = true;
    std::size_t room = 1000;
    std::string sent;
    int closings = 0;
};

}  // namespace sluice::testing
