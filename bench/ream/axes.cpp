// Statistics, work along an axis, entries and loops.
#include "offer.hpp"

namespace bench {
namespace {

ream::lazy<std::int64_t> positions(const lazy& x) { return ream::cast<std::int64_t>(x); }

lazy rotation_by(const lazy& angle) {
    const lazy c = cos(angle), s = sin(angle);
    return ream::matrix_of({{c, -s}, {s, c}});
}

/// The items take from one step to about fifteen.
lazy newton_root(const lazy& a) {
    const auto is_far = [&](const lazy& x) { return abs(x * x - a) > real(1e-5) * a; };
    return ream::while_loop(
        is_far, [&](const lazy& x) -> lazy { return real(0.5) * (x + a / x); }, a);
}

/// Along the rows, from the last.
lazy discounted_sums(const lazy& x) {
    const auto step = [](const lazy& later, const lazy& row) {
        const lazy total = row + real(0.9) * later;
        return std::pair{total, total};
    };
    const lazy rows = unsqueeze(permute(x, {1, 0, 2}), -2);
    return permute(
        index(ream::reverse_scan(step, ream::zeros<real>({x.shape()[0], 1, x.shape()[2]}), rows).second, -2, 0),
        {1, 0, 2});
}

const topic axes_rows([](job& asked) {
    offer(asked, "squared_norm", 1, [](const lazies& x) { return lazies{squared_norm(x[0])}; });
    offer(asked, "var", 1, [](const lazies& x) { return lazies{var(x[0])}; });
    offer(asked, "stddev", 1, [](const lazies& x) { return lazies{stddev(x[0])}; });
    offer(asked, "normalize", 1, [](const lazies& x) { return lazies{normalize(x[0])}; });
    offer(asked, "vector_norm", 1, [](const lazies& x) { return lazies{vector_norm(x[0], 3)}; });
    offer(asked, "dot", 2, [](const lazies& x) { return lazies{dot(x[0], x[1])}; });
    offer(asked, "sort", 1, [](const lazies& x) { return lazies{sort(x[0], -1)}; });
    offer(asked, "cumprod", 1, [](const lazies& x) { return lazies{cumprod(x[0], -2)}; });
    offer(asked, "flip", 1, [](const lazies& x) { return lazies{flip(x[0], -1)}; });
    offer(asked, "roll", 1, [](const lazies& x) { return lazies{roll(x[0], 1, -1)}; });
    offer(asked, "argmin", 1, [](const lazies& x) { return lazies{ream::cast<real>(argmin(x[0]))}; });
    offer(asked, "count_nonzero", 1, [](const lazies& x) { return lazies{ream::cast<real>(count_nonzero(x[0]))}; });
    offer(asked, "argsort", 1, [](const lazies& x) { return lazies{ream::cast<real>(argsort(x[0], -1))}; });
    offer(asked, "take_along_axis", 2,
          [](const lazies& x) { return lazies{take_along_axis(x[0], positions(x[1]), -1)}; });
    offer(asked, "scatter_add", 3, [](const lazies& x) {
        return lazies{scatter_add(x[0], positions(reshape(x[1], {x[1].shape().size()})), x[2], 0)};
    });
    offer(asked, "while_loop", 1, [](const lazies& x) { return lazies{newton_root(x[0])}; });
    offer(asked, "reverse_scan", 1, [](const lazies& x) { return lazies{discounted_sums(x[0])}; });
    offer(asked, "matrix_of", 1, [](const lazies& x) { return lazies{rotation_by(x[0])}; });
});

}  // namespace
}  // namespace bench
