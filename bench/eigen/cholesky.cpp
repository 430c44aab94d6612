// The Cholesky factor and the solves that use it.
#include "measure.hpp"

#include <Eigen/Cholesky>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16, 32>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;
        using vec = bench::matrix<T, N, 1>;

        if (job.row == "cholesky") {
            measure(job, in<mat>{}, out<mat>{}, [](auto a, auto l) { l = Eigen::LLT<mat>(a.transpose()).matrixL(); });
        }
        if (job.row == "solve_triangular") {
            measure(job, in<mat, vec>{}, out<vec>{}, [](auto l, auto b, auto x) {
                vec y = b;
                l.template triangularView<Eigen::Lower>().solveInPlace(y);
                x = y;
            });
        }
        if (job.row == "cholesky_solve") {
            measure(job, in<mat, vec>{}, out<vec>{}, [](auto l, auto b, auto x) {
                vec y = b;
                l.template triangularView<Eigen::Lower>().solveInPlace(y);
                l.transpose().template triangularView<Eigen::Upper>().solveInPlace(y);
                x = y;
            });
        }
    });
}
