// The Karcher mean of covariance matrices: the one nearest to them all in the affine-invariant metric. The search
// starts at the identity, where all eigenvalues are equal and a gradient through eigenvectors does not exist.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>
#include <iostream>
#include <random>
#include <ream/ream.hpp>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;

/// The direction from exp(s) to each covariance. Its norm is their distance.
lazy directions(const lazy& s, const lazy& covariances) {
    const auto whiten = expmh(-0.5 * s);
    return logmh(matmul(whiten, covariances, whiten));
}

array sample_covariances() {
    std::mt19937 engine(1);
    array samples(ream::shape{200, 4, 8});
    for (std::int64_t i = 0; i < samples.size(); ++i) samples.data()[i] = std::normal_distribution()(engine);
    const array mixing(ream::shape{4, 4}, {3, 0, 0, 0, 1, 2, 0, 0, 0, -1, 1, 0, 2, 0, 0, 0.5});
    const auto mixed = matmul(mixing, samples);
    return array(matmul(mixed, transpose(mixed)));
}

bool find_mean(const array& covariances, const std::string& mean_file) {
    if (covariances.shape().rank() != 3 || covariances.size() == 0) {
        throw ream::shape_error("the covariances must have shape (count, n, n), and not be empty");
    }
    // The mean is exp(s), which is positive definite for every symmetric s.
    const auto loss = [&](const lazy& s) { return batch_mean(sum(square(directions(s, covariances)))); };
    const std::int64_t n = covariances.shape()[-1];
    const auto fit = ream::lbfgs(loss, array(ream::shape{n, n}));
    const lazy s = fit.parameters;
    const array mean(expmh(s));
    std::cout << "After " << fit.outcomes[0].steps << " steps from the identity, the mean is\n" << mean << '\n';
    if (!mean_file.empty()) save_npy(mean_file, mean);

    // The mean is the one point from which the directions cancel, a test that needs no gradient.
    const double imbalance = ream::eval(max(abs(batch_mean(directions(s, covariances))))).item();
    std::printf("The mean squared distance is %.6f, and the directions cancel to %.1e\n", fit.value(), imbalance);
    return imbalance < 1e-6;
}

}  // namespace

int main(int argc, char** argv) try {
    std::string covariances, mean;
    CLI::App app("Finds the Karcher mean of covariance matrices.");
    app.add_option("covariances", covariances, "A .npy file of shape (count, n, n) (default: a drawn sample)");
    app.add_option("mean", mean, "Where to save the mean, as .npy");
    CLI11_PARSE(app, argc, argv);
    return find_mean(covariances.empty() ? sample_covariances() : ream::load_npy<double>(covariances), mean) ? 0 : 1;
} catch (const std::exception& e) {
    std::fprintf(stderr, "karcher: %s\n", e.what());
    return 2;
}
