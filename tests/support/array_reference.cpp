#include "array_reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace naive {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

integers extents_of(const shape& s) { return {s.begin(), s.end()}; }
int64_t from_front(const shape& s, int64_t axis) { return axis < 0 ? axis + s.rank() : axis; }

/// The products of the extents before an axis and after it.
std::pair<int64_t, int64_t> around(const shape& s, int64_t axis) {
    const int64_t* at = s.begin() + from_front(s, axis);
    return {std::accumulate(s.begin(), at, int64_t{1}, std::multiplies()),
            std::accumulate(at + 1, s.end(), int64_t{1}, std::multiplies())};
}

shape broadcast(const shape& a, const shape& b) {
    shape both;
    for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
        const int64_t first = -axis > a.rank() ? 1 : a[axis], second = -axis > b.rank() ? 1 : b[axis];
        both.push_back(first == 1 ? second : first);
    }
    return both;
}

template <class Function>
array each(array x, Function f) {
    for (number& element : x.elements) element = f(element);
    return x;
}

template <class Function>
array each_pair(const array& a, const array& b, Function f) {
    array result = broadcast_to(a, broadcast(a.shape(), b.shape()));
    const array right = broadcast_to(b, result.shape());
    for (int64_t i = 0; i < result.size(); ++i) result[i] = f(result[i], right[i]);
    return result;
}

/// Sets each element to `f(k, at)`, where k is its position on the axis and `at(x, j)` is its fellow at j in x.
template <class Function>
array along(const shape& s, int64_t axis, Function f) {
    array result(s);
    const int64_t outer = around(s, axis).first, inner = around(s, axis).second;
    for (int64_t o = 0, next = 0; o < outer; ++o) {
        for (int64_t k = 0; k < s[axis]; ++k) {
            for (int64_t i = 0; i < inner; ++i) {
                result[next++] =
                    f(k, [&](const array& x, int64_t j) { return x[(o * x.shape()[axis] + j) * inner + i]; });
            }
        }
    }
    return result;
}

template <class Function>
array fold(const array& x, int64_t axis, number start, Function f) {
    return along(with_extent(x.shape(), axis, 1), axis, [&](int64_t /*k*/, auto at) {
        number total = start;
        for (int64_t j = 0; j < x.shape()[axis]; ++j) total = f(total, at(x, j));
        return total;
    });
}

number larger(number a, number b) { return is_nan(a) || a.real() > b.real() ? a : b; }

struct matrix {
    number* first;
    int64_t rows, cols;

    matrix(array& batch, int64_t item) : rows(batch.shape()[-2]), cols(batch.shape()[-1]) {
        first = batch.elements.data() + item * rows * cols;
    }
    number& operator()(int64_t i, int64_t j) const { return first[i * cols + j]; }
};

/// Calls f with a copy of each matrix of a and of b, and with zeros for the result.
template <class Function>
array each_matrix(const array& a, const array& b, int64_t rows, int64_t cols, Function f) {
    const shape batch = broadcast(with_matrix(a.shape(), 1, 1), with_matrix(b.shape(), 1, 1));
    array left = broadcast_to(a, with_matrix(batch, a.shape()[-2], a.shape()[-1]));
    array right = broadcast_to(b, with_matrix(batch, b.shape()[-2], b.shape()[-1]));
    array result(with_matrix(batch, rows, cols));
    for (int64_t item = 0; item < batch.size(); ++item)
        f(matrix(left, item), matrix(right, item), matrix(result, item));
    return result;
}

/// Gauss-Jordan elimination: b becomes the solution. Returns the determinant.
number eliminate(matrix a, matrix b) {
    number determinant = 1;
    for (int64_t k = 0; k < a.rows; ++k) {
        int64_t best = k;
        for (int64_t i = k; i < a.rows; ++i) best = std::norm(a(i, k)) > std::norm(a(best, k)) ? i : best;
        const number pivot = a(best, k), inverse = 1.0 / pivot;
        determinant *= best == k ? pivot : -pivot;
        for (const matrix& m : {b, a}) {
            for (int64_t j = 0; j < m.cols; ++j) {
                std::swap(m(k, j), m(best, j));
                m(k, j) *= inverse;
            }
        }
        for (int64_t i = 0; i < a.rows; ++i) {
            const number factor = a(i, k);
            for (const matrix& m : {b, a}) {
                for (int64_t j = 0; j < m.cols && i != k; ++j) m(i, j) -= factor * m(k, j);
            }
        }
    }
    return determinant;
}

}  // namespace

integers layout::positions() const {
    integers all = {offset};
    for (int axis = 0; axis < extents.rank(); ++axis) {
        const int64_t extent = extents[axis], stride = strides.data()[axis];
        integers longer;
        longer.reserve(all.size() * static_cast<std::size_t>(extent));
        for (const int64_t start : all) {
            for (int64_t i = 0; i < extent; ++i) longer.push_back(start + i * stride);
        }
        all = std::move(longer);
    }
    return all;
}

array gather(const array& buffer, const layout& where) {
    array result(where.extents);
    int64_t next = 0;
    for (const int64_t position : where.positions()) result[next++] = buffer[position];
    return result;
}

shape with_extent(const shape& s, int64_t axis, int64_t extent) {
    integers extents = extents_of(s);
    extents.data()[from_front(s, axis)] = extent;
    return shape(extents);
}

shape with_matrix(const shape& s, int64_t rows, int64_t cols) {
    return with_extent(with_extent(s, -2, rows), -1, cols);
}

bool is_nan(number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }

double largest(const array& x) {
    double square = 0;
    for (const number element : x.elements) square = std::fmax(square, std::norm(element));
    return std::sqrt(square);
}

integers nan_counts(const array& x) {
    integers counts;
    for (const number count : sum(each(x, [](number e) { return is_nan(e) ? 1 : 0; })).elements)
        counts.push_back(static_cast<int64_t>(count.real()));
    return counts;
}

array operator+(const array& a, const array& b) { return each_pair(a, b, std::plus()); }
array operator-(const array& a, const array& b) { return each_pair(a, b, std::minus()); }
array operator*(const array& a, const array& b) { return each_pair(a, b, std::multiplies()); }
array operator/(const array& a, const array& b) { return each_pair(a, b, std::divides()); }
array operator>(const array& a, const array& b) {
    return each_pair(a, b, [](number x, number y) { return x.real() > y.real() ? 1 : 0; });
}
array operator-(const array& x) { return each(x, std::negate()); }
array maximum(const array& a, const array& b) { return each_pair(a, b, larger); }
array where(const array& mask, const array& a, const array& b) {
    return each_pair(mask, a, [](number m, number x) { return m != 0.0 ? x : 0; }) +
           each_pair(mask, b, [](number m, number x) { return m != 0.0 ? 0 : x; });
}
array abs(const array& x) {
    return each(x, [](number e) { return std::sqrt(std::norm(e)); });
}
array conj(const array& x) {
    return each(x, [](number e) { return std::conj(e); });
}
array real(const array& x) {
    return each(x, [](number e) { return e.real(); });
}
array exp(const array& x) {
    return each(x, [](number e) { return std::exp(e); });
}
array log(const array& x) {
    return each(x, [](number e) { return e.imag() == 0 ? std::log(e.real()) : std::log(e); });
}
array sin(const array& x) {
    return each(x, [](number e) { return std::sin(e); });
}
array sqrt(const array& x) {
    return each(x, [](number e) { return std::sqrt(e); });
}
array tanh(const array& x) {
    return each(x, [](number e) { return e.imag() == 0 ? std::tanh(e.real()) : std::tanh(e); });
}

array broadcast_to(const array& x, const shape& s) {
    if (x.shape() == s) return x;
    integers strides;
    for (int axis = -s.rank(); axis < 0; ++axis)
        strides.push_back(-axis > x.shape().rank() || x.shape()[axis] == 1 ? 0 : around(x.shape(), axis).second);
    return gather(x, {s, strides});
}

array reshape(const array& x, const shape& s) {
    array result(s);
    result.elements = x.elements;
    return result;
}

array permute(const array& x, const integers& axes) {
    layout permuted;
    for (const int64_t axis : axes) {
        permuted.extents.push_back(x.shape()[axis]);
        permuted.strides.push_back(around(x.shape(), axis).second);
    }
    return gather(x, permuted);
}

array transpose(const array& x) {
    integers axes = extents_of(x.shape());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes.end()[-1], axes.end()[-2]);
    return permute(x, axes);
}

array conj_transpose(const array& x) { return conj(transpose(x)); }

array take(const array& x, const integers& indices, int64_t axis) {
    return along(with_extent(x.shape(), axis, std::ssize(indices)), axis,
                 [&](int64_t k, auto at) { return at(x, indices.data()[k]); });
}

array slice(const array& x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
    const int64_t n = x.shape()[axis], low = step > 0 ? 0 : -1;
    const auto bound = [&](int64_t i) { return std::clamp(i < 0 ? i + n : i, low, n + low); };
    integers indices;
    for (int64_t i = bound(start); step > 0 ? i < bound(stop) : i > bound(stop); i += step) indices.push_back(i);
    return take(x, indices, axis);
}

array index(const array& x, int64_t axis, int64_t i) {
    integers extents = extents_of(x.shape());
    extents.erase(extents.begin() + from_front(x.shape(), axis));
    return reshape(take(x, {i}, axis), shape(extents));
}

array unsqueeze(const array& x, int64_t axis) {
    integers extents = extents_of(x.shape());
    extents.insert((axis < 0 ? extents.end() + 1 + axis : extents.begin() + axis), 1);
    return reshape(x, shape(extents));
}

array concat(const array& a, const array& b, int64_t axis) {
    const int64_t n = a.shape()[axis];
    return along(with_extent(a.shape(), axis, n + b.shape()[axis]), axis,
                 [&](int64_t k, auto at) { return k < n ? at(a, k) : at(b, k - n); });
}

array stack(const array& a, const array& b, int64_t axis) {
    return concat(unsqueeze(a, axis), unsqueeze(b, axis), axis);
}

array diagonal(const array& x) {
    return each_matrix(x, x, std::min(x.shape()[-2], x.shape()[-1]), 1, [](matrix a, matrix /*same*/, matrix column) {
        for (int64_t i = 0; i < column.rows; ++i) column(i, 0) = a(i, i);
    });
}

array diag(const array& column) { return where(eye(column.shape()[-2]), column, 0); }

array tril(const array& x, int64_t offset) {
    array result = x;
    const int64_t rows = x.shape()[-2], cols = x.shape()[-1];
    for (int64_t i = 0; i < x.size(); ++i) result[i] = i % cols <= i / cols % rows + offset ? x[i] : 0;
    return result;
}

array triu(const array& x, int64_t offset) { return transpose(tril(transpose(x), -offset)); }

array eye(int64_t n) {
    array result(shape{n, n});
    for (int64_t i = 0; i < n; ++i) result[i * n + i] = 1;
    return result;
}

array sum(const array& x, int64_t axis) { return fold(x, axis, 0, std::plus()); }
array sum(const array& x) { return sum(sum(x, -1), -2); }
array batch_sum(const array& x) {
    array total = x;
    while (total.shape().rank() > 2) total = index(sum(total, 0), 0, 0);
    return total;
}
array prod(const array& x, int64_t axis) { return fold(x, axis, 1, std::multiplies()); }
array max(const array& x, int64_t axis) { return fold(x, axis, -std::numeric_limits<double>::infinity(), larger); }
array logsumexp(const array& x, int64_t axis) { return log(sum(exp(x), axis)); }
array norm(const array& x) { return sqrt(sum(real(x * conj(x)))); }

array cumsum(const array& x, int64_t axis) {
    array result = x;
    const int64_t n = x.shape()[axis], inner = around(x.shape(), axis).second;
    for (int64_t i = 0; i < x.size(); ++i) result[i] += i / inner % n > 0 ? result[i - inner] : 0;
    return result;
}

array matmul(const array& a, const array& b) {
    return each_matrix(a, b, a.shape()[-2], b.shape()[-1], [](matrix x, matrix y, matrix product) {
        for (int64_t i = 0; i < x.rows; ++i) {
            for (int64_t k = 0; k < x.cols; ++k) {
                for (int64_t j = 0; j < y.cols; ++j) product(i, j) += x(i, k) * y(k, j);
            }
        }
    });
}

array cholesky(const array& a) {
    return each_matrix(a, a, a.shape()[-1], a.shape()[-1], [](matrix x, matrix /*same*/, matrix l) {
        for (int64_t j = 0; j < l.cols; ++j) {
            for (int64_t i = j; i < l.rows; ++i) {
                for (int64_t k = 0; k < j; ++k) x(i, j) -= l(i, k) * std::conj(l(j, k));
                l(i, j) = i == j ? std::sqrt(x(j, j).real()) : x(i, j) / l(j, j).real();
                if (is_nan(l(i, j))) return void(std::fill_n(l.first, l.rows * l.cols, not_a_number));
            }
        }
    });
}

array solve(const array& a, const array& b) {
    return each_matrix(a, b, b.shape()[-2], b.shape()[-1], [](matrix left, matrix right, matrix x) {
        eliminate(left, right);
        std::copy_n(right.first, x.rows * x.cols, x.first);
    });
}

array inv(const array& a) { return solve(a, eye(a.shape()[-1])); }

array det(const array& a) {
    return each_matrix(a, array(shape{a.shape()[-1], 0}), 1, 1,
                       [](matrix left, matrix none, matrix result) { result(0, 0) = eliminate(left, none); });
}

}  // namespace naive
