#include "precision.hpp"

#include <cmath>

#include "../kernels/core.hpp"
#include "reference.hpp"

#ifndef REAM_TEST_DEVICE

namespace test {
namespace {

/// The entries as single precision holds them, so that both precisions get the same problem.
template <class U, class T>
lazy<U> rounded(const ream::array<T>& a) {
    ream::array<U> copy(a.shape());
    for (std::int64_t i = 0; i < a.size(); ++i) copy.data()[i] = static_cast<single<T>>(a.data()[i]);
    return copy;
}

/// The gradient, the tangents of all outputs, and the product with the Hessian, computed in the type U.
template <class U, class T>
std::vector<std::vector<cdouble>> derivatives(const std::function<lazies<U>(const lazies<U>&)>& f,
                                              const std::vector<ream::array<T>>& arguments) {
    using function = std::function<lazy<U>(const lazy<U>&)>;
    const function joined = [&](const lazy<U>& x) -> lazy<U> {
        lazies<U> outputs = f(unpacked(x, arguments));
        for (lazy<U>& y : outputs) y = reshape(y, ream::shape{y.shape().size()});
        return concat(outputs, 0);
    };
    const lazy<U> x = rounded<U>(packed(arguments)), direction = rounded<U>(random<T>(x.shape(), 8000));
    const function gradient = [&](const lazy<U>& at) -> lazy<U> {
        const auto [y, pull] = ream::vjp(joined, at);
        return pull(rounded<U>(random<T>(y.shape(), 9000)));
    };
    const auto [first, pull] = ream::vjp(gradient, x);
    std::vector<std::vector<cdouble>> all;
    for (const lazy<U>& y : lazies<U>{first, std::get<1>(ream::jvp(joined, x, direction)), pull(direction)}) {
        const ream::array<U> entries = fetch(y);
        all.emplace_back(entries.data(), entries.data() + entries.size());
    }
    return all;
}

}  // namespace

template <class T>
double single_precision_error(const std::function<lazies<T>(const lazies<T>&)>& in_double,
                              const std::function<lazies<single<T>>(const lazies<single<T>>&)>& in_single,
                              const std::vector<ream::array<T>>& arguments) {
    const auto want = derivatives<T>(in_double, arguments), got = derivatives<single<T>>(in_single, arguments);
    double worst = 0, size = 0;
    for (std::size_t k = 0; k < want.size(); ++k) {
        for (const cdouble entry : want[k]) size = std::max(size, std::abs(entry));
        for (std::size_t i = 0; i < want[k].size(); ++i) {
            const double error = std::abs(got[k][i] - want[k][i]);
            if (std::isnan(error)) return error;
            if (error > 0) worst = std::max(worst, error / size);
        }
    }
    return worst;
}

template double single_precision_error(const std::function<lazies<double>(const lazies<double>&)>&,
                                       const std::function<lazies<float>(const lazies<float>&)>&,
                                       const std::vector<ream::array<double>>&);
template double single_precision_error(const std::function<lazies<cdouble>(const lazies<cdouble>&)>&,
                                       const std::function<lazies<cfloat>(const lazies<cfloat>&)>&,
                                       const std::vector<ream::array<cdouble>>&);

}  // namespace test

#endif
