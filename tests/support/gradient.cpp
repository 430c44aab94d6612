#include "gradient.hpp"

#include <cmath>

#include "../kernels/core.hpp"
#include "reference.hpp"

namespace test {
namespace {

template <class T>
lazy<double> inner_product(const lazy<T>& a, const lazy<T>& b) {
    return sum(reshape(real(conj(a) * b), ream::shape{a.shape().size()}), 0);
}

/// Compares the gradient of a loss with its fourth-order central differences.
template <class T>
double worst_error(const std::function<lazy<double>(const lazy<T>&)>& loss, const ream::array<T>& point) {
    constexpr double step = 2e-4;
    array<T> x = place(point);
    const ream::array<T> gradient = fetch(ream::grad(loss, x));
    ream::plan value(loss(x));
    double worst = 0;
    for (unsigned seed = 1; seed <= 3; ++seed) {
        const auto direction = random<T>(point.shape(), 7000 + seed);
        const auto at = [&](double t) {
            ream::array<T> moved = point;
            for (std::int64_t i = 0; i < moved.size(); ++i) moved(i) += t * step * direction(i);
            x = place(moved);
            return value.run().item();
        };
        const double measured = (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
        double claimed = 0, size = 0;
        for (std::int64_t i = 0; i < point.size(); ++i) {
            claimed += std::real(std::conj(gradient(i)) * direction(i));
            size += std::norm(gradient(i));
        }
        const double error = std::abs(measured - claimed) / (1 + std::sqrt(size));
        if (std::isnan(error)) return error;
        worst = std::max(worst, error);
    }
    return worst;
}

/// Two exact identities tie further derivatives to the gradient g of the loss, which differences have confirmed.
template <class T>
derivative_errors identity_errors(const std::function<lazy<double>(const lazy<T>&)>& loss, const ream::array<T>& point,
                                  bool second_order) {
    const auto direction = random<T>(point.shape(), 8500);
    const array<T> x = place(point), d = place(direction);
    const ream::array<T> g = fetch(ream::grad(loss, x));
    double slope = 0, size = 0;
    for (std::int64_t i = 0; i < g.size(); ++i) {
        slope += std::real(std::conj(g(i)) * direction(i));
        size += std::norm(g(i));
    }
    const double forward = fetch(std::get<1>(ream::jvp(loss, x, d))).item();
    derivative_errors errors{std::abs(forward - slope) / (1 + std::sqrt(size)), 0};
    if (!second_order) return errors;

    // Every cotangent of the first pass is exactly zero here, and the Hessian is 2 g gᴴ.
    const std::function<lazy<double>(const lazy<T>&)> at_its_minimum = [&](const lazy<T>& at) -> lazy<double> {
        const lazy<double> value = loss(at), residual = value - stop_gradient(value);
        return residual * residual;
    };
    const ream::array<T> product = fetch(ream::hvp(at_its_minimum, x, d));
    for (std::int64_t i = 0; i < g.size(); ++i) errors.second += std::norm(product(i) - 2 * slope * g(i));
    errors.second = std::sqrt(errors.second) / (1 + size);
    return errors;
}

}  // namespace

template <class T>
derivative_errors check_derivatives(const std::function<lazies<T>(const lazies<T>&)>& f,
                                    const std::vector<ream::array<T>>& arguments, bool second_order) {
    const ream::array<T> point = packed(arguments);
    const auto loss = [&](const lazy<T>& x) {
        lazy<double> total = 0.0;
        unsigned seed = 9000;
        for (const auto& output : f(unpacked(x, arguments)))
            total += inner_product<T>(place(random<T>(output.shape(), ++seed)), output);
        return total;
    };
    const auto slope = [&](const lazy<T>& x) {
        return inner_product<T>(place(random<T>(point.shape(), 8000)), ream::grad(loss, x));
    };
    const derivative_errors exact = identity_errors<T>(loss, point, second_order);
    return {worst_error<T>(loss, point) + exact.first, second_order ? worst_error<T>(slope, point) + exact.second : 0};
}

template derivative_errors check_derivatives(const std::function<lazies<double>(const lazies<double>&)>&,
                                             const std::vector<ream::array<double>>&, bool);
template derivative_errors check_derivatives(const std::function<lazies<cdouble>(const lazies<cdouble>&)>&,
                                             const std::vector<ream::array<cdouble>>&, bool);

}  // namespace test
