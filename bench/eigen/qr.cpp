// Householder QR, which is also the fastest of Eigen's stable methods for least squares of full rank.
#include "offer.hpp"

#include <Eigen/QR>

namespace bench::eigen {
namespace {

template <int N>
void qr_rows(job& asked) {
    using mat = matrix<N>;
    offer(asked, "qr", in<mat>{}, out<mat, mat>{}, [](auto a, auto q, auto r) {
        const Eigen::HouseholderQR<mat> qr{mat(a)};
        q = mat(qr.householderQ());
        r = qr.matrixQR().template triangularView<Eigen::Upper>();
    });
    // Ā = (Q̄ + Q S) R⁻ᵀ, where S mirrors the lower triangle of R R̄ᵀ − Q̄ᵀ Q.
    offer(asked, "qr_grad", in<mat, mat, mat>{}, out<num, mat>{}, [](auto a, auto w_q, auto w_r, auto value, auto d_a) {
        const Eigen::HouseholderQR<mat> qr{mat(a)};
        const mat q = qr.householderQ(), r = qr.matrixQR().template triangularView<Eigen::Upper>();
        const mat q_bar_t = w_q.transpose(), r_bar_t = w_r.transpose(), qt = q.transpose();
        value(0) = weigh(q_bar_t, qt) + weigh(w_r, r);
        const mat m = times(r, r_bar_t) - times(q_bar_t, q), s = m.template selfadjointView<Eigen::Lower>();
        mat gradient = q_bar_t + times(s, qt);
        solve_in_place(r.template triangularView<Eigen::Upper>(), gradient);
        d_a.transpose() = gradient;
    });
    if constexpr (on_sparse_grid<N>) {
        constexpr int rows = N == Dynamic ? Dynamic : 2 * N;
        using tall = matrix<rows, N>;
        offer(asked, "lstsq", in<tall, matrix<rows, 1>>{}, out<matrix<N, 1>>{},
              [](auto a, auto b, auto x) { x = Eigen::HouseholderQR<tall>(a).solve(b); });
        offer(asked, "qr_r", in<mat>{}, out<mat>{}, [](auto a, auto r) {
            r = Eigen::HouseholderQR<mat>{mat(a)}.matrixQR().template triangularView<Eigen::Upper>();
        });
    }
}

const topic qr([](job& asked) { at_size<2, 3, 4, 8>(asked, [&]<int N>() { qr_rows<N>(asked); }); });

}  // namespace
}  // namespace bench::eigen
