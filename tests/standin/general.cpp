// General eigenproblems.
#include "spectral.hpp"

using namespace standin;

namespace {

struct general_problem {
    cusolverDnParams_t params;
    cusolverEigMode_t job_left, job_right;
    extents a;
    std::int64_t ld_left, ld_right;
    cudaDataType type, type_w, type_left, type_right, compute;

    [[nodiscard]] bool vectors() const { return letter(job_right) == 'V'; }

    [[nodiscard]] int workspace() const {
        require_params(params);
        require(letter(job_left) == 'N', "left eigenvectors", "are not supported");
        const cudaDataType complex_type = real_type(type) == CUDA_R_32F ? CUDA_C_32F : CUDA_C_64F;
        require(
            compute == type && type_left == type && type_right == type && (type_w == type || type_w == complex_type),
            "the data types", "do not go together");
        const int needed = workspace_elements("A", a, 1, vectors());
        require_extents("VL", {1, 1, ld_left});
        require_extents("VR", {vectors() ? a.rows : 1, 1, ld_right});
        return needed;
    }
};

template <class T>
int lapack_eig(bool vectors, matrix<T> a, complex_t<T>* w, matrix<T> v) {
    require_finite(a);
    const int n = a.rows;
    const char job = vectors ? 'V' : 'N';
    lapack_work<T> work(n, n);
    lapack_work<real_t<T>> reals(n, n);
    real_t<T>* r = reals.data();
    if constexpr (is_complex<T>) {
        return STANDIN_LAPACK(geev)(LAPACK_COL_MAJOR, 'N', job, n, a.data, a.ld, w, nullptr, 1, v.data, v.ld,
                                    work.data(), work.size, r);
    } else {
        const int info = STANDIN_LAPACK(geev)(LAPACK_COL_MAJOR, 'N', job, n, a.data, a.ld, r, r + n, nullptr, 1, v.data,
                                              v.ld, work.data(), work.size);
        for (int j = 0; j < n; ++j) w[j] = {r[j], r[n + j]};
        return info;
    }
}

/// Reverses LAPACK's order, conjugate pairs kept as they are, and negates its vectors. `w` is 2n reals: the real parts
/// and then the imaginary parts if `split`, else complex numbers. `v` has no rows when it is not wanted.
template <class T>
int eig(matrix<T> a, real_t<T>* w, bool split, matrix<T> v) {
    const int n = a.rows;
    std::vector<complex_t<T>> values(static_cast<std::size_t>(n));
    const host_matrix<T> vectors(n, n);
    const int info = lapack_eig(v.rows > 0, a, values.data(), vectors.view);
    poison(a);
    if (take_unconverged_item() == 0 || info != 0) {
        poison(w, sizeof(complex_t<T>) * values.size());
        poison(v);
        return n;
    }
    for (int from = 0; from < n; ++from) {
        int to = n - 1 - from;
        if (!is_complex<T> && values[from].y != 0) to += values[from].y > 0 ? -1 : 1;
        w[split ? to : 2 * to] = values[from].x;
        w[split ? n + to : 2 * to + 1] = values[from].y;
        for (int i = 0; i < v.rows; ++i) v(i, to) = narrow<T>(-widen(vectors.view(i, from)));
    }
    return 0;
}

}  // namespace

cusolverStatus_t cusolverDnXgeev_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                            cusolverEigMode_t job_l, cusolverEigMode_t job_r, int64_t n,
                                            cudaDataType type, const void*, int64_t lda, cudaDataType type_w,
                                            const void*, cudaDataType type_l, const void*, int64_t ldvl,
                                            cudaDataType type_r, const void*, int64_t ldvr, cudaDataType compute,
                                            size_t* device_bytes, size_t* host_bytes) {
    const general_problem p{params, job_l, job_r, {n, n, lda}, ldvl, ldvr, type, type_w, type_l, type_r, compute};
    return query(__func__, handle, [&] { answer_bytes(device_bytes, host_bytes, p.workspace(), type); });
}

cusolverStatus_t cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t job_l,
                                 cusolverEigMode_t job_r, int64_t n, cudaDataType type, void* A, int64_t lda,
                                 cudaDataType type_w, void* W, cudaDataType type_l, void*, int64_t ldvl,
                                 cudaDataType type_r, void* VR, int64_t ldvr, cudaDataType compute, void* device,
                                 size_t device_bytes, void* host, size_t host_bytes, int* info) {
    const general_problem p{params, job_l, job_r, {n, n, lda}, ldvl, ldvr, type, type_w, type_l, type_r, compute};
    return routine(__func__, handle, [&](operands& o) {
        const int needed = p.workspace();
        with_type(type, [&]<class T>(T) {
            const bool split = type_w == real_type(type);
            const auto a = o.single("A", static_cast<T*>(A), p.a);
            if (split) {
                o.vector("W", static_cast<real_t<T>*>(W), 2 * n);
            } else {
                o.vector("W", static_cast<complex_t<T>*>(W), n);
            }
            const auto v = p.vectors() ? o.single("VR", static_cast<T*>(VR), {n, n, ldvr}) : matrix<T>{};
            o.workspace({device, device_bytes, host, host_bytes}, needed, sizeof(T));
            o.vector("info", info, 1);
            o.seal();
            *info = eig(a, static_cast<real_t<T>*>(W), split, v);
        });
    });
}
