// Structure functions and reductions, each against a loop over positions.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace structure_test {

using namespace test;
using ream::shape;
using ream::shape_error;
using std::int64_t;

namespace {

using host = ream::array<double>;
using expr = lazy<double>;
using position = std::vector<int64_t>;
using terms = std::vector<double>;

position extents_of(const shape& s) { return {s.begin(), s.end()}; }

/// Axes of extent 1, and missing leading ones, broadcast.
int64_t flat_index(const shape& s, const position& p) {
    int64_t flat = 0;
    for (int axis = -s.rank(); axis < 0; ++axis) flat = flat * s[axis] + (s[axis] == 1 ? 0 : p.end()[axis]);
    return flat;
}
double at(const host& x, const position& p) { return x.data()[flat_index(x.shape(), p)]; }

host tabulate(const position& extents, const std::function<double(position)>& entry) {
    host result{shape(extents)};
    position p(extents.size());
    for (int64_t flat = 0; flat < result.size(); ++flat) {
        result.data()[flat] = entry(p);
        for (auto axis = p.size(); axis-- > 0 && ++p[axis] == extents[axis];) p[axis] = 0;
    }
    return result;
}

host relabelled(const host& x, const position& extents) {
    return {shape(extents), terms(x.data(), x.data() + x.size())};
}

position edited(position p, int axis, int erased, const position& inserted) {
    p.insert(p.erase(p.begin() + axis, p.begin() + axis + erased), inserted.begin(), inserted.end());
    return p;
}

host picked(const host& x, int axis, const position& picks) {
    return tabulate(edited(extents_of(x.shape()), axis, 1, {std::ssize(picks)}), [&](position p) {
        const int64_t i = picks.data()[p.data()[axis]];
        p.data()[axis] = i < 0 ? i + x.shape()[axis] : i;
        return at(x, p);
    });
}

position counting(int64_t start, int64_t stop, int64_t step = 1) {
    position all;
    for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step) all.push_back(i);
    return all;
}

host swapped(const host& x, int a, int b) {
    const auto swap = [=](position p) {
        std::swap(p.data()[a], p.data()[b]);
        return p;
    };
    return tabulate(swap(extents_of(x.shape())), [&](const position& p) { return at(x, swap(p)); });
}

using fold = double (*)(const terms&);

/// Folds the axes in [first, last).
host folded(const host& x, int first, int last, fold f) {
    position kept = extents_of(x.shape());
    std::fill(kept.begin() + first, kept.begin() + last, 1);
    host result{shape(kept)};
    std::vector<terms> groups(static_cast<std::size_t>(result.size()));
    (void)tabulate(extents_of(x.shape()), [&](const position& p) {
        return groups.data()[flat_index(result.shape(), p)].emplace_back(at(x, p));
    });
    std::transform(groups.begin(), groups.end(), result.data(), f);
    return result;
}

double total(const terms& v) { return std::accumulate(v.begin(), v.end(), 0.0); }
double average(const terms& v) { return total(v) / static_cast<double>(v.size()); }
double product(const terms& v) { return std::accumulate(v.begin(), v.end(), 1.0, std::multiplies<>()); }
double greatest(const terms& v) { return *std::max_element(v.begin(), v.end()); }
double least(const terms& v) { return *std::min_element(v.begin(), v.end()); }
double length(const terms& v) { return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0)); }
double log_total(const terms& v) {
    long double sum = 0;
    for (const long double x : v) sum += std::exp(x);
    return static_cast<double>(std::log(sum));
}

struct operation {
    std::string name;
    std::function<expr(const expr&)> apply;
    std::function<host(const host&)> by_hand;
    /// Finite differences can follow it through any chain of operations.
    bool tame = true;
};
using operations = std::vector<operation>;

void add_moves_along(operations& all, const shape& s, int axis) {
    const int64_t n = s[axis];
    const int from_end = axis - s.rank();
    const position extents = extents_of(s);
    const auto add = [&](const char* name, std::function<expr(const expr&)> f, std::function<host(const host&)> g) {
        all.push_back({name + (" along " + std::to_string(axis)), std::move(f), std::move(g)});
    };
    const auto picking = [=](const position& picks) { return [=](const host& x) { return picked(x, axis, picks); }; };
    const auto joined = [=](const host& x) {
        const int64_t half = x.shape()[axis];
        return tabulate(edited(extents_of(x.shape()), axis, 1, {2 * half}), [&](position p) {
            const bool second = p.data()[axis] >= half;
            p.data()[axis] %= half;
            return second ? -at(x, p) : at(x, p);
        });
    };
    add(
        "odd slice", [=](const expr& x) { return slice(x, axis, 1, n + 5, 2); }, picking(counting(1, n, 2)));
    add(
        "whole slice", [=](const expr& x) { return slice(x, from_end, -n - 5, n); }, picking(counting(0, n)));
    add(
        "reversal", [=](const expr& x) { return slice(x, axis, -1, -n - 1, -1); }, picking(counting(n - 1, -1, -1)));
    add(
        "concat", [=](const expr& x) { return concat(x, -x, from_end); }, joined);
    position order = counting(0, s.rank());
    const int other = (axis + 1) % s.rank();
    std::swap(order.data()[axis], order.data()[other]);
    add(
        "permute", [=](const expr& x) { return permute(x, order); },
        [=](const host& x) { return swapped(x, axis, other); });
    if (s.rank() < 6) {
        const auto widened = [=](const host& x) { return relabelled(x, edited(extents, axis, 0, {1})); };
        add(
            "unsqueeze", [=](const expr& x) { return unsqueeze(x, axis); }, widened);
        add(
            "stack", [=](const expr& x) { return stack(x, -x, axis); },
            [=](const host& x) { return joined(widened(x)); });
    }
    if (axis > 0) {
        const position merged = edited(extents, axis - 1, 2, {s[axis - 1] * n});
        const position exchanged = edited(extents, axis - 1, 2, {n, s[axis - 1]});
        for (const position& to : {merged, exchanged}) {
            add(
                "reshape", [=](const expr& x) { return reshape(x, shape(to)); },
                [=](const host& x) { return relabelled(x, to); });
        }
    }
    if (n == 0) return;
    add(
        "index", [=](const expr& x) { return ream::index(x, axis, -1); },
        [=](const host& x) { return relabelled(picked(x, axis, {n - 1}), edited(extents, axis, 1, {})); });
    position many = counting(0, 33);
    for (auto& i : many) i = i * 7 % (2 * n) - n;
    for (const position& picks : {position{n - 1, 0, -1}, many}) {
        add(
            "take", [=](const expr& x) { return take(x, picks, axis); }, picking(picks));
    }
    if (s.rank() == 6) return;
    add(
        "take by array",
        [=](const expr& x) {
            return take(x, given<int64_t>({2, 2}, {0, -1, n / 2, 0}), axis);
        },
        [=](const host& x) {
            return relabelled(picked(x, axis, {0, -1, n / 2, 0}), edited(extents, axis, 1, {2, 2}));
        });
}

/// Along one axis, or over each matrix if none is given.
template <class... Axis>
void add_reductions(operations& all, const shape& s, int first, int last, Axis... axis) {
    const auto add = [&](const char* name, std::function<expr(const expr&)> f, fold g, bool tame) {
        all.push_back({name + (" from " + std::to_string(first) + " to " + std::to_string(last)), std::move(f),
                       [=](const host& x) { return folded(x, first, last, g); }, tame});
    };
    const bool empty = s[first] == 0 || s[last - 1] == 0;
    add(
        "sum", [=](const expr& x) { return sum(x, axis...); }, total, true);
    add(
        "prod", [=](const expr& x) { return prod(x, axis...); }, product, false);
    add(
        "norm", [=](const expr& x) { return norm(x, axis...); }, length, false);
    add(
        "mean", [=](const expr& x) { return mean(x, axis...); }, average, !empty);
    add(
        "logsumexp", [=](const expr& x) { return logsumexp(x, axis...); }, log_total, !empty);
    if (empty) return;
    add(
        "max", [=](const expr& x) { return max(x, axis...); }, greatest, false);
    add(
        "min", [=](const expr& x) { return min(x, axis...); }, least, false);
}

void add_matrix_functions(operations& all, const shape& s) {
    const int row = s.rank() - 2, col = row + 1;
    const int64_t m = s[row], n = s[col];
    const auto holding = [=](int64_t rows, int64_t cols) { return edited(extents_of(s), row, 2, {rows, cols}); };
    const auto diagonal_by_hand = [=](const host& x) {
        return tabulate(holding(std::min(m, n), 1), [&](position p) {
            p.back() = p.end()[-2];
            return at(x, p);
        });
    };
    const auto band = [=](int64_t lowest, int64_t highest) {
        return [=](const host& x) {
            return tabulate(holding(m, n), [&](const position& p) {
                const int64_t offset = p.back() - p.end()[-2];
                return offset >= lowest && offset <= highest ? at(x, p) : 0;
            });
        };
    };
    const auto over_batch = [=](fold f) {
        return [=](const host& x) { return relabelled(folded(x, 0, row, f), {m, n}); };
    };
    all.push_back(
        {"transpose", [](const expr& x) { return transpose(x); }, [=](const host& x) { return swapped(x, row, col); }});
    all.push_back({"diagonal", [](const expr& x) { return diagonal(x); }, diagonal_by_hand});
    all.push_back({"trace", [](const expr& x) { return trace(x); },
                   [=](const host& x) { return folded(diagonal_by_hand(x), row, col, total); }});
    all.push_back({"diag", [](const expr& x) { return diag(diagonal(x)); },
                   [=](const host& x) {
                       return tabulate(holding(std::min(m, n), std::min(m, n)),
                                       [&](const position& p) { return p.back() == p.end()[-2] ? at(x, p) : 0; });
                   }});
    for (const int64_t k : {-1, 0, 1}) {
        all.push_back({"tril", [=](const expr& x) { return tril(x, k); }, band(-m, k)});
        all.push_back({"triu", [=](const expr& x) { return triu(x, k); }, band(k, n)});
    }
    all.push_back({"block", [=](const expr& x) { return block(x, m / 2, n / 3, m - m / 2, (n + 1) / 2); },
                   [=](const host& x) {
                       return picked(picked(x, row, counting(m / 2, m)), col, counting(n / 3, n / 3 + (n + 1) / 2));
                   }});
    all.push_back({"batch_sum", [](const expr& x) { return batch_sum(x); }, over_batch(total)});
    all.push_back({"batch_mean", [](const expr& x) { return batch_mean(x); }, over_batch(average), s.size() > 0});
    add_reductions(all, s, row, s.rank());
}

operations operations_on(const shape& s) {
    operations all;
    for (int axis = 0; axis < s.rank(); ++axis) {
        add_moves_along(all, s, axis);
        add_reductions(all, s, axis, axis + 1, axis);
    }
    if (s.rank() >= 2) add_matrix_functions(all, s);
    if (s.rank() < 6) {
        position wide = edited(extents_of(s), 0, 0, {5});
        std::replace(wide.begin(), wide.end(), 1, 2);
        all.push_back({"broadcast_to", [=](const expr& x) { return broadcast_to(x, shape(wide)); },
                       [=](const host& x) { return tabulate(wide, [&](const position& p) { return at(x, p); }); }});
    }
    return all;
}

/// The identity, as an operation on matrices: it draws its neighbours into a tile.
expr through_a_kernel(const expr& x) { return x.shape().rank() < 2 ? x : expr(tril(x, x.shape()[-1])); }

/// Entries far enough apart that finite differences cross no tie.
host spread_out(const shape& s) {
    host x(s);
    const int64_t middle = x.size() / 2;
    for (int64_t i = 0; i < x.size(); ++i) x.data()[i] = (static_cast<double>(i - middle) + 0.5) / 128;
    std::shuffle(x.data(), x.data() + x.size(), std::mt19937(3));
    return x;
}

const shape awkward_shapes[] = {{},         {5},           {1, 1},          {3, 4},     {3, 2, 3},
                                {7, 3, 3},  {8, 2, 1},     {9, 1, 3},       {15, 4, 2}, {16, 2, 2},
                                {17, 3, 3}, {3, 17, 2, 2}, {70, 2},         {0},        {0, 3, 3},
                                {9, 0, 2},  {17, 2, 3, 1}, {2, 1, 5, 2, 3}, {9, 2, 0},  {4, 0, 2, 2}};

}  // namespace

BOOST_AUTO_TEST_SUITE(structure)

BOOST_AUTO_TEST_CASE(every_function_matches_its_loop_alone_and_between_kernels) {
    for (const shape& s : awkward_shapes) {
        const host x = random<double>(s, 1);
        const expr placed = place(x);
        for (const operation& op : operations_on(s)) {
            BOOST_TEST_INFO_SCOPE(op.name << " of " << s);
            const host want = op.by_hand(x);
            CHECK_CLOSE(op.apply(placed), 1e-13, want);
            CHECK_CLOSE(through_a_kernel(op.apply(through_a_kernel(placed))), 1e-13, want);
        }
    }
}

BOOST_AUTO_TEST_CASE(every_function_reads_any_strides) {
    const host memory = random<double>({600}, 2);
    const array<double> placed = place(memory);
    const position extents{2, 9, 3, 2};
    for (const position& strides : {position{-54, -6, -2, -1}, position{1, 2, 18, 54}, position{0, 7, 0, 1},
                                    position{3, 0, -1, 1}, position{0, 0, 0, 0}, position{100, -20, 1, 5}}) {
        const view<const double> strided(placed.data() + 300, shape(extents), strides);
        const host x = tabulate(extents, [&](const position& p) {
            return memory(std::inner_product(p.begin(), p.end(), strides.begin(), int64_t{300}));
        });
        for (const operation& op : operations_on(x.shape())) {
            BOOST_TEST_INFO(op.name << ", first stride " << strides[0]);
            CHECK_CLOSE(through_a_kernel(op.apply(strided)), 1e-13, op.by_hand(x));
        }
    }
}

BOOST_AUTO_TEST_CASE(axes_may_come_in_any_order) {
    // Rows of 8 doubles fill a cache line, and those have a copy of their own.
    for (const int64_t columns : {5, 8}) {
        const position extents = {2, 3, 2, 4, columns};
        const host x = random<double>(shape(extents), 1);
        const auto reordered = [](const position& p, const position& order) {
            position result;
            for (const int64_t axis : order) result.push_back(p.data()[axis]);
            return result;
        };
        position order = counting(0, 5), inverse(5);
        do {
            for (int64_t axis = 0; axis < 5; ++axis) inverse.data()[order.data()[axis]] = axis;
            const auto entry = [&](const position& p) { return at(x, reordered(p, inverse)); };
            CHECK_CLOSE(permute(place(x), order), 0, tabulate(reordered(extents, order), entry));
        } while (std::next_permutation(order.begin(), order.end()));
    }
}

BOOST_AUTO_TEST_CASE(every_function_has_first_and_second_derivatives) {
    for (const shape& s : {shape{4}, shape{3, 2}, shape{9, 2, 3}, shape{2, 17, 2, 1}}) {
        for (const operation& op : operations_on(s)) {
            BOOST_TEST_INFO_SCOPE(op.name << " of " << s);
            const auto f = [&](const lazies<double>& x) -> lazies<double> {
                const expr y = op.apply(through_a_kernel(x[0]));
                return {y, y * y};
            };
            CHECK_DERIVATIVES(double, f, {spread_out(s)});
        }
    }
}

BOOST_AUTO_TEST_CASE(empty_operands_have_empty_gradients) {
    for (const shape& s : {shape{0}, shape{0, 3, 3}, shape{9, 0, 2}, shape{4, 0, 2, 2}}) {
        for (const operation& op : operations_on(s)) {
            BOOST_TEST_INFO(op.name << " of " << s);
            const auto [y, pull] = ream::vjp(op.apply, array<double>(s));
            CHECK_CLOSE(pull(y), 0, host(s));
        }
    }
}

BOOST_AUTO_TEST_CASE(random_chains_match_their_loops_and_finite_differences) {
    for (unsigned seed = 0; seed < 150; ++seed) {
        std::mt19937 engine(seed);
        const shape starts[] = {{9, 2, 2}, {17, 2, 3}, {4, 4, 2, 2}, {16, 2, 2, 1}, {2, 17, 1, 2}, {16, 4}, {5, 5, 5}};
        const host x = random<double>(starts[seed % 7], seed);
        std::vector<host> wants{x};
        operations chain;
        std::string story = ream::detail::text_of("seed ", seed, ": ", x.shape());
        while (chain.size() < 6) {
            const operations all = operations_on(wants.back().shape());
            const operation& op = all[engine() % all.size()];
            host y = op.by_hand(wants.back());
            if (!op.tame || y.size() == 0 || y.size() > 600) continue;
            story += ", " + op.name;
            chain.push_back(op);
            wants.push_back(std::move(y));
        }
        const auto kernels = engine();
        const auto f = [&](const lazies<double>& start) {
            lazies<double> steps = start;
            for (std::size_t k = 0; k < chain.size(); ++k) {
                steps.push_back(chain[k].apply((kernels >> k & 1) != 0 ? through_a_kernel(steps[k]) : steps[k]));
            }
            return lazies<double>{steps[2], steps[6], steps[4] * steps[4]};
        };
        BOOST_TEST_INFO_SCOPE(story);
        const auto outputs = f({place(x)});
        const auto [early, last] = ream::eval(outputs[0], outputs[1]);
        CHECK_CLOSE(early, 1e-12, wants[2]);
        CHECK_CLOSE(last, 1e-12, wants[6]);
        CHECK_DERIVATIVES(double, f, {x});
    }
}

#ifndef REAM_TEST_DEVICE
BOOST_AUTO_TEST_CASE(derivatives_hold_in_single_precision) {
    const auto f = []<class U>(const lazies<U>& v) -> lazies<U> {
        const lazy<U> x = v[0] * v[1];
        return {sum(x, 1),      mean(x), prod(x, -1),        norm(x),
                max(x, 0),      min(x),  logsumexp(x),       batch_sum(x),
                diagonal(x),    tril(x), take(x, {1, 1}, 1), take(x, given<int64_t>({3}, {0, -1, 0}), 0),
                concat(x, x, 2)};
    };
    CHECK_SINGLE_PRECISION(double, f, {random<double>({19, 2, 3}, 1), random<double>({2, 1}, 2)});
}
#endif

BOOST_AUTO_TEST_CASE(batches_broadcast_both_ways) {
    const shape batches[] = {{2, 3}, {17, 2, 3}, {3, 1, 2, 3}, {3, 17, 1, 3}, {17, 1, 1, 2, 1}, {3}, {}};
    for (const shape& s : batches) {
        for (const shape& t : batches) {
            if (std::min(s.rank(), t.rank()) == 1 && std::max(s.rank(), t.rank()) == 5) continue;
            BOOST_TEST_INFO_SCOPE(s << " and " << t);
            const host a = random<double>(s, 4), b = random<double>(t, 5);
            const auto f = [](const lazies<double>& x) -> lazies<double> { return {through_a_kernel(x[0] * x[1])}; };
            const expr y = f({place(a), place(b)})[0];
            CHECK_CLOSE(y, 0, tabulate(extents_of(y.shape()), [&](const position& p) { return at(a, p) * at(b, p); }));
            CHECK_DERIVATIVES(double, f, {a, b});
        }
    }
}

BOOST_AUTO_TEST_CASE(constants_and_lists_of_parts) {
    const auto x = given({1, 2}, {5, 6});
    CHECK_CLOSE(concat(std::tuple{x, ream::eye<double>(2), ream::zeros<double>({1, 2}), ream::full({1, 2}, 7.0)}, 0), 0,
                values({5, 2}, {5, 6, 1, 0, 0, 1, 0, 0, 7, 7}));
    CHECK_CLOSE(x * ream::eye<double>(3, 2), 0, values({3, 2}, {5, 0, 0, 6, 0, 0}));
    CHECK_CLOSE(ream::stack({x, x}, -1), 0, values({1, 2, 2}, {5, 5, 6, 6}));
    CHECK_CLOSE(concat(lazies<double>{x, slice(x, 1, 1, 1), -x}, 1), 0, values({1, 4}, {5, 6, -5, -6}));
    CHECK_CLOSE(as_vectors(x), 0, values({1, 2, 1}, {5, 6}));
    CHECK_CLOSE(as_scalars(x), 0, values({1, 2, 1, 1}, {5, 6}));
    CHECK_CLOSE(take(x, {}, 1), 0, host({1, 0}));
}

BOOST_AUTO_TEST_CASE(shape_errors_name_the_function_and_the_shapes) {
    const expr x = array<double>({4, 2, 3}), y = array<double>({5, 3}), v = array<double>(shape{3});
    CHECK_THROWS(shape_error, "ream::add: shapes (4, 2, 3) and (5, 3)", x + y);
    CHECK_THROWS(shape_error, "ream::reshape: shapes (4, 2, 3) and (5, 5)", reshape(x, {5, 5}));
    CHECK_THROWS(shape_error, "ream::concat: shapes (4, 2, 3) and (5, 3)", concat(x, y, 0));
    CHECK_THROWS(shape_error, "ream::stack: shapes (5, 3) and (3, 5)", stack(y, transpose(y), 0));
    CHECK_THROWS(shape_error, "ream::concat: there is nothing", concat(lazies<double>{}, 0));
    CHECK_THROWS(shape_error, "ream::broadcast_to: shape (5, 3) does not broadcast to (3)", broadcast_to(y, shape{3}));
    CHECK_THROWS(shape_error, "ream::block: a block of 2 x 2 at (1, 0) does not fit in shape (4, 2, 3)",
                 block(x, 1, 0, 2, 2));
    CHECK_THROWS(shape_error, "ream::sum: axis -4 is out of range for shape (4, 2, 3)", sum(x, -4));
    CHECK_THROWS(shape_error, "ream::index: index 4 is out of range for axis 0 of shape (4, 2, 3)",
                 ream::index(x, 0, 4));
    CHECK_THROWS(shape_error, "ream::take: index -3", take(x, {0, -3}, 1));
    CHECK_THROWS(shape_error, "ream::take: index 2", fetch(take(x, given<int64_t>({1}, {2}), 1)));
    CHECK_THROWS(shape_error, "ream::slice: the step", slice(x, 0, 0, 4, 0));
    CHECK_THROWS(shape_error, "ream::permute: axis -3 is given twice", permute(x, {0, 1, -3}));
    CHECK_THROWS(shape_error, "ream::diag: x must be columns", diag(x));
    CHECK_THROWS(shape_error, "ream::max: shape (0, 3) has no elements", max(slice(y, 0, 0, 0), 0));
    CHECK_THROWS(shape_error, "ream::transpose: x must be a matrix", transpose(v));
    CHECK_THROWS(shape_error, "as_vectors", sum(v));
    CHECK_THROWS(shape_error, "negative", shape(2, -1));
    CHECK_THROWS(shape_error, "overflows", shape(int64_t{1} << 40, int64_t{1} << 40));
}

BOOST_AUTO_TEST_CASE(a_row_is_not_broadcast_against_a_column_in_silence) {
    const expr v = given({3}, {1, 2, 3}), column = as_vectors(v);
    CHECK_THROWS(shape_error, "ream::subtract: shapes (3) and (3, 1)", v - column);
    CHECK_THROWS(shape_error, "as_vectors", unsqueeze(column, 0) * -v);
    CHECK_CLOSE(unsqueeze(v, 0) - column, 0, values({3, 3}, {0, 1, 2, -1, 0, 1, -2, -1, 0}));
    CHECK_CLOSE(v - block(column, 0, 0, 1, 1), 0, values({1, 3}, {0, 1, 2}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace structure_test
