// Lays out an array as nested lists of aligned numbers, with the middle of a large one left out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "../../ream/core/print_options.hpp"
#include "../base/traps.hpp"
#include "../graph/strided_layout.hpp"
#include "number_text.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
class array_printer {
public:
    array_printer(const strided_layout& layout, const shape& s, const print_options& options)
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
    /// In a list of positions, stands for those that are left out and shown as "...".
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

    const strided_layout& layout_;
    shape shape_;
    print_options options_;
    std::vector<std::string> cells_;
    std::string text_;
    std::size_t next_cell_ = 0, line_start_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
