// A new folder for one case, which is removed with all that is in it.
#pragma once

#include <cstdlib>
#include <filesystem>

#include "benchmark.hpp"

namespace sluice::benchmark {

struct ScratchFolder {
    explicit ScratchFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path()) {
        std::string name = parent / "sluice-benchmark-XXXXXX";
        require(::mkdtemp(name.data()) != nullptr, "there is a folder for temporary files");
        path = name;
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }

    std::filesystem::path path;
};

}  // namespace sluice::benchmark
