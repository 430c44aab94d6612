// The first thing to try on a GPU: the opening example on each path, beside the host, with one matrix that fails.
#ifdef REAM_TEST_STAND_IN
#include "../standin/policy.hpp"
#endif

#include <cmath>
#include <cstdio>
#include <ream/cuda.hpp>
#include <string>

namespace {

const auto gradient_of = [](const auto& x, const auto& sigma) {
    return grad(
        [&](const auto& covariance) {
            const auto l = cholesky(covariance);
            const auto z = solve_triangular(l, x, ream::lower);
            return 0.5 * sum(z * z) + sum(log(diagonal(l)));
        },
        sigma);
};

bool works(const char* path, const ream::cuda::context_settings& settings) try {
    constexpr std::int64_t count = 1000;
    ream::array<double> x(ream::shape{count, 3, 1});
    for (std::int64_t i = 0; i < x.size(); ++i) x.data()[i] = std::sin(static_cast<double>(i));
    ream::array<double> sigma = matmul(x, transpose(x)) + ream::eye<double>(3);
    ream::cuda::context::current().settings() = settings;
    const auto slopes = gradient_of(ream::to_device(x), ream::to_device(sigma));
    const ream::array<double> errors = abs(ream::to_host(slopes) - gradient_of(x, sigma));
    const double error = eval(max(max(errors), 0)).item();
    const bool is_compiled = explain(slopes).find(", compiled: ") != std::string::npos;
    std::string message;
    sigma(777, 1, 1) = -1;
    try {
        (void)eval(gradient_of(ream::to_device(x), ream::to_device(sigma)));
    } catch (const ream::linalg_error& e) {
        message = e.what();
    }
    const bool names_failure = message.find("1 of 1000 matrices failed; the first is [777]") != std::string::npos;
    std::printf("%s: largest error %.1e, %s, %s\n", path, error, is_compiled ? "compiled" : "not compiled",
                names_failure ? "the failure is named" : ("the failure reads: " + message).c_str());
    return error < 1e-12 && names_failure && is_compiled == (settings.compiles != ream::cuda::compilation::never);
} catch (const std::exception& e) {
    std::printf("%s: %s\n", path, e.what());
    return false;
}

}  // namespace

int main() {
    const bool by_nodes = works("node by node", {.compiles = ream::cuda::compilation::never}),
               by_default = works("libraries", {});
    return works("threads", {.small_matrices = ream::cuda::strategy::threads}) && by_nodes && by_default ? 0 : 1;
}
