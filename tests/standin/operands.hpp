// The checks that every cuBLAS and cuSOLVER routine makes of its arguments.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "arena.hpp"
#include "call.hpp"
#include "graphs.hpp"
#include "handles.hpp"
#include "matrix.hpp"
#include "stream.hpp"

namespace standin {

struct extents {
    std::int64_t rows;
    std::int64_t cols;
    std::int64_t ld;
};

/// Refuses a zero extent, a short leading dimension, and sizes that are unsafe in 32 bits.
void require_extents(const char* name, extents e, std::int64_t count = 1);

/// The elements of workspace that a routine on these matrices asks for.
int workspace_elements(const char* name, extents e, std::int64_t count = 1, bool vectors = false,
                       std::int64_t extra_for_each = 0);

/// The two workspaces of a routine of the 64-bit interface.
struct workspaces {
    void* device;
    std::size_t device_bytes;
    void* host;
    std::size_t host_bytes;
};

/// A routine names each device operand here, then calls `seal`. An operand is written unless it is const.
class operands {
public:
    explicit operands(stream& on) : stream_(on) {}

    template <class T>
    matrix<T> single(const char* name, T* data, extents e) {
        return strided(name, data, e, 0, 1)[0];
    }

    template <class T>
    T* vector(const char* name, T* data, std::int64_t length) {
        return single(name, data, {length, 1, length}).data;
    }

    template <class T>
    batch<T> strided(const char* name, T* data, extents e, std::int64_t stride, std::int64_t count) {
        require_extents(name, e, count);
        for (std::int64_t i = 0; i < count; ++i) claim(name, data + i * stride, e, sizeof(T), !std::is_const_v<T>);
        return {shaped(data, e), stride};
    }

    template <class T>
    batch<T> packed(const char* name, T* data, extents e, std::int64_t count) {
        require_extents(name, e, count);
        return strided(name, data, e, e.ld * e.cols, count);
    }

    template <class T>
    batch<T> indirect(const char* name, T* const* pointers, extents e, std::int64_t count) {
        require_extents(name, e, count);
        claim("an array of pointers", pointers, {count, 1, count}, sizeof(void*), false);
        for (std::int64_t i = 0; i < count; ++i) claim(name, pointers[i], e, sizeof(T), !std::is_const_v<T>);
        return {shaped(pointers[0], e), 0, pointers};
    }

    void workspace(void* data, std::int64_t given, std::int64_t needed, std::size_t element_size);
    void workspace(const workspaces& given, std::int64_t needed, std::size_t element_size);

    /// Refuses a written operand that overlaps any other, then wrecks the workspaces.
    void seal();

private:
    struct interval {
        std::uintptr_t begin;
        std::uintptr_t end;
        const char* name;
        bool written;
    };

    template <class T>
    static matrix<T> shaped(T* data, extents e) {
        return {data, static_cast<int>(e.rows), static_cast<int>(e.cols), static_cast<int>(e.ld)};
    }

    void claim(const char* name, const void* data, extents e, std::size_t element_size, bool written);

    stream& stream_;
    std::vector<interval> intervals_;
    workspaces scratch_{};
};

/// Runs `body(operands&)` as one numerical routine of the handle's library.
template <class Handle, class Body>
auto routine(const char* name, Handle handle, const Body& body) {
    const auto checked = [&] {
        forbid_during_capture(name);
        operands o(working_stream(stream_of(handle)));
        const arena::opened open;
        body(o);
    };
    return status_for(handle, attempt(name, role::routine, checked));
}

/// As `routine`, for one that a graph can hold. `body` must own all that it reads on the host.
template <class Handle>
auto capturable_routine(const char* name, Handle handle, const std::function<void(operands&)>& body) {
    bool spoiled = false;
    const outcome result = attempt(name, role::routine, [&] {
        stream& first = working_stream(stream_of(handle));
        spoiled = first.capturing && immortal<settings>().routines_spoil_capture;
        first.invalidated = first.invalidated || spoiled;
        run_or_capture(first, [body, handle](stream& on) {
            stream_of(handle);  // a graph may refer to its memory
            operands o(on);
            const arena::opened open;
            body(o);
        });
    });
    return status_for(handle, spoiled ? outcome::failed : result);
}

/// Runs `body()` as a workspace query, which looks at no data.
template <class Body>
cusolverStatus_t query(const char* name, cusolverDnHandle_t handle, const Body& body) {
    const auto checked = [&] {
        stream_of(handle);
        body();
    };
    return status_for(handle, attempt(name, role::other, checked));
}

void answer_elements(int* result, int elements);
void answer_bytes(std::size_t* device, std::size_t* host, int elements, cudaDataType type);

/// LAPACK's letters for the options. They refuse what the libraries declare but do not support.
char letter(cublasFillMode_t uplo);
char letter(cublasOperation_t op);
char letter(cusolverEigMode_t job);

inline part triangle(cublasFillMode_t uplo) { return letter(uplo) == 'L' ? part::lower : part::upper; }

/// The type of the eigenvalues of a Hermitian matrix, and of singular values.
cudaDataType real_type(cudaDataType type);

/// Calls `body(T{})` for the element type that the 64-bit interface names at run time.
template <class Body>
void with_type(cudaDataType type, const Body& body) {
    switch (type) {
        case CUDA_R_32F: return body(float{});
        case CUDA_R_64F: return body(double{});
        case CUDA_C_32F: return body(cuComplex{});
        case CUDA_C_64F: return body(cuDoubleComplex{});
        default: refuse("dataTypeA", "is not supported");
    }
}

}  // namespace standin
