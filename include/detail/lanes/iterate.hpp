// `iterate`: a loop in a kernel that goes on while any lane needs it. When the kernel is traced, it becomes a loop of
// the item program.
#pragma once

#include <initializer_list>

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Calls f with each traced lane of some matrices.
template <class Function>
void for_each_traced(std::initializer_list<matrix<traced<float>>> parts, const Function& f) {
    for (const auto& a : parts) {
        for (index i = 0; i < a.rows * a.cols; ++i) f(*reinterpret_cast<codegen::id*>(a.at(i / a.cols, i % a.cols)));
    }
}

/// The real (0) or imaginary (1) parts of a traced matrix of any type. A real matrix gives no rows for part 1.
template <class V>
matrix<traced<float>> parts_of_entries(matrix<V> a, int part) {
    const bool exists = part == 0 || is_complex_lane<V>;
    return {a.data + (exists ? part * sizeof(codegen::id) : 0), exists ? a.rows : 0, a.cols, a.row_stride,
            a.col_stride};
}

/// Records `step` as the body of a loop in the item program, and returns the lanes that are left unfinished. The usual
/// program doubts those lanes instead, and returns none.
template <class Step>
traced<bool> trace_iteration(int most_steps, std::initializer_list<matrix<traced<float>>> changed, const Step& step) {
    codegen::builder& program = tracing::program();
    // A program that can neither doubt nor take every branch must call the kernel, so tracing stops here.
    program.met_branch = program.met_branch || !(program.speculates || program.takes_every_branch);
    if (program.met_branch) return traced<bool>(false);
    const std::int64_t unfinished = program.new_variable(program.constant(0));
    const auto with_variables = [&](const auto& f) {
        std::int64_t next = unfinished;
        for_each_traced(changed, [&](codegen::id& x) { f(++next, x); });
    };
    const auto get = [&](std::int64_t variable, codegen::id& x) { x = program.get(variable); };
    for_each_traced(changed, [&](codegen::id x) { (void)program.new_variable(x); });
    program.begin_loop(most_steps);
    with_variables(get);
    const traced<bool> active = step();
    with_variables([&](std::int64_t variable, codegen::id x) { program.set(variable, x); });
    program.set(unfinished, convert<float>(active).v);
    program.append({.op = codegen::opcode::ask, .a = active.v});
    program.end_loop();
    with_variables(get);
    const traced<bool> left = convert<bool>(traced<float>::of(program.get(unfinished)));
    return any(left) ? left : traced<bool>(false);
}

/// A local variable as a 1 x 1 matrix, so that it can be listed for `iterate`.
template <class V>
REAM_INLINE matrix<V> as_matrix(V& x) {
    return {reinterpret_cast<char*>(&x), 1, 1, 0, 0};
}

/// Repeats `step`, which returns the lanes that need another step. Returns the lanes that still do after `most_steps`.
/// `step` must change only the matrices in `changed`, and nothing at all in a lane that has finished.
template <class Step, class... Vs>
REAM_INLINE auto iterate(int most_steps, Step step, [[maybe_unused]] matrix<Vs>... changed) {
    using mask = decltype(step());
    if constexpr (is_traced<mask>) {
        return trace_iteration(most_steps, {parts_of_entries(changed, 0)..., parts_of_entries(changed, 1)...}, step);
    } else {
        mask active(true);
        for (int done = 0; done < most_steps && any(active); ++done) active = step();
        return active;
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
