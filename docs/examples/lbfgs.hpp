// Limited-memory BFGS with a backtracking line search (Nocedal and Wright, "Numerical Optimization", 7.4 and 3.1).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <functional>
#include <numeric>
#include <optional>
#include <ream/core.hpp>
#include <utility>
#include <vector>

namespace lbfgs {

using vector = std::vector<double>;

struct point {
    vector x, gradient;
    double value = 0;

    [[nodiscard]] double steepness() const {
        double largest = 0;
        for (const double g : gradient) largest = std::max(largest, std::abs(g));
        return largest;
    }
};

inline double dot(const vector& a, const vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// y + a x
inline vector add(vector y, double a, const vector& x) {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += a * x[i];
    return y;
}

class minimiser {
public:
    /// `f(x)` gives the point at x. It may throw `linalg_error`, or give NaN or infinity, anywhere but at `start`.
    minimiser(std::function<point(const vector&)> f, const vector& start) : f_(std::move(f)), here_(f_(start)) {}

    [[nodiscard]] const point& here() const { return here_; }

    /// Moves downhill, or returns false if no step lowers the value.
    bool step() {
        const vector down = direction();
        const double slope = dot(down, here_.gradient);
        double length = 1;
        for (int halvings = 0; halvings < 60 && slope < 0; ++halvings, length /= 2) {
            auto next = attempt(add(here_.x, length, down));
            if (!next || next->value >= here_.value + 1e-4 * length * slope) continue;
            remember(add(next->x, -1, here_.x), add(next->gradient, -1, here_.gradient));
            here_ = std::move(*next);
            return true;
        }
        return false;
    }

private:
    struct change {
        vector s, y;  // of x, and of the gradient
        double sy;
    };
    static constexpr std::size_t memory = 10;

    /// Nothing, if x is outside the function's domain.
    [[nodiscard]] std::optional<point> attempt(const vector& x) const {
        try {
            point p = f_(x);
            if (std::isfinite(p.value) && std::isfinite(dot(p.gradient, p.gradient))) return p;
            return std::nullopt;
        } catch (const ream::linalg_error&) {
            return std::nullopt;
        }
    }

    /// Only positive curvature keeps the directions downhill.
    void remember(vector s, vector y) {
        const double sy = dot(s, y);
        if (sy <= 1e-10 * dot(y, y)) return;
        if (history_.size() == memory) history_.pop_front();
        history_.push_back({std::move(s), std::move(y), sy});
    }

    /// -H g, by the two-loop recursion.
    [[nodiscard]] vector direction() const {
        vector q = add(vector(here_.x.size()), -1, here_.gradient), alpha(history_.size());
        for (std::size_t i = history_.size(); i-- > 0;) {
            alpha[i] = dot(history_[i].s, q) / history_[i].sy;
            q = add(std::move(q), -alpha[i], history_[i].y);
        }
        const double scale = history_.empty() ? 1 / std::max(1.0, here_.steepness())
                                              : history_.back().sy / dot(history_.back().y, history_.back().y);
        for (double& entry : q) entry *= scale;
        for (std::size_t i = 0; i < history_.size(); ++i) {
            const double beta = dot(history_[i].y, q) / history_[i].sy;
            q = add(std::move(q), alpha[i] - beta, history_[i].s);
        }
        return q;
    }

    std::function<point(const vector&)> f_;
    point here_;
    std::deque<change> history_;
};

}  // namespace lbfgs
