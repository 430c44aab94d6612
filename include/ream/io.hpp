// Arrays from and to files: NumPy's .npy, and CSV. Failures throw io_error.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "../detail/expr/shared_view.hpp"
#include "../detail/io/atomic_file.hpp"
#include "../detail/io/byte_source.hpp"
#include "../detail/io/csv.hpp"
#include "../detail/io/file_mapping.hpp"
#include "../detail/io/file_path.hpp"
#include "../detail/io/npy.hpp"
#include "core.hpp"
#include "io/csv_options.hpp"
#include "io/csv_report.hpp"

namespace ream::inline REAM_TARGET {

/// Reads a .npy file of any numeric type, byte order and memory order.
/// Refuses complex data for a real `T`, and a value that an integer `T` cannot hold exactly.
template <detail::file_element T>
[[nodiscard]] array<T> load_npy(const detail::file_path& path) {
    std::optional<array<T>> result;
    detail::read_npy<T>(detail::byte_source::open("load_npy", path),
                        [&](const shape& extents) { return result.emplace(extents).data(); });
    return std::move(*result);
}

/// The file's own bytes, which must be of type T in this machine's byte order. It may be larger than memory.
template <detail::file_element T>
[[nodiscard]] shared_view<const T> map_npy(const detail::file_path& path) {
    static_assert(!std::is_same_v<T, bool>, "ream::map_npy: a file's bytes need not be valid bools; use load_npy");
    const detail::origin where{"map_npy", path.text()};
    const auto mapping = std::make_shared<const detail::file_mapping>(where);
    const auto header = detail::read_npy_header(detail::byte_source::borrowing(where, mapping->bytes()));
    if (header.type != detail::element_type_of<T>) {
        where.fail("the elements are ", header.type, ", not ", detail::element_type_of<T>,
                   "; map them as they are and use cast, or use load_npy");
    }
    if (header.swapped && sizeof(T) > 1) where.fail("the byte order is not this machine's; use load_npy");
    if (header.data_offset % alignof(T) != 0) where.fail("the data is not aligned; use load_npy");

    const auto* data = reinterpret_cast<const T*>(mapping->bytes().data() + header.data_offset);
    if (!header.fortran_order) return {{data, header.extents}, mapping};
    std::vector<std::int64_t> strides;
    std::int64_t stride = 1;
    for (const std::int64_t extent : header.extents) strides.push_back(std::exchange(stride, stride * extent));
    return {{data, header.extents, strides}, mapping};
}

/// Writes an array, view or expression. If the save fails, the file that was there stays whole.
template <class X>
void save_npy(const detail::file_path& path, const X& x) {
    const auto values = ream::eval(x);
    detail::atomic_file file("save_npy", path);
    detail::write_npy(file, values.data(), values.shape());
    file.commit();
}

/// Reads a table of numbers as rows × columns. Titles, the header and comments are passed over, and missing
/// values are NaN. Where the file could mean two things, the error names the line and the option that decides.
/// `options.report` receives what was taken for the header, the skipped lines, the delimiter and the decimal mark.
template <detail::file_element T>
[[nodiscard]] array<T> load_csv(const detail::file_path& path, const csv_options& options = {}) {
    std::optional<array<T>> result;
    detail::read_csv<T>(detail::byte_source::open("load_csv", path), options,
                        [&](const shape& extents) { return result.emplace(extents).data(); });
    return std::move(*result);
}

}  // namespace ream::inline REAM_TARGET

#ifdef REAM_WITH_PREBUILT
REAM_PREBUILT_FILES(float)
REAM_PREBUILT_FILES(double)
#endif
