#include "call_sites.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>

#include "memory.hpp"

namespace sluice::posix {

namespace {

struct Free {
    void operator()(void* block) const { std::free(block); }
};

std::string_view or_empty(const char* text) { return text != nullptr ? text : ""; }
std::string base_name(std::string_view path) { return std::string{path.substr(path.rfind('/') + 1)}; }

bool begins_with_one(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_system_library(std::string_view path) {
    return begins_with_one(base_name(path), {"libc.so", "libstdc++.", "libgcc_s.", "libsluice", "memfd:"});
}

bool is_system_header(std::string_view path) {
    return path.contains("/include/c++/") || path.starts_with("/usr/include/");
}

// The standard library's wrappers, and the functions of the runner's guard that can wait.
bool is_system_symbol(std::string_view symbol) {
    constexpr auto guarded = std::to_array<std::string_view>(
        {"read", "readv", "recv", "recvfrom", "recvmsg", "write", "writev", "send", "sendto", "sendmsg", "poll",
         "ppoll", "select", "pselect", "epoll_wait", "accept", "accept4", "connect"});
    return begins_with_one(symbol, {"_ZNSt", "_ZNKSt", "_ZSt", "_ZZNSt", "_ZN9__gnu_cxx", "_ZN6sluice5posix"}) ||
           symbol.contains("__gthread") || symbol.contains("__glibcxx") || std::ranges::count(guarded, symbol) > 0;
}

// Without its parameters.
std::string function_of(const char* symbol) {
    const std::unique_ptr<char, Free> plain{abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)};
    std::string name{plain ? plain.get() : or_empty(symbol)};
    for (constexpr std::string_view unnamed = "(anonymous namespace)::"; name.contains(unnamed);) {
        name.erase(name.find(unnamed), unnamed.size());
    }
    const bool is_lambda = name.contains("{lambda") || name.contains("::$_") || name.contains("'lambda");
    return (is_lambda ? "a lambda in " : "") + name.substr(0, name.find('('));
}

Dwarf_Word number_in(Dwarf_Die& entry, unsigned attribute_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(&entry, attribute_name, &attribute), &value);
    return value;
}

// The innermost function at that address that is not the system's, counting those that were inlined.
std::string site_in_unit(Dwarf_Die& unit, Dwarf_Addr address, const char* symbol) {
    Dwarf_Line* const row = dwarf_getsrc_die(&unit, address);
    std::string_view file = or_empty(dwarf_linesrc(row, nullptr, nullptr));
    int line = 0;
    dwarf_lineno(row, &line);
    const auto site = [&](const std::string& function) {
        return "in " + function + (file.empty() ? "" : " at " + base_name(file) + ":" + std::to_string(line));
    };

    Dwarf_Die* found = nullptr;
    const bool has_scope = dwarf_getscopes(&unit, address, &found) > 0;
    const std::unique_ptr<Dwarf_Die, Free> innermost{std::exchange(found, nullptr)};
    const int count = has_scope ? dwarf_getscopes_die(innermost.get(), &found) : 0;
    const std::unique_ptr<Dwarf_Die, Free> scopes{found};
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);
    for (Dwarf_Die& scope : std::span{found, static_cast<std::size_t>(std::max(count, 0))}) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) {
            continue;
        }
        if (const std::string_view name = or_empty(dwarf_diename(&scope)); !is_system_header(file)) {
            return site(name == "operator()" ? "a lambda" : std::string{name});
        }
        file = or_empty(dwarf_filesrc(files, number_in(scope, DW_AT_call_file), nullptr, nullptr));
        line = static_cast<int>(number_in(scope, DW_AT_call_line));
    }
    return is_system_header(file) || is_system_symbol(or_empty(symbol)) ? "" : site(function_of(symbol));
}

class Modules {
public:
    explicit Modules(pid_t process) : modules_(dwfl_begin(&callbacks), dwfl_end) {
        dwfl_linux_proc_report(modules_.get(), process);
        dwfl_report_end(modules_.get(), nullptr, nullptr);
    }

    // Empty for the system's code.
    [[nodiscard]] std::string site_at(Dwarf_Addr address) const {
        Dwfl_Module* const module = dwfl_addrmodule(modules_.get(), address);
        const std::string_view path =
            or_empty(dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
        if (module == nullptr || is_system_library(path)) {
            return {};
        }
        const char* const symbol = dwfl_module_addrname(module, address);
        // Every unit is asked, because clang writes no table from addresses to units.
        Dwarf_Addr bias = 0;
        for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
            if (symbol != nullptr && dwarf_haspc(unit, address - bias) > 0) {
                return site_in_unit(*unit, address - bias, symbol);
            }
        }
        return symbol == nullptr          ? "in " + base_name(path)
               : is_system_symbol(symbol) ? ""
                                          : "in " + function_of(symbol);
    }

private:
    // It looks for no separate file of debug information, because that may ask a server.
    static constexpr Dwfl_Callbacks callbacks{
        dwfl_linux_proc_find_elf,
        [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) { return -1; },
        nullptr, nullptr};

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> modules_;
};

}  // namespace

std::string call_site_of(Side& side) {
    const Request& request = side.resume({.then = Reply::Then::ShowFrames});
    if (!request.is(Operation::Frames)) {
        return {};
    }
    // To read debug information takes far longer than a run does, and a campaign meets the same sites again and again.
    thread_local std::map<std::uintptr_t, std::string> own_sites;
    std::map<std::uintptr_t, std::string> programs_sites;
    auto& sites = side.process() == 0 ? own_sites : programs_sites;
    std::optional<Modules> modules;
    Memory memory{side.process()};
    for (const std::uintptr_t next :
         Argument{memory, request.arguments[0]}.many<std::uintptr_t>(request.arguments[1])) {
        const auto [site, is_new] = sites.try_emplace(next);
        if (is_new) {
            site->second = (modules ? *modules : modules.emplace(side.process() != 0 ? side.process() : getpid()))
                               .site_at(next - 1);
        }
        if (!site->second.empty()) {
            return site->second;
        }
    }
    return {};
}

}  // namespace sluice::posix
