// The lane type `traced`. It computes nothing, and records each operation in an item program, so running a kernel on it
// translates the kernel for the compiler.
#pragma once

#include <bit>
#include <new>
#include <type_traits>

#include "../codegen/builder.hpp"
#include "complex.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The functions that record. They are out of line, so that a traced kernel compiles to little more than a list of
/// calls. None throws, because cleanups would lengthen that code and can crash GCC 12. If memory runs out, the
/// builder's `lacks_memory` is set instead.
struct tracing {
    using id = codegen::id;

    [[nodiscard]] static codegen::builder& program() noexcept { return *codegen::builder::active(); }

#define REAM_RECORD(name, parameters, ...)                 \
    [[gnu::noinline]] static id name parameters noexcept { \
        codegen::builder& p = program();                   \
        try {                                              \
            return p.lacks_memory ? 0 : (__VA_ARGS__);     \
        } catch (const std::bad_alloc&) {                  \
            p.lacks_memory = true;                         \
            return 0;                                      \
        }                                                  \
    }
    REAM_RECORD(constant, (double x), p.constant(x))
    REAM_RECORD(truth, (bool x), p.truth(x))
    REAM_RECORD(apply, (codegen::opcode op, id a, id b = 0, id c = 0), p.apply(op, a, b, c))
    REAM_RECORD(apply, (codegen::function which, id a, id b = 0), p.apply(which, a, b))
    REAM_RECORD(rounded_product, (id a, id b), p.product(a, b, p.rules == codegen::strictness::derivative))
    REAM_RECORD(loose_quotient, (id a, id b), p.quotient(a, b, true))
    REAM_RECORD(cleared, (id mask, id x), p.cleared(mask, x))
    REAM_RECORD(rule_out, (id mask), p.assume(mask, false), 0)
#undef REAM_RECORD
};

template <class T>
struct traced;

template <>
struct traced<bool> {
    using opcode = codegen::opcode;

    codegen::id v;

    traced() = default;
    explicit traced(bool x) : v(tracing::truth(x)) {}

    [[nodiscard]] static traced of(codegen::id made) noexcept { return std::bit_cast<traced>(made); }

    friend traced operator&&(traced a, traced b) { return of(tracing::apply(opcode::both, a.v, b.v)); }
    friend traced operator||(traced a, traced b) { return of(tracing::apply(opcode::either, a.v, b.v)); }
    friend traced operator!(traced a) { return of(tracing::apply(opcode::invert, a.v)); }
    friend traced operator!=(traced a, traced b) { return of(tracing::apply(opcode::differ, a.v, b.v)); }
    friend traced operator==(traced a, traced b) { return !(a != b); }
    friend traced operator<(traced a, traced b) { return !a && b; }
    friend traced operator>(traced a, traced b) { return b < a; }
    friend traced operator<=(traced a, traced b) { return !a || b; }
    friend traced operator>=(traced a, traced b) { return b <= a; }
    friend traced operator+(traced a, traced b) { return a || b; }
    friend traced rounded_product(traced a, traced b) { return a && b; }
    friend traced select(traced m, traced a, traced b) { return (m && a) || (!m && b); }

    /// Unless the program takes every branch, it assumes that no lane needs the repair, and doubts the items that do.
    friend bool any(traced m) {
        if (tracing::program().takes_every_branch) return may_need(m);
        tracing::rule_out(m.v);
        return false;
    }
    friend bool all(traced m) { return !any(!m); }
    friend bool may_need(traced m) { return !tracing::program().always(m.v, false); }
};

/// T is a real type, or an integer type whose values, such as indices, are small enough for a real number to hold.
template <class T>
struct traced {
    using mask = traced<bool>;
    using enum codegen::opcode;

    codegen::id v;

    traced() = default;
    template <plain U>
    traced(U x) : v(tracing::constant(static_cast<double>(static_cast<T>(x)))) {}

    [[nodiscard]] static traced of(codegen::id made) noexcept { return std::bit_cast<traced>(made); }

    friend traced operator+(traced a, traced b) { return of(tracing::apply(add, a.v, b.v)); }
    friend traced operator-(traced a, traced b) { return of(tracing::apply(subtract, a.v, b.v)); }
    friend traced operator*(traced a, traced b) { return of(tracing::apply(multiply, a.v, b.v)); }
    friend traced operator/(traced a, traced b) { return of(tracing::apply(divide, a.v, b.v)); }
    friend traced operator-(traced a) { return of(tracing::apply(negate, a.v)); }
    traced& operator+=(traced b) { return *this = *this + b; }
    traced& operator-=(traced b) { return *this = *this - b; }
    traced& operator*=(traced b) { return *this = *this * b; }

    friend mask operator==(traced a, traced b) { return compare(equal, a, b); }
    friend mask operator!=(traced a, traced b) { return compare(not_equal, a, b); }
    friend mask operator<(traced a, traced b) { return compare(less, a, b); }
    friend mask operator<=(traced a, traced b) { return compare(less_equal, a, b); }
    friend mask operator>(traced a, traced b) { return b < a; }
    friend mask operator>=(traced a, traced b) { return b <= a; }

private:
    [[nodiscard]] static mask compare(codegen::opcode op, traced a, traced b) {
        return mask::of(tracing::apply(op, a.v, b.v));
    }
};

template <class T>
struct lane_traits<traced<T>> {
    using scalar = T;
    using element = T;
    using real = traced<T>;
    static constexpr int width = traced_width;
    static constexpr bool is_complex = false;

    template <class U>
    using with = traced<U>;

    static real load(const void* from) { return real::of(*static_cast<const codegen::id*>(from)); }
    static void store(void* to, real x) { *static_cast<codegen::id*>(to) = x.v; }
};

/// Whether this is a trace in which a kernel may leave out a repair. The kernel must then doubt the lanes that need the
/// repair, by asking `any` or `all`.
template <class V>
REAM_INLINE bool skips_repairs() {
    if constexpr (is_traced<V>) return !tracing::program().takes_every_branch;
    return false;
}

template <plain T>
struct lane_for<T, traced_width> {
    using type = traced<T>;
};

template <class T>
traced<T> select(traced<bool> m, traced<T> a, std::type_identity_t<traced<T>> b) requires(!std::is_same_v<T, bool>) {
    return traced<T>::of(tracing::apply(codegen::opcode::select, m.v, a.v, b.v));
}

template <class U, class T>
traced<U> convert(traced<T> x) {
    if constexpr (std::is_same_v<U, bool> == std::is_same_v<T, bool>) {
        return traced<U>::of(x.v);
    } else if constexpr (std::is_same_v<U, bool>) {
        return x != traced<T>(0);
    } else {
        return select(x, traced<U>(1), traced<U>(0));
    }
}

template <plain_real T>
traced<T> multiply_add(traced<T> a, traced<T> b, traced<T> c) {
    return traced<T>::of(tracing::apply(codegen::opcode::multiply_add, a.v, b.v, c.v));
}

template <plain_real T>
traced<T> rounded_product(traced<T> a, traced<T> b) {
    return traced<T>::of(tracing::rounded_product(a.v, b.v));
}

template <plain_real T>
traced<T> loose_quotient(traced<T> a, traced<T> b) {
    return traced<T>::of(tracing::loose_quotient(a.v, b.v));
}

template <plain_real T>
traced<T> cleared(traced<bool> m, traced<T> x) {
    return traced<T>::of(tracing::cleared(m.v, x.v));
}

template <plain_real T>
complex<traced<T>> cleared(traced<bool> m, complex<traced<T>> z) {
    return {cleared(m, z.re), cleared(m, z.im)};
}

#define REAM_TRACED(kind, name)                                                      \
    template <plain_real T, class... Others>                                         \
    traced<T> name(traced<T> x, Others... others) {                                  \
        return traced<T>::of(tracing::apply(codegen::kind::name, x.v, others.v...)); \
    }

REAM_TRACED(opcode, abs)
REAM_TRACED(opcode, sqrt)
REAM_TRACED(opcode, binade)
REAM_TRACED(opcode, copy_sign)
#define REAM_TRACED_FUNCTION(name) REAM_TRACED(function, name)
REAM_LIBRARY_FUNCTIONS(REAM_TRACED_FUNCTION)

#undef REAM_TRACED_FUNCTION
#undef REAM_TRACED

}  // namespace ream::inline REAM_TARGET::detail::lanes
