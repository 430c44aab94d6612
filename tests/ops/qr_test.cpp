#include "../kernels/qr.hpp"
#include "../support/test.hpp"

#include <algorithm>
#include <cmath>

namespace qr_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using matrix = ream::array<double>;

/// Evaluates both factors in one pass.
template <class T>
std::pair<ream::array<T>, ream::array<T>> both(const lazy<T>& q, const lazy<T>& r) {
    const auto [x, y] = ream::eval(q, r);
    return {fetch(x), fetch(y)};
}

template <class T>
void check_factors(const dense& a, const dense& q, const dense& r) {
    bool triangular = true;
    for (int64_t i = 0; i < r.rows; ++i) {
        for (int64_t j = 0; j <= i && j < r.cols; ++j) {
            triangular = triangular && r(i, j).imag() == 0 && (j == i || r(i, j).real() == 0);
        }
    }
    BOOST_CHECK(triangular);
    BOOST_CHECK_LT(scaled_error<T>(q * r - a, norm1(a)), 30);
    const double unit = static_cast<double>(q.rows) / static_cast<double>(std::max<int64_t>(q.cols, 1));
    BOOST_CHECK_LT(scaled_error<T>(adjoint(q) * q - identity(q.cols), unit), 30);
}

/// Square, tall and wide in turn.
shape shape_for(const trial& t, int64_t turn) {
    const int64_t less = t.n * 2 / 3;
    return {t.batch, turn % 3 == 2 ? less : t.n, turn % 3 == 1 || t.n > 200 ? less : t.n};
}

template <class Loss>
lazy<double> gradient(Loss loss, const matrix& a) {
    return ream::grad([&](const lazy<double>& x) -> lazy<double> { return loss(x); }, place(a));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(qr_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(qr_reconstructs_its_input_from_an_orthonormal_basis, T, all_types) {
    int64_t turn = 0;
    for (const trial& t : trials()) {
        const shape s = shape_for(t, ++turn + t.n);
        const auto mode = turn % 5 < 2 && t.n < 200 ? ream::complete : ream::reduced;
        const auto a = matrices<T>(s, t.kind, symmetry::general, 1);
        const auto factors = qr(place(a), mode);
        const auto [q, r] = both<T>(factors.q, factors.r);
        const int64_t inner = mode == ream::complete ? s[1] : std::min(s[1], s[2]);
        BOOST_TEST_CONTEXT("shape " << s << ", spectrum " << static_cast<int>(t.kind)) {
            BOOST_REQUIRE_EQUAL(q.shape(), (shape{t.batch, s[1], inner}));
            for (int64_t i = 0; i < t.batch; ++i) check_factors<T>(matrix_at(a, i), matrix_at(q, i), matrix_at(r, i));
        }
    }
}

BOOST_AUTO_TEST_CASE(blocks_of_reflections_leave_any_rest_and_the_largest_matrix_goes_to_a_library) {
    std::vector<shape> shapes{{1, 401, 400}};
    for (int64_t rest = 0; rest < 4; ++rest)
        shapes.insert(shapes.end(), {{1, 48 + rest, 16 + rest}, {1, 48 + rest, 90}, {1, 49 + rest, 48 + rest}});
    for (const shape& s : shapes) {
        BOOST_TEST_INFO_SCOPE(s);
        auto a = random<float>(s, 7);
        // Its reflector is the identity.
        for (int64_t i = 0; i < s[1]; ++i) a(0, i, 5) = 0;
        const auto factors = qr(place(a));
        const auto [q, r] = both<float>(factors.q, factors.r);
        check_factors<float>(matrix_at(a, 0), matrix_at(q, 0), matrix_at(r, 0));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(pivoting_orders_the_diagonal, T, all_types) {
    for (const shape& s :
         {shape{17, 5, 5}, shape{9, 7, 3}, shape{9, 3, 7}, shape{2, 0, 3}, shape{1, 70, 66}, shape{2, 35, 40}}) {
        for (const spectrum kind : all_spectra) {
            const auto a = matrices<T>(s, kind, symmetry::general, 2);
            const auto factors = qr_pivoted(place(a), ream::positive_diagonal);
            const auto [q, r] = both<T>(factors.q, factors.r);
            const auto order = fetch(factors.permutation);
            for (int64_t item = 0; item < s[0]; ++item) {
                dense p(s[2], s[2]);
                for (int64_t j = 0; j < s[2]; ++j) p(order(item, j, 0), j) = 1;
                BOOST_CHECK_EQUAL(norm1(p * adjoint(p) - identity(s[2])), 0);
                const dense triangle = matrix_at(r, item);
                check_factors<T>(matrix_at(a, item) * p, matrix_at(q, item), triangle);
                for (int64_t j = 0; j < triangle.rows; ++j) {
                    const long double before =
                        triangle(std::max<int64_t>(j - 1, 0), std::max<int64_t>(j - 1, 0)).real();
                    BOOST_CHECK_GE(triangle(j, j).real(), 0);
                    BOOST_CHECK_LE(triangle(j, j).real(), before + 30 * epsilon<T> * triangle(0, 0).real());
                }
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_signs_are_lapacks_unless_a_positive_diagonal_is_asked_for) {
    const auto a = place(matrix({5, 2, 1}, {1, 0, 1, 1e-200, -3, 4, -2, 0, 0, 5}));
    CHECK_CLOSE(qr(a).r, 1e-15, matrix({5, 1, 1}, {1, -1, 5, -2, -5}));
    CHECK_CLOSE(qr(a, ream::r_only), 1e-15, matrix({5, 1, 1}, {1, -1, 5, -2, -5}));
    CHECK_CLOSE(qr(a, ream::r_only, ream::positive_diagonal), 1e-15, matrix({5, 1, 1}, {1, 1, 5, 2, 5}));
    CHECK_CLOSE(qr(a, ream::positive_diagonal).q, 1e-15, matrix({5, 2, 1}, {1, 0, 1, 0, -0.6, 0.8, -1, 0, 0, 1}));
    CHECK_CLOSE(qr(place(ream::array<cdouble>({1, 1}, {{3, 4}}))).r, 1e-15, ream::array<cdouble>({1, 1}, {-5}));
    CHECK_CLOSE(qr(place(ream::array<int>({2, 1}, {3, 4}))).r, 1e-15, matrix({1, 1}, {-5}));
    CHECK_CLOSE(qr(place(matrix(shape{2, 0})), ream::complete).q, 0, matrix({2, 2}, {1, 0, 0, 1}));
    BOOST_CHECK_EQUAL(fetch(qr(place(matrix(shape{0, 3, 2}))).q).shape(), (shape{0, 3, 2}));
    CHECK_THROWS(ream::shape_error, "ream::qr: a must be a matrix", qr(place(matrix(shape{3}))));
}

BOOST_AUTO_TEST_CASE(no_scale_overflows_or_underflows) {
    for (const double big : {3e307, 1.0, 1e-300, 0x1p-1060}) {
        for (const double small : {big, 1e-300}) {
            const auto factors = qr(place(matrix({3, 2}, {3 * big, 0, 4 * big, 0, 0, small})), ream::positive_diagonal);
            const auto [q, r] = both<double>(factors.q, factors.r);
            BOOST_CHECK_EQUAL(mismatch(q, matrix({3, 2}, {0.6, 0, 0.8, 0, 0, 1}), 1e-15), "");
            BOOST_CHECK_CLOSE_FRACTION(r(0, 0) / big, 5, 1e-15);
            BOOST_CHECK_CLOSE_FRACTION(r(1, 1) / small, 1, 1e-14);
        }
    }
    // The gradient of ‖R‖² / 2 is A, even where that loss is out of range.
    for (const double scale : {0x1p1000, 0x1p-1000}) {
        const auto a = random<double>({4, 3}, 3);
        const auto [r, pullback] = ream::vjp([](const lazy<double>& x) { return qr(x).r; }, place(a) * scale);
        CHECK_CLOSE(pullback(r) / scale, 1e-14, a);
    }
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_fails_alone) {
    for (const shape& s : {shape{9, 4, 3}, shape{3, 70, 65}, shape{3, 40, 30}}) {
        auto a = random<double>(s, 4);
        auto want = fetch(qr(place(a)).q);
        a(1, 2, 2) = inf;
        a(2, 0, 1) = test::nan;
        std::fill_n(&want(1, 0, 0), 2 * s[1] * s[2], test::nan);
        CHECK_THROWS(ream::linalg_error, "ream::qr: 2 of", fetch(qr(place(a)).r));
        CHECK_THROWS(ream::linalg_error, "[1], which holds NaN",
                     fetch(gradient([](const auto& x) { return sum(qr(x).r); }, a)));
        const ream::errstate quiet(ream::on_failure::nan);
        CHECK_CLOSE(qr(place(a)).q, 0, want);
        BOOST_CHECK_EQUAL(fetch(status(qr(place(a))))(1, 0, 0), -1);
        const auto dropped = fetch(gradient([](const auto& x) { return sum(index(qr(x).q, 0, 0)); }, a));
        BOOST_CHECK_EQUAL(norm1(matrix_at(dropped, 1)), 0);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(qr_derivatives_match_finite_differences, T, double_types) {
    const auto every_form = []<class U>(const lazies<U>& x) -> lazies<U> {
        const auto [q, r] = qr(x[0]);
        const auto whole = qr(x[0], ream::complete), positive = qr(x[0], ream::complete, ream::positive_diagonal);
        const auto pivoted = qr_pivoted(x[0]);
        return {q,        r,       qr(x[0]).q, qr(x[0]).r, qr(x[0], ream::r_only, ream::positive_diagonal),
                whole.q,  whole.r, positive.q, positive.r, pivoted.q,
                pivoted.r};
    };
    for (const shape& s : {shape{1, 1}, shape{3, 4}, shape{3, 2}, shape{4, 4}, shape{9, 5, 2}, shape{2, 2, 2, 3}}) {
        BOOST_TEST_CONTEXT("shape " << s) { CHECK_BOTH_PRECISIONS(T, every_form, {random<T>(s, 5)}); }
    }
}

BOOST_AUTO_TEST_CASE(a_dependent_column_matters_only_if_the_loss_uses_it) {
    const matrix a({3, 2}, {3, 0, 4, 0, 12, 0});
    const auto factors = qr(place(a));
    const auto [q, r] = both<double>(factors.q, factors.r);
    check_factors<double>(matrix_at(a, 0), matrix_at(q, 0), matrix_at(r, 0));
    CHECK_CLOSE(gradient([](const auto& x) { return square(block(qr(x).r, 0, 0, 1, 1)); }, a), 1e-13,
                matrix({3, 2}, {6, 0, 8, 0, 24, 0}));
    // R₀₁ = q₀ · a₁, with q₀ = -a₀ / 13.
    CHECK_CLOSE(gradient([](const auto& x) { return block(qr(x).r, 0, 1, 1, 1); }, a) * -13, 1e-13,
                matrix({3, 2}, {0, 3, 0, 4, 0, 12}));

    const auto second_column = [](const auto& x) { return block(qr(x).q, 0, 1, 1, 1); };
    CHECK_THROWS(ream::linalg_error, "ream::qr: the matrix has dependent columns", fetch(gradient(second_column, a)));
    CHECK_THROWS(ream::linalg_error, "dependent columns",
                 fetch(gradient(second_column, matrix({3, 2}, {0.1, 0.3, 0.2, 0.6, 0.7, 2.1}))));
    // In a real square Q, though, the last column follows from the others.
    const auto whole_q = [](const lazies<double>& x) -> lazies<double> { return {qr(x[0]).q, qr(x[0]).r}; };
    CHECK_DERIVATIVES(double, whole_q, {matrix({2, 2}, {3, 0, 4, 0})});
}

BOOST_AUTO_TEST_CASE(where_the_extra_columns_jump_only_their_span_has_a_derivative) {
    const matrix a({3, 1}, {2, 0, 0});
    const auto projector = [](const lazies<double>& x) -> lazies<double> {
        const lazy<double> extra = block(qr(x[0], ream::complete).q, 0, 1, 3, 2);
        return {matmul(extra, transpose(extra))};
    };
    CHECK_DERIVATIVES(double, projector, {a});
    CHECK_THROWS(ream::linalg_error, "complete Q jump",
                 fetch(gradient([](const auto& x) { return block(qr(x, ream::complete).q, 1, 2, 1, 1); }, a)));
}

#ifdef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(a_large_batch_is_never_a_loop_of_library_calls) {
    const auto schedule = [](const shape& s) { return ream::explain(qr(place(matrix(s))).q); };
    BOOST_CHECK_EQUAL(schedule({1000, 3, 3}).find("geqrf"), std::string::npos);
    BOOST_CHECK_NE(schedule({100, 300, 8}).find("geqrfBatched"), std::string::npos);
    BOOST_CHECK_EQUAL(schedule({100, 300, 8}).find("orgqr"), std::string::npos);
    BOOST_CHECK_NE(schedule({1, 300, 8}).find("orgqr"), std::string::npos);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace qr_test
