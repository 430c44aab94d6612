// The matrix product, by both of Eigen's methods.
#include "measure.hpp"

using bench::in;
using bench::out;

int main(int argc, char** argv) {
    return bench::run_fixed<3, 4, 8, 16, 32>(argc, argv, []<int N, class T>(const bench::job<T>& job) {
        using mat = bench::matrix<T, N>;

        measure(
            job, in<mat, mat>{}, out<mat>{}, [](auto a, auto b, auto c) { c = a.lazyProduct(b); }, "lazy");
        if constexpr (N >= 8) {  // Below this size Eigen picks the lazy product itself.
            measure(
                job, in<mat, mat>{}, out<mat>{}, [](auto a, auto b, auto c) { c.noalias() = a * b; }, "blocked");
        }
    });
}
