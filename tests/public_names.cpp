// Every public name, as a user may write it: the record of what each later release must still compile. It only grows.
// Nothing here runs: the other tests check the values. public_names_test.py checks that no name is missing.
#include <iostream>
#include <ream/inspect.hpp>
#include <ream/random.hpp>
#include <ream/ream.hpp>
#include <ream/span.hpp>

#ifdef REAM_TEST_STAND_IN
#include "standin/policy.hpp"

#include <thrust/device_vector.h>
#include <ream/cuda.hpp>
#endif
#ifdef REAM_TEST_BRIDGES
#include <ream/dlpack.hpp>
#include <ream/eigen.hpp>
#include <ream/mpi.hpp>
#endif

namespace names {

using matrix = ream::array<double>;
using expr = ream::lazy<double>;
using map = ream::tensor_map<double>;

template <class... Things>
void use(const Things&... /*things*/) {}

/// Compiles only if the result is that kind of struct.
template <template <class...> class Result, class... Members>
Result<Members...> as(const Result<Members...>& result) {
    return result;
}

inline expr loss(const expr& x) { return sum(x); }

static_assert(REAM_VERSION >= REAM_VERSION_MAJOR + REAM_VERSION_MINOR + REAM_VERSION_PATCH && ream::max_rank >= 8);
static_assert(ream::matrix_expression<matrix> && ream::operand<double> && ream::plain_number<int>);
static_assert(
    std::is_same_v<ream::lazy_like<matrix>, ream::lazy<double, ream::dynamic, ream::dynamic, ream::host_space>>);
static_assert(ream::map_key<ream::tensor_key> && !std::is_same_v<ream::host_space, ream::device_space>);

template <class... Errors>
constexpr bool are_errors = (std::is_base_of_v<ream::error, Errors> && ...);
static_assert(are_errors<ream::shape_error, ream::linalg_error, ream::key_error, ream::io_error, ream::device_error>);

inline void values(matrix& a, matrix& b, const ream::linalg_error& failure) {
    const ream::shape s{2, 3, 3};
    const ream::view<double> v(a.data(), s, ream::index_list{9, 3, 1});
    use(s.rank(), s.size(), s[-1], s == a.shape(), a.size(), a.item(), a(0, 1, 2), v(0, 1, 2), v.data());
    use(matrix(s), matrix(s, {1, 2}), matrix(s, std::vector<double>()), ream::array<double, 3, 3>(a), expr(),
        expr(1.0));
    use(ream::shared_view<double>(v, std::make_shared<int>()), ream::as_span(a), ream::as_view(ream::as_span(a), s));
    use(ream::eye<double>(3), ream::eye<double>(3, 2), ream::zeros<double>(s), ream::full(s, 1.0));
    use(ream::random_normal<double>(s, 1), ream::random_uniform<double>(s, 1, -1, 1));
    use(ream::random_orthogonal<double>(s, 1), ream::random_positive_definite<double>(s, 1, 100));
    std::cout << s << a << ream::to_string(a, ream::print_options{});

    const ream::errstate quiet(ream::errstate::current() == ream::on_failure::raise ? ream::on_failure::nan
                                                                                    : ream::on_failure::raise);
    use(failure.index(), failure.count(), ream::status(ream::cholesky(a)));
    ream::assign(v, ream::eval(a));
    ream::assign(std::tie(a, b), b, a);
    ream::plan p(a, b);
    const ream::plan_profile times = ream::profile(p, 3);
    const ream::node_time& slowest = times.nodes.front();
    use(slowest.name, slowest.stage, slowest.calls, slowest.seconds, times.transfer_seconds, times.seconds());
    use(p.run(), p.explain(), ream::explain(a), ream::explain_graphviz(p));
}

struct identity {
    static constexpr const char* name = "identity";
    REAM_PORTABLE static double value(double x) { return x; }
    REAM_PORTABLE static double derivative(double /*x*/) { return 1; }
    REAM_PORTABLE static double second_derivative(double /*x*/) { return 0; }
};

inline void elements(matrix& a, const matrix& b) {
    use(a + b, a - b, a * b, a / b, -a, a == b, a != b, a <= b, a >= b, (a < b), (a > b), a && b, a || b, !a);
    use(a += b, a -= b, a *= b, a /= b, ream::where(a, a, 0), ream::minimum(a, b), ream::maximum(a, b));
    use(ream::clamp(a, 0, 1), ream::abs(a), ream::sign(a), ream::square(a), ream::sqrt(a), ream::pow(a, 2));
    use(ream::exp(a), ream::expm1(a), ream::log(a), ream::log1p(a), ream::sin(a), ream::cos(a), ream::atan2(a, b));
    use(ream::tanh(a), ream::sigmoid(a), ream::softplus(a), ream::isfinite(a), ream::isnan(a));
    use(ream::real(a), ream::imag(a), ream::conj(a), ream::cast<float>(a), ream::elementwise<identity>(a));
}

inline void structure(const matrix& a, const ream::array<int>& indices) {
    use(ream::transpose(a), ream::conj_transpose(a), ream::diagonal(a), ream::diag(a), ream::tril(a), ream::triu(a, 1));
    use(ream::block(a, 0, 0, 1, 1), ream::slice(a, 0, 0, 2, 1), ream::index(a, 0, 1), ream::take(a, {0, 1}, 0));
    use(ream::take(a, indices, 0), ream::reshape(a, {1, 9}), ream::unsqueeze(a, 0), ream::permute(a, {1, 0}));
    use(ream::broadcast_to(a, {2, 3, 3}), ream::concat({a, a}, 0), ream::stack(a, a, 0));
    use(ream::as_vectors(a), ream::as_scalars(a), ream::outer(a, a), ream::cross(a, a), ream::kron(a, a));
    use(ream::sum(a), ream::mean(a, 0), ream::prod(a), ream::max(a), ream::min(a), ream::logsumexp(a), ream::norm(a));
    use(ream::batch_sum(a), ream::batch_mean(a), ream::trace(a), ream::cumsum(a, 0), ream::any(a), ream::all(a));
    use(ream::argmax(a), ream::softmax(a), ream::log_softmax(a, 0));
    use(ream::tensordot(a, a, 1), ream::tensordot(a, a, {0}, {1}), ream::tensorsolve(a, a, {0}), ream::tensorinv(a, 1));
}

inline void factors(const matrix& a, const matrix& b) {
    for (const ream::triangle_kind kind : {ream::lower, ream::upper, ream::unit_lower, ream::unit_upper})
        use(ream::solve_triangular(a, b, kind));
    use(ream::matmul(a, b, b), ream::cholesky_solve(a, b), ream::solve(a, b), ream::inv(a), ream::det(a));

    const ream::row_pivoting pivoting = ream::no_pivoting;
    const auto lu = as<ream::lu_result>(ream::lu(a, pivoting));
    const auto packed = ream::lu_factor(a, ream::partial_pivoting);
    use(lu.p, lu.l, lu.u, ream::lu_unpack(packed), ream::lu_solve(ream::lu_factors{packed.lu, packed.pivots}, b));
    const auto slogdet = as<ream::slogdet_result>(ream::slogdet(a));
    const auto ldl = as<ream::ldl_result>(ream::ldl(a));
    use(slogdet.sign, slogdet.logabsdet, ldl.p, ldl.l, ldl.d, ream::ldl_solve(ldl, b));

    const ream::factor_mode mode = ream::complete;
    const ream::qr_signs signs = ream::positive_diagonal;
    const auto qr = as<ream::qr_result>(ream::qr(a, mode, signs));
    const auto pivoted = as<ream::qr_pivoted_result>(ream::qr_pivoted(a, ream::reduced));
    use(qr.q, qr.r, pivoted.q, pivoted.r, pivoted.permutation, ream::qr(a, ream::r_only_t(ream::r_only)));
    const auto fit = as<ream::lstsq_result>(ream::lstsq_fit(a, b, 1e-10));
    use(fit.x, fit.squared_residuals, fit.rank, ream::lstsq(a, b));
}

inline void spectra(const matrix& a, const matrix& b) {
    const auto eigh = as<ream::eigh_result>(ream::eigh(a, ream::on_tie::mask));
    const auto eig = as<ream::eig_result>(ream::eig(a));
    use(eigh.values, eigh.vectors, eig.values, eig.vectors, ream::eigh(a, b), ream::eigvalsh(a), ream::eigvalsh(a, b));
    const auto svd = as<ream::svd_result>(ream::svd(a, ream::reduced, ream::on_tie::fail));
    const auto polar = as<ream::polar_result>(ream::polar(a));
    use(svd.u, svd.s, svd.vh, polar.u, polar.p, ream::nearest_rotation(a));
    use(ream::svdvals(a), ream::pinv(a, 1e-10), ream::matrix_rank(a), ream::cond(a));
    use(norm(a, ream::one_norm_t(ream::one_norm)), norm(a, ream::infinity_norm_t(ream::infinity_norm)));
    use(norm(a, ream::two_norm_t(ream::two_norm)), norm(a, ream::nuclear_norm_t(ream::nuclear_norm)));
    use(norm(a, ream::frobenius_norm_t(ream::frobenius_norm)), ream::expm(a), ream::matrix_power(a, -2));
    use(ream::sqrtmh(a), ream::inv_sqrtmh(a), ream::logmh(a), ream::expmh(a), ream::powmh(a, 0.5));
    use(ream::funmh(a, [](const auto& w) { return w + w; }));
    use(ream::solve_sylvester(a, b, b), ream::solve_lyapunov(a, b), ream::solve_discrete_lyapunov(a, b));
}

inline void derivatives(const matrix& a) {
    use(ream::grad(loss, a), ream::value_and_grad(loss, a), ream::vjp(loss, a).second(1.0), ream::stop_gradient(a));
    use(ream::jvp(loss, a, a), ream::hvp(loss, a, a), ream::jacobian(loss, a), ream::hessian(loss, a));
    use(ream::custom_vjp(loss, [](const expr& y_bar, const expr& /*y*/, const expr& /*x*/) { return y_bar; })(a));
    use(ream::check_grad(loss, a), ream::scan([](const expr& carry, const expr& x) { return carry + x; }, a, a));
}

inline void models(matrix& a, const map& m) {
    use(m.insert("k", a).replace("k", a).erase("k"), m.lookup("k"), m.contains("k"), m.keys(), m.size());
    use(m.transform(loss), ream::zeros_like(m), ream::add(m, m),
        ream::stack_keys<int>(ream::tensor_map<double, int>()));
    m.for_each([](const std::string& /*key*/, const expr& /*x*/) {});

    const ream::fit_callback progress = [](const ream::fit_progress& now) {
        use(now.step, now.value, now.gradient);
        return now.unfinished > 0;
    };
    const ream::adam_options first_order{
        .steps = 9, .rate = 1, .beta1 = 0, .beta2 = 0, .epsilon = 1, .tolerance = 0, .progress = progress};
    const ream::lbfgs_options second_order{
        .steps = 9, .tolerance = 0, .memory = 5, .batch_axes = 0, .progress = progress};
    const ream::fit_result<matrix> fit = ream::adam(loss, a, first_order);
    const ream::fit_outcome outcome = ream::lbfgs(loss, a, second_order).outcomes.front();
    use(fit.parameters, fit.value(), fit.converged(), outcome.status, outcome.value, outcome.gradient, outcome.steps);
    use(ream::fit_status::converged, ream::fit_status::stalled, ream::fit_status::out_of_steps,
        ream::fit_status::stopped, ream::fit_status::not_finite);

    const ream::rnn_layout layout(ream::rnn_options{.cell = ream::rnn_cell::lstm,
                                                    .input_size = 2,
                                                    .hidden_size = 3,
                                                    .layers = 1,
                                                    .directions = 1,
                                                    .projection_size = 0,
                                                    .bias = ream::rnn_bias::both});
    const ream::rnn_slot slot = layout.matrix_slot(0, 0, 0);
    use(slot.offset, slot.rows, slot.cols, layout.bias_slot(0, 0, 0), layout.size(), layout.gates());
    use(layout.matrix(a, 0, 0, 0), layout.bias(a, 0, 0, 0), ream::rnn_cell::relu, ream::rnn_cell::tanh,
        ream::rnn_cell::gru);
    use(ream::rnn_bias::input, ream::rnn_bias::recurrent, ream::rnn_bias::none);
}

inline void files(const char* path) {
    const ream::csv_options options{.columns = {ream::csv_column("x"), -1},
                                    .delimiter = ';',
                                    .decimal = ',',
                                    .thousands = '.',
                                    .comment = '#',
                                    .skip_rows = 0,
                                    .header_rows = 1,
                                    .footer_rows = 0,
                                    .keep_empty_rows = true,
                                    .missing = {"?"}};
    ream::save_npy(path, ream::load_csv<double>(path, options));
    ream::save_npz(path, ream::decode<double>(ream::encode(ream::load_npz<double>(path))));
    use(ream::load_npy<double>(path), ream::map_npy<double>(path));
}

/// Not every platform has these types.
template <class Mdspan, class Array>
void newer_libraries(Array& a) {
    use(ream::as_view(ream::as_mdspan<Mdspan>(a)));
#if DLPACK_MAJOR_VERSION >= 1
    use(ream::to_dlpack_versioned(a));
#endif
}

#ifdef REAM_TEST_STAND_IN
inline void device(const matrix& a, const map& m, thrust::device_vector<double>& theirs) {
    ream::cuda::array<double> there = ream::to_device(a);
    const ream::cuda::view<double> v = ream::cuda::view_of(theirs, a.shape());
    const ream::cuda::tensor_map<double> all = ream::to_device(m);
    use(ream::to_host(ream::cuda::lazy<double>(there)), ream::to_host(all), v);

    ream::cuda::context own(
        ream::cuda::context_options{.device = 0, .stream = {}, .blas = {}, .solver = {}, .pool = {}});
    own.settings() = ream::cuda::context_settings{
        .small_matrices = ream::cuda::strategy::threads, .largest_small = 8, .scratch_limit = 1 << 30, .graphs = true};
    own.settings().compiles = ream::cuda::compilation::never;
    const ream::cuda::context_scope scope(own);
    use(own.device(), own.stream(), own.blas(), own.solver(), ream::cuda::strategy::libraries);
    own.wait_for(ream::cuda::context::current());
    own.synchronise();
    own.trim_memory();
}
#endif

#ifdef REAM_TEST_BRIDGES
inline void bridges(matrix& a, Eigen::MatrixXd& theirs, const char* path) {
    use(ream::as_view(theirs), ream::as_eigen(a), ream::from_dlpack<double>(ream::to_dlpack(a)));
    const ream::mpi::sharded<double> data = ream::mpi::shard(a, MPI_COMM_WORLD);
    const ream::mpi::partition part = data.part;
    use(data.local, part.first, part.count, part.total, ream::mpi::from_local(a), ream::mpi::shard_npy<double>(path));
    use(ream::mpi::sum_over_ranks([](const expr& p, const expr& x) { return loss(p + x); }, data)(a));
    use(ream::mpi::eval_sum(loss, data), ream::mpi::on_all_ranks([] { return 0; }));
}
#endif

}  // namespace names

namespace names {

inline void file_reports_and_chosen_members(const char* path, const std::vector<std::string>& keys) {
    ream::csv_report report;
    use(ream::load_csv<double>(path, {.report = &report}));
    const ream::csv_report::line_range range = report.skipped_lines[0];
    use(report.rows, report.first_data_line, report.header, report.header_line, range.first, range.last);
    use(report.delimiter, report.decimal);
    std::cout << report;
    use(ream::load_npz<double>(path, {"w", "b"}), ream::load_npz<double>(path, keys));
    use(ream::decode<double, int>(path, {1, 2}), ream::decode<double>(path, keys));
}

}  // namespace names

namespace names {

inline void engines() {
    const ream::use_engine chosen(ream::host_engine::compiled);
    use(ream::use_engine::current(), ream::host_engine::automatic, ream::host_engine::tiles);
    use(ream::explain_compiled(ream::plan(ream::eye<double>(2))));
}

}  // namespace names

namespace names {

inline void one_item_at_a_time(ream::array<double>& a, const ream::view<double>& v, std::vector<double>& numbers) {
    const auto f = [](const ream::lazy<double>& x) { return std::tuple(x, x); };
    auto g = ream::batched(f);
    g.into(std::tie(a, v), v);
    ream::batched_function<ream::lazy<double>(const ream::lazy<double>&)> member([](const auto& x) { return x; });
    member.into(a, v);
    use(g(a), g.explain(), ream::export_cpp("f", f, a), ream::plan<ream::array<double>>(a));
    ream::assign(std::tie(a, v), f(a));
    use(ream::as_view(numbers), ream::as_view(numbers, {2, 2}));
}

inline void static_extents(const ream::array<double, 3, 1>& x) {
    const auto f = [](const auto& v) { return sum(v); };
    use(ream::block<2, 1>(x, 0, 0), ream::concat<-1>(x, x), ream::with_extents<3, ream::dynamic>(x));
    use(ream::eye<double, 3>(), ream::eye<double, 3, 2>(), ream::zeros<double, 3, 1>());
    use(ream::static_jacobian(f, x), ream::static_hessian(f, x));
    using X = ream::array<double, 3, 1>;
    use(ream::has_extents<X, 3, 1>, ream::square_matrix<X>, ream::column_vector<X>);
    use(ream::has_elements<X, double>, ream::real_matrix<X>, ream::complex_matrix<X>);
}

}  // namespace names

namespace names {

inline void special_functions(const ream::array<double>& a) {
    use(ream::tan(a), ream::asin(a), ream::acos(a), ream::atan(a), ream::sinh(a), ream::cosh(a), ream::asinh(a));
    use(ream::acosh(a), ream::atanh(a), ream::cbrt(a), ream::hypot(a, 1), ream::log2(a), ream::log10(a));
    use(ream::logaddexp(1, a), ream::erf(a), ream::erfc(a), ream::lgamma(a), ream::digamma(a), ream::isinf(a));
    use(ream::floor(a), ream::ceil(a), ream::round(a), ream::trunc(a), ream::remainder(a, 2), ream::copysign(1, a));
    use(ream::arg(a));
    const auto f = [](const ream::lazy<double>& x, const ream::lazy<double>& y) { return x * y; };
    use(ream::jacobian(f, a, a), ream::hessian(f, a, a));
}

inline void axes_and_entries(const ream::array<double>& a) {
    use(ream::squared_norm(a), ream::var(a, ream::variance_options{.correction = 1}), ream::stddev(a));
    use(ream::argmin(a), ream::count_nonzero(a), ream::dot(a, a), ream::normalize(a));
    use(ream::sort(a, 0, ream::sort_options{.descending = true}), ream::cumprod(a, 0), ream::flip(a, 0));
    use(ream::roll(a, 1, 0), ream::squeeze(a, 0), ream::take_along_axis(a, ream::argsort(a, 0), 0));
    use(ream::scatter_add(a, {0}, 1, 0), ream::matrix_of({{ream::entry(a, 0, 0), 1}}));
    use(ream::diagonal(a, 1), ream::cross(a, a, -1), ream::concat({a, 2 * a}, 0));
}

inline void sides_and_tolerances(const ream::array<double>& a) {
    use(ream::solve(a, a, ream::from_right_t(ream::from_right)), ream::cholesky(a, ream::upper));
    use(ream::lu_solve(ream::lu_factor(a), a, ream::with_adjoint_t(ream::with_adjoint)), ream::eigh(a, ream::upper));
    const auto symmetric = ream::ldl(a, ream::as_symmetric_t(ream::as_symmetric));
    use(ream::symmetric_ldl_result{symmetric.p, symmetric.l, symmetric.d});
    use(ream::matrix_rank(a, ream::absolute_tolerance(1e-9), ream::relative_tolerance(1e-6),
                          ream::as_hermitian_t(ream::as_hermitian)));
    use(ream::vector_norm(a, 3), norm(a, ream::minus_one_norm_t(ream::minus_one_norm)));
    use(norm(a, ream::minus_two_norm_t(ream::minus_two_norm)));
    use(norm(a, ream::minus_infinity_norm_t(ream::minus_infinity_norm)));
    use(ream::multi_dot(a, a, a), ream::householder_product(a, diagonal(a)), ream::vander(diagonal(a)));
}

inline void general_matrices(const ream::array<double>& a) {
    use(ream::sqrtm(a), ream::logm(a), ream::eigvals(a), as<ream::schur_result>(ream::schur(a)));
}

}  // namespace names

namespace names {

inline void more_loops(const ream::array<double>& a) {
    using lazy = ream::lazy<double>;
    use(ream::reverse_scan([](const lazy& carry, const lazy& x) { return carry + x; }, a, a));
    use(ream::while_loop([](const lazy& x) { return sum(x) > 1; }, [](const lazy& x) { return 0.5 * x; }, a,
                         ream::while_options{.max_steps = 9}));
}

}  // namespace names

#include <ream/least_squares.hpp>
#include <ream/motions.hpp>
#include <ream/sparse.hpp>
#ifdef REAM_TEST_BRIDGES
#include <ream/eigen_sparse.hpp>
#endif

namespace names {

inline void fits_and_roots(const ream::array<double>& a) {
    const auto f = [](const ream::lazy<double>& x) { return x * x; };
    const ream::least_squares_options options{.steps = 9,
                                              .tolerance = 1e-6,
                                              .batch_axes = 0,
                                              .loss = ream::fit_loss::huber,
                                              .loss_scale = 2,
                                              .covariance = ream::fit_covariance::scaled,
                                              .progress = {}};
    const ream::least_squares_result<ream::array<double>, ream::array<double>> fit =
        ream::least_squares(f, a, ream::fit_bounds{0, a}, options);
    use(fit.covariance(), fit.parameters, fit.outcomes, ream::fit_covariance::none, ream::fit_covariance::absolute);
    use(ream::fit_loss::squared, ream::fit_loss::soft_l1, ream::fit_loss::cauchy);
    use(ream::find_least_squares(f, a, ream::fit_bounds{0, 1}, ream::find_least_squares_options{9, 1e-6, {}, 1}));
    use(ream::find_root(f, a, ream::find_root_options{.steps = 9, .tolerance = 1e-6}));
}

inline void poses_and_meshes(const ream::array<double>& a, const ream::array<int>& indices) {
    use(ream::so3_exp(a), ream::so3_log(a), ream::se3_exp(a), ream::se3_log(a), ream::nearest_psd(a, 1e-9));
    const ream::sparse_blocks any{indices, 1, indices, 1, 0};
    const ream::sparse_pattern pattern(
        9, 9, {ream::hessian_blocks(indices, 3), ream::jacobian_blocks(indices, 3, 2, 0), any});
    const ream::array<double> values = pattern.assemble(a, a, a);
    use(pattern.rows(), pattern.cols(), pattern.entries(), pattern.column_starts(), pattern.row_indices());
#ifdef REAM_TEST_BRIDGES
    use(ream::as_eigen(pattern, values));
#endif
}

}  // namespace names
