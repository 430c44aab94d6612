// A Gaussian peak on 5 x 5 pixels, fitted by Ceres's TinySolver with Jets, and by Levenberg-Marquardt written by hand.
// The parameters are its height, its centre, its width and the background.
#pragma once

#include <ceres/tiny_solver.h>
#include <ceres/tiny_solver_autodiff_function.h>

#include <Eigen/Dense>
#include <cmath>

namespace jobs {

inline constexpr int side = 5, pixels = side * side, parameters = 5;
using point = Eigen::Matrix<double, parameters, 1>;

struct peak_residual {
    const double* image;

    template <class T>
    bool operator()(const T* p, T* residuals) const {
        using std::exp;
        const T sharpness = -0.5 / (p[3] * p[3]);
        for (int i = 0; i < pixels; ++i) {
            const int row = i / side;
            const T across = static_cast<double>(i % side) - p[1], down = static_cast<double>(row) - p[2];
            residuals[i] = p[0] * exp((across * across + down * down) * sharpness) + p[4] - image[i];
        }
        return true;
    }
};

/// Its own tests of convergence are in other units, so it has a tolerance on the step alone.
inline point fit_by_ceres(const double* image, point p, double tolerance) {
    using function = ceres::TinySolverAutoDiffFunction<peak_residual, pixels, parameters>;
    const peak_residual residual{image};
    ceres::TinySolver<function> solver;
    solver.options.max_num_iterations = 1000;
    solver.options.function_tolerance = solver.options.gradient_tolerance = 0;
    solver.options.parameter_tolerance = tolerance;
    solver.Solve(function(residual), &p);
    return p;
}

/// The normal equations at one point, from a Jacobian derived by hand.
struct normal_equations {
    Eigen::Matrix<double, parameters, parameters> matrix;
    point gradient;
    double squares;

    normal_equations(const double* image, const point& p) {
        // Eigen has vector code only for whole registers, so the pixels are padded with some that have no weight.
        using column = Eigen::Array<double, 32, 1>;
        static const column xs = column::NullaryExpr([](Eigen::Index i) { return static_cast<double>(i % side); });
        static const column ys =
            column::NullaryExpr([](Eigen::Index i) { return std::floor(static_cast<double>(i) / side); });
        static const column used = (ys < side).cast<double>();
        column data = column::Zero();
        data.head<pixels>() = Eigen::Array<double, pixels, 1>::Map(image);
        const double inverse = 1 / p[3], sharpness = inverse * inverse;
        const column across = xs - p[1], down = ys - p[2], distance = across.square() + down.square();
        Eigen::Array<double, 32, parameters> j;
        j.col(0) = (-0.5 * sharpness * distance).exp() * used;
        const column slope = p[0] * sharpness * j.col(0), r = p[0] * j.col(0) + p[4] * used - data;
        j.col(1) = slope * across;
        j.col(2) = slope * down;
        j.col(3) = slope * distance * inverse;
        j.col(4) = used;
        for (int a = 0; a < parameters; ++a) {
            gradient[a] = (j.col(a) * r).sum();
            for (int b = 0; b <= a; ++b) matrix(a, b) = matrix(b, a) = (j.col(a) * j.col(b)).sum();
        }
        squares = r.square().sum();
    }
};

/// It ends as ream does, once a step would change the residual by less than a share of its norm.
inline point fit_by_hand(const double* image, point p, double tolerance) {
    normal_equations here(image, p);
    double damping = 1e-3;
    for (int steps = 0; steps < 1000; ++steps) {
        auto damped = here.matrix;
        damped.diagonal() *= 1 + damping;
        const point step = damped.llt().solve(here.gradient);
        if (step.dot(here.gradient) <= tolerance * tolerance * here.squares) break;
        const normal_equations there(image, p - step);
        const bool accepts = there.squares <= here.squares * (1 + 1e-14);
        damping *= accepts ? 0.1 : 10;
        if (!accepts) continue;
        p -= step;
        here = there;
    }
    return p;
}

}  // namespace jobs
