// ream's functions once more, eager and in plain loops, to judge random programs by. Every element is complex.
#pragma once

#include <complex>
#include <cstdint>
#include <detail/base/shape.hpp>
#include <vector>

namespace naive {

using number = std::complex<double>;
using ream::shape;
using std::int64_t;
using integers = std::vector<int64_t>;

class array {
public:
    array(double x = 0) : elements(1, x) {}
    explicit array(const naive::shape& extents)
        : elements(static_cast<std::size_t>(extents.size())), extents_(extents) {}

    [[nodiscard]] const naive::shape& shape() const noexcept { return extents_; }
    [[nodiscard]] int64_t size() const noexcept { return extents_.size(); }
    number& operator[](int64_t i) noexcept { return elements.data()[i]; }
    const number& operator[](int64_t i) const noexcept { return elements.data()[i]; }

    std::vector<number> elements;

private:
    naive::shape extents_;
};

/// Where the elements of an array lie in a buffer.
struct layout {
    shape extents;
    integers strides;
    int64_t offset = 0;

    /// The position of each element, in row-major order.
    [[nodiscard]] integers positions() const;
};
array gather(const array& buffer, const layout& where);

shape with_extent(const shape& s, int64_t axis, int64_t extent);
shape with_matrix(const shape& s, int64_t rows, int64_t cols);
bool is_nan(number x);
/// The largest modulus, leaving out NaN.
double largest(const array& x);
/// For each matrix, how many of its elements are NaN.
integers nan_counts(const array& x);

array operator+(const array& a, const array& b);
array operator-(const array& a, const array& b);
array operator*(const array& a, const array& b);
array operator/(const array& a, const array& b);
array operator>(const array& a, const array& b);
array operator-(const array& x);
array maximum(const array& a, const array& b);
array where(const array& mask, const array& a, const array& b);
array abs(const array& x);
array conj(const array& x);
array real(const array& x);
array exp(const array& x);
array log(const array& x);
array sin(const array& x);
array sqrt(const array& x);
array tanh(const array& x);

array broadcast_to(const array& x, const shape& s);
array reshape(const array& x, const shape& s);
array permute(const array& x, const integers& axes);
array transpose(const array& x);
array conj_transpose(const array& x);
array take(const array& x, const integers& indices, int64_t axis);
array slice(const array& x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1);
array index(const array& x, int64_t axis, int64_t i);
array unsqueeze(const array& x, int64_t axis);
array concat(const array& a, const array& b, int64_t axis);
array stack(const array& a, const array& b, int64_t axis);
array diagonal(const array& x);
array diag(const array& column);
array tril(const array& x, int64_t offset = 0);
array triu(const array& x, int64_t offset = 0);
array eye(int64_t n);

array sum(const array& x, int64_t axis);
array sum(const array& x);
array batch_sum(const array& x);
array prod(const array& x, int64_t axis);
array max(const array& x, int64_t axis);
array logsumexp(const array& x, int64_t axis);
array norm(const array& x);
array cumsum(const array& x, int64_t axis);

// A matrix that fails is NaN.
array matmul(const array& a, const array& b);
array cholesky(const array& a);
array solve(const array& a, const array& b);
array inv(const array& a);
array det(const array& a);

}  // namespace naive
