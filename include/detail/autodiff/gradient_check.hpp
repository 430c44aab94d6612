// The implementation of `check_grad`, which measures how far a gradient is from finite differences.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "../../ream/core/eval.hpp"
#include "generic.hpp"
#include "sweep.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Treats a complex number as two real ones, since Re(gᴴ d) is the plain inner product of those parts.
template <class Space>
class gradient_check {
    using numbers = std::vector<double>;

public:
    /// Each seed holds an output y and its weights u, and the loss is the sum of the inner products of u and y. `call`
    /// builds the outputs again. That is needed if f evaluates its arguments, as the forward function of a custom_vjp
    /// may.
    gradient_check(const pooled_vector<seed>& seeds, std::function<pooled_vector<value>()> call) {
        pooled_vector<value> weights;
        for (const seed& s : seeds) {
            outputs_.push_back(s.output);
            weights.push_back(s.cotangent);
            if (s.output.type().element.is_single_precision()) epsilon_ = std::numeric_limits<float>::epsilon();
        }
        u_ = read(weights);
        y_ = read(outputs_);
        // A function that draws other random numbers at each call can be checked only as it was first built.
        if (read(call()) == y_) call_ = std::move(call);
    }

    /// The worst error of one argument's gradient, over a few directions. `point` is the memory that f reads it from.
    [[nodiscard]] double error(const value& point, const value& gradient) {
        const numbers x = read({point}), g = read({gradient});
        if (x.empty()) return 0;
        const errstate quiet(on_failure::nan);
        const double scale = typical_size(x);
        double worst = 0;
        for (int trial = 0; trial < 3 && !std::isnan(worst); ++trial) {
            numbers d(x.size());
            for (double& entry : d) entry = scale * generic_number(--drawn_);
            // Keep the best step: some step suits any conditioning, and a wrong gradient agrees at none. fmin ignores
            // NaN.
            double best = std::numeric_limits<double>::quiet_NaN();
            for (const double step : {1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7}) {
                if (step > 100 * epsilon_) best = std::fmin(best, disagreement(point, x, g, d, step));
            }
            worst = best <= worst ? worst : best;
        }
        write(point, x);
        return worst;
    }

private:
    /// The relative difference between the slope that the gradient g claims along d, and a finite difference at x.
    [[nodiscard]] double disagreement(const value& point, const numbers& x, const numbers& g, const numbers& d,
                                      double step) const {
        double claimed = 0, slope_size = 0;
        for (std::size_t i = 0; i < x.size(); ++i) {
            claimed += g[i] * d[i];
            slope_size = std::hypot(slope_size, g[i] * d[i]);
        }
        // Central differences of fourth order.
        constexpr double offsets[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
        double measured = 0, change_size = 0, value_size = 0;
        for (int k = 0; k < 4; ++k) {
            numbers moved = x;
            for (std::size_t i = 0; i < x.size(); ++i) moved[i] += offsets[k] * step * d[i];
            write(point, moved);
            const numbers y = read(call_ ? call_() : outputs_);
            double change = 0;
            for (std::size_t i = 0; i < y.size(); ++i) change += u_[i] * (y[i] - y_[i]);
            measured += weights[k] * change / (12 * step);
            change_size = std::max(change_size, std::abs(change / (offsets[k] * step)));
        }
        for (std::size_t i = 0; i < y_.size(); ++i) value_size = std::hypot(value_size, u_[i] * y_[i]);
        // Where the gradient vanishes, the curvature or else the value itself sets the scale.
        const double size = std::max({slope_size, change_size, std::sqrt(epsilon_) * value_size});
        return measured == claimed ? 0 : std::abs(measured - claimed) / size;
    }

    /// The mean modulus of the finite entries, or 1 if that is zero.
    [[nodiscard]] static double typical_size(const numbers& x) {
        double mean = 0;
        for (const double entry : x) mean += std::isfinite(entry) ? std::abs(entry) / static_cast<double>(x.size()) : 0;
        return mean > 0 ? mean : 1;
    }

    [[nodiscard]] static numbers read(const pooled_vector<value>& roots) {
        pooled_vector<value> results;
        pooled_vector<strided_layout> layouts;
        for (const value& root : roots) {
            layouts.push_back(storage_of(results.emplace_back(make_owned<Space>(root.type()))).layout);
        }
        if (!roots.empty()) evaluator<Space>::into_fresh(roots, layouts);
        numbers all;
        for (const value& v : results) {
            if (v.shape().size() == 0) continue;
            const auto append = [&]<class R>(std::vector<R> parts) {
                parts.resize(bytes_of(v.type()) / sizeof(R));
                backend<Space>::download(parts.data(), storage_of(v).layout.base, bytes_of(v.type()));
                all.insert(all.end(), parts.begin(), parts.end());
            };
            v.type().element.is_single_precision() ? append(std::vector<float>()) : append(numbers());
        }
        return all;
    }

    static void write(const value& point, const numbers& x) {
        const bool single = point.type().element.is_single_precision();
        const std::vector<float> narrow(x.begin(), single ? x.end() : x.begin());
        backend<Space>::upload(storage_of(point).layout.base,
                               single ? static_cast<const void*>(narrow.data()) : x.data(), bytes_of(point.type()));
    }

    pooled_vector<value> outputs_;
    std::function<pooled_vector<value>()> call_;
    numbers u_, y_;
    double epsilon_ = std::numeric_limits<double>::epsilon();
    /// The last position drawn from the generic numbers. It counts down, away from the positions that the weights took.
    std::uint64_t drawn_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
