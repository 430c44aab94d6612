// Functions from 3 x 3 matrices to 3 x 3 matrices, which between them build every kind of node.
#pragma once

#include <functional>
#include <ream/tensor.hpp>
#include <string>
#include <utility>
#include <vector>

#include "../kernels/eigh.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../kernels/svd.hpp"
#include "test.hpp"

namespace test {

using matrix_function = std::function<lazy<double>(const lazy<double>&)>;

/// They count axes from the end, so each treats a batch item by item. `other` is one more 3 x 3 matrix.
inline std::vector<std::pair<std::string, matrix_function>> vocabulary(const lazy<double>& other) {
    using expr = lazy<double>;
    const auto positive = [](const expr& a) -> expr {
        return expr(matmul(a, transpose(a))) + expr(ream::eye<double>(3));
    };
    const auto column = [](const expr& a, int k) -> expr { return block(a, 0, k, 3, 1); };
    return {
        {"products", [=](const expr& a) -> expr { return matmul(other, a, transpose(a)); }},
        {"cholesky", [=](const expr& a) -> expr { return cholesky_solve(cholesky(positive(a)), other); }},
        {"solve",
         [=](const expr& a) -> expr { return expr(solve(positive(a), other)) + expr(solve(positive(other), a)); }},
        {"inv and det", [=](const expr& a) -> expr { return expr(inv(positive(a))) * expr(det(a)); }},
        {"qr", [=](const expr& a) -> expr { return qr(positive(a)).q; }},
        {"lstsq", [=](const expr& a) -> expr { return lstsq(positive(a), other); }},
        {"eigh", [=](const expr& a) -> expr { return expr(eigh(positive(a)).vectors) * expr(eigvalsh(positive(a))); }},
        {"svd", [=](const expr& a) -> expr { return expr(svdvals(a)) * other; }},
        {"reductions", [=](const expr& a) -> expr { return expr(expr(sum(a, -1)) * expr(max(a, -2))) - expr(sum(a)); }},
        {"softmax", [=](const expr& a) -> expr { return softmax(a, -1); }},
        {"joins",
         [=](const expr& a) -> expr {
             const expr first = cross(column(a, 0), column(other, 1)), last = diagonal(a);
             return expr(ream::concat({first, column(a, 2), last}, -1)) + expr(diag(last));
         }},
        {"three axes", [=](const expr& a) -> expr { return block(kron(a, other), 2, 4, 3, 3); }},
        {"jacobian",
         [=](const expr& a) -> expr {
             return jacobian([&](const expr& x) -> expr { return matmul(a, expr(x * x)); }, column(a, 1));
         }},
    };
}

}  // namespace test
