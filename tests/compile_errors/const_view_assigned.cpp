#include <ream/core.hpp>

int main() {
    const double memory[4] = {};
    const ream::view<const double> v(memory, ream::shape{2, 2});
    // error: ream: a view of const elements cannot be written; make it view<T>
    ream::assign(v, v + v);
}
