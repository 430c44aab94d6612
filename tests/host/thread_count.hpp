// Sets how many threads the calling thread's evaluations may use. Without OpenMP it is always one.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

namespace test {

class thread_count {
public:
#ifdef _OPENMP
    explicit thread_count(int count) : before_(omp_get_max_threads()) { omp_set_num_threads(count); }
    ~thread_count() { omp_set_num_threads(before_); }

private:
    int before_;
#else
    explicit thread_count(int /*count*/) {}
#endif
};

}  // namespace test
