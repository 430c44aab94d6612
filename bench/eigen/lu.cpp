// LU with partial pivoting. Up to 4 x 4, Eigen's inverse and determinant are closed formulas.
// A row-major input is the column-major transpose, which often serves as well and needs no shuffling.
#include "offer.hpp"

#include <Eigen/LU>

namespace bench::eigen {
namespace {

template <int N>
void solve_rows(job& asked) {
    using mat = matrix<N>;
    using vec = matrix<N, 1>;
    for (const char* row : {"solve", "solve_eval", "lu_solve"}) {
        offer(asked, row, in<mat, vec>{}, out<vec>{},
              [](auto a, auto b, auto x) { x = Eigen::PartialPivLU<mat>(a).solve(b); });
    }
    offer(asked, "solve_grad", in<mat, vec, vec>{}, out<num, mat, vec>{},
          [](auto a, auto b, auto w, auto value, auto d_a, auto d_b) {
              const Eigen::PartialPivLU<mat> lu(a);
              const vec x = lu.solve(b), y = lu.transpose().solve(w);
              value(0) = w.dot(x);
              d_a = -y.lazyProduct(x.transpose());
              d_b = y;
          });
    if constexpr (on_sparse_grid<N>) {
        offer(asked, "lu_factor", in<mat>{}, out<mat>{},
              [](auto a, auto packed) { packed = Eigen::PartialPivLU<mat>(a).matrixLU(); });
        offer(asked, "lu", in<mat>{}, out<mat, mat, mat>{}, [](auto a, auto p, auto l, auto u) {
            const Eigen::PartialPivLU<mat> lu(a);
            p.setZero();
            for (int i = 0; i < a.rows(); ++i) p(i, lu.permutationP().indices()(i)) = 1;
            l = lu.matrixLU().template triangularView<Eigen::UnitLower>();
            u = lu.matrixLU().template triangularView<Eigen::Upper>();
        });
    }
}

template <int N>
void inverse_rows(job& asked) {
    using mat = matrix<N>;
    offer(asked, "inv", in<mat>{}, out<mat>{},
          [](auto a, auto x) { x.transpose() = mat(mat(a.transpose()).inverse()); });
    offer(asked, "inv_grad", in<mat, mat>{}, out<num, mat>{}, [](auto a, auto w, auto value, auto d_a) {
        const mat yt = mat(a.transpose()).inverse(), y = yt.transpose();
        value(0) = weigh(w.transpose(), yt);
        d_a.transpose() = -times(times(y, w.transpose()), y);
    });
    offer(asked, "det", in<mat>{}, out<num>{}, [](auto a, auto d) { d(0) = mat(a.transpose()).determinant(); });
    offer(asked, "det_grad", in<mat, num>{}, out<num, mat>{}, [](auto a, auto w, auto value, auto d_a) {
        const std::conditional_t<N != Dynamic && N <= 4, mat, Eigen::PartialPivLU<mat>> at(a.transpose());
        value(0) = w(0) * at.determinant();
        d_a = value(0) * mat(at.inverse());
    });
}

const topic lu([](job& asked) {
    at_size<2, 3, 4, 8, 16>(asked, [&]<int N>() {
        solve_rows<N>(asked);
        inverse_rows<N>(asked);
    });
});

}  // namespace
}  // namespace bench::eigen
