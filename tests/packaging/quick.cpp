// Stands in for the mixture example in a quick run: it needs the headers' layout, and each library that is promised.
#include <cstdio>
#include <ream/version.hpp>

#if !__has_include(<ream/../detail/base/shape.hpp>)
#error "the private headers are not beside the public ones"
#endif

extern "C" {
int omp_get_max_threads();
const char* zlibVersion();
double ddot_(const int* n, const double* x, const int* x_step, const double* y, const int* y_step);
void ilaver_(int* major, int* minor, int* patch);
}

int main() {
    std::printf("ream %d.%d.%d", REAM_VERSION_MAJOR, REAM_VERSION_MINOR, REAM_VERSION_PATCH);
#ifdef _OPENMP
    if (omp_get_max_threads() > 0) std::printf(" OpenMP");
#endif
#ifdef REAM_HAS_LAPACK
    const int one = 1;
    const double two = 2;
    int major = 0, minor = 0, patch = 0;
    ilaver_(&major, &minor, &patch);
    if (major > 0 && ddot_(&one, &two, &one, &two, &one) == 4) std::printf(" LAPACK");
#endif
#ifdef REAM_HAS_ZLIB
    if (zlibVersion() != nullptr) std::printf(" zlib");
#endif
    std::printf("\n");
}
