// Under `threads` each item gets its own copy of a carry that the batch shares. Without generated kernels none does.
#include <optional>
#include <ream/scan.hpp>

#include "../support/vocabulary.hpp"
#include "settings.hpp"

namespace shared_carries_test {

using namespace test;
namespace gpu = ream::cuda;

namespace {

using expr = lazy<double>;

/// The loss of each of five series, and the last shared carry.
auto run(const matrix_function& f, const expr& start) {
    const auto step = [&](const auto& carry, const expr& x) {
        const auto& [shared, own] = carry;
        return std::tuple(expr(start + expr(tanh(f(shared)))), expr(expr(matmul(shared, own)) + x));
    };
    const auto [shared, own] =
        ream::scan(step, std::tuple(start, ream::zeros<double>({3, 1})), place(random<double>({3, 5, 3, 1}, 1)));
    return std::tuple(expr(sum(own)), shared);
}

/// Returns whether the carry was copied, so that the loop differs from the one that it is checked against.
template <class Function>
bool check_against_shared_carry(const Function& result) {
    const with_settings by_nodes({.compiles = gpu::compilation::never});
    const auto wanted = fetch(result());
    std::optional<expr> copied;
    {
        const with_settings threads({.small_matrices = gpu::strategy::threads});
        copied = result();
    }
    CHECK_CLOSE(*copied, 1e-10, wanted);
    return explain(*copied) != explain(result());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shared_carries)

BOOST_AUTO_TEST_CASE(copies_change_no_first_or_second_derivative) {
    const array<double> start = place(random<double>({3, 3}, 2)), other = place(random<double>({3, 3}, 3));
    std::string not_copied;
    for (const auto& named : vocabulary(other)) {
        BOOST_TEST_INFO_SCOPE(named.first);
        const auto loss = [&](const expr& x) -> expr {
            const auto [own, shared] = run(named.second, x);
            BOOST_CHECK_EQUAL(shared.shape(), x.shape());
            return own * expr(sum(shared));
        };
        if (!check_against_shared_carry([&] { return expr(grad(loss, start)); })) not_copied += named.first + ";";
        check_against_shared_carry(
            [&] { return expr(grad([&](const expr& x) -> expr { return sum(expr(grad(loss, x) * other)); }, start)); });
    }
    // Three take the carry and a constant into one operation with a rule of its own, and one needs the batch's axis.
    BOOST_CHECK_EQUAL(not_copied, "cholesky;solve;lstsq;three axes;");
}

BOOST_AUTO_TEST_CASE(a_sum_over_the_batch_adds_no_copies_and_rows_along_its_axis_prevent_them) {
    const array<double> start = place(random<double>({3, 3}, 2)), several = place(random<double>({5, 3, 3}, 3));
    const matrix_function over_items = [&](const expr& a) -> expr {
        return reshape(batch_sum(expr(a * several)), {3, 3});
    };
    const matrix_function rows_as_items = [](const expr& a) -> expr { return index(as_vectors(a), -1, 0); };
    const auto is_copied = [&](const matrix_function& f) {
        return check_against_shared_carry(
            [&] { return expr(grad([&](const expr& x) { return std::get<0>(run(f, x)); }, start)); });
    };
    BOOST_CHECK(is_copied(over_items));
    BOOST_CHECK(!is_copied(rows_as_items));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace shared_carries_test
