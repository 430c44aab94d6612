// The command line of gmm.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ream/io.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gmm {

inline constexpr const char* usage = R"(Usage: gmm [TABLE] [OPTION...]

Fits a mixture of Gaussians with full covariances to the rows of TABLE, a CSV or .npy file.
With no TABLE it draws a sample.

  -k, --components K  how many Gaussians (default: 3, or as many as the start has)
  --columns LIST      the columns to fit, by number from 0, range or name, as in 0-3,7,height (default: all)
  --start FOLDER      start from means.npy (K, d), covs.npy (K, d, d) and log_weights.npy (K), not from k-means
  --out FOLDER        where to save those three files of the fit (default: gmm-fit)
  --seed N            seeds k-means and the sample (default: 1)
  --steps N           give up after this many steps (default: 5000)
  --header-rows N, --delimiter C, --decimal C, --comment C (or '' for none)
                      for a CSV file that can be read in more than one way

The exit status is 0 for a converged fit, 1 for a fit that did not converge, and 2 for an error.
)";

struct options {
    bool help = false;
    std::optional<std::filesystem::path> table, start;
    std::filesystem::path out = "gmm-fit";
    std::optional<int> components;
    int seed = 1, steps = 5000;
    ream::csv_options csv;
};

/// Throws an error whose message joins strings and numbers.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
    std::ostringstream message;
    (message << ... << parts);
    throw std::runtime_error(message.str());
}

inline std::optional<int> as_integer(std::string_view text) {
    int value = 0;
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
    return status == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

inline std::vector<ream::csv_column> parse_columns(std::string_view list) {
    constexpr int widest_range = 100'000;
    std::vector<ream::csv_column> columns;
    for (std::size_t from = 0; from <= list.size();) {
        const auto item = list.substr(from, list.find(',', from) - from);
        from += item.size() + 1;
        if (item.empty()) refuse("--columns has an empty item in '", list, "'");
        const auto dash = item.find('-', 1);
        const auto first = as_integer(item.substr(0, dash));
        const auto last = dash == std::string_view::npos ? first : as_integer(item.substr(dash + 1));
        if (!first || !last) {
            columns.emplace_back(item);
            continue;
        }
        const std::int64_t span = std::int64_t{*last} - *first;
        if (span < 0 || span > widest_range) refuse("--columns cannot use the range ", item);
        for (std::int64_t i = 0; i <= span; ++i) columns.emplace_back(*first + i);
    }
    return columns;
}

inline options parse_options(const std::vector<std::string_view>& words) {
    options o;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const auto word = words[i], name = word.substr(0, word.find('='));
        const auto text = [&] {
            if (name != word) return word.substr(name.size() + 1);
            if (++i == words.size()) refuse(name, " needs a value");
            return words[i];
        };
        const auto integer = [&](int least) {
            const auto given = text();
            const int value = as_integer(given).value_or(least - 1);
            if (value < least) refuse(name, " needs a whole number of at least ", least, ", not '", given, "'");
            return value;
        };
        const auto character = [&](bool may_be_none = false) {
            const auto given = text();
            if (given.empty() && may_be_none) return '\0';
            if (given.size() != 1) refuse(name, " needs one character, not '", given, "'");
            return given[0];
        };
        // clang-format off
        if (name == "-h" || name == "--help") o.help = true;
        else if (name == "-k" || name == "--components") o.components = integer(1);
        else if (name == "--columns") o.csv.columns = parse_columns(text());
        else if (name == "--start") o.start = text();
        else if (name == "--out") o.out = text();
        else if (name == "--seed") o.seed = integer(0);
        else if (name == "--steps") o.steps = integer(0);
        else if (name == "--header-rows") o.csv.header_rows = integer(0);
        else if (name == "--delimiter") o.csv.delimiter = character();
        else if (name == "--decimal") o.csv.decimal = character();
        else if (name == "--comment") o.csv.comment = character(true);
        else if (word.starts_with('-')) refuse("there is no option ", name, "; try --help");
        else if (o.table) refuse("there can be one table, but ", *o.table, " and \"", word, "\" were given");
        else o.table = word;
        // clang-format on
    }
    if (!o.table && !o.csv.columns.empty()) refuse("--columns needs a table to choose from");
    return o;
}

}  // namespace gmm
