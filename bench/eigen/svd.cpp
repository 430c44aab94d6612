// The SVD by two-sided Jacobi. A square matrix needs no QR first.
#include "measure.hpp"

#include <Eigen/SVD>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;
        using vec = bench::matrix<T, N, 1>;

        measure(job, in<mat>{}, out<mat, vec, mat>{}, [](auto a, auto u, auto s, auto vh) {
            const Eigen::JacobiSVD<mat, Eigen::NoQRPreconditioner> svd(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
            u = svd.matrixU();
            s = svd.singularValues();
            vh = svd.matrixV().transpose();
        });
    });
}
