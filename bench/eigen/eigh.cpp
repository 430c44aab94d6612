// The symmetric eigenproblem: a closed formula at 3 x 3, and tridiagonal QR above.
#include "measure.hpp"

#include <Eigen/Eigenvalues>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;
        using vec = bench::matrix<T, N, 1>;

        measure(job, in<mat>{}, out<vec, mat>{}, [](auto a, auto values, auto vectors) {
            Eigen::SelfAdjointEigenSolver<mat> solver;
            if constexpr (N == 3) {
                solver.computeDirect(a.transpose());
            } else {
                solver.compute(a.transpose());
            }
            values = solver.eigenvalues();
            vectors = solver.eigenvectors();
        });
    });
}
