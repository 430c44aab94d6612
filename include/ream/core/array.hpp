// Owned, row-major memory.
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

/// Copies like `std::vector`. Expressions share its storage, and read it when they are evaluated.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class array {
    using memory = detail::backend<Space>;

public:
    using value_type = T;
    using space_type = Space;
    static constexpr std::int64_t static_rows = Rows, static_cols = Cols;
    static constexpr bool tracked = false;
    static_assert(detail::is_element<T>, "ream: elements are float, double, complex, bool or integers");

    /// No elements.
    REAM_PER_TARGET array() = default;

    /// Zeros.
    REAM_PER_TARGET explicit array(const ream::shape& extents) : storage_(allocate(extents)) {
        memory::zero(data(), bytes());
    }
    /// Without this, `array({n})` could also be a copy of an `array(n)`.
    template <std::integral Extent>
    REAM_PER_TARGET explicit array(const Extent (&extent)[1]) : array(ream::shape{extent[0]}) {}

    /// Values in row-major order.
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

    /// Evaluates an expression.
    template <has_extents<Rows, Cols> X>
    REAM_PER_TARGET array(const X& x) : storage_(allocate(x.shape())) {
        const detail::value root = root_of(x);
        detail::evaluator<Space>::into_fresh({&root, 1}, {&layout(), 1});
    }

    REAM_REFUSE("ream: the expression's static extents are not the destination's; transpose it, or declare array<T>",
                (matrix_expression X), (!has_extents<X, Rows, Cols>), array(const X&));

    REAM_PER_TARGET array(const array& other) {
        if (!other.storage_) return;
        storage_ = allocate(other.shape());
        memory::copy(data(), other.data(), bytes());
    }
    REAM_PER_TARGET array(array&& other) noexcept { take_storage(other); }
    REAM_PER_TARGET ~array() = default;

    // An assignment of the same shape writes into the storage, so that expressions and plans see it.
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
    REAM_REFUSE("ream: the expression's static extents are not the destination's; transpose it, or declare array<T>",
                (matrix_expression X), (!has_extents<X, Rows, Cols>), array& operator=(const X&));

    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const {
        if (storage_) return storage_.shape();
        if (Rows == dynamic && Cols == dynamic) return {0};
        return {0, Rows == dynamic ? 0 : Rows, Cols == dynamic ? 0 : Cols};
    }
    [[nodiscard]] REAM_PER_TARGET std::int64_t size() const noexcept { return storage_ ? storage_.shape().size() : 0; }
    [[nodiscard]] REAM_PER_TARGET T* data() noexcept { return elements(); }
    [[nodiscard]] REAM_PER_TARGET const T* data() const noexcept { return elements(); }

    /// The only element.
    [[nodiscard]] REAM_PER_TARGET T item() const {
        if (size() != 1) detail::fail("item", "the array must hold one element, but has shape ", shape());
        T element{};
        memory::download(&element, data(), sizeof element);
        return element;
    }

    template <std::integral... Indices>
    [[nodiscard]] REAM_PER_TARGET T& operator()(Indices... indices) {
        return *address_of({static_cast<std::int64_t>(indices)...});
    }
    template <std::integral... Indices>
    [[nodiscard]] REAM_PER_TARGET const T& operator()(Indices... indices) const {
        return *address_of({static_cast<std::int64_t>(indices)...});
    }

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
    /// After a move, the storage that went with it, if a plan may be reading that.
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
    /// Takes the storage of an array whose type differs in no more than those.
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
