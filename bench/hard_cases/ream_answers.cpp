// ream's side of the table: answers NAME GIVEN.npy ANSWER.npy.
#include <complex>
#include <functional>
#include <iostream>
#include <map>
#include <ream/core.hpp>
#include <ream/io.hpp>
#include <ream/linalg.hpp>
#include <string>

namespace {

using reals = ream::lazy<double>;
using singles = ream::lazy<float>;
using complexes = ream::lazy<std::complex<double>>;
template <class X>
using formula = std::function<X(const X&)>;

formula<reals> gradient_of(const formula<reals>& f) {
    return [f](const reals& x) { return ream::grad(f, x); };
}

reals branches(const reals& x) { return sum(where(x > 1, sqrt(x), 3 * x)); }

formula<reals> dropped(const reals& a) {
    return [a](const reals& t) -> reals {
        return batch_sum(sum(log(diagonal(take(cholesky(a + t * ream::eye<double>(2)), {0, 2}, 0)))));
    };
}

formula<reals> hessian_of(const formula<reals>& f) {
    return [f](const reals& x) { return ream::hessian(f, x); };
}

reals symmetric(const reals& a) { return 0.5 * (a + transpose(a)); }

formula<reals> of_root(int order) {
    return [order](const reals& a) {
        formula<reals> f = [a](const reals& t) -> reals {
            return trace(sqrtmh(a + t * ream::array<double>({2, 2}, {2, 0, 0, 1})));
        };
        for (int k = 0; k < order; ++k) f = gradient_of(f);
        return f(ream::zeros<double>({1, 1}));
    };
}

std::map<std::string, formula<reals>> double_cases() {
    const reals zero = ream::zeros<double>({1, 1}), weights = ream::array<double>({1, 3}, {1, 2, 3});
    return {
        {"sqrt", gradient_of([](const reals& a) { return entry(sqrtmh(a), 0, 1); })},
        {"polar", gradient_of([](const reals& a) { return entry(polar(a).u, 0, 1); })},
        {"eigenvector",
         gradient_of([=](const reals& a) { return square(entry(matmul(weights, eigh(a).vectors), 0, 2)); })},
        {"det_gradient", gradient_of([](const reals& a) { return det(a); })},
        {"prod", gradient_of([](const reals& x) { return sum(prod(x, 1)); })},
        {"qr", gradient_of([](const reals& a) { return square(entry(qr(a).r, 0, 0)); })},
        {"lstsq", [](const reals& ab) { return lstsq(slice(ab, -1, 0, 3), slice(ab, -1, 3, 4)); }},
        {"squared_norm", gradient_of([](const reals& x) { return sum(square(norm(x, 1))); })},
        {"where", gradient_of(branches)},
        {"where_hessian", [](const reals& x) { return ream::hessian(formula<reals>(branches), x); }},
        {"dropped", [=](const reals& a) { return gradient_of(dropped(a))(zero); }},
        {"dropped_hessian", [=](const reals& a) { return ream::hessian(dropped(a), zero); }},
        {"svd", [](const reals& a) { return svd(a).s; }},
        {"expm", [](const reals& a) { return expm(a); }},
        {"eigvalsh", [](const reals& a) { return eigvalsh(a); }},
        {"cholesky", gradient_of([](const reals& a) { return entry(cholesky(a), 1, 0); })},
        {"fit_hessian", hessian_of([](const reals& x) { return square(norm(x)); })},
        {"cos_norm", hessian_of([](const reals& x) { return cos(norm(x)); })},
        {"huber", hessian_of([](const reals& x) { return sum(where(abs(x) < 1, square(abs(x)) / 2, abs(x) - 0.5)); })},
        {"rigid", hessian_of([](const reals& a) { return square(norm(a - nearest_rotation(a))); })},
        {"stretches", hessian_of([](const reals& a) { return sum(square(svdvals(a) - 1)); })},
        {"log_values", hessian_of([](const reals& a) { return sum(log(eigvalsh(symmetric(a)))); })},
        {"normal", hessian_of([](const reals& a) { return square(entry(eigh(symmetric(a)).vectors, 2, 0)); })},
        {"det_hessian", hessian_of([](const reals& a) { return det(a); })},
        {"exponent", hessian_of([=](const reals& p) { return pow(zero, p); })},
        {"third", of_root(3)},
        {"radius", gradient_of([](const reals& a) { return max(abs(eig(a).values)); })},
        {"cut_off", gradient_of([](const reals& a) { return entry(pinv(a, 0.5), 0, 1); })},
        {"fourth", of_root(4)},
        {"close_vector", gradient_of([](const reals& a) { return entry(prod(eigh(a).vectors, -2), 0, 1); })},
        {"parts", hessian_of([](const reals& x) { return square(maximum(x, 0)) + square(minimum(x, 0)); })},
        {"abs_square", hessian_of([](const reals& x) { return abs(x * x); })},
    };
}

std::map<std::string, formula<singles>> float_cases() {
    return {
        {"norm", [](const singles& x) { return ream::grad([](const singles& v) { return sum(norm(v, 1)); }, x); }},
        {"det", [](const singles& a) { return det(a); }},
        {"long_sum",
         [](const singles& row) {
             return sum(broadcast_to(row, {25165824, 2}), 0);
         }},
    };
}

reals phase_and_size(const complexes& a) {
    const auto [sign, logabsdet] = slogdet(a);
    return logabsdet + imag(sign);
}

void answer(const std::string& name, const std::string& given, const std::string& path) {
    // Only these cases expect some of their matrices to fail.
    const ream::errstate policy(name == "svd" || name.starts_with("dropped") ? ream::on_failure::nan
                                                                             : ream::on_failure::raise);
    if (name == "slogdet") {
        ream::save_npy(path, ream::grad(phase_and_size, ream::load_npy<std::complex<double>>(given)));
    } else if (const auto cases = float_cases(); cases.contains(name)) {
        ream::save_npy(path, cases.at(name)(ream::load_npy<float>(given)));
    } else {
        ream::save_npy(path, double_cases().at(name)(ream::load_npy<double>(given)));
    }
}

}  // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 4) throw std::invalid_argument("usage: answers NAME GIVEN.npy ANSWER.npy");
        answer(argv[1], argv[2], argv[3]);
    } catch (const std::exception& e) {
        std::cerr << e.what() << '\n';
        return 1;
    }
}
