// The SVD by two-sided Jacobi. A square matrix needs no QR first.
#include "offer.hpp"

#include <Eigen/SVD>

namespace bench::eigen {
namespace {

/// Beyond this, Jacobi is many times slower than LAPACK, which is another peer.
constexpr int largest_jacobi = 16;
constexpr unsigned both = Eigen::ComputeFullU | Eigen::ComputeFullV;

template <int N>
void svd_rows(job& asked) {
    using mat = matrix<N>;
    using vec = matrix<N, 1>;
    using jacobi = Eigen::JacobiSVD<mat, Eigen::NoQRPreconditioner>;
    offer(asked, "svd", in<mat>{}, out<mat, vec, mat>{}, [](auto a, auto u, auto s, auto vh) {
        const jacobi svd(a, both);
        u = svd.matrixU();
        s = svd.singularValues();
        vh = svd.matrixV().transpose();
    });
    // Ā = U (diag(s̄) + (J + K) / (s[j] − s[i]) + (J − K) / (s[i] + s[j])) Vᵀ, with J = skew(Uᵀ Ū), K = skew(Vᵀ V̄).
    offer(asked, "svd_grad", in<mat, mat, vec, mat>{}, out<num, mat>{},
          [](auto a, auto w_u, auto w_s, auto w_vh, auto value, auto d_a) {
              const jacobi svd(a, both);
              const vec& s = svd.singularValues();
              const mat &u = svd.matrixU(), &v = svd.matrixV(), ut = u.transpose(), vt = v.transpose();
              const mat half_u_bar = w_u.cwiseProduct(u), half_v_bar = w_vh.transpose().cwiseProduct(v);
              value(0) = weigh(half_u_bar, u) + w_s.dot(s) + weigh(half_v_bar, v);
              mat m = times(ut, half_u_bar);
              const mat right = times(vt, half_v_bar);
              for (int j = 0; j < a.rows(); ++j) {
                  m(j, j) = w_s(j);
                  for (int i = 0; i < j; ++i) {
                      const real p = m(i, j) - m(j, i), q = right(i, j) - right(j, i);
                      const real even = (p + q) / (s(j) - s(i)), odd = (p - q) / (s(i) + s(j));
                      m(i, j) = even + odd;
                      m(j, i) = even - odd;
                  }
              }
              d_a = times(times(u, m), vt);
          });
    if constexpr (on_sparse_grid<N>) {
        offer(asked, "svdvals", in<mat>{}, out<vec>{}, [](auto a, auto s) { s = jacobi(a).singularValues(); });
        offer(asked, "polar", in<mat>{}, out<mat, mat>{}, [](auto a, auto u, auto p) {
            const jacobi svd(a, both);
            const mat vt = svd.matrixV().transpose();
            u = times(svd.matrixU(), vt);
            p.transpose() = times(mat(svd.matrixV() * svd.singularValues().asDiagonal()), vt);
        });
    }
}

const topic svd([](job& asked) {
    if (asked.n() <= largest_jacobi) at_size<2, 3, 4, 8>(asked, [&]<int N>() { svd_rows<N>(asked); });
});

}  // namespace
}  // namespace bench::eigen
