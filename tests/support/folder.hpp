// A folder of a test's own, which is removed with all that is in it.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace sluice::testing {

struct TemporaryFolder {
    TemporaryFolder() {
        if (::mkdtemp(path.data()) == nullptr) {
            throw std::system_error(errno, std::system_category(), path);
        }
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }

    [[nodiscard]] std::string operator/(const std::string& name) const { return path + "/" + name; }

    std::string path = std::filesystem::temp_directory_path() / "sluice-test-XXXXXX";
};

}  // namespace sluice::testing
