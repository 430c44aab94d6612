// The opening of docs/tutorial.md: numbers go into an array, through a batch of solves, and out again.
#include <cmath>
#include <exception>
#include <iostream>
#include <ream/ream.hpp>
#include <vector>

namespace {

bool run() {
    // Three 2×2 matrices, each row by row, and one column that they share.
    const ream::array<double> a({3, 2, 2}, {2, 0, 0, 4, 1, 1, 0, 1, 0, 1, 1, 0});
    const ream::array<double> b({2, 1}, {6, 4});
    const ream::array<double> x = solve(a, b);
    std::cout << x.shape() << '\n' << x << '\n' << x(1, 0, 0) << '\n';

    std::vector<double> lengths(3);
    ream::assign(ream::as_view(lengths, {3, 1, 1}), norm(x));

    const ream::array<double> expected({3, 2, 1}, {3, 1, 2, 4, 4, 6});
    return eval(batch_sum(norm(x - expected))).item() < 1e-14 && std::abs(lengths[1] - std::sqrt(20.0)) < 1e-14;
}

}  // namespace

int main() {
    try {
        if (run()) return 0;
        std::cerr << "arrays: a result differs from its closed form\n";
    } catch (const std::exception& e) {
        std::cerr << "arrays: " << e.what() << '\n';
    }
    return 1;
}
