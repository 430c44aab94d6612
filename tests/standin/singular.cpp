// Singular values.
#include <algorithm>

#include "spectral.hpp"

using namespace standin;

namespace {

template <class T>
int lapack_svd(char job_u, char job_vh, matrix<T> a, real_t<T>* s, matrix<T> u, matrix<T> vh) {
    require_finite(a);
    lapack_work<T> work(a.rows, a.cols);
    const auto call = [&](auto... rwork) {
        return STANDIN_LAPACK(gesvd)(LAPACK_COL_MAJOR, job_u, job_vh, a.rows, a.cols, a.data, a.ld, s, u.data, u.ld,
                                     vh.data, vh.ld, work.data(), work.size, rwork...);
    };
    if constexpr (is_complex<T>) {
        return call(lapack_work<real_t<T>>(a.rows, a.cols).data());
    } else {
        return call();
    }
}

struct jacobi_problem {
    cusolverEigMode_t job;
    bool economy;
    int m, n, lda, ldu, ldv;
    gesvdjInfo_t params;
    bool batched = false;
    int count = 1;

    [[nodiscard]] extents u() const { return {m, economy ? std::min(m, n) : m, ldu}; }
    [[nodiscard]] extents v() const { return {n, economy ? std::min(m, n) : n, ldv}; }

    [[nodiscard]] int workspace() const {
        sorts_values(params);
        require(!batched || (m <= 32 && n <= 32), "A", "is larger than 32 x 32");
        const int needed = workspace_elements("A", {m, n, lda}, count, letter(job) == 'V');
        require_extents("U", u(), count);
        require_extents("V", v(), count);
        return needed;
    }
};

/// The Jacobi routines return V where LAPACK returns its conjugate transpose.
template <class T>
bool jacobi_svd(const jacobi_problem& p, matrix<T> a, real_t<T>* s, matrix<T> u, matrix<T> v) {
    const bool vectors = letter(p.job) == 'V';
    const char extent = p.economy ? 'S' : 'A';
    const char job = vectors ? extent : 'N';
    const host_matrix<T> vh(v.cols, v.rows);
    const bool converged = lapack_svd(job, job, a, s, u, vh.view) == 0;
    for (int j = 0; j < v.cols; ++j) {
        for (int i = 0; i < v.rows; ++i) v(i, j) = narrow<T>(std::conj(widen(vh.view(j, i))));
    }
    if (const int last = std::min(p.m, p.n) - 1; p.batched && !sorts_values(p.params) && last > 0) {
        std::swap(s[0], s[last]);
        for (const matrix<T> x : {u, v}) std::swap_ranges(&x(0, 0), &x(x.rows, 0), &x(0, last));
    }
    poison(a);
    for (const matrix<T> x : {u, v}) vectors ? twist_columns(x) : poison(x);
    return converged;
}

cusolverStatus_t gesvdj_query(const char* name, cusolverDnHandle_t handle, const jacobi_problem& p, int* lwork) {
    return query(name, handle, [&] { answer_elements(lwork, p.workspace()); });
}

template <class T>
cusolverStatus_t gesvdj(const char* name, cusolverDnHandle_t handle, const jacobi_problem& p, T* A, real_t<T>* S, T* U,
                        T* V, T* work, int lwork, int* info) {
    return routine(name, handle, [&](operands& o) {
        const int k = std::min(p.m, p.n);
        o.workspace(work, lwork, p.workspace(), sizeof(T));
        const auto a = o.packed("A", A, {p.m, p.n, p.lda}, p.count);
        const auto s = o.packed("S", S, {k, 1, k}, p.count);
        // U and V are needed even for values only.
        const auto u = o.packed("U", U, p.u(), p.count);
        const auto v = o.packed("V", V, p.v(), p.count);
        o.vector("info", info, p.count);
        o.seal();
        const std::int64_t unconverged = take_unconverged_item();
        for (int i = 0; i < p.count; ++i) {
            info[i] = jacobi_svd(p, a[i], s[i].data, u[i], v[i]) && i != unconverged ? 0 : k + 1;
        }
    });
}

struct svd_problem {
    cusolverDnParams_t params;
    signed char job_u, job_vh;
    extents a;
    std::int64_t ldu, ldvh;
    cudaDataType type, type_s, type_u, type_vh, compute;

    [[nodiscard]] int workspace() const {
        require_params(params);
        for (const signed char job : {job_u, job_vh}) {
            require(job == 'A' || job == 'S' || job == 'O' || job == 'N', "a job", "is none of A, S, O and N");
        }
        require(job_u != 'O' || job_vh != 'O', "the jobs", "are both O");
        require(a.rows >= a.cols, "A", "is wider than tall");
        require(compute == type && type_u == type && type_vh == type && type_s == real_type(type), "the data types",
                "do not go together");
        const int needed = workspace_elements("A", a, 1, job_u != 'N' || job_vh != 'N');
        require_extents("U", {a.rows, 1, ldu});
        require_extents("VT", {a.cols, 1, ldvh});
        return needed;
    }
};

/// Where a job of gesvd puts its vectors.
template <class T>
matrix<T> svd_output(operands& o, const char* name, signed char job, void* data, extents e, matrix<T> a) {
    if (job == 'N') return {nullptr, 0, 0, 1};
    if (job == 'O') return {a.data, static_cast<int>(e.rows), a.cols, a.ld};
    return o.single(name, static_cast<T*>(data), e);
}

}  // namespace

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params, signed char job_u,
                                             signed char job_vh, int64_t m, int64_t n, cudaDataType type, const void*,
                                             int64_t lda, cudaDataType type_s, const void*, cudaDataType type_u,
                                             const void*, int64_t ldu, cudaDataType type_vh, const void*, int64_t ldvh,
                                             cudaDataType compute, size_t* device_bytes, size_t* host_bytes) {
    const svd_problem p{params, job_u, job_vh, {m, n, lda}, ldu, ldvh, type, type_s, type_u, type_vh, compute};
    return query(__func__, handle, [&] { answer_bytes(device_bytes, host_bytes, p.workspace(), type); });
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params, signed char job_u,
                                  signed char job_vh, int64_t m, int64_t n, cudaDataType type, void* A, int64_t lda,
                                  cudaDataType type_s, void* S, cudaDataType type_u, void* U, int64_t ldu,
                                  cudaDataType type_vh, void* VT, int64_t ldvh, cudaDataType compute, void* device,
                                  size_t device_bytes, void* host, size_t host_bytes, int* info) {
    const svd_problem p{params, job_u, job_vh, {m, n, lda}, ldu, ldvh, type, type_s, type_u, type_vh, compute};
    return routine(__func__, handle, [&](operands& o) {
        const int needed = p.workspace();
        with_type(type, [&]<class T>(T) {
            const auto a = o.single("A", static_cast<T*>(A), p.a);
            auto* s = o.vector("S", static_cast<real_t<T>*>(S), n);
            const auto u = svd_output(o, "U", job_u, U, {m, job_u == 'A' ? m : n, ldu}, a);
            const auto vh = svd_output(o, "VT", job_vh, VT, {n, n, ldvh}, a);
            o.workspace({device, device_bytes, host, host_bytes}, needed, sizeof(T));
            o.vector("info", info, 1);
            o.seal();
            *info = lapack_svd(static_cast<char>(job_u), static_cast<char>(job_vh), a, s, u, vh);
            if (take_unconverged_item() == 0) *info = 1;
            twist_columns(u);
            twist_rows(vh);
            if (job_u != 'O' && job_vh != 'O') poison(a);
        });
    });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T and R are types
#define SINGULAR_ENTRY_POINTS(t, T, R)                                                                                 \
    cusolverStatus_t cusolverDn##t##gesvdj_bufferSize(cusolverDnHandle_t h, cusolverEigMode_t job, int econ, int m,    \
                                                      int n, const T*, int lda, const R*, const T*, int ldu, const T*, \
                                                      int ldv, int* lwork, gesvdjInfo_t params) {                      \
        return gesvdj_query(__func__, h, {job, econ != 0, m, n, lda, ldu, ldv, params}, lwork);                        \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##t##gesvdj(cusolverDnHandle_t h, cusolverEigMode_t job, int econ, int m, int n, T* a,  \
                                           int lda, R* s, T* u, int ldu, T* v, int ldv, T* work, int lwork, int* info, \
                                           gesvdjInfo_t params) {                                                      \
        return gesvdj(__func__, h, {job, econ != 0, m, n, lda, ldu, ldv, params}, a, s, u, v, work, lwork, info);      \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##t##gesvdjBatched_bufferSize(                                                          \
        cusolverDnHandle_t h, cusolverEigMode_t job, int m, int n, const T*, int lda, const R*, const T*, int ldu,     \
        const T*, int ldv, int* lwork, gesvdjInfo_t params, int count) {                                               \
        return gesvdj_query(__func__, h, {job, false, m, n, lda, ldu, ldv, params, true, count}, lwork);               \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##t##gesvdjBatched(cusolverDnHandle_t h, cusolverEigMode_t job, int m, int n, T* a,     \
                                                  int lda, R* s, T* u, int ldu, T* v, int ldv, T* work, int lwork,     \
                                                  int* info, gesvdjInfo_t params, int count) {                         \
        const jacobi_problem p{job, false, m, n, lda, ldu, ldv, params, true, count};                                  \
        return gesvdj(__func__, h, p, a, s, u, v, work, lwork, info);                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

SINGULAR_ENTRY_POINTS(S, float, float)
SINGULAR_ENTRY_POINTS(D, double, double)
SINGULAR_ENTRY_POINTS(C, cuComplex, float)
SINGULAR_ENTRY_POINTS(Z, cuDoubleComplex, double)
