// Householder QR.
#include "measure.hpp"

#include <Eigen/QR>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;

        measure(job, in<mat>{}, out<mat, mat>{}, [](auto a, auto q, auto r) {
            const Eigen::HouseholderQR<mat> qr(a);
            q = mat(qr.householderQ());
            r = qr.matrixQR().template triangularView<Eigen::Upper>();
        });
    });
}
