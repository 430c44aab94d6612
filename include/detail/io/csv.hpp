// The last step of reading a CSV file: converts its cells to numbers. csv_table.hpp first finds where the data lies.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "../../ream/io/csv_options.hpp"
#include "../base/shape.hpp"
#include "../base/traps.hpp"
#include "byte_source.hpp"
#include "csv_cells.hpp"
#include "csv_table.hpp"
#include "decimal_number.hpp"
#include "element.hpp"
#include "text_encoding.hpp"

namespace ream::inline REAM_TARGET::detail::csv {

/// One decimal mark serves the whole file: the one that the caller has set, or else the first that appears in a cell.
class cell_converter {
public:
    cell_converter(const origin& where, const table& layout, const csv_options& options)
        : where_(where), table_(layout), options_(options), thousands_(options.thousands.value_or('\0')) {
        decimal_ = options.decimal.value_or(thousands_ == ',' ? '.' : thousands_ == '.' ? ',' : '\0');
        certain_ = decimal_ != '\0';
    }

    template <file_element T>
    void convert(const row& r, std::size_t column, T& result) {
        const cell c{column < r.cells.size() ? r.cells[column] : "", r.start.line, column};
        if (is_missing(c.text, options_)) {
            if (!convert_element(std::numeric_limits<double>::quiet_NaN(), result)) {
                refuse(c, text_of("is a missing value, and ", element_type_of<T>, " has no NaN"));
            }
            return;
        }
        if (!certain_) learn_decimal_mark(c);
        if (!number_.parse(c.text, decimal(), thousands_)) refuse_text(c);
        if (!number_.store(result)) refuse(c, text_of("does not fit in ", element_type_of<T>));
    }

    [[nodiscard]] char decimal() const noexcept { return decimal_ == '\0' ? '.' : decimal_; }

    /// Fails if the decimal mark is still ambiguous, because every cell with a mark was of the form 1,234.
    void finish() const {
        if (certain_ || decimal_ == '\0') return;
        const std::string mark = {'\'', decimal_, '\''};
        refuse(first_marked_,
               text_of("could be a fraction or thousands; set .decimal = ", mark, " or .thousands = ", mark));
    }

private:
    struct cell {
        std::string_view text;
        std::int64_t line = 0;
        std::size_t column = 0;
    };

    void learn_decimal_mark(const cell& c) {
        std::size_t at = 0;
        while (at < c.text.size() && c.text[at] != '.' && c.text[at] != ',') ++at;
        if (at == c.text.size()) return;
        if (decimal_ == '\0') {
            decimal_ = c.text[at];
            first_marked_ = c;
        }
        // A point groups thousands only in locales with a decimal comma, and files from those separate cells by
        // semicolons.
        const bool may_group = decimal_ == ',' || table_.delimiter() == ';';
        const bool below_one = at == 0 || c.text[c.text.find_first_not_of("+-")] == '0';
        const bool grouped = at + 4 == c.text.size() && number_.parse(c.text, decimal_ == ',' ? '.' : ',', decimal_);
        certain_ = !may_group || below_one || !grouped;
    }

    [[noreturn]] void refuse_text(const cell& c) {
        if (thousands_ == '\0') {
            for (const char mark : {',', '.', ' ', '\''}) {
                if (c.text.find(mark) == std::string_view::npos) continue;
                if (number_.parse(c.text, mark == '.' ? ',' : '.', mark) ||
                    (mark != ',' && number_.parse(c.text, ',', mark))) {
                    refuse(c, text_of("seems to group thousands; if so, set .thousands = ", excerpt({&mark, 1})));
                }
            }
        }
        if (number_.parse(c.text, decimal_ == ',' ? '.' : ',', '\0')) {
            refuse(c, text_of("does not use the decimal mark ", excerpt({&decimal_, 1}),
                              first_marked_.line > 0 ? text_of(" of line ", first_marked_.line) : ""));
        }
        refuse(c,
               "is not a number; choose the numeric columns with .columns, or list it in .missing to read it as NaN");
    }

    [[noreturn]] void refuse(const cell& c, std::string_view reason) const {
        where_.fail("line ", c.line, ", ", table_.column_label(c.column), ": ", excerpt(c.text), " ", reason);
    }

    const origin& where_;
    const table& table_;
    const csv_options& options_;
    char thousands_;
    char decimal_ = '\0';
    bool certain_ = false;
    cell first_marked_;
    decimal_number number_;
};

}  // namespace ream::inline REAM_TARGET::detail::csv

namespace ream::inline REAM_TARGET::detail {

/// Reads the table into `allocate(shape)`, which must return row-major memory for rows × columns.
template <file_element T, std::invocable<const shape&> Allocate>
void read_csv(const byte_source& source, const csv_options& options, Allocate allocate) {
    const masked_traps masked;
    const auto text = read_text(source);
    const csv::table table(source.where(), text, options);
    csv::cell_converter converter(source.where(), table, options);
    T* out = allocate(shape{table.height(), table.columns().size()});
    table.for_each_row([&](const csv::row& r) {
        for (const auto column : table.columns()) converter.convert(r, column, *out++);
    });
    converter.finish();
    if (options.report != nullptr) *options.report = table.report(converter.decimal());
}

}  // namespace ream::inline REAM_TARGET::detail
