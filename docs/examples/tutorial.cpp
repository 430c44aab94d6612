// The program of docs/tutorial.md: a Gaussian fitted to points held in Eigen's types.
#include <Eigen/Dense>
#include <exception>
#include <iostream>
#include <ream/eigen.hpp>
#include <ream/ream.hpp>
#include <tuple>
#include <vector>

namespace {

bool run() {
    std::vector<Eigen::Vector3d> points(1000);
    Eigen::Vector3d mean = Eigen::Vector3d::Zero();
    Eigen::Matrix3d covariance = Eigen::Matrix3d::Identity();

    const auto x = ream::as_view(points);  // (1000, 3, 1)
    ream::assign(x, 5 + 2 * ream::random_normal<double>(x.shape(), 1));

    const auto nll = [&](const auto& mu, const auto& sigma) {
        const auto l = cholesky(sigma);
        const auto z = solve_triangular(l, x - mu, ream::lower);
        return batch_mean(0.5 * sum(z * z)) + sum(log(diagonal(l)));
    };

    const auto lazily = ream::value_and_grad(nll, ream::as_view(mean), ream::as_view(covariance));
    const auto [value, d_mean, d_covariance] = ream::eval(lazily);
    std::cout << value.item() << '\n' << d_covariance << '\n';
    const Eigen::Vector3d slope = ream::as_eigen(d_mean);

    ream::plan step(lazily);
    for (int i = 0; i < 20; ++i) mean -= 0.5 * ream::as_eigen(std::get<1>(step.run()));

    const auto loss = [&](const auto& p) { return nll(std::get<0>(p), std::get<1>(p)); };
    const auto fit = ream::lbfgs(loss, std::tuple(ream::as_view(mean), ream::as_view(covariance)));
    const auto& [best_mean, best_covariance] = fit.parameters;

    std::int64_t failed = -1;
    std::vector<Eigen::Matrix3d> own(points.size(), covariance);
    own[17](2, 2) = -1;
    try {
        std::cout << cholesky(ream::as_view(own)) << '\n';
    } catch (const ream::linalg_error& e) {
        std::cout << e.what() << '\n';
        failed = e.index();
    }

    // All of that has a closed form.
    Eigen::Vector3d centre = Eigen::Vector3d::Zero();
    Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
    for (const auto& point : points) centre += point / 1000;
    for (const auto& point : points) scatter += (point - centre) * (point - centre).transpose() / 1000;
    return slope.isApprox(-centre, 1e-12) && mean.isApprox(centre, 2e-6) && fit.converged() && failed == 17 &&
           centre.isApprox(ream::as_eigen(best_mean), 1e-6) && scatter.isApprox(ream::as_eigen(best_covariance), 1e-6);
}

}  // namespace

int main() {
    try {
        if (run()) return 0;
        std::cerr << "tutorial: a result differs from its closed form\n";
    } catch (const std::exception& e) {
        std::cerr << "tutorial: " << e.what() << '\n';
    }
    return 1;
}
