// A gradient through the prebuilt kernels and rules.
#include <ream/linalg.hpp>

#ifndef REAM_WITH_PREBUILT
#error "the package's library does not serve this file"
#endif

int main() {
    const ream::array<double> a({2, 2}, {4, 0, 0, 1});
    // Half the logarithm of the determinant, whose gradient is half the inverse.
    const auto slopes = eval(grad([](const auto& m) { return sum(log(diagonal(cholesky(m)))); }, a));
    return slopes(0, 0) == 0.125 && slopes(1, 1) == 0.5 ? 0 : 1;
}
