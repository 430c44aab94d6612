// Usage: generate FOLDER. Exports models there, with a program that checks them. It fails if a refusal is wrong.
#include <iostream>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "check.hpp"
#include "record.hpp"

namespace {

using lazy = ream::lazy<double>;
using array = ream::array<double>;
using ream::random_normal;

/// Enough to fill a vector and leave some over.
constexpr std::int64_t cases = 11;

/// Among them one that is singular, one that is badly scaled, one with NaN, and one with equal eigenvalues.
array awkward_matrices() {
    array a = ream::random_positive_definite<double>({cases, 3, 3}, 1);
    for (int k = 0; k < 9; ++k) {
        a(1, k / 3, k % 3) = 1;
        a(2, k / 3, k % 3) *= 1e-170;
        a(6, k / 3, k % 3) = k % 4 == 0 ? 2 : 0;
    }
    a(5, 2, 0) = std::numeric_limits<double>::quiet_NaN();
    return a;
}

void add_linear_algebra(recorder& r) {
    const array a = awkward_matrices(), b = random_normal<double>({cases, 3, 2}, 2);
    r.add(
        "solves",
        [](const lazy& m, const lazy& right) { return std::tuple(solve(m, right), lu_factor(m).pivots, det(m)); }, a,
        b);
    r.add(
        "spectra", [](const lazy& m) { return std::tuple(eigvalsh(m), svdvals(m), status(cholesky(m))); }, a);
    r.add(
        "views",
        [](const lazy& m, const lazy& /*unused*/) {
            return std::tuple(transpose(qr(m).q), m, m, ream::eye<double>(2));
        },
        b, b);
    r.add(
        "in_place", [](const lazy& m) { return std::tuple(transpose(inv(m)), m); }, a);
    const auto complex = random_normal<std::complex<double>>({cases, 2, 2}, 3);
    r.add(
        "complex_product", [](const auto& m) { return std::tuple(matmul(m, conj_transpose(m))); }, complex);

    // A product with zero is NaN if the other factor is not finite.
    array x = random_normal<double>({cases, 3, 1}, 4);
    x(3, 2, 0) = std::numeric_limits<double>::infinity();
    const array sparse({2, 3}, {1, 0, 0, 0, -2.5, 0});
    const ream::array<std::int64_t> picks({3}, {-1, 0, 0});
    r.add(
        "constants",
        [&](const lazy& v) {
            const auto picked = [&](const lazy& w) { return sum(take(w, picks, 0)); };
            return std::tuple(matmul(sparse, v), take(v, picks, 0), grad(picked, v));
        },
        x);
}

void add_derivatives(recorder& r) {
    using single = ream::lazy<float>;
    const auto energy = [](const single& v) -> single {
        const single first = block(v, 0, 0, 1, 1);
        return sum(single(exp(v) * atan2(v, first + 5))) + single(norm(v));
    };
    r.add(
        "curvature", [&](const single& v) { return std::tuple(energy(v), hessian(energy, v)); },
        random_normal<float>({cases, 3, 1}, 5));

    const auto special = [](const lazy& v) -> lazy { return sum(lgamma(v) + remainder(v, 0.75) * erf(v)); };
    r.add(
        "special", [&](const lazy& v) { return std::tuple(special(v), grad(special, v)); },
        random_normal<double>({cases, 2, 1}, 9));

    const array drift = random_normal<double>({12, 2, 1}, 6);
    r.add(
        "filter",
        [&](const lazy& move, const lazy& series) {
            const auto run = [&](const lazy& a) {
                const auto step = [&](const lazy& state, const auto& now) {
                    const lazy next = lazy(matmul(a, state)) + lazy(std::get<0>(now) + std::get<1>(now));
                    return std::pair(next, lazy(sum(next)));
                };
                return ream::scan(step, ream::zeros<double>({2, 1}), std::tuple(series, drift));
            };
            return std::tuple(run(move).second, grad([&](const lazy& a) { return sum(run(a).first); }, move));
        },
        random_normal<double>({cases, 2, 2}, 7), random_normal<double>({cases, 12, 2, 1}, 8));
}

template <class Function>
void require_refusal(const char* name, const Function& f, const char* part) {
    std::string message = "nothing was thrown";
    try {
        (void)ream::export_cpp(name, f, array({5, 5}));
    } catch (const ream::error& e) {
        message = e.what();
    }
    if (message.find(part) == std::string::npos)
        throw std::runtime_error(message + ", where \"" + part + "\" was expected");
}

}  // namespace

int main(int /*count*/, char** arguments) try {
    recorder r(arguments[1]);
    add_linear_algebra(r);
    add_derivatives(r);
    r.finish();
    require_refusal(
        "double", [](const lazy& a) { return a; }, "is a keyword");
    require_refusal(
        "2fast", [](const lazy& a) { return a; }, "must be of letters");
    require_refusal(
        "f", [](const lazy& a) { return eigvalsh(a); }, "eigvalsh -> (5, 1), cannot be exported");
    require_refusal(
        "f", [](const lazy& a) { return ream::cast<float>(a); }, "mixes single and double precision");
    require_refusal(
        "f", [](const lazy& a) { return eval(a); }, "depends on an argument of export_cpp");
} catch (const std::exception& e) {
    std::cout << e.what() << '\n';
    return 1;
}
