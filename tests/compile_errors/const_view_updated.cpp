#include <ream/core.hpp>

int main() {
    const double memory[4] = {};
    ream::view<const double> v(memory, ream::shape{2, 2});
    // error: ream: a view of const elements cannot be written; make it view<T>, and use assign(view, x)
    v += 1;
}
