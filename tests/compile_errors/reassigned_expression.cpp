#include <ream/core.hpp>

int main() {
    const ream::array<double> a(ream::shape{3, 3});
    auto x = a + a;
    // error: ream: an expression cannot be reassigned; declare it ream::lazy<T>
    x = x * a;
}
