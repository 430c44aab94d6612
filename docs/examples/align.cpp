// Aligns all pairs of an ensemble of structures, and finds their consensus by descending through the rotations.
#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <ream/ream.hpp>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;

/// The mean squared distance between the atoms of centred structures, after the best rotation (Kabsch 1976).
lazy mean_squared_distance(const lazy& x, const lazy& y) {
    const auto cross = matmul(transpose(x), y);
    const auto overlap = sum(nearest_rotation(cross) * cross);
    return (sum(x * x) + sum(y * y) - 2 * overlap) / x.shape()[-2];
}

/// Copies of one helix, each turned, moved and shaken by `noise` per coordinate.
array helices(double noise) {
    constexpr int structures = 24, atoms = 60;
    std::mt19937 engine(1);
    const auto draw = [&](const ream::shape& s) {
        array a(s);
        for (std::int64_t i = 0; i < a.size(); ++i) a.data()[i] = std::normal_distribution()(engine);
        return a;
    };
    array helix(ream::shape{atoms, 3});
    for (int i = 0; i < atoms; ++i) {
        helix(i, 0) = 2.3 * std::cos(1.745 * i);
        helix(i, 1) = 2.3 * std::sin(1.745 * i);
        helix(i, 2) = 1.5 * i;
    }
    const array turns = draw({structures, 3, 3}), moves = draw({structures, 1, 3}),
                shakes = draw({structures, atoms, 3});
    return array(matmul(helix, nearest_rotation(turns)) + moves + noise * shakes);
}

/// Prints a summary, and returns the root mean square of the distances from the consensus.
double align(const array& coordinates, const std::string& rmsd_file) {
    if (coordinates.shape().rank() != 3 || coordinates.shape()[-1] != 3 || coordinates.size() == 0) {
        throw ream::shape_error("the coordinates must have shape (structures, atoms, 3), and not be empty");
    }
    const array x(coordinates - mean(coordinates, -2));
    const std::int64_t structures = x.shape()[0], atoms = x.shape()[1];

    // Two broadcasts make all pairs. Rounding can leave a structure's distance from itself just below zero.
    const lazy pairs = mean_squared_distance(unsqueeze(x, 1), unsqueeze(x, 0));
    const array rmsd(reshape(sqrt(maximum(pairs, 0)), ream::shape{structures, structures}));
    std::printf("%lld structures of %lld atoms: the largest RMSD of a pair is %.4f\n",
                static_cast<long long>(structures), static_cast<long long>(atoms), ream::eval(max(rmsd)).item());
    if (!rmsd_file.empty()) save_npy(rmsd_file, rmsd);

    // The start is one of the structures, and a helix has two nearly equal singular values: the gradient holds there.
    const auto spread = [&](const lazy& consensus) { return batch_mean(mean_squared_distance(x, consensus)); };
    const auto fit = ream::lbfgs(spread, array(index(x, 0, 0)));
    const double distance = std::sqrt(std::fmax(fit.value(), 0));
    std::printf("After %d steps, the structures lie %.4f from their consensus\n",
                static_cast<int>(fit.outcomes[0].steps), distance);
    return distance;
}

}  // namespace

int main(int argc, char** argv) try {
    std::string coordinates, rmsd;
    CLI::App app("Aligns all pairs of an ensemble of structures, and finds their consensus.");
    app.add_option("coordinates", coordinates, "A .npy file of shape (structures, atoms, 3) (default: noisy helices)");
    app.add_option("rmsd", rmsd, "Where to save the RMSD of each pair, as .npy");
    CLI11_PARSE(app, argc, argv);

    if (!coordinates.empty()) {
        align(ream::load_npy<double>(coordinates), rmsd);
        return 0;
    }
    // Each alignment absorbs 6 of 180 coordinates, and the consensus one of 24 structures.
    constexpr double noise = 0.1;
    const double found = align(helices(noise), ""), expected = noise * std::sqrt(3 * 174.0 / 180 * 23 / 24);
    std::printf("The noise that was added predicts %.4f\n", expected);
    return std::abs(found / expected - 1) < 0.05 ? 0 : 1;
} catch (const std::exception& e) {
    std::fprintf(stderr, "align: %s\n", e.what());
    return 2;
}
