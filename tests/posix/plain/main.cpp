// Usage: plain-program FOLDER
// Prints what each case notes, apart from those that need a peer. tests/rig/ runs it alone and in a rig.
#include <iostream>

#include "probe.hpp"

int main(int /*count*/, char** arguments) {
    for (const auto& [name, one] : plain::cases()) {
        plain::Probe probe{arguments[1]};
        if (!one.needs_peer) {
            one.code(probe);
        }
        for (const std::string& note : probe.notes) {
            std::cout << name << ": " << note << "\n";
        }
    }
}
