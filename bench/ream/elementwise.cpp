// Elementwise functions, each alone.
#include "offer.hpp"

namespace bench {
namespace {

const topic elementwise_rows([](job& asked) {
    offer(asked, "tan", 1, [](const lazies& x) { return lazies{tan(x[0])}; });
    offer(asked, "asin", 1, [](const lazies& x) { return lazies{asin(x[0])}; });
    offer(asked, "acos", 1, [](const lazies& x) { return lazies{acos(x[0])}; });
    offer(asked, "atan", 1, [](const lazies& x) { return lazies{atan(x[0])}; });
    offer(asked, "sinh", 1, [](const lazies& x) { return lazies{sinh(x[0])}; });
    offer(asked, "cosh", 1, [](const lazies& x) { return lazies{cosh(x[0])}; });
    offer(asked, "asinh", 1, [](const lazies& x) { return lazies{asinh(x[0])}; });
    offer(asked, "acosh", 1, [](const lazies& x) { return lazies{acosh(x[0])}; });
    offer(asked, "atanh", 1, [](const lazies& x) { return lazies{atanh(x[0])}; });
    offer(asked, "cbrt", 1, [](const lazies& x) { return lazies{cbrt(x[0])}; });
    offer(asked, "log2", 1, [](const lazies& x) { return lazies{log2(x[0])}; });
    offer(asked, "log10", 1, [](const lazies& x) { return lazies{log10(x[0])}; });
    offer(asked, "erf", 1, [](const lazies& x) { return lazies{erf(x[0])}; });
    offer(asked, "erfc", 1, [](const lazies& x) { return lazies{erfc(x[0])}; });
    offer(asked, "lgamma", 1, [](const lazies& x) { return lazies{lgamma(x[0])}; });
    offer(asked, "digamma", 1, [](const lazies& x) { return lazies{digamma(x[0])}; });
    offer(asked, "floor", 1, [](const lazies& x) { return lazies{floor(x[0])}; });
    offer(asked, "ceil", 1, [](const lazies& x) { return lazies{ceil(x[0])}; });
    offer(asked, "round", 1, [](const lazies& x) { return lazies{round(x[0])}; });
    offer(asked, "trunc", 1, [](const lazies& x) { return lazies{trunc(x[0])}; });
    offer(asked, "hypot", 2, [](const lazies& x) { return lazies{hypot(x[0], x[1])}; });
    offer(asked, "logaddexp", 2, [](const lazies& x) { return lazies{logaddexp(x[0], x[1])}; });
    offer(asked, "remainder", 2, [](const lazies& x) { return lazies{remainder(x[0], x[1])}; });
    offer(asked, "copysign", 2, [](const lazies& x) { return lazies{copysign(x[0], x[1])}; });
});

}  // namespace
}  // namespace bench
