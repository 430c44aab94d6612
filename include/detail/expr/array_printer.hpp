// Prints values as NumPy does: nested lists of aligned numbers, with the middle of a large array left out.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "../base/traps.hpp"
#include "../../ream/core/array.hpp"
#include "number_text.hpp"

namespace ream {

/// The defaults are NumPy's.
struct print_options {
    /// The most digits after the point.
    int precision = 8;
    /// With more elements than this, only the edges of each axis are shown.
    std::int64_t threshold = 1000;
    std::int64_t edge_items = 3;
    std::int64_t line_width = 75;
};

inline namespace REAM_TARGET {
namespace detail {

template <class T>
class array_printer {
public:
    array_printer(const tensor& layout, const shape& s, const print_options& options)
        : layout_(layout), shape_(s), options_(options) {}

    [[nodiscard]] std::string text() {
        if (shape_.size() == 0) return "[]";
        const masked_traps masked;
        std::vector<T> shown;
        gather(layout_.data(), shape_.rank() - 1, shown);
        if (shape_.rank() == 0) return lone_number_text<T>(shown[0]);
        cells_ = cells_of(shown, options_.precision);
        write(shape_.rank() - 1);
        return text_;
    }

private:
    static constexpr std::int64_t gap = -1;

    [[nodiscard]] std::vector<std::int64_t> positions(int axis) const {
        const std::int64_t length = layout_.extent[axis], edge = options_.edge_items;
        std::vector<std::int64_t> shown;
        for (std::int64_t i = 0; i < length; ++i) {
            if (i == edge && length - edge > edge && shape_.size() > options_.threshold) {
                shown.push_back(gap);
                i = length - edge;
            }
            shown.push_back(i);
        }
        return shown;
    }

    void gather(const char* data, int axis, std::vector<T>& shown) const {
        if (axis < 0) return shown.push_back(*reinterpret_cast<const T*>(data));
        for (const std::int64_t i : positions(axis)) {
            if (i != gap) gather(data + i * layout_.stride[axis], axis - 1, shown);
        }
    }

    void write(int axis) {
        const auto indent = static_cast<std::size_t>(shape_.rank() - axis);
        text_ += '[';
        for (const std::int64_t i : positions(axis)) {
            if (axis == 0) {
                write_cell(i == gap ? "..." : cells_[next_cell_++], i == 0);
                continue;
            }
            if (i != 0) break_line(static_cast<std::size_t>(axis), indent);
            if (i == gap) {
                text_ += "...";
            } else {
                write(axis - 1);
            }
        }
        text_ += ']';
    }

    void write_cell(const std::string& cell, bool first) {
        // Room is kept for a closing bracket of every axis.
        const auto end = static_cast<std::int64_t>(text_.size() - line_start_ + 1 + cell.size()) + shape_.rank();
        if (!first && end > options_.line_width) {
            text_.erase(text_.find_last_not_of(' ') + 1);
            break_line(1, static_cast<std::size_t>(shape_.rank()));
        } else if (!first) {
            text_ += ' ';
        }
        text_ += cell;
    }

    void break_line(std::size_t count, std::size_t indent) {
        line_start_ = text_.append(count, '\n').size();
        text_.append(indent, ' ');
    }

    const tensor& layout_;
    shape shape_;
    print_options options_;
    std::vector<std::string> cells_;
    std::string text_;
    std::size_t next_cell_ = 0, line_start_ = 0;
};

}  // namespace detail

/// The text that NumPy's `print` gives. An expression is evaluated; an array or a view is read only where it is shown.
template <matrix_expression X>
[[nodiscard]] std::string to_string(const X& x, const print_options& options = {}) {
    using T = typename X::value_type;
    static_assert(std::is_same_v<detail::space_of<X>, host_space>,
                  "ream: the host cannot read device memory; use to_host");
    if (options.precision < 0 || options.precision > 64 || options.edge_items < 1) {
        detail::fail("to_string", "precision must be from 0 to 64, and edge_items positive");
    }
    if constexpr (requires { x.layout(); }) {
        return detail::array_printer<T>(x.layout(), x.shape(), options).text();
    } else if constexpr (requires { x.data(); }) {
        return to_string(view<const T>(x.data(), x.shape()), options);
    } else {
        return to_string(array<T>(x), options);
    }
}

template <class Traits, matrix_expression X>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& x) {
    return out << ream::to_string(x);
}

}  // namespace REAM_TARGET
}  // namespace ream
