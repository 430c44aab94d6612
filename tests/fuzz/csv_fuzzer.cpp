// Any bytes as a CSV file. The first two choose the options, where zero leaves them all unset.
#include <algorithm>
#include <detail/io/csv.hpp>

#include "support.hpp"

namespace {

ream::csv_options options_from(unsigned bits) {
    const auto choose = [&](unsigned count) { return std::exchange(bits, bits / count) % count; };
    ream::csv_options options;
    if (const auto k = choose(4)) options.delimiter = ",; "[k - 1];
    if (const auto k = choose(3)) options.decimal = ".,"[k - 1];
    if (const auto k = choose(4)) options.thousands = ",. "[k - 1];
    if (const auto k = choose(3)) options.comment = "%\0"[k - 1];
    if (const auto k = choose(4)) options.header_rows = k - 1;
    if (const auto k = choose(3)) options.footer_rows = k - 1;
    if (const auto k = choose(3)) options.keep_empty_rows = k == 1;
    if (const auto k = choose(3)) options.columns = {k == 1 ? ream::csv_column("b") : ream::csv_column(1), -1};
    options.skip_rows = choose(2);
    if (choose(2) == 1) options.missing = {"-9", "?"};
    return options;
}

template <class T>
std::optional<fuzz::elements<T>> read_table(std::string_view bytes, const ream::csv_options& options) {
    return fuzz::unless_refused([&] {
        fuzz::elements<T> result;
        ream::detail::read_csv<T>(fuzz::source(bytes), options, [&](const ream::shape& extents) {
            fuzz::require(static_cast<std::size_t>(extents.size()) <= 2 * bytes.size() + 2, "memory is linear");
            return result.allocate(extents);
        });
        return result;
    });
}

}  // namespace

extern "C" int fuzz_csv(const std::uint8_t* data, std::size_t size) {
    if (size < 2) return 0;
    auto options = options_from(data[0] + 256U * data[1]);
    ream::csv_report report;
    options.report = &report;
    const auto bytes = fuzz::text(data + 2, size - 2);
    const auto reals = read_table<double>(bytes, options);
    if (!reals) return 0;
    fuzz::require(report.rows == reals->extents[0], "the report counts the rows");
    std::int64_t previous = -1;
    for (const auto& [first, last] : report.skipped_lines) {
        fuzz::require(previous + 1 < first && first <= last, "skipped lines are in order, and their ranges apart");
        for (const auto line : {report.header_line, report.first_data_line}) {
            fuzz::require(line < first || line > last, "a skipped line is neither the header nor data");
        }
        previous = last;
    }
    if (const auto integers = read_table<int>(bytes, options)) {
        fuzz::require(integers->extents == reals->extents &&
                          std::equal(reals->values.get(), reals->values.get() + reals->size(), integers->values.get()),
                      "integers are the same as reals");
    }
    return 0;
}
