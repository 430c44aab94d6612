// The program of docs/guides/gpu.md: a batch of positive definite systems solved on a GPU, with a gradient.
#include <cstdint>
#include <exception>
#include <iostream>
#include <ream/cuda.hpp>
#include <ream/random.hpp>

namespace {

bool run() {
    constexpr std::int64_t count = 100;
    ream::array<double> host_a = ream::random_positive_definite<double>({count, 3, 3}, 1);
    const ream::array<double> truth({3, 1}, {1, 2, 3}), host_b = matmul(host_a, truth);

    ream::cuda::context::current().settings().small_matrices = ream::cuda::strategy::threads;
    ream::cuda::array<double> a = ream::to_device(host_a);
    const ream::cuda::array<double> b = ream::to_device(host_b);

    const auto energy = [&](const auto& rhs) { return 0.5 * sum(rhs * cholesky_solve(cholesky(a), rhs)); };
    ream::plan step(ream::value_and_grad(energy, b));
    const auto& [value, slope] = step.run();

    const ream::array<double> x = ream::to_host(slope);
    const double error = eval(max(max(abs(x - truth)), 0)).item();
    std::cout << "the largest error in " << count << " gradients is " << error << '\n';

    std::int64_t failed = -1;
    host_a(17, 2, 2) = -1;
    a = ream::to_device(host_a);
    try {
        step.run();
    } catch (const ream::linalg_error& e) {
        std::cout << e.what() << '\n';
        failed = e.index();
    }
    return error < 1e-12 && failed == 17;
}

}  // namespace

int main() {
    try {
        if (run()) return 0;
        std::cerr << "gpu: a result differs from the truth\n";
    } catch (const std::exception& e) {
        std::cerr << "gpu: " << e.what() << '\n';
    }
    return 1;
}
