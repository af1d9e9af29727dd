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

void embed(sluice::Runtime& runtime) {
#include "production-2.inc"
#include "production-3.inc"
}

}  // namespace manual::production
