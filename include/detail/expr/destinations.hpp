// Arrays and views as the places that results are written to.
#pragma once

#include <type_traits>
#include <utility>

#include "../../ream/core/array.hpp"
#include "memory.hpp"

namespace ream::inline REAM_TARGET::detail {

inline void require_distinct_elements(const char* function, const strided_layout& layout, const shape& s) {
    for (int axis = 0; axis < s.rank(); ++axis) {
        if (layout.extent[axis] > 1 && layout.stride[axis] == 0 && s.size() > 0)
            fail(function, "the destination of shape ", s, " has a stride of 0, so it repeats elements");
    }
}

/// An array that a result of shape s is written to. If the array has another shape it gets new storage, but only at
/// `commit`, since the evaluation may still read the old elements.
template <class Array>
class destination {
public:
    static_assert(!std::is_const_v<Array>, "ream: a const array cannot be written");

    destination(const char* /*function*/, Array& a, const shape& s) : array_(a) {
        if ((is_replaced_ = a.size() == 0 || a.shape() != s)) fresh_ = array_access::uninitialised<Array>(s);
    }

    [[nodiscard]] const strided_layout& layout() const noexcept {
        return array_access::layout(is_replaced_ ? fresh_ : array_);
    }
    void commit() { is_replaced_ ? void(array_ = std::move(fresh_)) : array_access::note_assigned(array_); }

private:
    Array& array_;
    Array fresh_;
    bool is_replaced_;
};

/// A view as a destination. It must have the result's shape already.
template <class View>
requires is_plain_view<std::remove_const_t<View>>
class destination<View> {
public:
    static_assert(!std::is_const_v<pointee_t<View>>,
                  "ream: a view of const elements cannot be written; make it view<T>");

    destination(const char* function, const View& v, const shape& s) : layout_(v.layout()) {
        if (v.shape() != s) fail(function, "shape ", s, " does not fit a destination of shape ", v.shape());
        require_distinct_elements(function, layout_, s);
    }

    [[nodiscard]] const strided_layout& layout() const noexcept { return layout_; }
    void commit() const noexcept {}

private:
    const strided_layout& layout_;
};

/// The destination for an element of a tuple, which is a reference to an array, a view, or a reference to a view.
template <class X>
[[nodiscard]] destination<X> destination_for(const char* function, X& x, const shape& s) {
    return {function, x, s};
}

}  // namespace ream::inline REAM_TARGET::detail
