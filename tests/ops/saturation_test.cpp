// Saturated functions keep their small values and derivatives: each entry is judged relative to itself, against
// closed forms that subtract nothing from 1.
#include <cmath>
#include <functional>
#include <sstream>

#include <ream/tensor.hpp>

#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace saturation_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using real_types = std::tuple<float, double>;
using wide = long double;
using cwide = std::complex<wide>;

template <class T>
using function = std::function<lazy<T>(const lazy<T>&)>;

/// x ↦ the pullback of a fixed cotangent.
template <class T>
function<T> pulled(const function<T>& f, const lazy<T>& cotangent) {
    return [=](const lazy<T>& x) -> lazy<T> { return ream::vjp(f, x).second(cotangent); };
}

template <class T>
function<T> pushed(const function<T>& f, const lazy<T>& tangent) {
    return [=](const lazy<T>& x) -> lazy<T> { return std::get<1>(ream::jvp(f, x, tangent)); };
}

/// Lists the entries, counted flat, that are further than `ulps` from the exact ones.
template <class T>
std::string faults(const lazy<T>& y, double ulps, const std::function<cwide(int64_t)>& exact) {
    const ream::array<T> got = fetch(y);
    std::ostringstream text;
    for (int64_t i = 0; i < got.size() && text.tellp() < 300; ++i) {
        const cwide entry(got.data()[i]), want = exact(i);
        if (entry == want || std::abs(entry - want) < ulps * epsilon<T> * std::abs(want)) continue;
        text << " entry " << i << " is " << entry << ", not " << want << ';';
    }
    return text.str();
}

/// The first three derivatives of f(x) = height tanh(rate x) + constant.
template <class T>
void check_s_curve(const function<T>& f, wide height, wide rate) {
    const double far = epsilon<T> > 1e-10 ? 40 : 350;
    ream::array<T> points(shape{19});
    int64_t count = 1;
    for (const double size : {1e-12, 1e-3, 0.25, 3.0, 6.0, 10.0, 20.0, 30.0, far}) {
        for (const double x : {size, -size}) {
            if constexpr (ream::detail::is_complex<T>) {
                points(count++) = T(cdouble(x, x / 8));
            } else {
                points(count++) = static_cast<T>(x);
            }
        }
    }
    const lazy<T> x = place(points), ones = ream::full(x.shape(), T(1));
    const auto exact = [&](int order) {
        return [&, order](int64_t i) {
            const cwide z = rate * cwide(points(i)), t = std::tanh(z), s = 1.0L / std::cosh(z) / std::cosh(z);
            const cwide of_tanh = order == 1 ? s : order == 2 ? -2.0L * t * s : (4.0L * t * t - 2.0L * s) * s;
            return height * std::pow(rate, order) * of_tanh;
        };
    };
    // A pullback conjugates, so forward mode gives the derivatives themselves.
    function<T> derivative = f;
    for (int order = 1; order <= 3; ++order) {
        derivative = pushed(derivative, ones);
        BOOST_CHECK_EQUAL(faults<T>(derivative(x), 32, exact(order)), "");
    }
    BOOST_CHECK_EQUAL(faults<T>(pulled(f, ones)(x), 16, [&](int64_t i) { return std::conj(exact(1)(i)); }), "");
}

/// The softmax p of one column of logits, and its derivatives.
struct exact_softmax {
    std::vector<wide> logits;

    [[nodiscard]] wide x(int64_t i) const { return logits.data()[i]; }
    /// (1 - p) / p.
    [[nodiscard]] wide odds_against(int64_t i) const {
        wide total = 0;
        for (int64_t j = 0; j < std::ssize(logits); ++j) total += j == i ? 0 : std::exp(x(j) - x(i));
        return std::isinf(x(i)) ? -x(i) : total;
    }
    [[nodiscard]] wide p(int64_t i) const { return 1 / (1 + odds_against(i)); }
    [[nodiscard]] wide log_p(int64_t i) const { return -std::log1p(odds_against(i)); }
    [[nodiscard]] wide log_total() const {
        const int64_t peak = std::max_element(logits.begin(), logits.end()) - logits.begin();
        return x(peak) - log_p(peak);
    }
    [[nodiscard]] wide log_slope(int64_t i, int64_t j) const { return i == j ? 1 / (1 + 1 / odds_against(i)) : -p(j); }
    [[nodiscard]] wide slope(int64_t i, int64_t j) const { return p(i) * log_slope(i, j); }
};

template <class T>
lazy<T> unit_column(int64_t n, int64_t k) {
    ream::array<T> unit(shape{n, 1});
    unit(k, 0) = 1;
    return place(unit);
}

/// Values, and whole Jacobians and Hessians in both modes, for a batch of columns.
template <class T>
void check_softmax_family(const std::vector<exact_softmax>& columns) {
    const int64_t n = std::ssize(columns[0].logits), items = std::ssize(columns);
    ream::array<T> logits(shape{items, n, 1});
    for (int64_t i = 0; i < logits.size(); ++i) logits.data()[i] = static_cast<T>(columns.data()[i / n].x(i % n));
    const lazy<T> x = place(logits);
    const auto check = [&](const char* what, const function<T>& f,
                           const std::function<wide(const exact_softmax&, int64_t)>& exact) {
        const lazy<T> y = f(x);
        const int64_t length = y.shape()[-2];
        const auto wrong = faults<T>(y, 32, [&](int64_t i) { return exact(columns.data()[i / length], i % length); });
        BOOST_CHECK_MESSAGE(wrong.empty(), what + wrong);
    };
    using column = const exact_softmax&;
    const function<T> total = [](const lazy<T>& v) { return logsumexp(v); };
    const function<T> p = [](const lazy<T>& v) { return softmax(v, -2); };
    const function<T> log_p = [](const lazy<T>& v) { return log_softmax(v); };
    const function<T> total_gradient = pulled<T>(total, T(1));
    check("logsumexp", total, [](column c, int64_t) { return c.log_total(); });
    check("softmax", p, [](column c, int64_t i) { return c.p(i); });
    check("log_softmax", log_p, [](column c, int64_t i) { return c.log_p(i); });
    check("gradient of logsumexp", total_gradient, [](column c, int64_t i) { return c.p(i); });
    for (int64_t k = 0; k < n; ++k) {
        BOOST_TEST_INFO_SCOPE("k = " << k);
        const lazy<T> unit = unit_column<T>(n, k);
        for (const function<T>& f : {p, total_gradient}) {
            check("pullback of p", pulled(f, unit), [&](column c, int64_t i) { return c.slope(k, i); });
            check("tangent of p", pushed(f, unit), [&](column c, int64_t i) { return c.slope(i, k); });
        }
        check("pullback of log p", pulled(log_p, unit), [&](column c, int64_t i) { return c.log_slope(k, i); });
        check("tangent of log p", pushed(log_p, unit), [&](column c, int64_t i) { return c.log_slope(i, k); });
        for (int64_t j = 0; j < n; ++j) {
            BOOST_TEST_INFO_SCOPE("j = " << j);
            const lazy<T> along = unit_column<T>(n, j);
            check("Hessian of log p", pulled(pulled(log_p, unit), along),
                  [&](column c, int64_t i) { return -c.slope(i, j); });
            check("Hessian of p", pulled(pulled(p, unit), along), [&](column c, int64_t i) {
                return c.p(k) * (c.log_slope(k, i) * c.log_slope(k, j) - c.slope(i, j));
            });
        }
    }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(saturation)

BOOST_AUTO_TEST_CASE_TEMPLATE(tanh_and_sigmoid_keep_three_derivatives, T, all_types) {
    check_s_curve<T>([](const lazy<T>& x) { return tanh(x); }, 1, 1);
    check_s_curve<T>([](const lazy<T>& x) { return sigmoid(x); }, 0.5L, 0.5L);
    if constexpr (ream::detail::is_real<T>) {
        check_s_curve<T>([](const lazy<T>& x) { return -tanh(-x); }, 1, 1);
        check_s_curve<T>([](const lazy<T>& x) { return -sigmoid(-x); }, 0.5L, 0.5L);
        check_s_curve<T>(pulled<T>([](const lazy<T>& x) { return softplus(x); }, T(1)), 0.5L, 0.5L);
    }
}

BOOST_AUTO_TEST_CASE(slopes_vanish_at_infinity) {
    const lazy<double> x = given({4}, {-inf, -1e308, 1e308, inf});
    const function<double> curves[] = {[](const lazy<double>& v) { return tanh(v); },
                                       [](const lazy<double>& v) { return sigmoid(v); }};
    for (const function<double>& f : curves) {
        CHECK_CLOSE(pulled<double>(f, 1.0)(x), 0, values({4}, {0, 0, 0, 0}));
        CHECK_CLOSE(pulled<double>(pulled<double>(f, 1.0), 1.0)(x), 0, values({4}, {0, 0, 0, 0}));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(softmax_and_its_logarithms_keep_two_derivatives, T, real_types) {
    const wide far = epsilon<T> > 1e-10 ? 25 : 200, never = -std::numeric_limits<wide>::infinity();
    const std::vector<exact_softmax> columns{{{20, 1, 0}},       {{-far, 0, -far}},   {{990 - far, 1000 - far, 1000}},
                                             {{never, -far, 0}}, {{0, never, never}}, {{7, 7, 7}},
                                             {{0, -2, -3}},      {{0.5L, 0, 0.25L}},  {{-9, -30, -20}}};
    check_softmax_family<T>(columns);
    check_softmax_family<T>({columns[1]});
}

BOOST_AUTO_TEST_CASE(tied_peaks_share_the_weight) {
    const lazy<float> x = given<float>({3, 1}, {0, -30, 0});
    const exact_softmax c{{0, -30, 0}};
    const function<float> log_p = [](const lazy<float>& v) { return log_softmax(v); };
    BOOST_CHECK_EQUAL(faults<float>(log_p(x), 8, [&](int64_t i) { return c.log_p(i); }), "");
    const lazy<float> gradient = pulled(log_p, unit_column<float>(3, 0))(x);
    BOOST_CHECK_EQUAL(faults<float>(gradient, 8, [&](int64_t i) { return c.log_slope(0, i); }), "");
}

// The gradient of p₀ + p₁ is minus that of p₂, though neither p₀ nor p₁ is near 1.
BOOST_AUTO_TEST_CASE(two_logits_that_share_the_weight_keep_their_gradient) {
    for (const float second : {0.0F, -0.375F, -1.0F, -2.5F}) {
        const exact_softmax c{{0, second, -18}};
        const function<float> p = [](const lazy<float>& v) { return softmax(v); };
        const lazy<float> gradient =
            pulled<float>(p, given<float>({3, 1}, {1, 1, 0}))(given<float>({3, 1}, {0, second, -18}));
        BOOST_CHECK_EQUAL(faults<float>(gradient, 32, [&](int64_t i) { return -c.slope(2, i); }), "");
    }
}

// Such a peak's gradient is small, and must not come from the sum of all the others.
BOOST_AUTO_TEST_CASE(a_peak_among_many_close_logits_keeps_its_gradient) {
    constexpr int64_t n = 20000;
    ream::array<float> logits(shape{n, 1});
    logits(0, 0) = 0.125F;
    const wide peak = std::exp(0.125L), total = peak + (n - 1);
    const function<float> log_p = [](const lazy<float>& v) { return log_softmax(v); };
    const auto exact = [&](int64_t i) { return (i == 1) - (i == 0 ? peak : 1) / total; };
    BOOST_CHECK_EQUAL(faults<float>(pulled(log_p, unit_column<float>(n, 1))(place(logits)), 32, exact), "");
}

BOOST_AUTO_TEST_CASE(a_row_without_a_finite_peak_has_no_softmax_and_can_be_dropped) {
    const double bad = test::nan, half = std::log(0.5);
    const lazy<double> x = given({4, 2}, {-inf, -inf, inf, 0, bad, 0, 3, 3});
    const function<double> total = [](const lazy<double>& v) { return logsumexp(v, 1); };
    const function<double> p = [](const lazy<double>& v) { return softmax(v, 1); };
    const function<double> log_p = [](const lazy<double>& v) { return log_softmax(v, 1); };
    const auto ending_in = [](double rest, double a, double b) {
        return values({4, 2}, {rest, rest, rest, rest, rest, rest, a, b});
    };
    CHECK_CLOSE(total(x), 1e-15, values({4, 1}, {-inf, inf, bad, 3 - half}));
    CHECK_CLOSE(p(x), 0, ending_in(bad, 0.5, 0.5));
    CHECK_CLOSE(log_p(x), 1e-15, ending_in(bad, half, half));
    CHECK_CLOSE(pulled<double>(total, 1.0)(x), 0, ending_in(bad, 0.5, 0.5));

    const lazy<double> last_row = given({4, 1}, {0, 0, 0, 1}), last_entry = place(ending_in(0, 0, 1));
    CHECK_CLOSE(pulled(total, last_row)(x), 0, ending_in(0, 0.5, 0.5));
    CHECK_CLOSE(pulled(p, last_entry)(x), 0, ending_in(0, -0.25, 0.25));
    CHECK_CLOSE(pulled(log_p, last_entry)(x), 0, ending_in(0, -0.5, 0.5));
    const lazy<double> everywhere = given({1, 2}, {0, 1});
    CHECK_CLOSE(pulled(pulled(total, last_row), everywhere)(x), 0, ending_in(0, -0.25, 0.25));
    CHECK_CLOSE(pulled(pulled(p, last_entry), everywhere)(x), 0, ending_in(0, 0, 0));
    CHECK_CLOSE(pulled(pulled(log_p, last_entry), everywhere)(x), 0, ending_in(0, 0.25, -0.25));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace saturation_test
