// Lanes that compute nothing, and record what is done to them in an item program.
#pragma once

#include <type_traits>

#include "../codegen/builder.hpp"
#include "complex.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Out of line, so that a traced kernel compiles to little more than a list of calls.
struct tracing {
    using id = codegen::id;

    [[nodiscard]] static codegen::builder& program() noexcept { return *codegen::builder::active(); }
    [[nodiscard, gnu::noinline]] static id constant(double x) { return program().constant(x); }
    [[nodiscard, gnu::noinline]] static id apply(codegen::opcode op, id a, id b = 0, id c = 0) {
        return program().apply(op, a, b, c);
    }
};

template <class T>
struct traced;

template <>
struct traced<bool> {
    using opcode = codegen::opcode;

    codegen::id v;

    traced() = default;
    explicit traced(bool x) : v(tracing::program().truth(x)) {}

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

    /// The program assumes that no lane asks for a repair, and doubts those that do.
    friend bool any(traced m) {
        tracing::program().assume(m.v, false);
        return false;
    }
    friend bool all(traced m) { return !any(!m); }
    friend bool may_need(traced m) { return !tracing::program().always(m.v, false); }
};

/// T is a real type, or an integer that a kernel counts in: one so small that a real number holds it.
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
    codegen::builder& program = tracing::program();
    return traced<T>::of(program.product(a.v, b.v, program.rules == codegen::strictness::derivative));
}

template <plain_real T>
traced<T> loose_quotient(traced<T> a, traced<T> b) {
    return traced<T>::of(tracing::program().quotient(a.v, b.v, true));
}

template <plain_real T>
traced<T> cleared(traced<bool> m, traced<T> x) {
    return traced<T>::of(tracing::program().cleared(m.v, x.v));
}

template <plain_real T>
complex<traced<T>> cleared(traced<bool> m, complex<traced<T>> z) {
    return {cleared(m, z.re), cleared(m, z.im)};
}

#define REAM_TRACED_OPERATION(name)                                                    \
    template <plain_real T, class... Others>                                           \
    traced<T> name(traced<T> x, Others... others) {                                    \
        return traced<T>::of(tracing::apply(codegen::opcode::name, x.v, others.v...)); \
    }
#define REAM_TRACED_FUNCTION(name)                                                                          \
    template <plain_real T, class... Others>                                                                \
    traced<T> name(traced<T> x, Others... others) {                                                         \
        return traced<T>::of(tracing::program().apply(codegen::function::name, x.v, (others.v + ... + 0))); \
    }

REAM_TRACED_OPERATION(abs)
REAM_TRACED_OPERATION(sqrt)
REAM_TRACED_OPERATION(binade)
REAM_TRACED_OPERATION(copy_sign)
REAM_TRACED_FUNCTION(exp)
REAM_TRACED_FUNCTION(expm1)
REAM_TRACED_FUNCTION(log)
REAM_TRACED_FUNCTION(log1p)
REAM_TRACED_FUNCTION(sin)
REAM_TRACED_FUNCTION(cos)
REAM_TRACED_FUNCTION(tanh)
REAM_TRACED_FUNCTION(pow)
REAM_TRACED_FUNCTION(atan2)
REAM_TRACED_FUNCTION(hypot)

#undef REAM_TRACED_FUNCTION
#undef REAM_TRACED_OPERATION

}  // namespace ream::inline REAM_TARGET::detail::lanes
