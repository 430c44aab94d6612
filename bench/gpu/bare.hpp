// The library calls alone: no checks, no change of layout, no fixing of signs. Destroyed operands are copied first.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ream/cuda.hpp>
#include <string_view>
#include <vector>

namespace bench {

template <class T>
class bare_calls {
    using array = ream::cuda::array<T>;

public:
    /// `a` is symmetric, so the libraries may take it for column-major.
    bare_calls(const array& a, const array& b)
        : a_(a),
          b_(b),
          n_(static_cast<int>(a.shape()[-1])),
          count_(static_cast<int>(a.shape()[0])),
          square_(a.shape()),
          u_(a.shape()),
          v_(a.shape()),
          column_(b.shape()),
          integers_(b.shape()),
          info_(ream::shape{count_}),
          a_starts_(starts(a_)),
          square_starts_(starts(square_)),
          column_starts_(starts(column_)) {
        check(cusolverDnCreateParams(&options_), "cusolverDnCreateParams");
        check(cusolverDnCreateGesvdjInfo(&jacobi_), "cusolverDnCreateGesvdjInfo");
    }
    bare_calls(const bare_calls&) = delete;
    bare_calls& operator=(const bare_calls&) = delete;
    ~bare_calls() {
        (void)cudaDeviceSynchronize();
        cusolverDnDestroyParams(options_);
        cusolverDnDestroyGesvdjInfo(jacobi_);
    }

    void run(std::string_view row) {
        if (row == "solve_triangular") {
            column_ = b_;
        } else if (row != "matmul") {
            square_ = a_;
        }
        // The same cuts as ream's.
        constexpr int most = ream::detail::cuda::most_items_per_call;
        for (int first = 0; first < count_; first += most) run(row, first, std::min(most, count_ - first));
    }

    /// What ream's first result holds, up to a transposition.
    [[nodiscard]] ream::array<T> result(std::string_view row) const {
        if (row == "cholesky") return ream::to_host(triu(square_));
        return ream::to_host(row == "lu_factor" || row == "matmul" ? square_ : column_);
    }

private:
    using addresses = ream::cuda::array<std::int64_t>;

    template <class Status>
    static void check(Status status, const char* call) {
        ream::detail::cuda::check(status, call);
    }
    template <class Routine, class... Arguments>
    static void call(const Routine& routine, Arguments... arguments) {
        check(routine.function(arguments...), routine.name);
    }

    [[nodiscard]] addresses starts(const array& x) const {
        std::vector<std::int64_t> all;
        all.reserve(static_cast<std::size_t>(count_));
        for (int i = 0; i < count_; ++i)
            all.push_back(reinterpret_cast<std::intptr_t>(x.data() + x.size() / count_ * i));
        return {ream::shape{count_}, all};
    }

    [[nodiscard]] char* workspace(std::size_t bytes) {
        const auto words = static_cast<std::int64_t>(bytes / 8 + 1);
        if (workspace_.size() < words) workspace_ = addresses(ream::shape{words});
        return reinterpret_cast<char*>(workspace_.data());
    }

    void run(std::string_view row, int first, int count) {
        auto& context = ream::cuda::context::current();
        const auto pointers = [&](addresses& all) { return reinterpret_cast<T**>(all.data()) + first; };
        const int n = n_, area = n * n;
        const T one = 1, zero = 0;
        T *const square = square_.data() + first * area, *const column = column_.data() + first * n;
        int* const info = info_.data() + first;
        constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
        constexpr auto vectors = CUSOLVER_EIG_MODE_VECTOR;
        if (row == "cholesky") {
            call(REAM_CUDA_TYPED(T, cusolverDn, potrfBatched), context.solver(), lower, n, pointers(square_starts_), n,
                 info, count);
        } else if (row == "lu_factor") {
            call(REAM_CUDA_TYPED(T, cublas, getrfBatched), context.blas(), n, pointers(square_starts_), n,
                 integers_.data() + first * n, info, count);
        } else if (row == "matmul") {
            const T* const a = a_.data() + first * area;
            call(REAM_CUDA_TYPED(T, cublas, gemmStridedBatched), context.blas(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n,
                 &one, a, n, area, a, n, area, &zero, square, n, area, count);
        } else if (row == "solve_triangular") {
            call(REAM_CUDA_TYPED(T, cublas, trsmBatched), context.blas(), CUBLAS_SIDE_LEFT, lower, CUBLAS_OP_N,
                 CUBLAS_DIAG_NON_UNIT, n, 1, &one, pointers(a_starts_), n, pointers(column_starts_), n, count);
        } else if (row == "eigh") {
            constexpr auto type = ream::detail::cuda::data_type<T>;
            std::size_t bytes = 0, host_bytes = 0;
            call(REAM_CUDA_ROUTINE(cusolverDnXsyevBatched_bufferSize), context.solver(), options_, vectors, lower, n,
                 type, square, n, type, column, type, &bytes, &host_bytes, count);
            if (host_workspace_.size() < host_bytes) host_workspace_.resize(host_bytes);
            call(REAM_CUDA_ROUTINE(cusolverDnXsyevBatched), context.solver(), options_, vectors, lower, n, type, square,
                 n, type, column, type, workspace(bytes), bytes, host_workspace_.data(), host_bytes, info, count);
        } else {
            T *const u = u_.data() + first * area, *const v = v_.data() + first * area;
            int size = 0;
            call(REAM_CUDA_TYPED(T, cusolverDn, gesvdjBatched_bufferSize), context.solver(), vectors, n, n, square, n,
                 column, u, n, v, n, &size, jacobi_, count);
            T* const work = reinterpret_cast<T*>(workspace(static_cast<std::size_t>(size) * sizeof(T)));
            call(REAM_CUDA_TYPED(T, cusolverDn, gesvdjBatched), context.solver(), vectors, n, n, square, n, column, u,
                 n, v, n, work, size, info, jacobi_, count);
        }
    }

    const array &a_, &b_;
    int n_, count_;
    array square_, u_, v_, column_;
    ream::cuda::array<int> integers_, info_;
    addresses a_starts_, square_starts_, column_starts_, workspace_;
    std::vector<char> host_workspace_;
    cusolverDnParams_t options_ = nullptr;
    gesvdjInfo_t jacobi_ = nullptr;
};

}  // namespace bench
