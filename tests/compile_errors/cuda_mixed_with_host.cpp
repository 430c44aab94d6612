#include "../standin/policy.hpp"

#include <ream/cuda.hpp>

int main() {
    const ream::array<double> a(ream::shape{3, 3});
    // error: ream: host and device operands are mixed; use to_device or to_host
    const auto b = a + ream::to_device(a);
}
