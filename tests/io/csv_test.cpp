// CSV as people save it: each form gives the clean file's values, or a message with the line and the cause.
#include "../../include/detail/io/csv.hpp"

#include <boost/test/unit_test.hpp>
#include <clocale>
#include <cmath>
#include <complex>
#include <limits>
#include <locale>
#include <random>
#include <sstream>

#include "support.hpp"

namespace csv_test {

namespace {

using namespace io_test;
using namespace std::string_literals;
using ream::csv_options;
using rows = std::vector<std::vector<double>>;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double gap = std::numeric_limits<double>::quiet_NaN();

rows clean() { return {{1.5, 2}, {-3, 40.25}}; }

template <class T = double>
loaded<T> load(std::string_view text, const csv_options& options = {}) {
    loaded<T> result;
    ream::detail::read_csv<T>(source_of(text), options, result.allocator());
    return result;
}

boost::test_tools::predicate_result reads_as(std::string_view text, const rows& expected,
                                             const csv_options& options = {}) {
    boost::test_tools::predicate_result result(false);
    result.message() << text << "\ngave ";
    try {
        const auto got = load(text, options);
        result = got.extents == ream::shape(expected.size(), expected[0].size());
        result.message() << got.extents;
        for (std::size_t i = 0; i < static_cast<std::size_t>(got.extents.size()) && result; ++i) {
            const double wanted = expected[i / expected[0].size()][i % expected[0].size()];
            result = got.data[i] == wanted || (std::isnan(got.data[i]) && std::isnan(wanted));
            result.message() << ' ' << got.data[i];
        }
    } catch (const ream::error& error) {
        result.message() << error.what();
    }
    return result;
}

template <class T = double>
auto refused(std::string_view text, std::string_view part, const csv_options& options = {}) {
    return fails_with(part, [&] { return load<T>(text, options); });
}

std::string report_of(std::string_view text, csv_options options = {}) {
    ream::csv_report report;
    options.report = &report;
    load(text, options);
    std::ostringstream out;
    out << report;
    return out.str();
}

std::string utf16(std::u16string_view text, bool big_endian) {
    std::string bytes;
    for (const auto unit : text) {
        for (const bool high : {big_endian, !big_endian}) bytes += static_cast<char>(high ? unit >> 8 : unit & 0xff);
    }
    return bytes;
}

/// Makes the comma the decimal mark of C++ streams, and of the C library where such a locale is installed.
class comma_locale {
public:
    comma_locale() : previous_(std::locale::global(std::locale(std::locale::classic(), new comma))) {
        for (const char* name : {"de_DE.UTF-8", "fr_FR.UTF-8"}) {
            if (std::setlocale(LC_NUMERIC, name) != nullptr) break;
        }
    }
    ~comma_locale() { std::locale::global(previous_); }

private:
    struct comma : std::numpunct<char> {
        [[nodiscard]] char do_decimal_point() const override { return ','; }
    };

    std::locale previous_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(csv_files)

BOOST_AUTO_TEST_CASE(a_mark_a_plus_and_a_subnormal_are_read_in_any_locale) {
    const auto text = "\xef\xbb\xbf"s + "1.5,+2\r\n1e-310,-inf";
    BOOST_TEST(reads_as(text, {{1.5, 2}, {1e-310, -inf}}));
    const comma_locale locale;
    BOOST_TEST(reads_as(text, {{1.5, 2}, {1e-310, -inf}}));
}

BOOST_AUTO_TEST_CASE(delimiters_quotes_and_line_ends_do_not_change_the_values) {
    for (const char* text :
         {"1.5,2\n-3,40.25\n", "1.5;2\r\n-3;40.25", "1.5\t2\r-3\t40.25\r", "1.5|2\r\r\n-3|40.25\r\r\n",
          "  1.5   2\n -3 \t40.25 \n", "1.5 , 2\n-3, 40.25\n", "1.5,2,\n-3,40.25,\n", "x,y\n1.5,2,\n-3,40.25,",
          "x,y,\n1.5,2\n-3,40.25,\n", "\"1.5\", \"2\"\n\"-3\",\" 40.25\"\n", "sep=:\n1.5:2\n-3:40.25",
          "1,5;2\n-3;40,25", "1,5\t2\n-3\t40,25", "1,5 2\n-3 40,25", "\"1,5\",2\n-3,\"40,25\"",
          ".15E1,2.\n−3,4.025D+01"}) {
        BOOST_TEST(reads_as(text, clean()));
    }
    BOOST_TEST(reads_as("1.5:2\n-3:40.25", clean(), {.delimiter = ':'}));
}

BOOST_AUTO_TEST_CASE(utf16_is_read_in_both_byte_orders_with_or_without_a_mark) {
    const std::u16string text = u"x\té😀\r\n1.5\t2\r\n-3\t40.25\r\n";
    for (const bool big_endian : {false, true}) {
        BOOST_TEST(reads_as(utf16(u"\ufeff" + text, big_endian), clean(), {.columns = {"x", "é😀"}}));
        BOOST_TEST(reads_as(utf16(text, big_endian), clean()));
    }
    BOOST_TEST(refused(utf16(text, false) + "1", "odd number of bytes"));
}

BOOST_AUTO_TEST_CASE(titles_headers_comments_and_blank_lines_are_passed_over) {
    for (const char* above : {"x,y\n", "Na,inf x\n", "true,guess\n", "Flow of the Nile\nx,y\n", "Report,\n,\nx,y\n",
                              "Report,\n,\n", "Source,gauge\nRows,2\n\nx,y\n", "2,red,white,rose\n", "# it's \"raw\n\n",
                              "\"Big\" table\n", "\"x\n(m)\",\"y, z\"\n", "```csv\n"}) {
        BOOST_TEST(reads_as(above + "1.5,2 # first\n\n  \n#7,8\n-3,40.25\n,\n\n"s, clean()));
    }
    BOOST_TEST(reads_as("% note\n1.5 2 % first\n-3 40.25", clean(), {.comment = '%'}));
    BOOST_TEST(reads_as("\"\n7,8\n1.5,2\n-3,40.25\n7\n", clean(), {.skip_rows = 2, .footer_rows = 1}));
}

BOOST_AUTO_TEST_CASE(missing_cells_are_nan_even_in_the_first_row) {
    BOOST_TEST(reads_as("NA,,1\n#N/A,n/a,NaN\n2,null,-999", {{gap, gap, 1}, {gap, gap, gap}, {2, gap, gap}},
                        {.missing = {"-999"}}));
    BOOST_TEST(reads_as("x,y\n1,\n2,", {{1, gap}, {2, gap}}));
    BOOST_TEST(reads_as("x\ty\n\t1\n2\t3", {{gap, 1}, {2, 3}}));
    BOOST_TEST(reads_as("day,x\nMon,\nTue,NA\nWed,3", {{gap}, {gap}, {3}}, {.columns = {1}}));
}

BOOST_AUTO_TEST_CASE(an_empty_row_among_data_is_the_callers_choice) {
    BOOST_TEST(refused("1,2\n,\n3,4", "line 2: an empty row"));
    BOOST_TEST(refused("x\n\n1\n2", "line 2: an empty row"));
    BOOST_TEST(refused("a\n1\n\"\"\n", "line 3: an empty row"));
    BOOST_TEST(reads_as("1,2\n,\n3,4", {{1, 2}, {3, 4}}, {.keep_empty_rows = false}));
    BOOST_TEST(reads_as("x,y\n,\n1,2\n\n,\n", {{gap, gap}, {1, 2}, {gap, gap}}, {.keep_empty_rows = true}));
    BOOST_TEST(reads_as("a\n1\n\"\"\n\n", {{1}, {gap}}, {.keep_empty_rows = true}));
    BOOST_TEST(reads_as("\n1\n\n2\n\n", {{1}, {gap}, {2}}, {.keep_empty_rows = true}));
}

BOOST_AUTO_TEST_CASE(columns_are_chosen_by_name_or_number_past_dates_and_labels) {
    const auto* text = "date,Y ,who,\"x \"\"m\"\"\"\nJan 5 2020,2,\"Lee;\nA, B\",1.5\nJan 6 2020,40.25,Flat # 3,-3\n";
    BOOST_TEST(reads_as(text, clean(), {.columns = {"x \"m\"", "y"}}));
    BOOST_TEST(reads_as(text, clean(), {.columns = {-1, 1}}));
    BOOST_TEST(reads_as("Jan 5 2020,1\nJan 6 2020,2", {{1}, {2}}, {.columns = {1}}));
    BOOST_TEST(reads_as("# y x\n2 1.5\n40.25 -3", clean(), {.columns = {"x", "y"}}));
    BOOST_TEST(reads_as("x,y\nm,s\n1.5,2\n-3,40.25", clean(), {.columns = {"x", "y"}, .header_rows = 2}));
    BOOST_TEST(refused(text, "line 2, column 0 ('date'): 'Jan 5 2020' is not a number"));
    BOOST_TEST(refused(text, "no column is named 'z'; the header has 'date', 'Y'", {.columns = {"z"}}));
    BOOST_TEST(refused(text, "has columns 0 to 3", {.columns = {4}}));
    BOOST_TEST(refused("x,x\n1,2", "both named 'x'", {.columns = {"x"}}));
    BOOST_TEST(refused("1,2", "no header", {.columns = {"x"}}));
}

BOOST_AUTO_TEST_CASE(a_damaged_first_row_is_not_taken_for_a_title) {
    BOOST_TEST(refused("1,2\n3,4,5\n6,7,8", "line 1: '1,2' could be a title"));
    BOOST_TEST(refused("1,oops\n3,4", "data in which 'oops' is not a number"));
    BOOST_TEST(refused("x,y\n1,oops\n3,4", "line 2"));
    BOOST_TEST(refused("a,1\nb,2,3\nc,4,5", "line 1", {.columns = {1}}));
    BOOST_TEST(refused("who,x\na,lost\nb,2", "line 2", {.columns = {1}}));
    BOOST_TEST(refused("a,12kg\nb,2", "line 1", {.columns = {1}}));
    BOOST_TEST(refused("#DIV/0!\n2", "line 1"));
}

BOOST_AUTO_TEST_CASE(a_row_that_begins_with_a_spreadsheets_error_is_not_taken_for_a_comment) {
    for (const std::string error : {"#NV", "#WERT!", "#N/D", "#¡VALOR!", "#Н/Д", "#NOM?", "#Div/0!", "#Error"}) {
        const auto cause = "could be a comment or a row that begins with '" + error + "'; set .comment";
        for (const auto& text : {"t;x\n1,5;2\n" + error + ";3,5\n2;4", error + ",3\n\n1,2", "1\t2\n" + error + "\t",
                                 "1 2\n  " + error + " 3", "x\n" + error + "\n1", "1,2\n" + error + ",?"}) {
            BOOST_TEST(refused(text, cause), text);
        }
        const auto text = "1,2\n" + error + ",3\n4,5";
        BOOST_TEST(refused(text, cause, {.footer_rows = 1}));
        BOOST_TEST(reads_as(text, {{1, 2}, {gap, 3}, {4, 5}}, {.missing = {error}}));
        BOOST_TEST(reads_as(text, {{1, 2}, {4, 5}}, {.comment = '#'}));
    }
    BOOST_TEST(reads_as("1,2\n#n/a,3", {{1, 2}, {gap, 3}}));
    BOOST_TEST(refused("1,2\n#lost,3", "line 2 could be a comment"));
    BOOST_TEST(refused("x,y\n#lost,3\n1,2", "line 2 could be a comment"));
    BOOST_TEST(refused("#### 3\n1 2", "line 1 could be a comment"));
    BOOST_TEST(refused("1\n#####\n2", "line 2 could be a comment"));
    BOOST_TEST(refused("a,1,x\n#2,2,y", "line 2 could be a comment", {.columns = {1}}));
    BOOST_TEST(refused("a,1\n#2,NA", "line 2 could be a comment", {.columns = {1}}));
}

BOOST_AUTO_TEST_CASE(comments_that_cannot_be_rows_need_no_option) {
    for (const char* text : {"#X,Y\n1.5,2\n#TODO\n-3,40.25", "#seed,42\n1.5,2\n# NV,3\n-3,40.25\n#X,Y",
                             "1.5 2\n#block 2\n-3 40.25", "#N,2\nx,y\n1.5,2\n#,7\n-3,40.25"}) {
        BOOST_TEST(reads_as(text, clean()));
    }
    BOOST_TEST(reads_as("#####\n#flow\n1\n#note\n2", {{1}, {2}}));
    BOOST_TEST(reads_as("#FLOW\n1\n2", {{1}, {2}}, {.columns = {"flow"}}));
}

BOOST_AUTO_TEST_CASE(a_commented_header_does_not_make_header_rows_take_a_row_of_data) {
    BOOST_TEST(refused("#x,y\n1.5,2\n-3,40.25", "line 1 could be a comment, or the header", {.header_rows = 1}));
    BOOST_TEST(reads_as("#x,y\n1.5,2\n-3,40.25", clean(), {.comment = '\0', .header_rows = 1}));
    BOOST_TEST(reads_as("#x,y\n0,1\n1.5,2\n-3,40.25", clean(), {.comment = '#', .header_rows = 1}));
}

BOOST_AUTO_TEST_CASE(a_first_row_without_a_name_is_not_taken_for_a_header_or_a_title) {
    for (const std::string first : {"?,?", "-,-", "—,*", "?,", "NA,?", "inf,?", "missing,n.a.", "lost,lost", "<0.5,≥7",
                                    "Err:502,?", "NA,#NV", "?", "7;8", "7 8", "7,?,?"}) {
        BOOST_TEST(refused(first + "\n1.5,2\n-3,40.25", "line 1: '" + first + "' could be"), first);
        BOOST_TEST(reads_as(first + "\n1.5,2\n-3,40.25", clean(), {.header_rows = 1}));
    }
    BOOST_TEST(refused("?\n1\n2", "line 1"));
    BOOST_TEST(refused("x,y\n\n?,?\n1,2", "line 3"));
    BOOST_TEST(refused("Mon,?\nTue,2", "line 1", {.columns = {1}}));
    BOOST_TEST(reads_as("?,?\n1,2", {{gap, gap}, {1, 2}}, {.missing = {"?"}}));
    for (const char* above :
         {"x,%\n", "µ,σ\n", "温度,湿度\n", "missing,total\n", "<x>,<y>\n", "-----\n", "2020-01-05\n"}) {
        BOOST_TEST(reads_as(above + "1.5,2\n-3,40.25"s, clean()));
    }
}

BOOST_AUTO_TEST_CASE(nan_and_infinity_are_read_as_windows_prints_them) {
    BOOST_TEST(reads_as("-nan(ind),nan(snan)\nNAN(0x8),1", {{gap, gap}, {gap, 1}}));
    BOOST_TEST(reads_as("-1.#IND,1.#QNAN0\n1.#INF00e+000,-1.#INF", {{gap, gap}, {inf, -inf}}));
    BOOST_TEST(reads_as("1,#INF;2,5", {{inf, 2.5}}));
    BOOST_TEST(refused("1\n2.#INF", "is not a number"));
    BOOST_TEST(refused<int>("1,-nan(ind)", "does not fit in int32"));
}

BOOST_AUTO_TEST_CASE(the_report_accounts_for_every_line) {
    BOOST_TEST(report_of("0,1\n2.5,3") ==
               "2 rows from line 1; no header; skipped lines: none; delimiter ','; decimal mark '.'");
    BOOST_TEST(
        report_of("# x y\n\n1 2\n#7 8\n") ==
        "1 row from line 3; header on line 1: 'x', 'y'; skipped lines: 2, 4; delimiter spaces; decimal mark '.'");
    BOOST_TEST(report_of("junk\r\nsep=\t\r\n\"a\r\n\"\"b\"\"\"\tx\r\n\"c\r\nd\"\t0,5\r\n\t\r\ne\t2\r\nend\r\n\r\n",
                         {.columns = {1}, .skip_rows = 1, .footer_rows = 1, .keep_empty_rows = false}) ==
               "2 rows from line 5; header on line 3: 'a??\"b\"', 'x'; skipped lines: 1-2, 7, 9-10; delimiter tab; "
               "decimal mark ','");
    std::string spaced;
    for (int i = 0; i < 10; ++i) spaced += "1,2\n\n";
    BOOST_TEST(report_of(spaced).find("skipped lines: 2, 4, 6, 8, 10, 12, 14, 16 and 2 more;") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_header_of_numbers_is_not_taken_for_data) {
    BOOST_TEST(refused(",0,1\n0,1.5,2\n1,-3,40.25", "a header of numbers"));
    const auto* years = "land,2019,2020\nA,1.5,2\nB,-3,40.25";
    BOOST_TEST(refused(years, "a header of numbers", {.columns = {1, 2}}));
    BOOST_TEST(reads_as(years, clean(), {.columns = {1, 2}, .header_rows = 1}));
    BOOST_TEST(reads_as(years, clean(), {.columns = {"2019", "2020"}}));
    BOOST_TEST(reads_as("0,1,2\n3,4,5", {{0, 1, 2}, {3, 4, 5}}));
}

BOOST_AUTO_TEST_CASE(a_row_that_does_not_belong_names_its_line) {
    BOOST_TEST(refused("1,2\r\n\r\n3\r\n4,5", "line 3: '3' has 1 cell where other rows have 2"));
    BOOST_TEST(refused("1,2\n3,4\n5,6,7", "line 3"));
    BOOST_TEST(refused("1,2\n#DIV/0!,4\n5,6", "line 2, column 0: '#DIV/0!'"));
    BOOST_TEST(refused("a,1\n\"b,2\nc,3", "line 2: a quote", {.columns = {1}}));
    BOOST_TEST(refused("a,1\n\"b,2\n\"c\",3", "line 2: a quote", {.columns = {1}}));
    BOOST_TEST(refused("a,1\n#2,2\nc,3", "line 2 could be a comment", {.columns = {1}}));
    BOOST_TEST(reads_as("a,1\n#2,2", {{1}, {2}}, {.columns = {1}, .comment = '\0'}));
    BOOST_TEST(refused("a,1\nTotal,1", "line 2: 'Total' could be a summary", {.columns = {1}}));
    BOOST_TEST(reads_as("a,1\nTotal,1", {{1}}, {.columns = {1}, .footer_rows = 1}));
}

BOOST_AUTO_TEST_CASE(a_mark_that_could_mean_two_things_needs_an_option) {
    BOOST_TEST(refused("1,234;5", "could be a fraction or thousands"));
    BOOST_TEST(refused("1.234;5", "could be a fraction or thousands"));
    BOOST_TEST(reads_as("1,234;5", {{1.234, 5}}, {.decimal = ','}));
    BOOST_TEST(reads_as("1,234;5", {{1234, 5}}, {.thousands = ','}));
    BOOST_TEST(reads_as("1,234;0,125", {{1.234, 0.125}}));
    BOOST_TEST(refused("1.234,5;6", "set .thousands = '.'"));
    BOOST_TEST(reads_as("1.234,5;6\u00a0000", {{1234.5, 6000}}, {.thousands = '.'}));
    BOOST_TEST(refused("1,5;2\n2.5;3", "line 2, column 0: '2.5' does not use the decimal mark ',' of line 1"));
    BOOST_TEST(refused("price\n1,5\n2,25", "line 2: the commas"));
    BOOST_TEST(refused("1,05\n2,25", "line 1: the commas"));
    BOOST_TEST(refused("x,y\n1,5,2,5", "line 2: the commas"));
    BOOST_TEST(reads_as("price\n1,5\n2,25", {{1.5}, {2.25}}, {.decimal = ','}));
    BOOST_TEST(reads_as("price\n1,5\n2,25", {{1, 5}, {2, 25}}, {.delimiter = ','}));
}

BOOST_AUTO_TEST_CASE(each_type_takes_exactly_the_values_it_can_hold) {
    BOOST_TEST(load<std::int64_t>("9007199254740993,1e3").values() ==
               (std::vector<std::int64_t>{9007199254740993, 1000}));
    BOOST_TEST(load<bool>("TRUE,false,1").values() == (std::vector<bool>{true, false, true}));
    BOOST_TEST(load<std::complex<float>>("1.5").data[0] == std::complex<float>(1.5F));
    // Just above a tie between two floats: rounding to double first would give 1.
    BOOST_TEST(load<float>("1.00000005960464477539062500001").data[0] == 1 + 0x1p-23F);
    BOOST_TEST(std::signbit(load("-1e-999").data[0]));
    BOOST_TEST(refused("1e999", "does not fit in float64"));
    BOOST_TEST(refused<int>("1,2.5", "'2.5' does not fit in int32"));
    BOOST_TEST(refused<int>("1,NA", "int32 has no NaN"));
}

BOOST_AUTO_TEST_CASE(an_integer_is_exact_wherever_its_point_is_written) {
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 500; ++trial) {
        const auto value = static_cast<std::int64_t>(random()) >> (trial % 60);
        const auto digits = std::to_string(value);
        const auto point = 1 + random() % digits.size();
        const auto mantissa = digits.substr(0, point) + "." + digits.substr(point) + "00";
        const auto exponent = "e+" + std::to_string(digits.size() - point);
        BOOST_TEST(load<std::int64_t>(mantissa + exponent).data[0] == value);
        BOOST_TEST(refused<std::int64_t>(std::string(mantissa).append("1").append(exponent), "does not fit"));
    }
    using limits = std::numeric_limits<std::int64_t>;
    BOOST_TEST(load<std::int64_t>("-9.223372036854775808e18 9e18 1200e-2 -0.0 0e99999999999").values() ==
               (std::vector<std::int64_t>{limits::min(), 9'000'000'000'000'000'000, 12, 0, 0}));
    BOOST_TEST(load<std::uint64_t>("1.8446744073709551615e19").data[0] == ~std::uint64_t{0});
    for (const char* text : {"9.223372036854775808e18", "1.00000000000000000001", "1e-999", "1e2000000000", "inf"}) {
        BOOST_TEST(refused<std::int64_t>(text, "does not fit in int64"));
    }
}

BOOST_AUTO_TEST_CASE(what_is_no_table_is_refused) {
    BOOST_TEST(refused("", "no data"));
    BOOST_TEST(refused("x,y\n", "no row of numbers"));
    BOOST_TEST(refused("\x93NUMPY\1", "load_npy"));
    BOOST_TEST(refused("12\0\0"s, "zero bytes"));
    BOOST_TEST(fails_with<ream::shape_error>(".decimal", [] { return load("1", {.decimal = ';'}); }));
}

BOOST_AUTO_TEST_CASE(rows_far_below_the_top_are_read_and_checked_like_the_first) {
    std::string text;
    for (int i = 0; i < 3000; ++i) text += std::to_string(i) + ",\n";
    const auto got = load(text + "7,8\n");
    BOOST_REQUIRE(got.extents == ream::shape(3001, 2));
    BOOST_TEST(got.data[5998] == 2999);
    BOOST_TEST(got.data[6001] == 8);
    BOOST_TEST(refused(text + "7,8,9\n", "line 3001"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace csv_test
