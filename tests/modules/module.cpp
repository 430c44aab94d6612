// One part of a program. REAM_TEST_MODULE names its table of functions.
#include "module.hpp"

#include <ream/eigh.hpp>
#include <ream/npz.hpp>

namespace {

using test::array;
using test::lazy;

}  // namespace

constinit const test::functions REAM_TEST_MODULE = {
    .squared_norm = [](const lazy& x) -> lazy { return sum(x * x); },
    .squared = [](const array& a) -> lazy { return matmul(a, a); },
    .eigenvalues = [](const array& a) -> lazy { return eigvalsh(a); },
    .evaluate = [](const lazy& x) -> array { return x; },
    .gradient = [](lazy (*f)(const lazy&), const array& x) -> array { return ream::grad(f, x); },
    .explain = [](const lazy& x) { return ream::explain(x); },
    .load = [](const char* path) { return ream::load_npz<double>(path).lookup("array"); },
};
