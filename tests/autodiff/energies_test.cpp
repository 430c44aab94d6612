// The Hessians of elastic energies, written as users write them, on the way to rest, to uniaxial stretch and to a flat
// element. The reference is differences of the energy in long double, from singular values that Jacobi's method finds.
#include <array>
#include <cmath>

#include "../kernels/matrix_functions.hpp"
#include "../support/test.hpp"

namespace energies_test {

using namespace test;

namespace {

using wide = long double;
using deformation = std::array<wide, 9>;
/// The last has the sign of the determinant.
using stretches = std::array<wide, 3>;

enum energy : std::size_t {
    neo_hookean,
    stable_neo_hookean,
    rigid,
    corotated,
    hencky,
    ogden,
    even_ogden,
    energy_count
};
using energies = std::array<wide, energy_count>;
constexpr double mu = 0.8, lambda = 2.5;

stretches stretches_of(deformation f) {
    const wide volume =
        f[0] * (f[4] * f[8] - f[5] * f[7]) - f[1] * (f[3] * f[8] - f[5] * f[6]) + f[2] * (f[3] * f[7] - f[4] * f[6]);
    wide* const rows = f.data();
    const auto dot = [&](int p, int q) {
        return rows[p] * rows[q] + rows[p + 1] * rows[q + 1] + rows[p + 2] * rows[q + 2];
    };
    for (int turn = 0; turn < 18; ++turn) {
        const int p = turn % 3 * 3, q = (p + 3) % 9;
        const wide overlap = dot(p, q);
        if (std::abs(overlap) < 1e-24L) continue;
        const wide ratio = (dot(q, q) - dot(p, p)) / (2 * overlap);
        const wide t = std::copysign(1.0L, ratio) / (std::abs(ratio) + std::sqrt(1 + ratio * ratio)),
                   c = 1 / std::sqrt(1 + t * t);
        for (int k = 0; k < 3; ++k) {
            const wide first = rows[p + k], second = rows[q + k];
            rows[p + k] = c * (first - t * second);
            rows[q + k] = c * (t * first + second);
        }
    }
    stretches s{std::sqrt(dot(0, 0)), std::sqrt(dot(3, 3)), std::sqrt(dot(6, 6))};
    std::sort(s.rbegin(), s.rend());
    s[2] = volume / (s[0] * s[1]);
    return s;
}

energies energies_at(const deformation& f) {
    const stretches s = stretches_of(f);
    const wide j = s[0] * s[1] * s[2], log_j = std::log(std::abs(j));
    energies e{};
    for (const wide x : s) {
        const wide log_x = std::log(std::abs(x));
        e[neo_hookean] += mu / 2 * x * x;
        e[rigid] += (x - 1) * (x - 1);
        e[hencky] += mu * log_x * log_x;
        e[ogden] += std::exp(1.3L * log_x) + 0.1L * x * x * x * x * x - 0.05L / (x * x);
        e[even_ogden] += x * x + 0.1L * x * x * x * x;
    }
    e[stable_neo_hookean] = e[neo_hookean] - mu * j + lambda / 2 * (j - 1) * (j - 1);
    e[neo_hookean] += (lambda / 2 * log_j - mu) * log_j;
    e[corotated] = mu * e[rigid] + lambda / 2 * (j - 1) * (j - 1);
    e[hencky] += lambda / 2 * log_j * log_j;
    return e;
}

/// Of sixth order, along the entries p + q. The step is a power of two, so that it is taken exactly.
energies second_difference(const deformation& f, std::size_t p, std::size_t q) {
    constexpr wide step = 0x1p-9L, weights[] = {2, -27, 270, -490, 270, -27, 2};
    energies total{};
    for (int k = -3; k <= 3; ++k) {
        deformation moved = f;
        moved[p] += k * step / 2;
        moved[q] += k * step / 2;
        const energies e = energies_at(moved);
        for (std::size_t i = 0; i < energy_count; ++i) total[i] += weights[k + 3] * e[i] / (180 * step * step);
    }
    return total;
}

using hessians = std::array<energies, 81>;

hessians reference_hessians(const deformation& f) {
    hessians h{};
    for (std::size_t p = 0; p < 9; ++p) h[10 * p] = second_difference(f, p, p);
    for (std::size_t p = 0; p < 9; ++p) {
        for (std::size_t q = 0; q < p; ++q) {
            const energies both = second_difference(f, p, q);
            for (std::size_t i = 0; i < energy_count; ++i)
                h[9 * p + q][i] = h[9 * q + p][i] = 2 * both[i] - (h[10 * p][i] + h[10 * q][i]) / 2;
        }
    }
    return h;
}

template <class R>
struct form {
    energy what;
    const char* name;
    std::function<lazy<R>(const lazy<R>&)> of;
    /// Singular values have a kink at zero, where an energy of signed ones has none.
    bool is_smooth_when_flat = false;
};

/// Each operation is a node of its own, so that the forms share a few kernels. Some are fused as well.
template <class R>
std::vector<form<R>> natural_forms() {
    using x = lazy<R>;
    const auto gram = [](const x& f) -> x { return matmul(transpose(f), f); };
    const auto squares = [](const x& f) -> x { return sum(square(f)); };
    const auto powers = [](const x& s, double p) -> x { return sum(pow(s, p)); };
    const auto mixed = [](double a, const x& first, double b, const x& second) -> x { return a * first + b * second; };
    const auto less_one = [](const x& s) -> x { return s - 1; };
    const auto of_volume = [](const x& size, const x& log_j) -> x {
        return 0.5 * mu * size + (0.5 * lambda * log_j - mu) * log_j;
    };
    const auto stable = [](const x& size, const x& j) -> x {
        return 0.5 * mu * size - mu * j + 0.5 * lambda * square(j - 1);
    };
    const auto of_logs = [=](const x& e) { return mixed(mu, squares(e), lambda / 2, squares(sum(e))); };
    const auto ogden_of = [=](const x& s, double half) {
        return mixed(1, mixed(1, powers(s, 1.3 * half), 0.1, powers(s, 5 * half)), -0.05, powers(s, -2 * half));
    };
    const auto to_rotation = [](const x& f) -> x { return f - nearest_rotation(f); };
    const auto corotated_of = [=](const x& distance, const x& j) {
        return mixed(mu, distance, lambda / 2, squares(less_one(j)));
    };
    const x unit = ream::eye<R>(3);
    return {
        {neo_hookean, "det", [=](const x& f) { return of_volume(squares(f), log(det(f))); }},
        {neo_hookean, "svdvals", [=](const x& f) { return of_volume(squares(svdvals(f)), sum(log(svdvals(f)))); }},
        {neo_hookean, "eigvalsh",
         [=](const x& f) { return of_volume(sum(eigvalsh(gram(f))), log(x(prod(x(sqrt(eigvalsh(gram(f)))))))); }},
        {stable_neo_hookean, "norm", [=](const x& f) { return stable(squares(norm(f)), det(f)); }, true},
        {stable_neo_hookean, "svdvals", [=](const x& f) { return stable(squares(svdvals(f)), det(f)); }, true},
        {rigid, "norm", [=](const x& f) { return squares(norm(to_rotation(f))); }, true},
        {rigid, "squares", [=](const x& f) { return squares(to_rotation(f)); }, true},
        {rigid, "svdvals", [](const x& f) -> x { return sum(square(svdvals(f) - 1)); }},
        {rigid, "norm of svd", [=](const x& f) { return squares(norm(less_one(svd(f).s))); }},
        {rigid, "eigvalsh", [=](const x& f) { return squares(less_one(sqrt(eigvalsh(gram(f))))); }},
        {rigid, "nuclear norm", [=](const x& f) { return mixed(1, squares(f), -2, norm(f, ream::nuclear_norm)); }},
        {corotated, "rotation", [=](const x& f) { return corotated_of(squares(norm(to_rotation(f))), det(f)); }, true},
        {corotated, "polar", [=](const x& f) { return corotated_of(squares(norm(x(x(polar(f).p) - unit))), det(f)); }},
        {corotated, "svdvals",
         [=](const x& f) { return corotated_of(squares(less_one(svdvals(f))), prod(svdvals(f))); }},
        {hencky, "svdvals", [=](const x& f) { return of_logs(log(svdvals(f))); }},
        {hencky, "eigvalsh", [=](const x& f) { return of_logs(0.5 * log(eigvalsh(gram(f)))); }},
        {hencky, "Green strain",
         [=](const x& f) { return of_logs(0.5 * log(1 + 2 * eigvalsh(mixed(0.5, gram(f), -0.5, unit)))); }},
        {hencky, "logmh",
         [=](const x& f) {
             return mixed(mu / 4, squares(norm(logmh(gram(f)))), lambda / 8, squares(trace(logmh(gram(f)))));
         }},
        {ogden, "svdvals", [=](const x& f) { return ogden_of(svdvals(f), 1); }},
        {ogden, "eigvalsh", [=](const x& f) { return ogden_of(eigvalsh(gram(f)), 0.5); }},
        {even_ogden, "svdvals", [=](const x& f) { return mixed(1, powers(svdvals(f), 2), 0.1, powers(svdvals(f), 4)); },
         true},
        {even_ogden, "eigvalsh",
         [=](const x& f) { return mixed(1, powers(eigvalsh(gram(f)), 1), 0.1, powers(eigvalsh(gram(f)), 2)); }, true},
    };
}

/// U diag(end) Vᵀ + strain · noise, for strains from 1e-1 down to 0. The last has no rotation, so that it is exact.
template <class R>
ream::array<R> path_to(const std::vector<double>& end, unsigned seed) {
    std::vector<double> strains;
    const double per_decade =
        std::getenv("REAM_STRAINS") != nullptr ? std::strtod(std::getenv("REAM_STRAINS"), nullptr) : 1.5;
    for (int k = 0; k <= (sizeof(R) == 4 ? 8 : 16) * per_decade; ++k)
        strains.push_back(std::pow(10.0, -1 - k / per_decade));
    strains.insert(strains.end(), 3, 0.0);
    const ream::shape s{strains.size(), 3, 3};
    const ream::array<double> sizes({3, 1}, end), amounts({strains.size(), 1, 1}, strains);
    const lazy<double> u = nearest_rotation(place(random<double>(s, seed))),
                       v = nearest_rotation(place(random<double>(s, seed + 1)));
    const lazy<double> noise = lazy<double>(place(random<double>(s, seed + 2))) * lazy<double>(place(amounts));
    const ream::array<double> f =
        fetch(lazy<double>(matmul(u, lazy<double>(place(sizes) * v))) + lazy<double>(noise * lazy<double>(0.5)));
    ream::array<R> rounded(s);
    for (std::int64_t i = 0; i < f.size(); ++i) {
        const auto k = static_cast<std::size_t>(i % 9);
        rounded.data()[i] = static_cast<R>(i + 9 < f.size() ? f.data()[i] : k % 4 == 0 ? end[k / 4] : 0);
    }
    return rounded;
}

#ifdef REAM_TEST_DEVICE
using real_types = std::tuple<double>;
#else
using real_types = std::tuple<float, double>;
#endif

}  // namespace

BOOST_AUTO_TEST_SUITE(elastic_energies)

BOOST_AUTO_TEST_CASE_TEMPLATE(every_form_has_its_hessian_at_every_strain, R, real_types) {
    const std::vector<std::vector<double>> ends{{1, 1, 1}, {1.5, 0.8, 0.8}, {1.2, 1.2, 0.7}, {1.2, 0.9, 0}, {1, 1, 0}};
    double worst = 0;
    for (unsigned path = 0; path < ends.size(); ++path) {
        const ream::array<R> points = path_to<R>(ends[path], 10 * path + 1);
        std::vector<hessians> want;
        for (std::int64_t item = 0; item < points.shape()[0]; ++item) {
            deformation f{};
            std::copy_n(points.data() + 9 * item, 9, f.begin());
            want.push_back(reference_hessians(f));
        }
        for (const form<R>& energy : natural_forms<R>()) {
            if (ends[path][2] == 0 && !energy.is_smooth_when_flat) continue;
            BOOST_TEST_INFO_SCOPE("path " << path << ", energy " << energy.what << " by " << energy.name);
            const ream::array<R> got = fetch(ream::hessian(energy.of, lazy<R>(place(points))));
            for (std::size_t item = 0; item < want.size(); ++item) {
                wide error = 0, size = 0;
                for (std::size_t k = 0; k < 81; ++k) {
                    const wide miss = std::abs(got.data()[81 * item + k] - want[item][k][energy.what]);
                    error = miss <= error || std::isnan(error) ? error : miss;
                    size = std::max(size, std::abs(want[item][k][energy.what]));
                }
                worst = std::max(worst, static_cast<double>(error / size));
                BOOST_TEST(error / size <= (sizeof(R) == 4 ? 1e-3 : 1e-9),
                           "item " << item << " is off by " << error / size);
            }
        }
    }
    BOOST_TEST_MESSAGE("The worst error is " << worst);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace energies_test
