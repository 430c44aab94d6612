// The adjoint of a function of a Hermitian matrix, Y = V f(w) Vᴴ:
// Ā = L(Ȳ), where L(E) = V (Γ ∘ (Vᴴ herm(E) V)) Vᴴ and Γ holds the divided differences of f (Daleckii and Krein 1965;
// Higham, "Functions of Matrices", 2008, chapter 3). Second and third derivatives use second and third divided
// differences. None of them differentiates V, so all are valid at equal eigenvalues.
#pragma once

#include <cstdint>
#include <limits>

#include "../../autodiff/hidden_failure.hpp"
#include "../matmul/adjoint.hpp"
#include "../mirror_lower/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A composite for the derivative of f at A along one to three directions. Its operands are the values in a
/// `hermitian_derivative`, then the directions.
template <class T>
struct hermitian_derivative_op : composite_op<T> {
    static constexpr const char* name = "hermitian_derivative";
    enum slot : int { a, v, w, gamma, curvature, first_direction };
    const char* caller;
    lanes::scalar_function function;
};

/// An alias of V whose adjoint throws. It stands for V in a second derivative with respect to the captures of a user's
/// f, because a third derivative would have to differentiate V.
template <class T>
struct last_basis_op : composite_op<T> {
    static constexpr const char* name = "last_basis";
    enum slot : int { a, v };
};

[[noreturn]] inline void refuse_third_in_captures() {
    fail<error>("grad",
                "funmh has no third derivative if f captures an argument; write it with sqrtmh, logmh, expmh or powmh");
}

[[nodiscard]] constexpr failure_label at_infinite_derivative(const char* caller) noexcept {
    return {caller, "has an eigenvalue at which the derivative is not finite"};
}

/// Builds the derivatives of f at A. Call it with one, two or three directions.
template <class T, class Space>
struct hermitian_derivative {
    using R = real_t<T>;
    using matrices = term<T, Space, true>;
    using fixed = term<T, Space, false>;

    const char* caller;
    lanes::scalar_function function;
    /// No gradient flows through v, w or the curvature f″(w). Through Γ, one flows only to the captures of a user's f.
    /// For a user's f, w is a variable, so that `thirds` can differentiate the curvature with respect to it.
    value a, v, w, gamma, curvature;

    [[nodiscard]] matrices operator()(std::span<const value> directions) const {
        return make_derivative_along<Space>(hermitian_derivative_op<T>{{}, caller, function},
                                            {along(directions), a, v, w, gamma, curvature}, directions);
    }

private:
    [[nodiscard]] value along(std::span<const value> directions) const {
        const failure_label label = at_infinite_derivative(caller);
        if (std::ssize(directions) == 1)
            return weigh_in_basis<T, Space>(label, lanes::weighing::hermitian, v, gamma, directions[0]);
        if (std::ssize(directions) > 3) {
            fail<error>("grad", caller,
                        " has derivatives up to the third; for more at distinct eigenvalues, write it with eigh");
        }
        const fixed basis(v), vh(to_value<Space>(conj_transpose(basis)));
        const auto turned = [&](std::int64_t k) {
            const fixed x = matmul(vh, fixed(directions[k]), basis);
            return std::ssize(directions) == 2 ? to_value<Space>(x) : to_value<Space>(0.5 * (x + conj_transpose(x)));
        };
        const result_type type = directions[0].type();
        const fixed m(std::ssize(directions) == 2
                          ? make_matrix_node<Space, false>(weigh_pair_op<T>{{label}},
                                                           {turned(0), turned(1), w, gamma, curvature}, {type})
                          : make_matrix_node<Space, false>(
                                weigh_triple_op<T>{{label}},
                                {turned(0), turned(1), turned(2), w, gamma, curvature, thirds()}, {type}));
        return to_value<Space>(hermitian_product(matmul(basis, m), basis));
    }

    /// f‴(w).
    [[nodiscard]] value thirds() const {
        using kind = lanes::function_kind;
        if (function.kind == kind::exp || function.kind == kind::at_least) return curvature;
        if (function.kind == kind::given) {
            const seed ones{curvature, value_as<R, Space>(full<R>(curvature.shape(), 1)),
                            &cotangents_of<R, Space>::algebra};
            const value found = sweep_back({&ones, 1}, {&w, 1}).gradients.front();
            return found ? found : make_zeros(w.type());
        }
        const double p = function.kind == kind::sqrt ? 0.5 : function.kind == kind::inv_sqrt ? -0.5 : function.exponent;
        const double factor = function.kind == kind::log ? 2 : p * (p - 1) * (p - 2);
        if (factor == 0) return make_zeros(w.type());
        const R lowest = function.kind == kind::whole_power ? -std::numeric_limits<R>::infinity() : 0;
        return to_value<Space>(factor * pow(maximum(untracked<R, Space>(w), lowest), p - 3));
    }
};

template <class T, class Space>
struct rule<hermitian_function_op<T>, Space> {
    using op = hermitian_function_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        using R = real_t<T>;
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        const value &a = step.input(op::a), &v = step.input(op::v), &w = step.input(op::w);
        const value gamma =
            make_matrix_node<Space, false>(divided_differences_op<R>{{}, options.function}, {w, step.input(op::values)},
                                           {result<R>(a.shape()), result<R>(w.shape())});
        const value curvature = gamma.sibling(divided_differences_op<R>::curvature);
        const hermitian_derivative<T, Space> derivative{options.caller,       options.function, a, v, w,
                                                        make_constant(gamma), curvature};
        b.add(op::a, derivative({step.cotangents.data(), 1}));
    }
};

// tr(Z Dᵏf(E₁, …, Eₖ)) is symmetric in the cotangent Z and all the directions E. So the cotangent of A is the next
// derivative, with Z as one more direction. The cotangent of a direction is the same derivative, with Z in its place.
template <class T, class Space>
struct rule<hermitian_derivative_op<T>, Space> {
    using op = hermitian_derivative_op<T>;
    using matrices = term<T, Space, true>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        const hermitian_derivative<T, Space> f{options.caller,           options.function,  step.input(op::a),
                                               step.input(op::v),        step.input(op::w), step.input(op::gamma),
                                               step.input(op::curvature)};
        const auto given = differentiated_inputs(step.n);
        const pooled_vector<value> directions(given.begin() + op::first_direction, given.end());
        const value& weights = directions.size() == 1 ? f.gamma : f.curvature;
        for (int k = 0; k < std::ssize(directions); ++k) {
            if (!b.wants(op::first_direction + k)) continue;
            const auto in_its_place = [&](const matrices& z) {
                pooled_vector<value> others = directions;
                others.data()[k] = to_value<Space>(z);
                return f(others);
            };
            b.add(op::first_direction + k,
                  unless_dropped<T, Space>(step, op::first_direction + k, weights, in_its_place));
        }
        if (b.wants(op::gamma) && directions.size() > 1) refuse_third_in_captures();
        if (b.wants(op::gamma)) b.add(op::gamma, of_weights(f, matrices(directions[0]), b.cotangent()));
        if (!b.wants(op::a)) return;
        pooled_vector<value> more = directions;
        more.push_back(step.cotangents[0]);
        b.add(op::a, f(more));
    }

    /// The cotangent of Γ, for the first derivative along e, whose own cotangent is z.
    static auto of_weights(const hermitian_derivative<T, Space>& f, const matrices& e, const matrices& z) {
        const matrices v(make_composite_node<Space, true>(last_basis_op<T>{}, {f.v}, {f.a}));
        const auto turned = [&](const matrices& x) {
            return matrices(to_value<Space>(hermitian_part(matmul(conj_transpose(v), x, v))));
        };
        return real(zero_guard(zero_guard(transpose(turned(e)) * turned(z), z), e));
    }
};

template <class T, class Space>
struct rule<last_basis_op<T>, Space> {
    static void apply(backward_step& /*step*/) { refuse_third_in_captures(); }
};

}  // namespace ream::inline REAM_TARGET::detail
