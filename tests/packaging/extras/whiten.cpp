// Prints the header that controller.cpp includes.
#include <iostream>
#include <ream/cholesky.hpp>
#include <ream/export.hpp>

int main() {
    const auto whiten = [](const auto& sigma, const auto& x) {
        return solve_triangular(cholesky(sigma), x, ream::lower);
    };
    std::cout << ream::export_cpp("whiten", whiten, ream::array<double>({2, 2}), ream::array<double>({2, 1}));
}
