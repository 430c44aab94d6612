// Printing, random batches, drawings and profiles of plans, mapped files, spans and mdspans.
#include <array>
#include <numeric>
#include <ream/inspect.hpp>
#include <ream/io.hpp>
#include <ream/random.hpp>
#include <ream/span.hpp>
#include <ream/tensor_map.hpp>
#include <sstream>

#include "../io/support.hpp"
#include "../kernels/eigh.hpp"
#include "../kernels/qr.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace everyday_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

template <class T>
array<T> counting(const shape& s, T step = 1) {
    array<T> a(s);
    for (int i = 0; i < a.size(); ++i) a.data()[i] = static_cast<T>(i) * step;
    return a;
}

bool holds(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

/// As much of std::mdspan, which GCC 12 lacks, as a matrix of 3 columns in column-major order needs.
struct column_major {
    using index_type = int;
    using reference = double&;
    struct extents_type {
        extents_type(int row_count, int /*cols*/) : rows(row_count) {}
        int rows;
    };
    struct mapping_type {
        explicit mapping_type(extents_type lengths) : extents(lengths) {}
        extents_type extents;
    };

    column_major(double* first, mapping_type layout) : data(first), rows(layout.extents.rows) {}
    static constexpr std::size_t rank() { return 2; }
    static constexpr std::size_t static_extent(std::size_t r) { return r == 0 ? std::dynamic_extent : 3; }
    [[nodiscard]] double* data_handle() const { return data; }
    [[nodiscard]] int extent(std::size_t r) const { return r == 0 ? rows : 3; }
    [[nodiscard]] int stride(std::size_t r) const { return r == 0 ? 1 : rows; }

    double* data;
    int rows;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(everyday)

BOOST_AUTO_TEST_CASE(arrays_print_as_numpy_prints_them) {
    BOOST_TEST(to_string(values({2, 2}, {1.5, -20.25, 1.0 / 3, test::nan})) ==
               "[[  1.5        -20.25      ]\n [  0.33333333          nan]]");
    BOOST_TEST(to_string(values({3}, {1e-5, 1, -inf})) == "[1.e-05 1.e+00   -inf]");
    BOOST_TEST(to_string(values<float>({2}, {1e-5F, 1.2345678F})) == "[9.9999997e-06 1.2345678e+00]");
    BOOST_TEST(to_string(values({2}, {1e100, 2})) == "[1.e+100 2.e+000]");
    BOOST_TEST(to_string(values<cdouble>({2}, {{1, 2.5}, {-3.25, -1}})) == "[ 1.  +2.5j -3.25-1.j ]");
    BOOST_TEST(to_string(values<bool>({2}, {true, false})) == "[ True False]");
    BOOST_TEST(to_string(values<int>({2, 2}, {-1, 200, 30, 4})) == "[[ -1 200]\n [ 30   4]]");
    BOOST_TEST(to_string(counting({30}, 0.25)) ==
               "[0.   0.25 0.5  0.75 1.   1.25 1.5  1.75 2.   2.25 2.5  2.75 3.   3.25\n"
               " 3.5  3.75 4.   4.25 4.5  4.75 5.   5.25 5.5  5.75 6.   6.25 6.5  6.75\n 7.   7.25]");
    BOOST_TEST(to_string(counting<int>({2, 1, 1000})) ==
               "[[[   0    1    2 ...  997  998  999]]\n\n [[1000 1001 1002 ... 1997 1998 1999]]]");
    BOOST_TEST(to_string(counting<int>({100, 11}), {.edge_items = 1}) == "[[   0 ...   10]\n ...\n [1089 ... 1099]]");
    BOOST_TEST(to_string(values({}, {3})) == "3.0");
    BOOST_TEST(to_string(values({}, {1e-7})) == "1e-07");
    BOOST_TEST(to_string(values<cdouble>({}, {{1, -2}})) == "(1-2j)");
    BOOST_TEST(to_string(transpose(values({1, 2}, {2.0 / 3, 1})), {.precision = 2}) == "[[0.67]\n [1.  ]]");

    const double one = 1;
    BOOST_TEST(to_string(view<const double>(&one, {int64_t{1} << 50}, {0})) == "[1. 1. 1. ... 1. 1. 1.]");
}

BOOST_AUTO_TEST_CASE(random_numbers_have_their_moments_and_follow_the_seed) {
    constexpr int n = 40000;
    const double error = 4 / std::sqrt(n);  // four standard errors, for a variance of 1
    const auto moment = [](const auto& a, auto f) {
        return std::transform_reduce(a.data(), a.data() + n, 0.0, std::plus(), f) / n;
    };
    const auto x = ream::random_normal<double>({n}, 1), other = ream::random_normal<double>({n}, 2);
    BOOST_TEST(std::abs(moment(x, [](double v) { return v; })) < error);
    BOOST_TEST(std::abs(moment(x, [](double v) { return v * v; }) - 1) < error * std::sqrt(2));
    BOOST_TEST(std::abs(moment(x, [](double v) { return v * v * v * v; }) - 3) < error * std::sqrt(96));
    BOOST_TEST(std::abs(std::inner_product(x.data(), x.data() + n, other.data(), 0.0) / n) < error);
    BOOST_TEST(same_bits(x, ream::random_normal<double>({n}, 1)));

    const auto z = ream::random_normal<cdouble>({n}, 3);
    BOOST_TEST(std::abs(moment(z, [](cdouble v) { return std::norm(v); }) - 1) < error);
    BOOST_TEST(std::abs(moment(z, [](cdouble v) { return (v * v).real() + (v * v).imag(); })) < error * std::sqrt(2));

    const auto u = ream::random_uniform<double>({n}, 4, -1, 3);
    BOOST_TEST(std::abs(moment(u, [](double v) { return v; }) - 1) < error * std::sqrt(4.0 / 3));
    BOOST_TEST(moment(u, [](double v) { return v >= -1 && v < 3; }) == 1);
    // Half of these would round up to the end.
    BOOST_TEST(moment(ream::random_uniform<float>({n}, 5, 1, 1 + 0x1p-23), [](float v) { return v == 1; }) == 1);
    CHECK_THROWS(ream::shape_error, "low must be below high", ream::random_uniform<double>({1}, 1, 2, 2));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(random_matrices_have_their_structure, T, double_types) {
    const auto q = ream::random_orthogonal<T>({2000, 2, 3}, 1);
    std::complex<double> corner;
    for (int64_t i = 0; i < 2000; ++i) corner += q(i, 0, 0) / 2000.0;
    BOOST_TEST(std::abs(corner) < 4 / std::sqrt(3 * 2000));
    const dense last = matrix_at(q, 1999);
    BOOST_TEST(scaled_error<T>(last * adjoint(last) - identity(2), 1) < 30);

    const auto a = ream::random_positive_definite<T>({5, 4, 4}, 2, 1e6);
    const auto w = ream::eval(eigvalsh(a));
    for (int64_t i = 0; i < 5; ++i) {
        BOOST_TEST(norm1(matrix_at(a, i) - adjoint(matrix_at(a, i))) == 0);
        BOOST_TEST(std::abs(w(i, 0, 0) - 1e-6) + std::abs(w(i, 3, 0) - 1) < 30 * 4 * epsilon<T>);
    }
    BOOST_TEST(ream::random_positive_definite<T>({3, 0, 0}, 1).size() == 0);
    CHECK_THROWS(ream::shape_error, "indefinite", ream::random_positive_definite<T>({4, 4}, 1, 1e15));
    CHECK_THROWS(ream::shape_error, "must be square", ream::random_positive_definite<T>({4, 3}, 1));
}

BOOST_AUTO_TEST_CASE(a_drawing_has_every_node_and_keeps_keys_as_text) {
    const ream::use_engine tiles(ream::host_engine::tiles);
    const array<double> a(shape{64, 3, 3});
    const lazy<double> l = cholesky(a);
    const ream::tensor_map<double> results{{"a\"];x[\\N/&lt;é\n\xff\\", l}, {"t", slice(l, 0, 1, 64)}};
    const std::string dot = ream::explain_graphviz(results);
    BOOST_TEST(holds(dot, "n0 [shape=ellipse, label=\"input (64, 3, 3)\"];"), dot);
    BOOST_TEST(holds(dot, "subgraph cluster_1 {\n  label=\"stage 1: tiles of "), dot);
    BOOST_TEST(holds(dot, "n1 [label=\"cholesky -> (64, 3, 3)\"];"), dot);
    BOOST_TEST(holds(dot, R"(label="result[a\"];x[\\N/&amp;lt;é\\x0a\\xff\\]"];)"), dot);
    BOOST_TEST(holds(dot, "n0 -> n1;\n  n1 -> r0;\n  n1 -> r1 [style=dashed"), dot);
}

BOOST_AUTO_TEST_CASE(a_profile_visits_each_node_and_changes_no_result) {
    const ream::use_engine tiles(ream::host_engine::tiles);
    auto a = ream::random_positive_definite<double>({1000, 3, 3}, 1);
    const auto l = cholesky(a);
    ream::plan p(matmul(l, transpose(l)));
    const ream::plan_profile times = ream::profile(p);
    BOOST_TEST_REQUIRE(times.nodes.size() == 2U);
    BOOST_TEST(times.nodes[0].name.starts_with("cholesky"));
    BOOST_TEST(times.nodes[1].name.starts_with("matmul"));
    for (const auto& n : times.nodes) BOOST_TEST((n.stage == 1 && n.calls > 1 && n.seconds >= 0));
    std::ostringstream table;
    table << times;
    BOOST_TEST(holds(table.str(), "     1  cholesky -> (1000, 3, 3)\n"), table.str());
    CHECK_CLOSE(p.run(), 30 * epsilon<double>, a);

    a(7, 0, 0) = -1;
    CHECK_THROWS(ream::linalg_error, "the first is [7]", ream::profile(p));
    CHECK_THROWS(ream::shape_error, "runs must be positive", ream::profile(p, 0));
}

BOOST_AUTO_TEST_CASE(a_mapped_file_is_an_operand_that_outlives_its_name) {
    const io_test::scratch_directory folder;
    const auto a = counting<double>({9, 2, 3});
    ream::save_npy(folder / "a.npy", a);
    const auto totals = sum(ream::map_npy<double>(folder / "a.npy"));
    const auto mapped = ream::map_npy<double>(folder / "a.npy");
    std::string bytes = folder.get("a.npy");
    ream::save_npy(folder / "a.npy", totals);
    CHECK_CLOSE(mapped, 0, a);
    CHECK_CLOSE(totals, 0, fetch(sum(a)));

    folder.put("fortran.npy", bytes.replace(bytes.find("False"), 5, "True "));
    CHECK_CLOSE(ream::map_npy<double>(folder / "fortran.npy"), 0, ream::load_npy<double>(folder / "fortran.npy"));

    folder.put("short.npy", bytes.substr(0, bytes.size() - 1));
    folder.put("swapped.npy", bytes.replace(bytes.find("<f8"), 1, ">"));
    folder.put("empty.npy", "");
    CHECK_THROWS(ream::io_error, "the elements are float64, not float32", ream::map_npy<float>(folder / "a.npy"));
    CHECK_THROWS(ream::io_error, "cut short", ream::map_npy<double>(folder / "short.npy"));
    CHECK_THROWS(ream::io_error, "byte order", ream::map_npy<double>(folder / "swapped.npy"));
    CHECK_THROWS(ream::io_error, "the file is empty", ream::map_npy<double>(folder / "empty.npy"));
    CHECK_THROWS(ream::io_error, "only a regular file", ream::map_npy<double>(folder / "."));
}

BOOST_AUTO_TEST_CASE(spans_and_mdspans_share_memory) {
    std::vector<double> memory{1, 2, 3, 4, 5, 6};
    const auto rows = ream::as_view(std::span(memory), {2, 3});
    CHECK_CLOSE(rows, 0, values({2, 3}, {1, 2, 3, 4, 5, 6}));
    BOOST_TEST(ream::as_span(rows).data() == memory.data());
    BOOST_TEST(ream::as_view(std::span<const double>(memory)).shape() == shape{6});
    CHECK_THROWS(ream::shape_error, "needs 4 elements, but the span has 6", ream::as_view(std::span(memory), {2, 2}));

    const auto columns = ream::as_view(column_major(memory.data(), column_major::mapping_type({2, 3})));
    static_assert(decltype(columns)::static_rows == ream::dynamic && decltype(columns)::static_cols == 3);
    CHECK_CLOSE(columns, 0, values({2, 3}, {1, 3, 5, 2, 4, 6}));
    BOOST_TEST(ream::as_mdspan<column_major>(columns).data_handle() == memory.data());
    CHECK_THROWS(ream::shape_error, "is not row-major", ream::as_span(columns));
    CHECK_THROWS(ream::shape_error, "use layout_stride", ream::as_mdspan<column_major>(rows));
    CHECK_THROWS(ream::shape_error, "has extent 3", ream::as_mdspan<column_major>(view<double>(memory.data(), {3, 2})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace everyday_test
