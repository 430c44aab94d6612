// The gradient of what a loop takes from an array that it captures.
#include <ream/scan.hpp>
#include <string>

#include "../support/test.hpp"

namespace take_in_loop_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(takes_in_loops)

using real = lazy<double>;
using host = ream::array<double>;

/// `count` indices for each step, some negative and some repeated.
ream::array<std::int64_t> picks(std::int64_t steps, std::int64_t count, std::int64_t length) {
    ream::array<std::int64_t> all(shape{steps, count});
    for (std::int64_t k = 0; k < all.size(); ++k) all.data()[k] = k * k % (2 * length) - length;
    return all;
}

/// h ← h / 2 + Σ table[i], so the gradient has a closed form.
template <class T>
lazy<T> decayed_sum(const lazy<T>& table, const lazy<std::int64_t>& indices, int axis) {
    const auto step = [&](const lazy<T>& h, const lazy<std::int64_t>& i) -> lazy<T> {
        return lazy<T>(h * T(0.5)) + lazy<T>(batch_sum(sum(take(table, i, axis))));
    };
    return ream::scan(step, lazy<T>(place(ream::array<T>(ream::zeros<T>({1, 1})))), indices);
}

BOOST_AUTO_TEST_CASE(no_step_of_the_gradient_makes_anything_as_large_as_the_array) {
    const auto check = []<class T>(T /*type*/) {
        const lazy<T> table = place(random<T>({4001, 1}, 1));
        const lazy<std::int64_t> indices = place(picks(50, 2, 4001));
        const auto slope = ream::grad([&](const lazy<T>& x) { return decayed_sum(x, indices, 0); }, table);
        const std::string text = ream::plan(slope).explain();
        // The lines of a loop's body are set in further than the others.
        int whole = 0;
        for (std::size_t at = 0; (at = text.find("(4001, 1)", at + 1)) != std::string::npos; ++whole)
            BOOST_TEST(text.compare(text.rfind('\n', at), 5, "\n    ") != 0, text);
        BOOST_TEST(whole > 0);
    };
    check(0.0);
    check(0.0F);
}

BOOST_AUTO_TEST_CASE(the_gradient_adds_each_step_at_its_indices) {
    // The last takes several times the array in all, and so is cut into segments.
    for (const auto& [steps, count, length] :
         {std::tuple{0, 1, 16}, std::tuple{9, 2, 16}, std::tuple{9, 3, 4}, std::tuple{301, 100, 9000}}) {
        const auto indices = picks(steps, count, length);
        host want = ream::zeros<double>({2, length, 3});
        for (std::int64_t k = 0; k < indices.size(); ++k) {
            for (int j = 0; j < 6; ++j)
                want(j / 3, (indices.data()[k] + length) % length, j % 3) += std::pow(0.5, steps - 1 - k / count);
        }
        const auto loss = [&](const real& x) { return decayed_sum<double>(x, place(indices), 1); };
        CHECK_CLOSE(ream::grad(loss, real(place(random<double>(want.shape(), 1)))), 1e-14, want);
    }
}

BOOST_AUTO_TEST_CASE(higher_derivatives_hold_beside_a_dense_use_and_in_nested_loops) {
    const lazy<std::int64_t> indices = reshape(place(picks(6, 1, 40)), {3, 2, 1});
    const auto f = [&](const lazies<double>& x) -> lazies<double> {
        const auto inner = [&](const real& h, const lazy<std::int64_t>& i) -> real {
            return sin(h * take(x[0], i, 0) + x[1]);
        };
        const auto outer = [&](const real& h, const lazy<std::int64_t>& row) -> real {
            return ream::scan(inner, real(sum(h * x[0], 0)), row);
        };
        return {ream::scan(outer, x[1], indices)};
    };
    CHECK_DERIVATIVES(double, f, {0.2 * random<double>({40, 2}, 1), random<double>({1, 2}, 2)});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace take_in_loop_test
