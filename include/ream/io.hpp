// Arrays from and to files: NumPy's .npy, and CSV. Failures throw io_error.
#pragma once

#include <optional>
#include <utility>

#include "../detail/io/atomic_file.hpp"
#include "../detail/io/byte_source.hpp"
#include "../detail/io/csv.hpp"
#include "../detail/io/csv_options.hpp"
#include "../detail/io/file_path.hpp"
#include "../detail/io/npy.hpp"
#include "core.hpp"

namespace ream {

/// Reads a .npy file of any numeric type, byte order and memory order.
/// Refuses complex data for a real `T`, and a value that an integer `T` cannot hold exactly.
template <detail::file_element T>
[[nodiscard]] array<T> load_npy(const detail::file_path& path) {
    std::optional<array<T>> result;
    detail::read_npy<T>(detail::byte_source::open("load_npy", path),
                        [&](const shape& extents) { return result.emplace(extents).data(); });
    return std::move(*result);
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
template <detail::file_element T>
[[nodiscard]] array<T> load_csv(const detail::file_path& path, const csv_options& options = {}) {
    std::optional<array<T>> result;
    detail::read_csv<T>(detail::byte_source::open("load_csv", path), options,
                        [&](const shape& extents) { return result.emplace(extents).data(); });
    return std::move(*result);
}

}  // namespace ream
