// Run on 1, 2 and 3 ranks by ranks_test.py. Each sum is compared with the same work done by one rank alone.
#include <ream/mpi.hpp>
#include <ream/optimise.hpp>
#include <ream/scan.hpp>
#include <ream/tensor_map.hpp>

#include "../io/support.hpp"
#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

using expr = lazy<double>;
using map = ream::tensor_map<double>;

int own_rank = 0, last_rank = 0;

struct session {
    session() {
        int threading = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
        MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
        MPI_Comm_size(MPI_COMM_WORLD, &last_rank);
        --last_rank;
    }
    ~session() { MPI_Finalize(); }
};

expr nll(const map& p, const expr& x) {
    const expr l = cholesky(p.lookup("sigma"));
    const expr z = solve_triangular(l, x - p.lookup("mu"), ream::lower);
    return 0.5 * sum(z * z) + sum(log(diagonal(l)));
}

map standard() {
    return {{"mu", array<double>(shape{2, 1})}, {"sigma", values({2, 2}, {1, 0, 0, 1})}, {"unused", 1.0}};
}

using function = std::function<expr(const expr&)>;
using loss_function = std::function<expr(const expr&, const expr&)>;

/// The message, index and count of the failure of f.
std::string failure_of(const std::function<void()>& f) {
    try {
        f();
    } catch (const ream::linalg_error& e) {
        const std::string text = e.what();
        return ream::detail::text_of(text.substr(0, text.find(" (on rank")), "; ", e.index(), "; ", e.count());
    }
    return "none";
}

}  // namespace

BOOST_GLOBAL_FIXTURE(session);

BOOST_AUTO_TEST_CASE(values_and_gradients_of_maps_are_those_of_the_whole_batch) {
    for (const int64_t n : {0, 1, 2, 50}) {
        const auto points = random<double>({n, 2, 1}, 1);
        const auto total = ream::mpi::sum_over_ranks(nll, ream::mpi::shard(points));
        using objective = std::function<expr(const map&)>;
        const objective shared = [&](const map& p) -> expr { return total(p) * total(p); };
        const objective alone = [&](const map& p) -> expr {
            return batch_sum(nll(p, points)) * batch_sum(nll(p, points));
        };
        const auto [got, got_gradient] = ream::eval(ream::value_and_grad(shared, standard()));
        const auto [want, want_gradient] = ream::eval(ream::value_and_grad(alone, standard()));
        CHECK_CLOSE(got, 1e-13, want);
        CHECK_CLOSE(shared(standard()), 1e-13, want);
        for (const auto& key : standard().keys()) {
            CHECK_CLOSE(got_gradient.lookup(key), 1e-12, fetch(want_gradient.lookup(key)));
        }
    }
}

BOOST_AUTO_TEST_CASE(forward_mode_crosses_the_sum) {
    const loss_function product = [](const expr& p, const expr& items) -> expr { return p * items; };
    const function total = ream::mpi::sum_over_ranks(product, ream::mpi::shard(values({2, 1, 1}, {3, 4})));
    BOOST_TEST(fetch(std::get<1>(ream::jvp(total, expr(5.0), expr(2.0)))).item() == 14);
}

BOOST_AUTO_TEST_CASE(an_optimiser_finds_the_moments_of_a_file) {
    const io_test::scratch_directory folder;
    const auto path = folder / "points.npy";
    const auto all = random<double>({40, 2, 1}, 2);
    ream::save_npy(path, all);
    const map start = standard();

    const auto points = ream::mpi::shard_npy<double>(path);
    const auto loss = ream::mpi::sum_over_ranks(nll, points);
    const auto fit = ream::lbfgs(loss, start);

    const auto moments = [](const expr& x) { return map{{"x", batch_sum(x)}, {"xx", batch_sum(x * transpose(x))}}; };
    const map sums = ream::mpi::eval_sum(moments, points);

    CHECK_CLOSE(sums.lookup("xx"), 1e-13, fetch(moments(all).lookup("xx")));
    const expr mu = fit.parameters.lookup("mu"), sigma = fit.parameters.lookup("sigma");
    CHECK_CLOSE(mu * 40.0, 1e-6, fetch(batch_sum(expr(all))));
    CHECK_CLOSE(expr(sigma + expr(mu * transpose(mu))) * 40.0, 1e-6, fetch(sums.lookup("xx")));
}

BOOST_AUTO_TEST_CASE(a_failed_matrix_is_reported_everywhere_as_one_rank_would_report_it) {
    const auto three = values({3, 1, 1, 1}, {3, 2, 1});
    const auto in_loop = [](const expr& x) -> expr {
        return ream::scan([](const expr& c, const expr& step) -> expr { return cholesky(c + step); }, x,
                          values({2, 1, 1}, {0, 1}));
    };
    const function cases[] = {
        [](const expr& x) -> expr { return cholesky(x); },
        [&](const expr& x) -> expr { return cholesky(x + three); },
        [&](const expr& x) -> expr { return cholesky(unsqueeze(x, 1) + index(three, 1, 0)); },
        [&](const expr& x) -> expr { return cholesky(three - 2.0) * x; },
        [](const expr& x) -> expr { return cholesky(cholesky(x + 1.5) - 2.0); },
        in_loop,
    };
    // With 3 and 9 items, three ranks hold 1 and 3 each, which other axes have too.
    for (const int64_t n : {2, 3, 9, 40}) {
        array<double> x = ream::full({n, 1, 1}, 1.0);
        x(n - 1, 0, 0) = -2;
        x(n / 2, 0, 0) = -2;
        for (const function& f : cases) {
            const loss_function loss = [&](const expr& p, const expr& items) -> expr { return p * f(items); };
            const function total = ream::mpi::sum_over_ranks(loss, ream::mpi::shard(x));
            const std::string alone = failure_of([&] { (void)fetch(f(x)); });
            BOOST_TEST(alone != "none");
            BOOST_TEST(failure_of([&] { (void)fetch(total(1.0)); }) == alone);
            BOOST_TEST(failure_of([&] { (void)fetch(ream::grad(total, expr(1.0))); }) == alone);
            const ream::errstate quiet(ream::on_failure::nan);
            BOOST_TEST(std::isnan(fetch(total(1.0)).item()));
        }
    }
}

BOOST_AUTO_TEST_CASE(any_other_error_of_one_rank_is_thrown_on_all) {
    const bool is_last = own_rank == last_rank;
    const auto x = ream::mpi::from_local(array<double>(shape{own_rank + 1, 1, 1}));
    BOOST_TEST(x.part.first == own_rank * (own_rank + 1) / 2);
    BOOST_TEST(x.part.total == (last_rank + 1) * (last_rank + 2) / 2);

    const loss_function absent = [&](const expr& p, const expr& /*x*/) { return is_last ? map().lookup("w") : p; };
    CHECK_THROWS(ream::key_error, "the map has no key 'w' (on rank", ream::mpi::sum_over_ranks(absent, x)(expr(1.0)));
    const array<int64_t> picks = values<int64_t>({1}, {is_last ? 99 : 0});
    CHECK_THROWS(ream::shape_error, "99",
                 ream::mpi::eval_sum(function([&](const expr& items) { return take(items, picks, 0); }), x));
    CHECK_THROWS(ream::io_error, "absent.npy", ream::mpi::shard_npy<double>("absent.npy"));
    CHECK_THROWS(ream::error, "by hand", ream::mpi::on_all_ranks([&] {
                     if (is_last) throw std::logic_error("by hand");
                 }));

    const loss_function product = [](const expr& p, const expr& items) -> expr { return p * items; };
    const function total = ream::mpi::sum_over_ranks(product, x);
    const function slope = [&](const expr& p) { return ream::grad(total, p); };
    CHECK_THROWS(ream::error, "only a first derivative", ream::grad(slope, expr(1.0)));
    const loss_function eager = [](const expr& p, const expr& /*x*/) -> expr { return eval(stop_gradient(p)); };
    CHECK_THROWS(ream::error, "the parameters of mpi::sum_over_ranks", ream::mpi::sum_over_ranks(eager, x)(expr(1.0)));
    if (last_rank == 0) return;
    const auto early = ream::mpi::from_local(cholesky(expr(values({1, 1, 1}, {is_last ? -1.0 : 1.0}))));
    const function factored = [](const expr& items) -> expr { return batch_sum(cholesky(items)); };
    BOOST_TEST(failure_of([&] { (void)ream::mpi::eval_sum(factored, early); }).ends_with("at pivot 1; -1; 1"));
    CHECK_THROWS(ream::shape_error, "rank 0 has result of shape (1, 1, 1), but another has result of shape (2, 1, 1)",
                 ream::mpi::eval_sum(function([](const expr& items) { return items; }), x));
    CHECK_THROWS(ream::shape_error, "the ranks differ", ream::mpi::shard(x.local));
}
