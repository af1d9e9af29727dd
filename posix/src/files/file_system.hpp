// The file system. Ordinary files are read from the real one. What guests write goes to copies in memory, which end
// with the run. No real device, pipe or socket can be opened, by whatever path, nor anything that
// describes the real machine.
#pragma once

#include <map>
#include <vector>

#include "file.hpp"
#include "host/descriptor.hpp"

namespace sluice::posix {

// The bytes of a file that a guest has made or changed. All its names and descriptors share them.
struct Copy {
    detail::Descriptor bytes;
    timespec modified{};
};

struct Node {
    enum class Kind : std::uint8_t {
        Missing,
        Hidden,  // it is real, and could lead to hardware
        Real,    // an ordinary file, a folder or a link
        Copy,
        Folder,
        Link,
        Terminal,
        Entropy,
    };

    [[nodiscard]] bool exists() const { return kind != Kind::Missing && kind != Kind::Hidden; }
    [[nodiscard]] bool is_folder() const { return exists() && S_ISDIR(status.st_mode); }
    [[nodiscard]] bool is_link() const { return exists() && S_ISLNK(status.st_mode); }
    [[nodiscard]] std::string target() const;  // of a link
    // Brings the size and the time in `status` up to those of its copy.
    void refresh();

    Kind kind = Kind::Missing;
    std::string path{};  // of a Real node, as this process can open it; of a Link, its target
    std::shared_ptr<posix::Copy> copy{};
    struct stat status{};
    std::string place{};  // where `look_up` has found it or missed it, with no link on the way
};

// Every path is absolute, and has no "." or "..".
class FileSystem {
public:
    // `memory` is the process in which /proc/self is looked up, or 0 for this one.
    [[nodiscard]] Node look_up(const Process& process, pid_t memory, const std::string& path,
                               bool follows = true) const;

    // In the order of their names.
    [[nodiscard]] std::map<std::string, Node> list(const Process& process, pid_t memory,
                                                   const std::string& folder) const;

    // Makes a copy of that node, or a new file if it is missing, and puts it at the node's place. The process's
    // descriptors of the real file go over to the copy.
    Node make_writable(const Process& process, const Node& node, bool keeps_bytes = true);

    void set_time(const Process& process, Node node, timespec modified);

    // What seeds the order of every listing in the run, once one has needed it. 0 is the order of the names.
    std::optional<std::uint64_t> listing_order;

    // Gives the node a further name, or with `moves` another one. A folder takes along all that is in it.
    void link(const Process& process, pid_t memory, Node node, const std::string& to, bool moves);

    void add(const Process& process, const std::string& path, Node::Kind kind, const std::string& target);
    void remove(const std::string& path) { changes_.insert_or_assign(path, Node{}); }

private:
    std::map<std::string, Node> changes_;
    ino_t last_inode_ = 1;
};

bool is_within(std::string_view path, std::string_view folder);
std::string normal_path(const std::string& folder, const std::string& path);

timespec wall_clock_of(const Process& process);

// A real file that is only read, or a copy. In ordinary_files.cpp.
class OrdinaryFile final : public File {
public:
    // It gives null, with errno set, if the system refuses.
    static std::shared_ptr<File> open(const Node& node, int flags);

    OrdinaryFile(Node its_node, int descriptor, int its_flags)
        : File(its_flags), node(std::move(its_node)), descriptor_(descriptor) {}

    [[nodiscard]] std::string title() const override { return "a file"; }
    [[nodiscard]] int real() const override { return descriptor_.get(); }
    [[nodiscard]] bool is_ordinary() const override { return true; }
    [[nodiscard]] struct stat status() const override;
    [[nodiscard]] std::shared_ptr<File> copy() const override;
    long read(Thread& caller, std::span<char> into, Envelope& envelope) override;
    long write(Thread& caller, std::string_view bytes, const Envelope& envelope) override;

    void note_change(const Process& process) const;
    // It goes on from the same offset in that copy.
    void go_over_to(const Node& copied);

    Node node;

private:
    detail::Descriptor descriptor_;
};

class OpenFolder final : public File {
public:
    OpenFolder(std::string its_path, const struct stat& its_status)
        : File(O_RDONLY), path(std::move(its_path)), status_(its_status) {}

    [[nodiscard]] std::string title() const override { return path; }
    [[nodiscard]] struct stat status() const override { return status_; }
    [[nodiscard]] bool is_ordinary() const override { return true; }
    long read(Thread& /*caller*/, std::span<char> /*into*/, Envelope& /*envelope*/) override { return -EISDIR; }

    [[nodiscard]] std::shared_ptr<File> copy() const override {
        const auto again = std::make_shared<OpenFolder>(path, status_);
        again->unlisted = unlisted;
        return again;
    }

    const std::string path;
    std::optional<std::vector<std::pair<std::string, Node>>> unlisted;  // the next is last

private:
    struct stat status_;
};

}  // namespace sluice::posix
