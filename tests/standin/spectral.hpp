// What the routines for eigenvalues and singular values share. Whatever the manuals leave open is made to differ from
// LAPACK.
#pragma once

#include <utility>

#include "lapack.hpp"
#include "operands.hpp"

namespace standin {

/// The item that the test wants this call to fail on, or -1.
inline std::int64_t take_unconverged_item() { return std::exchange(immortal<settings>().unconverged_item, -1); }

/// A sign or phase for vector j. It depends on nothing else, so an item's bits do not depend on its place in a batch.
template <class T>
std::complex<double> twist(int j) {
    const double sign = j % 2 == 0 ? -1 : 1;
    return is_complex<T> ? std::complex<double>(0.6 * sign, 0.8) : sign;
}

template <class T>
void twist_columns(matrix<T> v) {
    for (int j = 0; j < v.cols; ++j) {
        for (int i = 0; i < v.rows; ++i) v(i, j) = narrow<T>(widen(v(i, j)) * twist<T>(j));
    }
}

/// The same for a matrix that holds the vectors' conjugates in its rows.
template <class T>
void twist_rows(matrix<T> vh) {
    for (int j = 0; j < vh.cols; ++j) {
        for (int i = 0; i < vh.rows; ++i) vh(i, j) = narrow<T>(widen(vh(i, j)) * std::conj(twist<T>(i)));
    }
}

template <class T>
struct host_matrix {
    host_matrix(int rows, int cols)
        : storage(static_cast<std::size_t>(rows) * cols), view{storage.data(), rows, cols, rows} {}

    std::vector<T> storage;
    matrix<T> view;
};

}  // namespace standin
