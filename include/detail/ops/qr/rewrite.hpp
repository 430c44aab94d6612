// Takes R from a reduced QR factorisation of the same matrix if the graph has one, as the graph of a gradient does.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<qr_op<T>, Space> {
    using op = qr_op<T>;

    static bool is_served_by(const node& n, const node& other) {
        const qr_options& own = n.parameters<op>().options;
        const op* found = other.as<op>();
        return own.form == qr_form::r_only && found != nullptr && found->options.form == qr_form::reduced &&
               found->options.signs == own.signs && found->options.pivots == own.pivots;
    }

    static replacement finish_from(const node& n, std::span<const value> /*inputs*/, const value& other) {
        return only_result(n, op::r, other.sibling(op::r), status_value(other));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
