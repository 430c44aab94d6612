// Parses numbers in the forms that CSV files hold, with a given decimal mark and independently of the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "element.hpp"

namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

[[nodiscard]] constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (lower(a[i]) != lower(b[i])) return false;
    }
    return true;
}

/// A number, respelt in the form that std::from_chars takes. Reusing one object for many cells reuses its memory.
class decimal_number {
public:
    /// False if `text` is no number with these marks. `thousands` may be '\0'.
    [[nodiscard]] bool parse(std::string_view text, char decimal, char thousands) {
        plain_.clear();
        copy_sign(text);
        if (text.empty()) return false;
        if (!is_digit(text[0]) && text[0] != decimal) return parse_word(text);

        auto digits = copy_digits(text);
        for (const bool may_group = digits >= 1 && digits <= 3; may_group && skip_group_mark(text, thousands);) {
            if (copy_digits(text) != 3) return false;
        }
        if (skip(text, {&decimal, 1})) {
            plain_ += '.';
            digits += copy_digits(text);
        }
        return digits > 0 && (text.empty() || (text[0] == '#' ? parse_old_windows_word(text) : parse_exponent(text)));
    }

    /// Stores the number last parsed, correctly rounded. False if `T` cannot hold it.
    template <file_element T>
    [[nodiscard]] bool store(T& result) const {
        if constexpr (std::integral<T>) {
            if (store_digits(result)) return true;
            const auto whole = as_whole_number();
            return whole && whole->store_digits(result);
        } else {
            element_part_t<T> real = 0;
            if (!read_all(real)) {
                if (!is_below_one()) return false;
                if (plain_[0] == '-') real = -real;
            }
            result = real;
            return true;
        }
    }

private:
    static constexpr std::string_view unicode_minus = "\xe2\x88\x92";

    static bool skip(std::string_view& text, std::string_view prefix) {
        if (!text.starts_with(prefix)) return false;
        text.remove_prefix(prefix.size());
        return true;
    }

    /// No-break spaces have no other meaning inside a number, so they need no option.
    static bool skip_group_mark(std::string_view& text, char thousands) {
        return (thousands != '\0' && skip(text, {&thousands, 1})) || skip(text, "\xc2\xa0") ||
               skip(text, "\xe2\x80\xaf");
    }

    void copy_sign(std::string_view& text) {
        if (skip(text, "-") || skip(text, unicode_minus)) {
            plain_ += '-';
        } else {
            skip(text, "+");
        }
    }

    std::size_t copy_digits(std::string_view& text) {
        std::size_t count = 0;
        while (count < text.size() && is_digit(text[count])) ++count;
        plain_.append(text.data(), count);
        text.remove_prefix(count);
        return count;
    }

    /// C lets printf tag a NaN, as in the -nan(ind) and nan(snan) of Windows.
    static bool is_tagged_nan(std::string_view word) {
        if (!equal_ignoring_case(word.substr(0, 4), "nan(") || !word.ends_with(')')) return false;
        const auto tag = word.substr(4, word.size() - 5);
        return equal_ignoring_case(tag, "ind") || equal_ignoring_case(tag, "snan") || tag.empty() || is_digit(tag[0]);
    }

    /// Older Windows programs print 1.#INF and -1.#IND, padded like any number: 1.#QNAN0e+000.
    bool parse_old_windows_word(std::string_view text) {
        if (plain_ != "1." && plain_ != "-1.") return false;
        const bool infinite = skip(text, "#INF");
        if (!infinite && !skip(text, "#IND") && !skip(text, "#QNAN") && !skip(text, "#SNAN")) return false;
        plain_.resize(plain_.size() - 2);
        plain_ += infinite ? "inf" : "nan";
        return text.find_first_not_of("0eE+") == std::string_view::npos;
    }

    bool parse_word(std::string_view word) {
        const auto is = [&](std::string_view known) { return equal_ignoring_case(word, known); };
        if (is("inf") || is("infinity") || is("nan")) {
            plain_ += word;
        } else if (is_tagged_nan(word)) {
            plain_ += "nan";
        } else if (plain_.empty() && (is("true") || is("false"))) {
            plain_ = is("true") ? "1" : "0";
        } else {
            return false;
        }
        return true;
    }

    bool parse_exponent(std::string_view text) {
        // Fortran writes 1.5D+03. Without the sign, 1D3 is more likely a label.
        const bool fortran = text.size() > 1 && (text[0] == 'D' || text[0] == 'd') && !is_digit(text[1]);
        if (text[0] != 'e' && text[0] != 'E' && !fortran) return false;
        text.remove_prefix(1);
        plain_ += 'e';
        copy_sign(text);
        return copy_digits(text) > 0 && text.empty();
    }

    template <class Number>
    bool read_all(Number& value) const {
        const char* const last = plain_.data() + plain_.size();
        const auto [end, status] = std::from_chars(plain_.data(), last, value);
        return status == std::errc{} && end == last;
    }

    template <std::integral T>
    bool store_digits(T& result) const {
        if (std::int64_t whole = 0; read_all(whole)) return convert_element(whole, result);
        if (std::uint64_t whole = 0; read_all(whole)) return convert_element(whole, result);
        return false;
    }

    /// The same number as bare digits, if it is whole and not far too large. Going through a double would round it from
    /// 2^53 on.
    [[nodiscard]] std::optional<decimal_number> as_whole_number() const {
        const auto mantissa = std::string_view(plain_).substr(0, plain_.find('e'));
        if (mantissa.find_first_not_of("-.0123456789") != std::string_view::npos) return std::nullopt;
        decimal_number whole;
        const auto first = mantissa.find_first_of("123456789"), last = mantissa.find_last_of("123456789");
        if (first == std::string_view::npos) {
            whole.plain_ = "0";
            return whole;
        }
        const auto written_exponent = exponent();
        if (!written_exponent) return std::nullopt;
        const auto point = std::min(mantissa.find('.'), mantissa.size());
        const auto zeros = static_cast<std::int64_t>(point) - static_cast<std::int64_t>(last) - (last < point ? 1 : 0) +
                           *written_exponent;
        if (zeros < 0 || zeros > 20) return std::nullopt;
        if (mantissa[0] == '-') whole.plain_ += '-';
        for (auto i = first; i <= last; ++i) {
            if (i != point) whole.plain_ += mantissa[i];
        }
        whole.plain_.append(static_cast<std::size_t>(zeros), '0');
        return whole;
    }

    /// 0 if none was written, and nothing if it is beyond 32 bits.
    [[nodiscard]] std::optional<std::int32_t> exponent() const {
        const auto e = plain_.find('e');
        std::int32_t value = 0;
        if (e == std::string::npos) return value;
        const auto read = std::from_chars(plain_.data() + e + 1, plain_.data() + plain_.size(), value);
        return read.ec == std::errc{} ? std::optional(value) : std::nullopt;
    }

    /// std::from_chars reports underflow and overflow alike. This tells them apart, because only overflow is an error.
    [[nodiscard]] bool is_below_one() const {
        const auto written_exponent = exponent();
        if (!written_exponent) return plain_[plain_.find('e') + 1] == '-';
        const auto point = plain_.find_first_of(".e");
        const auto units = static_cast<std::int64_t>(point == std::string::npos ? plain_.size() : point);
        return units - static_cast<std::int64_t>(plain_.find_first_of("123456789")) + *written_exponent <= 0;
    }

    std::string plain_;
};

}  // namespace ream::inline REAM_TARGET::detail
