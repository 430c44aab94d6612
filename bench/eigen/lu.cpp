// LU with partial pivoting. Up to 4 x 4, Eigen's inverse and determinant are closed formulas.
#include "measure.hpp"

#include <Eigen/LU>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;
        using vec = bench::matrix<T, N, 1>;
        using num = bench::matrix<T, 1>;

        if (job.row == "solve") {
            measure(job, in<mat, vec>{}, out<vec>{},
                    [](auto a, auto b, auto x) { x = Eigen::PartialPivLU<mat>(a).solve(b); });
        }
        if (job.row == "lu") {
            measure(job, in<mat>{}, out<mat, mat, mat>{}, [](auto a, auto p, auto l, auto u) {
                const Eigen::PartialPivLU<mat> lu(a);
                p.setZero();
                for (int i = 0; i < N; ++i) p(i, lu.permutationP().indices()(i)) = 1;
                l = lu.matrixLU().template triangularView<Eigen::UnitLower>();
                u = lu.matrixLU().template triangularView<Eigen::Upper>();
            });
        }
        // The row-major input is the column-major transpose, which serves as well here and needs no shuffling.
        if (job.row == "inv") {
            measure(job, in<mat>{}, out<mat>{},
                    [](auto a, auto x) { x.transpose() = mat(mat(a.transpose()).inverse()); });
        }
        if (job.row == "det") {
            measure(job, in<mat>{}, out<num>{}, [](auto a, auto d) { d(0) = mat(a.transpose()).determinant(); });
        }
    });
}
