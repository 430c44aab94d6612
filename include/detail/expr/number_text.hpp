// Numbers as NumPy prints them: alone, or as the aligned cells of an array.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <complex>
#include <limits>
#include <string>
#include <vector>

#include "../base/element.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The size from which a number is printed with an exponent: 1e6 for float, and `for_double` for double. Above it,
/// neighbouring values of T are too far apart for plain digits.
template <class T>
[[nodiscard]] constexpr T plain_digits_limit(double for_double) noexcept {
    return static_cast<T>(sizeof(T) == 4 ? 1e6 : for_double);
}

/// The text of one finite number, in three parts.
struct decimal_text {
    std::string whole, fraction, exponent;

    /// `digits` is the number of digits after the point. If it is left out, x gets the fewest that read back as x.
    template <class T, class... Digits>
    decimal_text(T x, bool scientific, Digits... digits) {
        char text[400];
        const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
        char* const end = std::to_chars(text, text + sizeof text, x, format, digits...).ptr;
        char *const e = std::find(text, end, 'e'), *const point = std::find(text, e, '.');
        whole.assign(text, point);
        if (point != e) fraction.assign(point + 1, e);
        exponent.assign(e, end);
    }

    /// The shortest text of x that has at most `precision` digits after the point.
    template <class T>
    [[nodiscard]] static decimal_text within(T x, bool scientific, int precision) {
        decimal_text shortest(x, scientific);
        if (std::ssize(shortest.fraction) <= precision) return shortest;
        decimal_text rounded(x, scientific, precision);
        rounded.fraction.erase(rounded.fraction.find_last_not_of('0') + 1);
        return rounded;
    }
};

template <class T>
[[nodiscard]] std::string non_finite_text(T x) {
    return std::isnan(x) ? "nan" : x < 0 ? "-inf" : "inf";
}

[[nodiscard]] inline std::string with_sign(const std::string& number) {
    return number.starts_with('-') ? number : '+' + number;
}

/// Pads all the cells on the left to one width.
inline void align_right(std::vector<std::string>& cells, std::size_t width = 0) {
    for (const std::string& cell : cells) width = std::max(width, cell.size());
    for (std::string& cell : cells) cell.insert(0, width - cell.size(), ' ');
}

template <class T>
[[nodiscard]] bool needs_exponents(const std::vector<T>& values) {
    T least = std::numeric_limits<T>::infinity(), most = 0;
    for (const T x : values) {
        if (!std::isfinite(x) || x == 0) continue;
        least = std::min(least, std::abs(x));
        most = std::max(most, std::abs(x));
    }
    return most >= plain_digits_limit<T>(1e8) || least < static_cast<T>(1e-4) || most / least > 1000;
}

template <class T>
[[nodiscard]] std::vector<std::string> real_cells(const std::vector<T>& values, int precision, bool signs) {
    const bool scientific = needs_exponents(values);
    std::size_t fraction_width = 0, exponent_width = 0;
    for (const T x : values) {
        if (!std::isfinite(x)) continue;
        const auto number = decimal_text::within(x, scientific, precision);
        fraction_width = std::max(fraction_width, number.fraction.size());
        exponent_width = std::max(exponent_width, number.exponent.size());
    }
    const auto cell_of = [&](T x) {
        if (!std::isfinite(x)) return non_finite_text(x);
        auto number = decimal_text::within(x, scientific, precision);
        if (scientific && number.fraction.size() < fraction_width) {
            number = decimal_text(x, true, static_cast<int>(fraction_width));
        }
        number.fraction.resize(fraction_width, ' ');
        if (scientific)
            number.exponent.insert(2, exponent_width - std::min(exponent_width, number.exponent.size()), '0');
        return number.whole + '.' + number.fraction + number.exponent;
    };
    std::vector<std::string> cells;
    cells.reserve(values.size());
    for (const T x : values) cells.push_back(signs ? with_sign(cell_of(x)) : cell_of(x));
    align_right(cells);
    return cells;
}

/// The text of each value. All have one width, and their decimal points line up.
template <class T>
[[nodiscard]] std::vector<std::string> cells_of(const std::vector<T>& values, int precision) {
    std::vector<std::string> cells;
    if constexpr (is_real<T>) {
        cells = real_cells(values, precision, false);
    } else if constexpr (is_complex<T>) {
        std::vector<real_t<T>> real_parts, imaginary_parts;
        for (const T& z : values) {
            real_parts.push_back(z.real());
            imaginary_parts.push_back(z.imag());
        }
        cells = real_cells(real_parts, precision, false);
        auto rest = real_cells(imaginary_parts, precision, true);
        for (std::size_t i = 0; i < cells.size(); ++i)
            cells[i] += rest[i].insert(rest[i].find_last_not_of(' ') + 1, "j");
    } else if constexpr (std::is_same_v<T, bool>) {
        for (const bool x : values) cells.emplace_back(x ? " True" : "False");
    } else {
        for (const T x : values) cells.push_back(std::to_string(+x));
        align_right(cells);
    }
    return cells;
}

/// The text of a lone number, with all the digits that tell x from its neighbours. A whole number ends in `point`.
template <class T>
[[nodiscard]] std::string lone_number_text(T x, const char* point = ".0") {
    if constexpr (is_real<T>) {
        if (!std::isfinite(x)) return non_finite_text(x);
        const bool scientific = x != 0 && (std::abs(x) < 1e-4 || std::abs(x) >= plain_digits_limit<T>(1e16));
        const decimal_text number(x, scientific);
        return number.whole +
               (!number.fraction.empty() ? '.' + number.fraction
                : scientific             ? ""
                                         : point) +
               number.exponent;
    } else if constexpr (is_complex<T>) {
        std::string imaginary = lone_number_text(x.imag(), "") + 'j';
        if (x.real() == 0 && !std::signbit(x.real())) return imaginary;
        return '(' + lone_number_text(x.real(), "") + with_sign(imaginary) + ')';
    } else if constexpr (std::is_same_v<T, bool>) {
        return x ? "True" : "False";
    } else {
        return std::to_string(+x);
    }
}

}  // namespace ream::inline REAM_TARGET::detail
