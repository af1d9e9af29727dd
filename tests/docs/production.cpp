#include "context.hpp"

namespace manual::production {

using Serve = AnyJob<>;

#include "production-1.inc"

// The shape of Qt's classes, so that the tests need no Qt.
struct QSocketNotifier {
    enum Type { Read };

    void activated() {}

    int socket;
    Type type;
};

struct QObject {
    static void connect(QSocketNotifier* /*sender*/, void (QSocketNotifier::* /*signal*/)(),
                        const std::function<void()>& /*slot*/) {}
};

struct Frame {};

struct Camera {
    Frame expose(sluice::Duration /*length*/) { return {}; }
    void abort() {}
};

std::shared_ptr<Camera> open_camera() { return std::make_shared<Camera>(); }

sluice::DeviceResult<> embed(sluice::Runtime& runtime, sluice::Scope& scope) {
#include "production-2.inc"
#include "production-3.inc"
#include "production-4.inc"
#include "production-5.inc"
    return {};
}

}  // namespace manual::production
