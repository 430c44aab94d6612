// Finds the bright spots in a stack of images, and fits a Gaussian peak to each, all as one batch. It prints a table of
// them, and draws them over the first frame.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <fstream>
#include <limits>
#include <ream/ream.hpp>
#include <vector>

namespace {

using array = ream::array<double>;
using lazy = ream::lazy<double>;
using std::int64_t;
constexpr int64_t reach = 3, side = 2 * reach + 1;

/// On a square window, whose centre is at 0. p holds the height, x, y, the width and the background.
lazy peak(const lazy& p) {
    static const array xs({1, side}, {-3, -2, -1, 0, 1, 2, 3});
    const lazy distance = square(xs - entry(p, 1, 0)) + square(transpose(xs) - entry(p, 2, 0));
    return entry(p, 0, 0) * exp(distance * (-0.5 / square(entry(p, 3, 0)))) + entry(p, 4, 0);
}

array sample_stack() {
    const array spots = array({5, 1}, {200, -0.5, -0.5, 0.9, 0}) +
                        array({5, 1}, {300, 1, 1, 0.3, 0}) * ream::random_uniform<double>({20, 6, 6, 5, 1}, 1);
    const lazy frames = reshape(permute(peak(spots), {0, 1, 3, 2, 4}), {20, 6 * side, 6 * side});
    return frames + 100 + 5 * ream::random_normal<double>(frames.shape(), 2);
}

/// The frame, row and column of each pixel that is the brightest in its window, and well above the frame's noise.
std::vector<std::array<int64_t, 3>> find_spots(const array& stack) {
    const auto median = [](const lazy& x) {
        const int64_t pixels = x.shape()[1] * x.shape()[2];
        return entry(sort(reshape(x, {x.shape()[0], 1, pixels}), -1), 0, pixels / 2);
    };
    const lazy level = median(stack), spread = median(abs(stack - level));
    // Most pixels of a dark frame of counts are equal.
    const array threshold = level + 8 * where(spread > 0, spread, stddev(stack));
    std::vector<std::array<int64_t, 3>> found;
    for (int64_t f = 0; f < stack.shape()[0]; ++f) {
        for (int64_t i = reach; i < stack.shape()[1] - reach; ++i) {
            for (int64_t j = reach; j < stack.shape()[2] - reach; ++j) {
                bool is_spot = stack(f, i, j) > threshold(f, 0, 0);
                // Of equal pixels, the last counts.
                for (int64_t k = 0; k < side * side && is_spot; ++k) {
                    const double other = stack(f, i - reach + k / side, j - reach + k % side);
                    is_spot = 2 * k < side * side ? other <= stack(f, i, j) : other < stack(f, i, j);
                }
                if (is_spot) found.push_back({f, i, j});
            }
        }
    }
    return found;
}

void fit_spots(const array& stack, const std::string& picture_file) {
    if (stack.shape().rank() != 3 || stack.size() == 0)
        throw ream::shape_error("the stack must have shape (frames, height, width), and not be empty");
    if (!eval(all(all(isfinite(stack)), 0)).item())
        throw std::runtime_error("some pixels are NaN or infinite; fill them in");
    const auto spots = find_spots(stack);
    array windows({std::ssize(spots), side, side});
    double* next = windows.data();
    for (const auto& [f, i, j] : spots) {
        for (int64_t row = i - reach; row <= i + reach; ++row)
            next = std::copy_n(&stack(f, row, j - reach), side, next);
    }
    const auto progress = [](const ream::fit_progress& now) {
        return std::fprintf(stderr, "step %ld: %ld spots to go, loss %.6g\n", now.step, now.unfinished, now.value) > 0;
    };
    const lazy start = ream::matrix_of({{max(windows) - min(windows)}, {0}, {0}, {1}, {min(windows)}});
    const double inf = std::numeric_limits<double>::infinity();
    const ream::fit_bounds bounds{array({5, 1}, {0, -2, -2, 0.2, -inf}), array({5, 1}, {inf, 2, 2, side, inf})};
    const auto fit =
        ream::least_squares([&](const lazy& p) { return peak(p) - windows; }, start, bounds,
                            {.batch_axes = 1, .covariance = ream::fit_covariance::scaled, .progress = progress});
    const array errors = sqrt(diagonal(fit.covariance()));
    // A flat top is a saturated spot, and a centre on its bound belongs to some other.
    const ream::array<bool> is_usable =
        count_nonzero(windows == max(windows)) <= 4 && max(abs(block(fit.parameters, 1, 0, 2, 1))) < 2;

    std::ofstream picture(picture_file);
    picture << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-0.5 -0.5 " << stack.shape()[2] << ' '
            << stack.shape()[1] << "' shape-rendering='crispEdges'>\n";
    const lazy first = index(stack, 0, 0);
    const array grey = 255 * (first - min(first)) / (max(first) - min(first) + 1e-300);
    for (int64_t k = 0, width = stack.shape()[2]; k < grey.size(); ++k) {
        const long g = std::lround(grey.data()[k]);
        picture << "<path d='M" << k % width << ' ' << k / width << "m-.5-.5h1v1h-1z' fill='rgb(" << g << ',' << g
                << ',' << g << ")'/>\n";
    }
    std::puts("frame,x,y,x_error,y_error,height,width,background,good");
    for (int64_t k = 0; k < std::ssize(spots); ++k) {
        const auto [f, i, j] = spots.data()[k];
        const double *p = &fit.parameters(k, 0, 0), x = static_cast<double>(j) + p[1],
                     y = static_cast<double>(i) + p[2];
        std::printf("%ld,%.4f,%.4f,%.4f,%.4f,%.6g,%.4f,%.6g,%d\n", f, x, y, errors(k, 1, 0), errors(k, 2, 0), p[0],
                    p[3], p[4],
                    fit.outcomes.data()[k].status == ream::fit_status::converged && is_usable(k, 0, 0) ? 1 : 0);
        if (f == 0)
            picture << "<circle cx='" << x << "' cy='" << y << "' r='" << 2 * p[3]
                    << "' fill='none' stroke='red' stroke-width='.2'/>\n";
    }
    if (!(picture << "</svg>\n" << std::flush)) throw std::runtime_error("cannot write " + picture_file);
}

}  // namespace

int main(int argc, char** argv) try {
    std::string stack, picture = "spots.svg";
    CLI::App app("Finds the bright spots in a stack of images, and fits a Gaussian peak to each.");
    app.add_option("stack", stack, "A .npy file of shape (frames, height, width) (default: a drawn stack)");
    app.add_option("picture", picture, "Where to draw the spots, as SVG")->capture_default_str();
    CLI11_PARSE(app, argc, argv);
    fit_spots(stack.empty() ? sample_stack() : ream::load_npy<double>(stack), picture);
    return 0;
} catch (const std::exception& e) {
    std::fprintf(stderr, "spots: %s\n", e.what());
    return 2;
}
