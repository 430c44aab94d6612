// The symmetric eigenproblem: a closed formula up to 3 x 3, and tridiagonal QR above.
#include "offer.hpp"

#include <Eigen/Eigenvalues>

namespace bench::eigen {
namespace {

template <int N, class A>
auto decompose(const A& a, int options = Eigen::ComputeEigenvectors) {
    Eigen::SelfAdjointEigenSolver<matrix<N>> solver;
    if constexpr (N == 2 || N == 3) {
        solver.computeDirect(a.transpose(), options);
    } else {
        solver.compute(a.transpose(), options);
    }
    return solver;
}

template <int N, class Function>
void function_row(job& asked, const char* row, Function f) {
    using mat = matrix<N>;
    offer(asked, row, in<mat>{}, out<mat>{}, [f](auto a, auto y) {
        const auto solver = decompose<N>(a);
        const matrix<N, 1> mapped = f(solver.eigenvalues().array());
        y.transpose() = times(mat(solver.eigenvectors() * mapped.asDiagonal()), solver.eigenvectors().transpose());
    });
}

template <int N>
void eigh_rows(job& asked) {
    using mat = matrix<N>;
    using vec = matrix<N, 1>;
    offer(asked, "eigh", in<mat>{}, out<vec, mat>{}, [](auto a, auto values, auto vectors) {
        const auto solver = decompose<N>(a);
        values = solver.eigenvalues();
        vectors = solver.eigenvectors();
    });
    // Ā = V (diag(λ̄) + F ∘ skew(Vᵀ V̄)) Vᵀ, with F[i, j] = 1 / (λ[j] − λ[i]). Here V̄ = 2 W ∘ V.
    offer(asked, "eigh_grad", in<mat, vec, mat>{}, out<num, mat>{},
          [](auto a, auto w_values, auto w_vectors, auto value, auto d_a) {
              const auto solver = decompose<N>(a);
              const vec& values = solver.eigenvalues();
              const mat &v = solver.eigenvectors(), vt = v.transpose(), half_bar = w_vectors.cwiseProduct(v);
              value(0) = w_values.dot(values) + weigh(half_bar, v);
              mat k = times(vt, half_bar);
              for (int j = 0; j < a.rows(); ++j) {
                  k(j, j) = w_values(j);
                  for (int i = 0; i < j; ++i) k(i, j) = k(j, i) = (k(i, j) - k(j, i)) / (values(j) - values(i));
              }
              d_a.transpose() = times(times(v, k), vt);
          });
    if constexpr (on_sparse_grid<N>) {
        offer(asked, "eigvalsh", in<mat>{}, out<vec>{},
              [](auto a, auto values) { values = decompose<N>(a, Eigen::EigenvaluesOnly).eigenvalues(); });
        function_row<N>(asked, "sqrtmh", [](const auto& x) { return x.sqrt(); });
        function_row<N>(asked, "inv_sqrtmh", [](const auto& x) { return x.rsqrt(); });
        function_row<N>(asked, "logmh", [](const auto& x) { return x.log(); });
        function_row<N>(asked, "expmh", [](const auto& x) { return x.exp(); });
    }
}

const topic eigh([](job& asked) { at_size<2, 3, 4, 8>(asked, [&]<int N>() { eigh_rows<N>(asked); }); });

}  // namespace
}  // namespace bench::eigen
