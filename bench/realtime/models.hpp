// The real-time models as a user of ream writes them: for one item, with no derivative by hand.
#pragma once

#include <ream/ream.hpp>
#include <tuple>

#include "settings.hpp"

namespace realtime {

using lazy = ream::lazy<double>;

/// One step of an extended Kalman filter for (x, y, vx, vy), seen by range and bearing.
inline std::tuple<lazy, lazy> filter_step(const lazy& mean, const lazy& covariance, const lazy& seen) {
    const ream::array<double> move({4, 4}, {1, 0, interval, 0, 0, 1, 0, interval, 0, 0, 1, 0, 0, 0, 0, 1});
    const ream::array<double> blur({2, 2}, {range_noise, 0, 0, bearing_noise});
    const auto sense = [](const lazy& state) -> lazy {
        const lazy x = block(state, 0, 0, 1, 1), y = block(state, 1, 0, 1, 1);
        return concat(sqrt(x * x + y * y), atan2(y, x), -2);
    };
    const lazy m = matmul(move, mean), p = matmul(move, covariance, transpose(move)) + drift * ream::eye<double>(4);
    const lazy h = jacobian(sense, m), hp = matmul(h, p);
    const lazy gain = transpose(solve(matmul(hp, transpose(h)) + blur, hp));
    return {m + matmul(gain, seen - sense(m)), p - matmul(gain, hp)};
}

/// A point's pixel and its 2 x 12 Jacobian, in a rotation vector, a shift, the point, a focal length and two
/// coefficients of distortion.
inline std::tuple<lazy, lazy> camera(const lazy& parameters) {
    const auto pixel = [](const lazy& all) -> lazy {
        const auto rows = [&](int first, int count) -> lazy { return block(all, first, 0, count, 1); };
        const lazy turn = rows(0, 3), point = rows(6, 3), angle = sqrt(sum(square(turn))), axis = turn / angle;
        const lazy along = axis * sum(axis * point);
        const lazy moved = along + (point - along) * cos(angle) + cross(axis, point) * sin(angle) + rows(3, 3);
        const lazy flat = block(moved, 0, 0, 2, 1) / block(moved, 2, 0, 1, 1), radius = sum(square(flat));
        return flat * (rows(9, 1) * (1 + radius * (rows(10, 1) + radius * rows(11, 1))));
    };
    return {pixel(parameters), jacobian(pixel, parameters)};
}

}  // namespace realtime
