// Tensors of NumPy, PyTorch, JAX and others, to and from ream through DLPack, with no copy. For CUDA memory, include
// ream/cuda.hpp too, and name the space: `from_dlpack<float, ream::device_space>(t)`. See docs/interop.md.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "core.hpp"

#include "../detail/expr/memory.hpp"
#include "../detail/expr/shared_view.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// kDLBool, which DLPack has named since 0.8.
inline constexpr int dlpack_bool = 6;

template <class T>
inline constexpr DLDataType dlpack_type{is_complex<T>             ? int{kDLComplex}
                                        : is_real<T>              ? int{kDLFloat}
                                        : std::is_same_v<T, bool> ? dlpack_bool
                                        : std::is_signed_v<T>     ? int{kDLInt}
                                                                  : int{kDLUInt},
                                        8 * sizeof(T), 1};

[[nodiscard]] inline std::string dlpack_type_name(const DLDataType& type) {
    constexpr const char* kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
    const std::string name = type.code <= dlpack_bool ? text_of(kinds[type.code], +type.bits)
                                                      : text_of("code ", +type.code, " of ", +type.bits, " bits");
    return type.lanes == 1 ? name : text_of(name, " x ", type.lanes);
}

template <class Space>
void require_dlpack_device(const char* function, const DLDevice& device) {
    const int kind = device.device_type;
    if constexpr (std::is_same_v<Space, host_space>) {
        if (kind == kDLCPU || kind == kDLCUDAHost || kind == kDLROCMHost) return;
        fail<device_error>(function, "the tensor is not in host memory, but on a device of type ", kind,
                           kind == kDLCUDA || kind == kDLCUDAManaged ? "; name device_space" : "");
    } else {
        if (kind != kDLCUDA && kind != kDLCUDAManaged) {
            fail<device_error>(function, "the tensor is not in CUDA memory, but on a device of type ", kind);
        }
        if (const int current = backend<Space>::current_device(); kind == kDLCUDA && device.device_id != current) {
            fail<device_error>(function, "the tensor is on device ", device.device_id, ", but the current one is ",
                               current);
        }
    }
}

template <class T, class Space>
[[nodiscard]] view<T, dynamic, dynamic, Space> dlpack_view(const char* function, const DLTensor& t) {
    constexpr DLDataType wanted = dlpack_type<std::remove_const_t<T>>;
    if (t.dtype.code != wanted.code || t.dtype.bits != wanted.bits || t.dtype.lanes != 1) {
        fail(function, "the elements are ", dlpack_type_name(t.dtype), ", not ", dlpack_type_name(wanted));
    }
    require_dlpack_device<Space>(function, t.device);
    if (t.ndim < 0 || t.ndim > max_rank) fail(function, "the tensor has ", t.ndim, " axes, but the most is ", max_rank);
    if (t.ndim > 0 && t.shape == nullptr) fail(function, "the tensor has no shape");
    const auto rank = static_cast<std::size_t>(t.ndim);
    const shape extents(std::span<const std::int64_t>(t.shape, rank));
    auto* data = reinterpret_cast<T*>(t.data == nullptr ? nullptr : static_cast<char*>(t.data) + t.byte_offset);
    // A device loads both parts of a complex number at once, so it needs the alignment of the pair.
    if (reinterpret_cast<std::uintptr_t>(data) % (std::is_same_v<Space, host_space> ? alignof(T) : sizeof(T)) != 0) {
        fail(function, "the data is not aligned for ", dlpack_type_name(wanted));
    }
    if (t.strides == nullptr) return {data, extents};
    return {data, extents, std::span<const std::int64_t>(t.strides, rank)};
}

/// The host has no queued work to wait for before it gives memory back: an evaluation is complete when it returns.
struct host_loan {
    explicit host_loan(const strided_layout& /*layout*/) noexcept {}
};

template <class Space>
struct loan_in {
    using type = typename backend<Space>::loan;
};
template <>
struct loan_in<host_space> {
    using type = host_loan;
};

template <class T, class Space, class Managed>
[[nodiscard]] shared_view<T, dynamic, dynamic, Space> adopt_dlpack(Managed* managed) {
    struct owner {
        Managed* held;
        std::optional<typename loan_in<Space>::type> loan;
        owner(Managed* taken, const strided_layout& layout) : held(taken), loan(std::in_place, layout) {}
        owner(const owner&) = delete;
        owner& operator=(const owner&) = delete;
        ~owner() {
            loan.reset();
            if (held->deleter != nullptr) held->deleter(held);
        }
    };
    const auto elements = dlpack_view<T, Space>("from_dlpack", managed->dl_tensor);
    return {elements, std::make_shared<owner>(managed, elements.layout())};
}

/// A DLManagedTensor of either kind, with all that it points to.
template <class Managed>
struct dlpack_export {
    Managed managed{};
    value kept;
    std::int64_t extents[max_rank] = {}, strides[max_rank] = {};

    template <class X>
    [[nodiscard]] static Managed* of(X& x) {
        using T = typename X::value_type;
        using space = typename X::space_type;
        const shape s = x.shape();
        auto made = std::make_unique<dlpack_export>();
        made->kept = value_as<T, space>(x);
        for (int r = 0; r < s.rank(); ++r) {
            made->extents[r] = s[r];
            made->strides[r] = stride_of(x, s.rank() - 1 - r);
        }
        DLDevice device{kDLCPU, 0};
        void* const data = const_cast<T*>(x.data());
        // The consumer's stream is unknown, so `hand_over` waits for all of ream's work on this memory.
        if constexpr (!std::is_same_v<space, host_space>) device = {kDLCUDA, backend<space>::hand_over(data)};
        made->managed.dl_tensor = {data, device, s.rank(), dlpack_type<T>, made->extents, made->strides, 0};
        made->managed.manager_ctx = made.get();
        made->managed.deleter = [](Managed* self) { delete static_cast<dlpack_export*>(self->manager_ctx); };
        return &made.release()->managed;
    }
};

}  // namespace detail

/// Views a DLPack tensor. Its memory is only borrowed, and stays the caller's to free.
/// @tparam T The tensor's element type, which may be const.
/// @tparam Space `device_space` for a tensor in CUDA memory.
/// @return A `view` with the tensor's shape and strides.
/// @throws shape_error If the element type is not `T`, the data is misaligned, or there are more than 8 axes.
/// @throws device_error If the memory is not of that space, or belongs to a device other than the current one.
template <class T, class Space = host_space>
[[nodiscard]] auto as_view(const DLTensor& tensor) {
    return detail::dlpack_view<T, Space>("as_view", tensor);
}

/// Takes over a DLPack tensor, and views it.
///
/// ream calls the tensor's deleter once the result and every expression and plan built from it are gone, and the device
/// has finished their work. The template arguments and the exceptions are those of `as_view` for a `DLTensor`; a null
/// pointer is a `shape_error` too. After an exception, the tensor is still the caller's.
/// @return A `shared_view` with the tensor's shape and strides.
template <class T, class Space = host_space>
[[nodiscard]] auto from_dlpack(DLManagedTensor* tensor) {
    if (tensor == nullptr) detail::fail("from_dlpack", "the tensor is null");
    return detail::adopt_dlpack<T, Space>(tensor);
}

/// Exports an array, view or expression as a DLPack tensor, whose deleter the consumer must call.
///
/// The memory of an array or a `shared_view` stays alive until then. A plain view is only borrowed, and an expression
/// is evaluated. Const elements do not compile, because this kind of tensor cannot be marked read-only. For device
/// memory, it first waits for all of ream's work on that memory.
template <class X>
requires matrix_expression<std::remove_cvref_t<X>>
[[nodiscard]] DLManagedTensor* to_dlpack(X&& x) {
    if constexpr (detail::in_memory<X>) {
        static_assert(!std::is_const_v<detail::pointee_t<X>>,
                      "ream::to_dlpack: the consumer may write to these const elements; export eval(x), a copy");
        return detail::dlpack_export<DLManagedTensor>::of(x);
    } else {
        return to_dlpack(eval(x));
    }
}

#if defined(REAM_DOXYGEN) || (defined(DLPACK_MAJOR_VERSION) && DLPACK_MAJOR_VERSION >= 1)

/// Takes over a versioned DLPack tensor, as the other `from_dlpack` does. It exists with DLPack 1.0 or later.
/// @return A `shared_view` with the tensor's shape and strides.
/// @throws shape_error Also if the tensor has another major version, or if it is read-only and `T` is not const.
template <class T, class Space = host_space>
[[nodiscard]] auto from_dlpack(DLManagedTensorVersioned* tensor) {
    if (tensor == nullptr) detail::fail("from_dlpack", "the tensor is null");
    if (tensor->version.major != DLPACK_MAJOR_VERSION) {
        detail::fail("from_dlpack", "the tensor is of DLPack ", tensor->version.major, ", not ", DLPACK_MAJOR_VERSION);
    }
    if (!std::is_const_v<T> && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
        detail::fail("from_dlpack", "the tensor is read-only; ask for const elements");
    }
    return detail::adopt_dlpack<T, Space>(tensor);
}

/// Exports an array, view or expression as a versioned DLPack tensor. It exists with DLPack 1.0 or later.
///
/// It is like `to_dlpack`, but accepts const elements, and marks them read-only.
template <class X>
requires matrix_expression<std::remove_cvref_t<X>>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(X&& x) {
    if constexpr (detail::in_memory<X>) {
        auto* tensor = detail::dlpack_export<DLManagedTensorVersioned>::of(x);
        tensor->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
        tensor->flags = std::is_const_v<detail::pointee_t<X>> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
        return tensor;
    } else {
        return to_dlpack_versioned(eval(x));
    }
}

#endif

}  // namespace ream::inline REAM_TARGET
