// The bytes behind `file_storage`: the file itself in production, and a copy of it in a simulation.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/storage.hpp>

namespace sluice::detail {

class Services;

// The file has one writer for as long as this object lives. Blocking calls share ownership of it, so it lives until
// even an abandoned write has ended.
class StoredFile {
public:
    virtual ~StoredFile() = default;

    [[nodiscard]] virtual std::uint64_t size() const = 0;
    virtual Stored<void> read(std::uint64_t offset, std::span<char> into) = 0;
    virtual Stored<void> cut_to(std::uint64_t size) = 0;
    virtual Stored<void> append(std::string_view bytes) = 0;
    virtual Stored<void> replace_all(std::string_view bytes) = 0;
    virtual Stored<void> verify() = 0;
};

Stored<std::shared_ptr<StoredFile>> open_real_file(const std::string& path);
// The first call for a path reads the file. The copy then lasts as long as the simulation.
Stored<std::shared_ptr<StoredFile>> open_simulated_file(Services& simulation, const std::string& path);

}  // namespace sluice::detail
