#include "file_system.hpp"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/sysmacros.h>

#include <filesystem>

#include "system/process.hpp"

namespace sluice::posix {

namespace {

bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
}

Node node_of(Node::Kind kind, unsigned type, std::string path = {}) {
    return {.kind = kind, .path = std::move(path), .status = File::status_of_type(type)};
}

Node empty_copy() {
    Node node = node_of(Node::Kind::Copy, S_IFREG);
    node.copy = std::make_shared<detail::Descriptor>(
        detail::or_throw(memfd_create("a guest's file", MFD_CLOEXEC), "memfd_create"));
    return node;
}

// What an attached device adds: itself, and the entries by which libserialport and others know it for a terminal.
std::map<std::string, Node> nodes_of_devices(const Process& process) {
    std::map<std::string, Node> nodes;
    for (const auto& [path, link] : process.attached.devices) {
        const std::string name = path.substr(path.rfind('/') + 1);
        nodes[path] = node_of(Node::Kind::Terminal, S_IFCHR, path);
        nodes["/sys/class/tty/" + name] = node_of(Node::Kind::Link, S_IFLNK, "../../devices/virtual/tty/" + name);
        nodes["/sys/devices/virtual/tty/" + name] = node_of(Node::Kind::Folder, S_IFDIR);
    }
    return nodes;
}

// Every machine has four processors, so that a pool of threads has the same size wherever a trace is replayed.
Node count_of_processors() {
    constexpr std::string_view text = "0-3\n";
    Node node = empty_copy();
    node.status.st_size = pwrite(node.copy->get(), text.data(), text.size(), 0);
    return node;
}

Node real_node(pid_t memory, std::string path, bool follows) {
    if (is_within(path, "/sys")) {
        const bool counts = path == "/sys/devices/system/cpu/online" || path == "/sys/devices/system/cpu/possible";
        const bool is_hardware = is_within(path, "/sys/class") || is_within(path, "/sys/bus");
        return counts ? count_of_processors() : Node{.kind = is_hardware ? Node::Kind::Hidden : Node::Kind::Missing};
    }
    if (is_within(path, "/proc/self/fd") || is_within(path, "/proc/self/task")) {
        return {};
    }
    if (constexpr std::string_view own = "/proc/self"; memory != 0 && is_within(path, own)) {
        path = "/proc/" + std::to_string(memory) + path.substr(own.size());
    }
    Node node{.kind = Node::Kind::Real, .path = std::move(path)};
    if (fstatat(AT_FDCWD, node.path.c_str(), &node.status, follows ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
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

std::string normal_path(const std::string& folder, const std::string& path) {
    std::string whole = (std::filesystem::path{folder} / path).lexically_normal();
    return whole.size() > 1 && whole.ends_with('/') ? whole.erase(whole.size() - 1) : whole;
}

Node FileSystem::look_up(const Process& process, pid_t memory, const std::string& path, bool follows) const {
    constexpr int most_links = 40;
    std::string at = path;
    const std::map<std::string, Node> devices = nodes_of_devices(process);
    for (int links = 0; links < most_links; ++links) {
        const auto& known = changes_.contains(at) ? changes_ : devices;
        const auto found = known.find(at);
        if (found == known.end()) {
            const Node real = real_node(memory, at, follows);
            const auto holds = [&](const auto& entry) { return is_within(entry.first, at); };
            return !real.exists() && std::ranges::any_of(devices, holds) ? node_of(Node::Kind::Folder, S_IFDIR) : real;
        }
        Node node = found->second;
        if (struct stat now{}; node.copy && fstat(node.copy->get(), &now) == 0) {
            node.status.st_size = now.st_size;
        }
        if (node.kind != Node::Kind::Link || !follows) {
            return node;
        }
        at = normal_path(at.substr(0, at.rfind('/') + 1), node.path);
    }
    return {};
}

std::map<std::string, Node> FileSystem::list(const Process& process, pid_t memory, const std::string& folder) const {
    const std::string start = folder == "/" ? folder : folder + "/";
    std::set<std::string> names{".", ".."};
    std::error_code ignored;
    if (const Node real = real_node(memory, folder, true); real.is_folder()) {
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

Node FileSystem::make_writable(const Process& process, const std::string& path, Node node) {
    if (node.kind != Node::Kind::Copy) {
        const detail::Descriptor original{node.exists() ? open(node.path.c_str(), O_RDONLY | O_CLOEXEC) : -1};
        node = empty_copy();
        node.status.st_ino = changes_.size() + 1;
        while (original && sendfile(node.copy->get(), original.get(), nullptr, std::size_t{1} << 30U) > 0) {
        }
    }
    const time_t now = process.executor.wall_time().since_1970 / std::chrono::seconds{1};
    node.status.st_atim = node.status.st_mtim = node.status.st_ctim = {now, 0};
    put(path, node);
    return node;
}

void FileSystem::put(const std::string& path, Node node) { changes_.insert_or_assign(path, std::move(node)); }

}  // namespace sluice::posix
