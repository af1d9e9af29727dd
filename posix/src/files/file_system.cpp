#include "file_system.hpp"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/sysmacros.h>

#include <filesystem>

#include "system/process.hpp"
#include "system/times.hpp"

namespace sluice::posix {

namespace {

Node node_of(Node::Kind kind, unsigned type, std::string path = {}) {
    return {.kind = kind, .path = std::move(path), .status = File::status_of_type(type)};
}

void set_times(struct stat& status, timespec time) { status.st_atim = status.st_mtim = status.st_ctim = time; }

Node empty_copy() {
    Node node = node_of(Node::Kind::Copy, S_IFREG);
    node.copy = std::make_shared<Copy>(
        detail::Descriptor{detail::or_throw(memfd_create("a guest's file", MFD_CLOEXEC), "memfd_create")});
    return node;
}

// What an attached device adds: itself, and the entries by which libserialport and others know it for a terminal.
std::map<std::string, Node> nodes_of_devices(const Process& process) {
    std::map<std::string, Node> nodes;
    for (const auto& [path, link] : process.attached.devices) {
        const std::string name = path.substr(path.rfind('/') + 1);
        nodes[path] = {.kind = Node::Kind::Terminal, .path = path, .status = File::status_of_terminal(path)};
        nodes["/sys/class/tty/" + name] = node_of(Node::Kind::Link, S_IFLNK, "../../devices/virtual/tty/" + name);
        nodes["/sys/devices/virtual/tty/" + name] = node_of(Node::Kind::Folder, S_IFDIR);
    }
    return nodes;
}

// Every machine has four processors, so that a pool of threads has the same size wherever a trace is replayed.
Node count_of_processors() {
    constexpr std::string_view text = "0-3\n";
    Node node = empty_copy();
    node.status.st_size = pwrite(node.copy->bytes.get(), text.data(), text.size(), 0);
    return node;
}

Node real_node(pid_t memory, std::string path) {
    if (is_within(path, "/sys")) {
        const bool counts = path == "/sys/devices/system/cpu/online" || path == "/sys/devices/system/cpu/possible";
        const bool is_hardware = is_within(path, "/sys/class") || is_within(path, "/sys/bus");
        return counts ? count_of_processors() : Node{.kind = is_hardware ? Node::Kind::Hidden : Node::Kind::Missing};
    }
    if (constexpr std::string_view own = "/proc/self"; path.starts_with("/proc/")) {
        // The rest tells the real time, or describes the real machine.
        constexpr std::array<std::string_view, 6> shown{"", "/exe", "/maps", "/cmdline", "/environ", "/auxv"};
        if (!is_within(path, own) || std::ranges::count(shown, path.substr(own.size())) == 0) {
            return {};
        }
        path = "/proc/" + std::to_string(memory != 0 ? memory : getpid()) + path.substr(own.size());
    }
    Node node{.kind = Node::Kind::Real, .path = std::move(path)};
    if (fstatat(AT_FDCWD, node.path.c_str(), &node.status, AT_SYMLINK_NOFOLLOW) != 0) {
        const bool is_device = is_within(node.path, "/dev") && !is_within(node.path, "/dev/shm");
        return {.kind = is_device ? Node::Kind::Hidden : Node::Kind::Missing};
    }
    const auto is_device = [&](unsigned minor) {
        return S_ISCHR(node.status.st_mode) && node.status.st_rdev == makedev(1, minor);
    };
    if (is_device(8) || is_device(9)) {
        node.kind = Node::Kind::Entropy;
    } else if (const unsigned type = node.status.st_mode & S_IFMT;
               type != S_IFREG && type != S_IFDIR && type != S_IFLNK && !is_device(3) && !is_device(5)) {
        node.kind = Node::Kind::Hidden;  // all but /dev/null and /dev/zero
    }
    return node;
}

}  // namespace

std::string Node::target() const {
    std::error_code ignored;
    return kind == Kind::Link ? path : std::filesystem::read_symlink(path, ignored).string();
}

void Node::refresh() {
    if (struct stat now{}; copy && fstat(copy->bytes.get(), &now) == 0) {
        status.st_size = now.st_size;
        set_times(status, copy->modified);
    }
}

timespec wall_clock_of(const Process& process) { return timespec_of(process.executor.wall_time().since_1970); }

bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
}

std::string normal_path(const std::string& folder, const std::string& path) {
    std::string whole = (std::filesystem::path{folder} / path).lexically_normal();
    return whole.size() > 1 && whole.ends_with('/') ? whole.erase(whole.size() - 1) : whole;
}

// It follows every link itself, since one may lead to an attached device, or to a file that has been changed.
Node FileSystem::look_up(const Process& process, pid_t memory, const std::string& path, bool follows) const {
    const std::map<std::string, Node> devices = nodes_of_devices(process);
    const auto node_at = [&](const std::string& place) {
        const auto& known = changes_.contains(place) ? changes_ : devices;
        const auto found = known.find(place);
        Node node = found != known.end() ? found->second : real_node(memory, place);
        if (!node.exists() &&
            std::ranges::any_of(devices, [&](const auto& entry) { return entry.first.starts_with(place + "/"); })) {
            node = node_of(Node::Kind::Folder, S_IFDIR);
        }
        node.refresh();
        node.place = place;
        return node;
    };
    constexpr int most_links = 40;
    std::string at = path;
    for (std::size_t end = 0, links = 0; !at.empty() && links < most_links;) {
        end = devices.contains(at) ? at.size() : std::min(at.find('/', end + 1), at.size());
        Node node = node_at(at.substr(0, end));
        if (node.is_link() && (follows || end < at.size())) {
            at = normal_path(at.substr(0, node.place.rfind('/') + 1), node.target() + at.substr(end));
            end = 0;
            ++links;
        } else if (end == at.size()) {
            return node;
        }
    }
    return {};
}

std::map<std::string, Node> FileSystem::list(const Process& process, pid_t memory, const std::string& folder) const {
    const std::string start = folder == "/" ? folder : folder + "/";
    std::set<std::string> names{".", ".."};
    std::error_code ignored;
    if (const Node real = real_node(memory, folder); real.is_folder()) {
        for (const auto& entry : std::filesystem::directory_iterator{real.path, ignored}) {
            names.insert(entry.path().filename());
        }
    }
    for (const auto& known : {changes_, nodes_of_devices(process)}) {
        for (auto entry = known.lower_bound(start); entry != known.end() && entry->first.starts_with(start); ++entry) {
            names.insert(entry->first.substr(start.size(), entry->first.find('/', start.size()) - start.size()));
        }
    }
    std::map<std::string, Node> nodes;
    for (const std::string& name : names) {
        if (Node node =
                look_up(process, memory, name.starts_with('.') ? normal_path(start, name) : start + name, false);
            node.exists()) {
            nodes.emplace(name, std::move(node));
        }
    }
    return nodes;
}

Node FileSystem::make_writable(const Process& process, const Node& node, bool keeps_bytes) {
    if (node.kind == Node::Kind::Copy) {
        return changes_[node.place] = node;
    }
    Node made = empty_copy();
    made.place = node.place;
    made.status.st_ino = ++last_inode_;
    made.copy->modified = wall_clock_of(process);
    if (node.exists() && S_ISREG(node.status.st_mode)) {
        made.status.st_dev = node.status.st_dev;
        made.status.st_ino = node.status.st_ino;
        made.copy->modified = node.status.st_mtim;
        const detail::Descriptor original{keeps_bytes ? open(node.path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW)
                                                      : -1};
        while (original && sendfile(made.copy->bytes.get(), original.get(), nullptr, std::size_t{1} << 30U) > 0) {
        }
        for (const auto& [number, opened] : process.files) {
            if (auto* const reader = dynamic_cast<OrdinaryFile*>(opened.file.get());
                reader != nullptr && !reader->node.copy && reader->node.place == node.place) {
                reader->go_over_to(made);
            }
        }
    }
    return changes_[node.place] = made;
}

void FileSystem::set_time(const Process& process, Node node, timespec modified) {
    if (S_ISREG(node.status.st_mode)) {
        (node.copy ? node : make_writable(process, node)).copy->modified = modified;
    } else if (node.is_folder() || node.is_link()) {
        set_times(node.status, modified);
        changes_[node.place] = node;
    }
}

void FileSystem::add(const Process& process, const std::string& path, Node::Kind kind, const std::string& target) {
    Node& node = changes_[path] = node_of(kind, kind == Node::Kind::Link ? S_IFLNK : S_IFDIR, target);
    node.status.st_ino = ++last_inode_;
    set_times(node.status, wall_clock_of(process));
}

void FileSystem::link(const Process& process, pid_t memory, Node node, const std::string& to, bool moves) {
    for (std::vector<std::pair<Node, std::string>> left{{std::move(node), to}}; !left.empty();) {
        const auto [one, place] = std::move(left.back());
        left.pop_back();
        for (auto& [name, within] : one.is_folder() ? list(process, memory, one.place) : decltype(changes_){}) {
            if (name != "." && name != "..") {
                left.emplace_back(std::move(within), normal_path(place, name));
            }
        }
        if (one.kind != Node::Kind::Real) {
            changes_[place] = one;
        } else if (one.is_folder() || one.is_link()) {
            add(process, place, one.is_link() ? Node::Kind::Link : Node::Kind::Folder, one.target());
        } else {
            changes_[place] = make_writable(process, one);
        }
        if (moves) {
            remove(one.place);
        }
    }
}

}  // namespace sluice::posix
