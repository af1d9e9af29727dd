#include "command.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>

#include "files/file_system.hpp"
#include "host/descriptor.hpp"

namespace sluice::rig {

namespace {

bool is_file(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

// A bare name is looked for as the user's shell would, so that an active virtual environment counts.
Result<std::string, std::string> find_program(const std::string& name, const std::string& folder) {
    std::string path = posix::normal_path(folder, name);
    if (!name.contains('/')) {
        const char* const folders = std::getenv("PATH");
        std::istringstream list{folders != nullptr ? folders : "/usr/bin:/bin"};
        for (std::string one; std::getline(list, one, ':');) {
            if (std::string there = posix::normal_path(one, name);
                one.starts_with('/') && is_file(there) && access(there.c_str(), X_OK) == 0) {
                return there;
            }
        }
    }
    if (!is_file(path)) {
        return std::unexpected("there is no program '" + name + "'" +
                               (name.contains('/') ? "" : " on the PATH or beside the rig file"));
    }
    if (access(path.c_str(), X_OK) != 0) {
        return std::unexpected("'" + name + "' may not be executed: use chmod +x, or put its interpreter first");
    }
    return path;
}

// Empty if it is no script. `env` is skipped, since it would start another program.
std::vector<std::string> interpreter_of(const std::string& path) {
    std::string start(256, '\0');
    std::ifstream{path}.read(start.data(), std::ssize(start));
    std::vector<std::string> words;
    std::istringstream line{start.starts_with("#!") ? start.substr(2, start.find('\n') - 2) : ""};
    for (std::string word; line >> word;) {
        if (!words.empty() || (!word.ends_with("/env") && word != "-S")) {
            words.push_back(word);
        }
    }
    return words;
}

// Empty if there is none.
std::string objection_to_binary(const std::string& path) {
    elf_version(EV_CURRENT);
    const detail::Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    const std::unique_ptr<Elf, int (*)(Elf*)> elf{elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end};
    GElf_Ehdr header;
    if (gelf_getehdr(elf.get(), &header) == nullptr) {
        return "is neither a program nor a script that begins with #!";
    }
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf.get()) != ELFCLASS64) {
        return "is not a program for x86-64";
    }
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
        GElf_Shdr entry;
        const char* const name = gelf_getshdr(section, &entry) != nullptr
                                     ? elf_strptr(elf.get(), header.e_shstrndx, entry.sh_name)
                                     : nullptr;
        if (name != nullptr &&
            (std::string_view{name} == ".go.buildinfo" || std::string_view{name} == ".note.go.buildid")) {
            return "is a Go program, which starts its threads without the C library";
        }
    }
    std::size_t size = 0;
    const char* const bytes = elf_rawfile(elf.get(), &size);
    GElf_Phdr segment;
    for (int at = 0; gelf_getphdr(elf.get(), at, &segment) != nullptr; ++at) {
        if (segment.p_type == PT_INTERP) {
            const std::string_view loader =
                std::string_view{bytes, size}.substr(std::min<std::size_t>(segment.p_offset, size), segment.p_filesz);
            return loader.contains("ld-linux-x86-64.so") ? "" : "is linked with another C library than glibc";
        }
    }
    return "is statically linked";
}

}  // namespace

Result<Command, std::string> resolved(Command command) {
    constexpr int most_interpreters = 4;  // as the kernel allows
    for (int depth = 0; depth <= most_interpreters; ++depth) {
        const std::string path = SLUICE_TRY(find_program(command.words.front(), command.folder));
        const std::vector<std::string> interpreter = interpreter_of(path);
        command.words.front() = path;
        if (interpreter.empty()) {
            const std::string objection = objection_to_binary(path);
            if (!objection.empty()) {
                return std::unexpected(path + " " + objection +
                                       ", so Sluice cannot run it; `serve` gives it real devices");
            }
            return command;
        }
        command.words.insert(command.words.begin(), interpreter.begin(), interpreter.end());
    }
    return std::unexpected("its interpreters are scripts, more than four deep");
}

std::vector<std::string> files_of(const Command& command) {
    std::vector<std::string> files;
    for (const std::string& word : command.words) {
        if (std::string path = posix::normal_path(command.folder, word);
            is_file(path) && access(path.c_str(), R_OK) == 0) {
            files.push_back(std::move(path));
        }
    }
    return files;
}

}  // namespace sluice::rig
