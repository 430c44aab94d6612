// The rows that gmm fits: from a file, or drawn.
#pragma once

#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <ream/io.hpp>
#include <string>
#include <vector>

#include "gmm_options.hpp"

namespace gmm {

using array = ream::array<double>;
using ream::shape;
using std::int64_t;

/// The file's name or number for column j of the table.
inline std::string column_name(const options& o, int64_t j) {
    if (o.csv.columns.empty()) return std::to_string(j);
    const auto& column = o.csv.columns[static_cast<std::size_t>(j)];
    return column.name ? "'" + *column.name + "'" : std::to_string(column.number);
}

inline array load_npy_table(const options& o) {
    const array file = ream::load_npy<double>(*o.table);
    const shape s = file.shape();
    if (s.rank() != 1 && s.rank() != 2) refuse(*o.table, " must be rows by columns, but has shape ", s);
    const int64_t rows = s[0], width = s.rank() == 2 ? s[1] : 1;
    const ream::view<const double> all(file.data(), shape{rows, width});
    if (o.csv.columns.empty()) return all;

    std::vector<int64_t> picks;
    for (const auto& column : o.csv.columns) {
        if (column.name) refuse("the columns of a .npy file have no names, so there is no '", *column.name, "'");
        if (column.number < -width || column.number >= width) {
            refuse(*o.table, " has ", width, " columns, numbered from 0, so there is no column ", column.number);
        }
        picks.push_back(column.number);
    }
    return take(all, picks, 1);
}

/// Says how the file was read, since a header such as 0,1 cannot be told from data.
inline array load_csv_table(const options& o) {
    ream::csv_report report;
    ream::csv_options csv = o.csv;
    csv.report = &report;
    array table = ream::load_csv<double>(*o.table, csv);
    std::cout << "Read " << o.table->string() << ": " << report << '\n';
    return table;
}

inline array draw_sample(int seed) {
    struct cloud {
        int rows;
        double x, y, l11, l21, l22;  // the mean, and the Cholesky factor of the covariance
    };
    std::mt19937_64 random(static_cast<std::uint64_t>(seed));
    std::normal_distribution<double> normal;
    std::vector<double> cells;
    std::cout << "No table was given, so here is a sample drawn from three Gaussians:\n";
    for (const cloud& c : {cloud{1000, 0, 0, 1, 0.8, 0.6}, {600, 5, -1, 0.5, 0, 1.5}, {400, -2, 4, 1.5, -0.5, 0.5}}) {
        std::cout << "  " << c.rows << " rows around (" << c.x << ", " << c.y << ")\n";
        for (int i = 0; i < c.rows; ++i) {
            const double a = normal(random), b = normal(random);
            cells.insert(cells.end(), {c.x + c.l11 * a, c.y + c.l21 * a + c.l22 * b});
        }
    }
    return {shape{cells.size() / 2, 2}, cells};
}

/// Rows by columns, all finite.
inline array read_table(const options& o) {
    if (!o.table) return draw_sample(o.seed);
    array table = o.table->extension() == ".npy" ? load_npy_table(o) : load_csv_table(o);
    if (table.size() == 0) refuse(*o.table, " holds no numbers");
    const int64_t width = table.shape()[1];
    for (int64_t i = 0; i < table.size(); ++i) {
        if (std::isfinite(table.data()[i])) continue;
        refuse(*o.table, ": data row ", i / width + 1, " has a missing or infinite value in column ",
               column_name(o, i % width), "; remove the row, or leave the column out with --columns");
    }
    return table;
}

/// Each column's standard deviation, as 1 × d. Refuses a table that k components cannot be fitted to.
inline array spread_of(const array& table, int64_t k, const options& o) {
    const int64_t n = table.shape()[0], d = table.shape()[1];
    if (n < k * (d + 1)) {
        refuse(k, " components in ", d, " columns need at least ", k * (d + 1), " rows, but there are ", n);
    }
    // Measured from the first row, a constant column is exactly zero.
    const auto shifted = table - slice(table, 0, 0, 1);
    array spread = sqrt(mean(square(shifted - mean(shifted, 0)), 0));
    for (int64_t j = 0; j < d; ++j) {
        if (spread(0, j) == 0) refuse("column ", column_name(o, j), " is constant; leave it out with --columns");
        if (!std::isfinite(spread(0, j))) refuse("the variance of column ", column_name(o, j), " overflows");
    }
    return spread;
}

}  // namespace gmm
