// Uses an exported header, and nothing of ream.
#include "whiten.hpp"

int main() {
    const double sigma[] = {4, 2, 2, 2}, x[] = {2, 4};
    double z[2] = {};
    return whiten(sigma, x, z) == 0 && z[0] == 1 && z[1] == 3 ? 0 : 1;
}
