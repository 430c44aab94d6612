// The same models on fixed-size Eigen with derivatives by hand, and on Ceres's Jets. Neither looks for failures.
#pragma once

#include <ceres/jet.h>

#include <Eigen/Dense>
#include <cmath>

#include "settings.hpp"

namespace realtime {

using covariance = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;

/// With `ByBlocks` it uses the zeros of the motion and of the Jacobian.
template <bool ByBlocks>
[[gnu::noinline]] void eigen_step(const double* mean, const double* spread, const double* seen, double* new_mean,
                                  double* new_spread) {
    Eigen::Vector4d m(mean);
    covariance p(spread);
    if constexpr (ByBlocks) {
        m.head<2>() += interval * m.tail<2>();
        p.topRows<2>() += interval * p.bottomRows<2>();
        p.leftCols<2>() += interval * p.rightCols<2>();
    } else {
        covariance move = covariance::Identity();
        move(0, 2) = move(1, 3) = interval;
        m = move * m;
        p = move * p * move.transpose();
    }
    p.diagonal().array() += drift;
    const double squared = m.head<2>().squaredNorm(), range = std::sqrt(squared);
    constexpr int read = ByBlocks ? 2 : 4;
    Eigen::Matrix<double, 2, read, Eigen::RowMajor> h = decltype(h)::Zero();
    h.template leftCols<2>() << m[0] / range, m[1] / range, -m[1] / squared, m[0] / squared;
    const Eigen::Matrix<double, 2, 4, Eigen::RowMajor> hp = h * p.topRows<read>();
    Eigen::Matrix2d s = hp.leftCols<read>() * h.transpose();
    s.diagonal() += Eigen::Vector2d(range_noise, bearing_noise);
    const Eigen::Matrix<double, 4, 2> gain = hp.transpose() * s.inverse().transpose();
    const Eigen::Vector2d surprise(seen[0] - range, seen[1] - std::atan2(m[1], m[0]));
    Eigen::Vector4d::Map(new_mean) = m + gain * surprise;
    covariance::Map(new_spread) = p - gain * hp;
}

[[gnu::noinline]] inline void ceres_camera(const double* parameters, double* pixel, double* jacobian) {
    using jet = ceres::Jet<double, 12>;
    jet x[12];
    for (int i = 0; i < 12; ++i) x[i] = jet(parameters[i], i);
    const jet *const point = x + 6, angle = sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]);
    const jet inverse = 1.0 / angle, axis[] = {x[0] * inverse, x[1] * inverse, x[2] * inverse};
    const jet cosine = cos(angle), sine = sin(angle);
    const jet along = (axis[0] * point[0] + axis[1] * point[1] + axis[2] * point[2]) * (1.0 - cosine);
    jet moved[3];
    for (int i = 0; i < 3; ++i) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        moved[i] = axis[i] * along + point[i] * cosine + (axis[j] * point[k] - axis[k] * point[j]) * sine + x[3 + i];
    }
    const jet flat[] = {moved[0] / moved[2], moved[1] / moved[2]}, radius = flat[0] * flat[0] + flat[1] * flat[1];
    const jet scale = x[9] * (1.0 + radius * (x[10] + radius * x[11]));
    for (Eigen::Index i = 0; i < 2; ++i) {
        const jet coordinate = flat[i] * scale;
        pixel[i] = coordinate.a;
        Eigen::Matrix<double, 12, 1>::Map(jacobian + 12 * i) = coordinate.v;
    }
}

}  // namespace realtime
