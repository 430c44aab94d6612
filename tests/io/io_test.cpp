// The public file functions.
#include "../../include/ream/io.hpp"

#include <boost/test/unit_test.hpp>
#include <sstream>

#include "support.hpp"

namespace io_test {

namespace {

template <class Array>
std::vector<double> values_of(const Array& a) {
    return {a.data(), a.data() + a.size()};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(public_io)

BOOST_AUTO_TEST_CASE(a_saved_array_loads_as_any_type_through_any_kind_of_path) {
    const io_test::scratch_directory folder;
    const auto name = (folder / "a.npy").string();
    const ream::array<double> a(ream::shape{2, 3}, {1, 2, 3, 4, 5, 6});
    ream::save_npy(folder / "a.npy", a);
    BOOST_TEST(ream::load_npy<double>(name).shape() == a.shape());
    BOOST_TEST(values_of(ream::load_npy<float>(name.c_str())) == values_of(a));
    BOOST_TEST(values_of(ream::load_npy<int>(std::string_view(name))) == values_of(a));
}

BOOST_AUTO_TEST_CASE(a_view_and_an_expression_are_saved_as_their_values) {
    const io_test::scratch_directory folder;
    const std::vector<double> memory = {1, 2, 3, 4};
    const ream::view<const double> v(memory.data(), ream::shape{2, 2});
    ream::save_npy(folder / "v.npy", v);
    ream::save_npy(folder / "e.npy", v + v);
    BOOST_TEST(values_of(ream::load_npy<double>(folder / "v.npy")) == memory);
    BOOST_TEST(values_of(ream::load_npy<double>(folder / "e.npy")) == (std::vector<double>{2, 4, 6, 8}));
}

BOOST_AUTO_TEST_CASE(a_csv_file_loads_as_rows_by_columns_and_errors_name_the_call) {
    const io_test::scratch_directory folder;
    const auto path = folder / "flow.csv";
    folder.put("flow.csv", "day;flow;rain\nMon;1,5;0\nTue;2,25;3\n");
    const auto table = ream::load_csv<double>(path, {.columns = {"flow", "rain"}});
    ream::save_npy(folder / "twice.npy", table + table);
    const auto twice = ream::load_npy<float>(folder / "twice.npy");
    BOOST_TEST(values_of(twice) == (std::vector<double>{3, 0, 4.5, 6}));
    BOOST_TEST(table.shape() == ream::shape(2, 2));
    BOOST_TEST(values_of(table) == (std::vector<double>{1.5, 0, 2.25, 3}));
    BOOST_TEST(io_test::fails_with("ream::load_csv: " + path.string() + ": line 2",
                                   [&] { return ream::load_csv<double>(path); }));
}

BOOST_AUTO_TEST_CASE(the_report_of_a_csv_file_prints_on_one_line) {
    const io_test::scratch_directory folder;
    const auto path = folder / "flow.csv";
    folder.put("flow.csv", "River gauge\n\nflow;rain\n1,5;0\n# repaired\n2,25;3\n");
    std::ostringstream out;
    ream::csv_report report;
    const auto table = ream::load_csv<double>(path, {.report = &report});
    out << report;
    BOOST_TEST(table.shape()[0] == report.rows);
    BOOST_TEST(out.str() ==
               "2 rows from line 4; header on line 3: 'flow', 'rain'; skipped lines: 1-2, 5; "
               "delimiter ';'; decimal mark ','");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace io_test
