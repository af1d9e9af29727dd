// Output files that are never seen half written.
#pragma once

#include <string>
#include <string_view>

#include <sluice/result.hpp>

namespace sluice {

// Writes to a temporary file beside the target, which `commit` syncs and renames. Until then, and after any error, a
// file that was already there is untouched. A symbolic link is followed and kept. What is not a regular file, such as
// `/dev/stdout` or a pipe, is written in place.
class WholeFile {
public:
    explicit WholeFile(std::string path);
    WholeFile(const WholeFile&) = delete;
    WholeFile& operator=(const WholeFile&) = delete;
    ~WholeFile();

    // Buffered, and ignored after an error.
    void write(std::string_view bytes);
    // The first error so far, which names the file and the cause. It tells early of a file that cannot be made.
    [[nodiscard]] Result<void, std::string> status() const;
    // Call it once. The error is the first since the object was made.
    [[nodiscard]] Result<void, std::string> commit();

private:
    void open();
    void open_temporary();
    void flush();
    void check(bool succeeded);

    std::string path_;
    std::string target_;     // the path with its links followed
    std::string temporary_;  // empty when writing in place
    std::string buffer_;
    int descriptor_ = -1;
    int error_ = 0;
};

[[nodiscard]] Result<void, std::string> write_whole_file(const std::string& path, std::string_view bytes);

}  // namespace sluice
