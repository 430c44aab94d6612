// Arrays from and to files: NumPy's .npy, and CSV. A path is any string or a `std::filesystem::path`, and may name a
// pipe unless the file is to be mapped. The element type `T` is `float`, `double`, `std::complex` of either, `bool` or
// an integer type. A file that cannot be read, understood or written throws `io_error`. The formats are in
// docs/files.md.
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

/// Reads a .npy file into an array of the file's shape, converting the elements to `T`.
///
/// The file may be of version 1.0, 2.0 or 3.0, of any numeric type but long double, in either byte order, and in C or
/// Fortran order.
/// @throws io_error Also if the data is complex and `T` is not, or if an integer `T` cannot hold a value exactly.
template <detail::file_element T>
[[nodiscard]] array<T> load_npy(const detail::file_path& path) {
    std::optional<array<T>> result;
    detail::read_npy<T>(detail::byte_source::open("load_npy", path),
                        [&](const shape& extents) { return result.emplace(extents).data(); });
    return std::move(*result);
}

/// Maps a .npy file into memory, as a read-only view of the file's own bytes. The file may be larger than memory.
///
/// The mapping lasts as long as the view, or any expression built from it. The file may be in C or Fortran order.
/// Shortening it while it is mapped ends the process with `SIGBUS`; `save_npy` to the same path is safe, because that
/// makes a new file.
/// @tparam T The file's element type, which cannot be `bool`. To convert the elements as they are read, use `cast`.
/// @throws io_error Also if the file is not a regular one, or its elements are not aligned, not of type `T` or not in
/// this machine's byte order.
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

/// Writes a host array, view or expression to a .npy file, in its own element type.
///
/// If the save fails, the file that was there stays whole. The name is used as given: no `.npy` is appended.
template <class X>
void save_npy(const detail::file_path& path, const X& x) {
    const auto values = ream::eval(x);
    detail::atomic_file file("save_npy", path);
    detail::write_npy(file, values.data(), values.shape());
    file.commit();
}

/// Reads a table of numbers from a CSV file, into an array of shape (rows, columns).
///
/// It works out the delimiter and the decimal mark, and passes over titles, the header and comments. Missing values
/// become NaN.
/// @throws io_error Also if `T` cannot hold a cell, or if the file could mean two things. The message then names the
/// line, and the option that decides.
/// @throws shape_error If an option is not valid.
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
