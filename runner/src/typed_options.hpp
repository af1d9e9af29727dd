// Options whose values are checked as they are read. Only command_line.cpp includes this: CLI11 is slow to compile.
#pragma once

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <limits>
#include <span>

#include "campaign/results.hpp"
#include "console.hpp"
#include "text/nearest.hpp"
#include "text/parse_duration.hpp"

namespace sluice::runner {

inline constexpr std::uint64_t any_number = std::numeric_limits<std::uint64_t>::max();
inline constexpr int most_words = 1 << 20;

// CLI11's own conversion would read -1 as 2^64 - 1, and 010 as 8.
inline std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc{} || end != text.end() || number < least || number > most) {
        throw CommandError{fmt::format("it takes a whole number from {} to {}, in plain digits", least, most)};
    }
    return number;
}

inline Shard parse_shard(std::string_view text) {
    const std::size_t slash = text.find('/');
    try {
        const std::uint64_t count =
            parse_count(slash == std::string_view::npos ? "" : text.substr(slash + 1), 1, any_number);
        return {parse_count(text.substr(0, slash), 1, count), count};
    } catch (const CommandError&) {
        throw CommandError{"it takes I/N, where I counts from 1 to N, such as 1/4"};
    }
}

inline std::string either(const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) {
        text += (text.empty() ? "" : name == names.back() ? " or " : ", ") + name;
    }
    return text;
}

// It keeps the number that `Options::list` sets out of the usage line.
class HelpFormat final : public CLI::Formatter {
public:
    std::string make_option_usage(const CLI::Option* option) const override {
        const std::string usage = option->get_type_name() + (option->get_expected_min() > 1 ? "..." : "");
        return option->get_required() ? usage : "[" + usage + "]";
    }
};

// CLI11 would take a glob such as [ab]*[cd] for a list, and has no switch against that. So a word that ends in a
// bracket goes in with a NUL after it, which no real argument has, and `Options` takes that off.
inline std::vector<std::string> sealed_in_reverse(std::span<const char* const> arguments) {
    std::vector<std::string> words{arguments.rbegin(), arguments.rend()};
    for (std::string& word : words) {
        word.append(word.ends_with(']') ? 1 : 0, '\0');
    }
    return words;
}

inline std::string unsealed(const std::string& word) { return word.substr(0, word.find('\0')); }

// One command's options. Each value's error names the option and what was typed.
class Options {
public:
    explicit Options(CLI::App& app) : app_(app) {}

    CLI::Option* parsed(const std::string& name, const std::string& type, const std::string& help,
                        const std::function<void(const std::string&)>& take) {
        const auto checked = [name, take](const std::string& text) {
            try {
                take(text);
            } catch (const CommandError& error) {
                throw CommandError{fmt::format("{} \"{}\": {}", name, text, error.what())};
            }
        };
        return app_.add_option_function<std::string>(name, checked, help)->type_name(type)->transform(unsealed);
    }

    CLI::Option* text(const std::string& name, const std::string& type, std::string& into, const std::string& help) {
        return parsed(name, type, help, [&into](const std::string& text) {
            into = !text.empty() ? text : throw CommandError{"it cannot be empty"};
        });
    }

    CLI::Option* list(const std::string& name, const std::string& type, std::vector<std::string>& into,
                      const std::string& help) {
        // An option takes one word each time. A positional takes words up to its least number, even after `--`, and
        // TakeAll does not then demand that many.
        CLI::Option* const option = app_.add_option(name, into, help)->type_name(type)->transform(unsealed);
        if (!name.starts_with('-')) {
            option->expected(most_words)
                ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                ->option_text(type + " ...");
        }
        return option->allow_extra_args(false);
    }

    CLI::Option* count(const std::string& name, std::uint64_t& into, const std::string& help, std::uint64_t least = 0,
                       std::uint64_t most = any_number) {
        return parsed(name, "N", help, [=, &into](const std::string& text) { into = parse_count(text, least, most); });
    }

    CLI::Option* time(const std::string& name, const std::string& help, const std::function<void(Duration)>& take) {
        return parsed(name, "TIME", help, [take](const std::string& text) {
            take(text == "0" ? Duration{} : require(detail::parse_duration(text)));
        });
    }

    template <class T>
    CLI::Option* choice(const std::string& name, T& into, const std::vector<std::pair<std::string, T>>& known,
                        const std::string& help) {
        std::vector<std::string> names(known.size());
        std::ranges::transform(known, names.begin(), &std::pair<std::string, T>::first);
        return parsed(name, "NAME", help + ": " + either(names), [=, &into](std::string text) {
            std::ranges::transform(text, text.begin(), detail::lower_case);
            const auto found = std::ranges::find(names, text);
            into = found != names.end() ? known[found - names.begin()].second
                                        : throw CommandError{"it takes " + either(names)};
        });
    }

    CLI::Option* flag(const std::string& name, bool& into, const std::string& help) {
        return app_.add_flag(name, into, help);
    }

    CLI::Option* flag(const std::string& name, const std::string& help, const std::function<void()>& take) {
        return app_.add_flag_callback(name, take, help);
    }

private:
    CLI::App& app_;
};

}  // namespace sluice::runner
