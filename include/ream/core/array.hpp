// The array type, which owns its elements.
#pragma once

#include <concepts>
#include <initializer_list>
#include <vector>

#include "../../detail/engine/evaluate.hpp"
#include "../../detail/expr/fuse.hpp"
#include "concepts.hpp"
#include "view.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail {
struct array_access;
}

}  // namespace REAM_TARGET

/// A batch of matrices that owns its elements, in row-major order. Copying an array copies the elements, as with
/// `std::vector`.
///
/// An expression that is built from an array shares the array's storage and keeps it alive, so `auto` never dangles.
/// The expression reads the elements when it is evaluated, not when it is built. docs/evaluation.md says what moves and
/// swaps do to expressions and plans.
/// @tparam T `float`, `double`, the `std::complex` of either, `bool` or an integer type.
/// @tparam Rows,Cols The static extents of each matrix, or `dynamic`. A shape that contradicts them does not compile if
/// it is static too, and otherwise throws `shape_error`.
/// @tparam Space Where the elements are: `host_space` or `device_space`.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class array {
    using memory = detail::backend<Space>;

public:
    /// The element type.
    using value_type = T;
    /// The memory space.
    using space_type = Space;
    static constexpr std::int64_t static_rows = Rows,  ///< The number of rows that the type fixes, or `dynamic`.
        static_cols = Cols;                            ///< The number of columns that the type fixes, or `dynamic`.
    /// False, because an array is a constant to differentiation until it is passed as an argument of `grad`.
    static constexpr bool tracked = false;
    static_assert(detail::is_element<T>, "ream: elements are float, double, complex, bool or integers");

    /// An array with no elements. Its shape is (0), or an empty batch of matrices if the type has static extents.
    REAM_PER_TARGET array() = default;

    /// An array of zeros.
    REAM_PER_TARGET explicit array(const ream::shape& extents) : storage_(allocate(extents)) {
        memory::zero(data(), bytes());
    }
    /// An array of zeros with one axis. Without this overload, `array({n})` would be ambiguous.
    template <std::integral Extent>
    REAM_PER_TARGET explicit array(const Extent (&extent)[1]) : array(ream::shape{extent[0]}) {}

    /// An array that holds a copy of the values, which are given in row-major order.
    /// @throws shape_error unless there are `extents.size()` values.
    ///@{
    REAM_PER_TARGET array(const ream::shape& extents, std::initializer_list<T> values) : storage_(allocate(extents)) {
        fill(values.begin(), values.size());
    }
    template <class Allocator>
    REAM_PER_TARGET array(const ream::shape& extents, const std::vector<T, Allocator>& values)
        : storage_(allocate(extents)) {
        if constexpr (std::is_same_v<T, bool>) {
            const std::vector<char> unpacked(values.begin(), values.end());
            fill(unpacked.data(), unpacked.size());
        } else {
            fill(values.data(), values.size());
        }
    }
    ///@}

    /// Evaluates an expression into a new array of its shape. The elements may widen to `T`, but narrowing them needs
    /// `cast<T>`.
    template <has_extents<Rows, Cols> X>
    REAM_PER_TARGET array(const X& x) : storage_(allocate(x.shape())) {
        const detail::value root = root_of(x);
        detail::evaluator<Space>::into_fresh({&root, 1}, {&layout(), 1});
    }

    REAM_REFUSE("ream: the expression's static extents are not the destination's; transpose it, or declare array<T>",
                (matrix_expression X), (!has_extents<X, Rows, Cols>), array(const X&));

    /// Copies the elements into new storage.
    REAM_PER_TARGET array(const array& other) {
        if (!other.storage_) return;
        storage_ = allocate(other.shape());
        memory::copy(data(), other.data(), bytes());
    }
    /// Takes over the storage of `other`, which is left empty. Expressions and plans follow the storage.
    REAM_PER_TARGET array(array&& other) noexcept { take_storage(other); }
    REAM_PER_TARGET ~array() = default;

    /// Gives the array the shape and the elements of another array, or of an expression. An expression is evaluated as
    /// if it were finished before anything is written, so `a = matmul(a, a)` is safe.
    ///
    /// If the shape stays the same, the elements are written into the existing storage, even by a move, so expressions
    /// and plans that read this array see the new values. If the shape changes, the array gets new storage, and
    /// evaluating an expression that was built from the old storage throws `shape_error`.
    ///@{
    REAM_PER_TARGET array& operator=(const array& other) {
        if (this != &other && !copy_in_place(other)) adopt(array(other));
        return *this;
    }
    // NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape): a device can fail that write
    REAM_PER_TARGET array& operator=(array&& other) noexcept(std::is_same_v<Space, host_space>) {
        if (this == &other) return *this;
        if (copy_in_place(other)) {
            ++other.held().drained;
            other.held().is_drained = true;
        } else {
            adopt(std::move(other));
        }
        return *this;
    }
    template <has_extents<Rows, Cols> X>
    REAM_PER_TARGET array& operator=(const X& x) {
        if (storage_ && x.shape() == storage_.shape()) {
            const detail::value root = root_of(x);
            detail::evaluator<Space>::into_existing({&root, 1}, {&layout(), 1});
            held().is_drained = false;
        } else {
            adopt(array(x));
        }
        return *this;
    }
    ///@}
    REAM_REFUSE("ream: the expression's static extents are not the destination's; transpose it, or declare array<T>",
                (matrix_expression X), (!has_extents<X, Rows, Cols>), array& operator=(const X&));

    /// The extents of all the axes.
    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const {
        if (storage_) return storage_.shape();
        if (Rows == dynamic && Cols == dynamic) return {0};
        return {0, Rows == dynamic ? 0 : Rows, Cols == dynamic ? 0 : Cols};
    }
    /// The number of elements.
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept { return storage_ ? storage_.shape().size() : 0; }
    /// The address of the first element, in the array's memory space.
    ///@{
    [[nodiscard]] REAM_PER_TARGET T* data() noexcept { return elements(); }
    [[nodiscard]] REAM_PER_TARGET const T* data() const noexcept { return elements(); }
    ///@}

    /// The only element of the array. It is copied from the device if it is there.
    /// @throws shape_error unless the array has exactly one element.
    [[nodiscard]] REAM_PER_TARGET T item() const {
        if (size() != 1) detail::fail("item", "the array must hold one element, but has shape ", shape());
        T element{};
        memory::download(&element, data(), sizeof element);
        return element;
    }

    /// The element at the given indices, one for each axis, as in `a(i, j, k)`. The array must be on the host.
    /// @throws shape_error if the number of indices is not the rank, or an index is negative or too large.
    ///@{
    template <std::integral... Indices>
    [[nodiscard]] REAM_PER_TARGET T& operator()(Indices... indices) {
        return *address_of({static_cast<std::int64_t>(indices)...});
    }
    template <std::integral... Indices>
    [[nodiscard]] REAM_PER_TARGET const T& operator()(Indices... indices) const {
        return *address_of({static_cast<std::int64_t>(indices)...});
    }
    ///@}

    /// The array as an operand, for the use of ream's own functions.
    /// @return An expression that shares the array's storage.
    REAM_PER_TARGET auto as_expression() const {
        return detail::term<T, Space, false, Rows, Cols>(storage_ ? storage_ : allocate(shape()));
    }

private:
    friend detail::array_access;

    [[nodiscard]] REAM_PER_TARGET detail::value allocate(const ream::shape& extents) const {
        detail::require_extents("array", extents, Rows, Cols);
        detail::value made = detail::make_owned<Space>({extents, detail::element_of<T>});
        detail::storage_of(made).held.holder = reinterpret_cast<std::uintptr_t>(this);
        return made;
    }

    template <class X>
    REAM_PER_TARGET static detail::value root_of(const X& x) {
        static_assert(detail::fits<X, T>, "ream: the destination's element type is too narrow; use cast<T>(x)");
        static_assert(detail::may_equal(Rows, X::static_rows) && detail::may_equal(Cols, X::static_cols),
                      "ream: the expression's static extents are not the destination's");
        return detail::value_as<T, detail::space_of<array, X>>(x);
    }

    [[nodiscard]] REAM_PER_TARGET const detail::strided_layout& layout() const noexcept {
        return detail::storage_of(storage_).layout;
    }
    [[nodiscard]] REAM_PER_TARGET detail::custody& held() const noexcept { return detail::storage_of(storage_).held; }
    [[nodiscard]] REAM_PER_TARGET T* elements() const noexcept {
        return storage_ ? reinterpret_cast<T*>(layout().base) : nullptr;
    }
    [[nodiscard]] REAM_PER_TARGET std::size_t bytes() const noexcept {
        return detail::storage_of(storage_).owned_bytes;
    }

    [[nodiscard]] REAM_PER_TARGET T* address_of(std::initializer_list<std::int64_t> indices) const {
        static_assert(std::is_same_v<Space, host_space>, "ream: the host cannot read device memory; use to_host");
        if (!storage_) detail::fail("at", "the array has no elements");
        return reinterpret_cast<T*>(layout().base + detail::element_offset(layout(), storage_.shape(), indices));
    }

    REAM_PER_TARGET void fill(const void* values, std::size_t count) {
        if (static_cast<std::int64_t>(count) != size()) {
            detail::fail("array", "shape ", shape(), " needs ", size(), " values, but ", count, " were given");
        }
        memory::upload(data(), values, bytes());
    }

    REAM_PER_TARGET bool copy_in_place(const array& other) {
        if (!storage_ || !other.storage_ || storage_.shape() != other.storage_.shape()) return false;
        memory::copy(data(), other.data(), bytes());
        held().is_drained = false;
        return true;
    }

    REAM_PER_TARGET void adopt(array&& other) noexcept {
        if (storage_) detail::storage_of(storage_).retired = true;
        if (const detail::value former = std::move(former_)) ++detail::storage_of(former).held.replaced;
        take_storage(other);
    }

    REAM_PER_TARGET void take_storage(array& other) noexcept {
        storage_ = std::move(other.storage_);
        if (!storage_) return;
        held().holder = reinterpret_cast<std::uintptr_t>(this);
        if (storage_.is_shared()) other.former_ = storage_;
    }

    detail::value storage_;
    /// After this array was moved from: the storage that it gave up, if an expression or a plan still refers to that.
    detail::value former_;
};

inline namespace REAM_TARGET {
namespace detail {

struct array_access {
    template <class Array>
    [[nodiscard]] static Array uninitialised(const shape& extents) {
        Array made;
        made.storage_ = made.allocate(extents);
        return made;
    }
    /// Takes the storage of an array whose type differs from `Array` only in its static extents.
    template <class Array, class Other>
    [[nodiscard]] static Array with_static_extents(Other other) {
        static_assert(std::is_same_v<typename Array::value_type, typename Other::value_type> &&
                          std::is_same_v<typename Array::space_type, typename Other::space_type>,
                      "ream::plan: a declared result has another element type or memory space than its expression");
        require_extents("plan", other.shape(), Array::static_rows, Array::static_cols);
        Array made;
        made.storage_ = std::move(other.storage_);
        return made;
    }
    template <class Array>
    [[nodiscard]] static bool has_storage(const Array& a) noexcept {
        return static_cast<bool>(a.storage_);
    }
    template <class Array>
    [[nodiscard]] static const strided_layout& layout(const Array& a) noexcept {
        return a.layout();
    }
    template <class Array>
    static void note_assigned(Array& a) noexcept {
        a.held().is_drained = false;
    }
    template <class Array, class X>
    [[nodiscard]] static value root_for(const X& x) {
        return Array::root_of(x);
    }
};

}  // namespace detail
}  // namespace REAM_TARGET
}  // namespace ream
