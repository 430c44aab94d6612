// Least squares by Householder QR, the fastest of Eigen's stable methods when the rank is full.
#include "measure.hpp"

#include <Eigen/QR>

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using tall = bench::matrix<T, 2 * N, N>;
        using rhs = bench::matrix<T, 2 * N, 1>;
        using vec = bench::matrix<T, N, 1>;

        measure(job, in<tall, rhs>{}, out<vec>{},
                [](auto a, auto b, auto x) { x = Eigen::HouseholderQR<tall>(a).solve(b); });
    });
}
