// Storage in a real file.
#pragma once

#include <memory>
#include <string>

#include <sluice/storage.hpp>

namespace sluice {

/// The file is not touched until the storage is opened, which creates it if it is missing. Its folder must exist. An
/// advisory lock keeps out a second writer, in this process or another, and ends with the process. Appends are written
/// and synced on a thread of the storage's own, so they delay no job. Once the file is moved, replaced or truncated,
/// every append fails.
///
/// A compaction writes `PATH.compacting`, and renames that over the file, with the file's permissions and the lock. So
/// it must be able to make files in that folder.
///
/// A simulation reads the file when it first opens it, and then works on a copy of its own, from boot to boot.
[[nodiscard]] std::shared_ptr<Storage> file_storage(std::string path);

}  // namespace sluice
