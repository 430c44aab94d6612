// Reads and writes the data of a .npy file, converting its element type and order. npy_header.hpp has the header.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "../base/shape.hpp"
#include "../base/traps.hpp"
#include "byte_sink.hpp"
#include "byte_source.hpp"
#include "element.hpp"
#include "npy_header.hpp"
#include "widen.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Gives the row-major position of each element, in the order of the file.
class npy_positions {
public:
    explicit npy_positions(const npy_header& header) {
        if (!header.fortran_order) {
            axes_[rank_++] = {header.extents.size(), 1};
            return;
        }
        auto stride = header.extents.size();
        for (const auto extent : header.extents) axes_[rank_++] = {extent, stride /= extent};
    }

    std::int64_t next() noexcept {
        const auto current = position_;
        for (std::size_t k = 0; k < rank_; ++k) {
            auto& [extent, stride, index] = axes_[k];
            position_ += stride;
            if (++index < extent) break;
            position_ -= extent * stride;
            index = 0;
        }
        return current;
    }

private:
    struct axis {
        std::int64_t extent = 0, stride = 0, index = 0;
    };

    std::array<axis, max_rank> axes_{};
    std::size_t rank_ = 0;
    std::int64_t position_ = 0;
};

template <class Wide>
[[noreturn]] void fail_to_fit(const origin& where, std::int64_t position, Wide value, stored_type type) {
    std::array<char, 32> digits{};
    std::to_chars(digits.data(), digits.data() + digits.size() - 1, value);
    where.fail("element ", position, " is ", digits.data(), ", which ", type, " cannot hold");
}

/// Converts a block at a time, so that memory beyond the result does not grow with the file.
template <class Wide, class T>
void convert_npy_data(const byte_source& source, const npy_header& header, T* out) {
    constexpr std::size_t block = 8192;
    const std::size_t parts = header.type.kind == 'c' ? 2 : 1, size = header.type.size;
    const auto total = static_cast<std::size_t>(header.extents.size());
    std::vector<Wide> wide(parts * (total < block ? total : block));
    npy_positions positions(header);
    const masked_traps masked;
    for (std::size_t done = 0; done < total; done += block) {
        const auto count = total - done < block ? total - done : block;
        const auto bytes = source.read(header.data_offset + done * size, count * size, "the data");
        widen(bytes.data(), size / parts, header.swapped, count * parts, wide.data());
        for (std::size_t i = 0; i < count; ++i) {
            const auto at = positions.next();
            // NumPy takes any non-zero byte as true.
            const Wide value = header.type.kind == 'b' ? static_cast<Wide>(wide[i] != 0) : wide[i * parts];
            if (!convert_element(value, out[at])) fail_to_fit(source.where(), at, value, element_type_of<T>);
            if constexpr (complex_element<T>) {
                if (parts == 2) out[at].imag(static_cast<element_part_t<T>>(wide[2 * i + 1]));
            }
        }
    }
}

/// Reads into `allocate(shape)`, which must return row-major memory. It is called only once the file is known to hold
/// that much data.
template <file_element T, std::invocable<const shape&> Allocate>
void read_npy(const byte_source& source, Allocate allocate) {
    const auto header = read_npy_header(source);
    const auto kind = header.type.kind;
    if (kind == 'c' && !complex_element<T>) {
        source.where().fail("'descr' is ", header.type, ", and ", element_type_of<T>,
                            " would lose the imaginary parts; load it as std::complex");
    }
    T* const out = allocate(header.extents);
    const auto count = static_cast<std::size_t>(header.extents.size());
    if (count == 0) return;
    if (header.type == element_type_of<T> && kind != 'b' && !header.swapped && !header.fortran_order) {
        source.read_into(out, header.data_offset, count * sizeof(T), "the data");
    } else if (kind == 'f' || kind == 'c') {
        convert_npy_data<double>(source, header, out);
    } else if (kind == 'i') {
        convert_npy_data<std::int64_t>(source, header, out);
    } else {
        convert_npy_data<std::uint64_t>(source, header, out);
    }
}

/// The bytes of a .npy file in two pieces. `data` borrows the array.
struct npy_image {
    std::string header;
    std::string_view data;

    template <file_element T>
    npy_image(const T* row_major, const shape& extents)
        : header(npy_header_bytes(element_type_of<T>, extents)),
          data(reinterpret_cast<const char*>(row_major), static_cast<std::size_t>(extents.size()) * sizeof(T)) {}
};

template <file_element T>
void write_npy(byte_sink auto& sink, const T* row_major, const shape& extents) {
    const npy_image image(row_major, extents);
    sink.write(image.header);
    sink.write(image.data);
}

}  // namespace ream::inline REAM_TARGET::detail
