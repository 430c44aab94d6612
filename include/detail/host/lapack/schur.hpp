// Large Schur forms, on gees.
#pragma once

#include "../../ops/sylvester.hpp"
#include "fortran.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(gees, sgees, dgees, cgees, zgees)
}

template <class T>
struct library<schur_op<T>> {
    using V = lanes::lane<T, 1>;
    using R = real_t<T>;
    static constexpr const char* routine = "gees";

    static bool accepts(const schur_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return m[0].rows >= 48 && lapack::fits(m[0]);
    }

    static int run(const schur_op<T>& /*op*/, const lanes::frame<V>& m) {
        const lanes::schur_reduction<V> form{m[1], m[2]};
        if (!lanes::all_finite(m[0])) return lanes::finish_schur_form(form, status_not_finite);
        const lapack::dense<T> a(0, m[0]), vectors(1, m[0].rows, m[0].rows);
        const int n = a.rows;
        R* reals = lapack::workspace<R>(2, 2 * std::int64_t{n});
        int unconverged = 0, selected = 0;
        // Without sorting, gees reads neither the selector nor its logical workspace.
        void* const unread = nullptr;
        const auto gees = [&](T* work, int size) {
            if constexpr (is_complex<T>) {
                lapack::gees<T>('V', 'N', unread, n, a.data, n, &selected, m[3].data, vectors.data, n, work, size,
                                reals, unread, &unconverged);
            } else {
                lapack::gees<T>('V', 'N', unread, n, a.data, n, &selected, reals, reals + n, vectors.data, n, work,
                                size, unread, &unconverged);
            }
        };
        T best_size{};
        gees(&best_size, -1);
        const int size = std::max(static_cast<int>(std::real(best_size)), 3 * n);
        gees(lapack::workspace<T>(3, size), size);
        lapack::dense<T>::copy(a.view(), form.h);
        lapack::dense<T>::copy(vectors.view(), form.z);
        return lanes::finish_schur_form(form, unconverged != 0 ? status_not_converged : 0);
    }
};

}  // namespace ream::detail::host

#endif
