// The program of docs/guides/filter.md: a Kalman filter for each of a changing number of tracks.
#include <cmath>
#include <cstdint>
#include <exception>
#include <iostream>
#include <ream/ream.hpp>
#include <tuple>

namespace {

using lazy = ream::lazy<double>;

bool run() {
    const ream::array<double> f({2, 2}, {1, 1, 0, 1}), h({1, 2}, {1, 0});
    auto step = ream::batched([&](const lazy& mean, const lazy& covariance, const lazy& seen) {
        const lazy x = matmul(f, mean), p = matmul(matmul(f, covariance), transpose(f));
        const lazy hp = matmul(h, p), l = cholesky(matmul(hp, transpose(h)) + 0.01);
        const lazy gain = transpose(cholesky_solve(l, hp));
        return std::tuple(x + matmul(gain, seen - matmul(h, x)), p - matmul(gain, hp), status(l));
    });

    constexpr std::int64_t most = 100;
    ream::array<double> means({most, 2, 1}), covariances({most, 2, 2}), sightings({most, 1, 1});
    ream::array<std::int32_t> statuses({most, 1, 1});
    const auto frame = [&](std::int64_t tracks) {
        ream::view<double> mean(means.data(), {tracks, 2, 1}), covariance(covariances.data(), {tracks, 2, 2});
        ream::view<std::int32_t> status(statuses.data(), {tracks, 1, 1});
        const ream::view<const double> seen(sightings.data(), {tracks, 1, 1});
        step.into(std::tie(mean, covariance, status), mean, covariance, seen);
    };

    const ream::errstate quiet(ream::on_failure::nan);
    frame(most);  // Traces the function, and allocates all that later frames need.
    // Every track starts at 0, with a large uncertainty.
    covariances = broadcast_to(1e4 * ream::eye<double>(2), covariances.shape());
    for (int t = 1; t <= 30; ++t) {
        for (int i = 0; i < most; ++i) sightings(i, 0, 0) = 0.1 * i * t;
        if (t == 30) covariances(17, 0, 0) = -1;  // Spoils one track.
        frame(most - t);
    }

    std::cout << "track 5: position " << means(5, 0, 0) << ", velocity " << means(5, 1, 0) << '\n';
    std::cout << "track 17: position " << means(17, 0, 0) << ", status " << statuses(17, 0, 0) << '\n';
    bool is_right = statuses(17, 0, 0) == 1 && std::isnan(means(17, 0, 0));
    for (int i = 0; i < most - 30; ++i) is_right &= i == 17 || std::abs(means(i, 1, 0) - 0.1 * i) < 1e-6;
    return is_right;
}

}  // namespace

int main() {
    try {
        if (run()) return 0;
        std::cerr << "filter: a track differs from the truth\n";
    } catch (const std::exception& e) {
        std::cerr << "filter: " << e.what() << '\n';
    }
    return 1;
}
