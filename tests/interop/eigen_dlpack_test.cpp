// The bridges to Eigen and DLPack copy nothing, and free what they own exactly once.
#include <Eigen/Geometry>
#include <numeric>
#include <optional>
#include <ream/dlpack.hpp>
#include <ream/eigen.hpp>
#include <ream/eigen_sparse.hpp>
#include <span>
#include <vector>

#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace eigen_dlpack_test {

using namespace test;
using ream::shape;

namespace {

/// The transpose of [[2, 3], [4, 5]], as another library would export it.
struct foreign_tensor {
    double memory[5] = {1, 2, 3, 4, 5};
    std::int64_t extents[2] = {2, 2}, strides[2] = {1, 2};
    int deletions = 0;
    DLManagedTensor managed{
        {memory, {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, extents, strides, sizeof(double)}, this, [](DLManagedTensor* self) {
            ++static_cast<foreign_tensor*>(self->manager_ctx)->deletions;
        }};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(bridges)

BOOST_AUTO_TEST_CASE(eigen_sees_an_assembled_matrix_where_it_lies) {
    const ream::array<int> springs({2, 2}, {0, 2, 2, 1});
    const ream::sparse_pattern pattern(3, 4, {ream::hessian_blocks(springs, 1)});
    ream::array<double> entries = pattern.assemble(values({2, 2}, {1, 2, 3, 4}));
    const auto matrix = ream::as_eigen(pattern, entries);
    BOOST_TEST(matrix.valuePtr() == entries.data());
    BOOST_TEST(matrix.innerIndexPtr() == pattern.row_indices().data());
    entries *= 2;
    const Eigen::MatrixXd whole = matrix;
    CHECK_CLOSE(ream::as_view(whole), 0, values({3, 4}, {2, 0, 4, 0, 0, 8, 6, 0, 6, 4, 10, 0}));
    const ream::array<double> too_few(shape{6});
    CHECK_THROWS(ream::shape_error, "needs 7 adjacent values", ream::as_eigen(pattern, too_few));
}

BOOST_AUTO_TEST_CASE(quaternions_and_transforms_are_viewed_where_they_lie) {
    std::vector<Eigen::Quaterniond> turns{{1, 2, 3, 4}, {5, 6, 7, 8}};
    CHECK_CLOSE(ream::as_view(turns), 0, values({2, 4, 1}, {2, 3, 4, 1, 6, 7, 8, 5}));
    assign(ream::as_view(turns[0]), ream::as_view(Eigen::Map<const Eigen::Quaterniond>(turns[1].coeffs().data())));
    BOOST_CHECK_EQUAL(turns[0].w(), 5);

    const Eigen::Isometry3d pose = Eigen::Translation3d(1, 2, 3) * Eigen::AngleAxisd(0.7, Eigen::Vector3d::UnitY());
    const std::vector<Eigen::Isometry3d> poses{pose.inverse(), pose};
    const std::vector<Eigen::AffineCompact3d> compact(poses.begin(), poses.end());
    const Eigen::Vector4d point(4, 5, 6, 1);
    const Eigen::Vector3d moved = pose * point.head<3>();
    const ream::array<double> wanted(ream::as_view(moved));
    CHECK_CLOSE(index(matmul(ream::as_view(compact), ream::as_view(point)), 0, 1), 1e-15, wanted);
    CHECK_CLOSE(block(index(matmul(ream::as_view(poses), ream::as_view(point)), 0, 1), 0, 0, 3, 1), 1e-15, wanted);
    CHECK_CLOSE(block(ream::as_view(pose), 0, 3, 3, 1), 0, values({3, 1}, {1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(eigens_matrices_blocks_and_maps_are_views) {
    Eigen::MatrixXd m(2, 3);
    m << 1, 2, 3, 4, 5, 6;
    CHECK_CLOSE(ream::as_view(m), 0, values({2, 3}, {1, 2, 3, 4, 5, 6}));
    CHECK_CLOSE(ream::as_view(m.transpose()), 0, values({3, 2}, {1, 4, 2, 5, 3, 6}));
    CHECK_CLOSE(ream::as_view(m.row(1)), 0, values({1, 3}, {4, 5, 6}));
    CHECK_CLOSE(ream::as_view(m.diagonal()), 0, values({2, 1}, {1, 5}));
    using every_other = Eigen::Map<const Eigen::Vector3d, 0, Eigen::InnerStride<2>>;
    static_assert(std::is_same_v<decltype(ream::as_view(every_other(m.data()))), ream::view<const double, 3, 1>>);
    CHECK_CLOSE(ream::as_view(every_other(m.data())), 0, values({3, 1}, {1, 2, 3}));

    ream::assign(ream::as_view(m.rightCols(2)), transpose(ream::as_view(m.leftCols(2))));
    CHECK_CLOSE(ream::as_view(m), 0, values({2, 3}, {1, 1, 4, 4, 2, 5}));
}

BOOST_AUTO_TEST_CASE(a_vector_of_fixed_matrices_is_a_batch) {
    std::vector<Eigen::Matrix<double, 2, 3>> a(9);
    std::vector<Eigen::Matrix<double, 3, 2, Eigen::RowMajor>> b(9);
    std::vector<Eigen::Matrix2d> c(9);
    for (std::size_t i = 0; i < 9; ++i) {
        std::iota(a[i].data(), a[i].data() + 6, static_cast<double>(i));
        std::iota(b[i].data(), b[i].data() + 6, -2 * static_cast<double>(i));
    }
    ream::assign(ream::as_view(c), matmul(ream::as_view(std::as_const(a)), ream::as_view(std::span(b))));
    for (std::size_t i = 0; i < 9; ++i) BOOST_TEST((c[i] == a[i].lazyProduct(b[i])));
    c.clear();
    BOOST_TEST(ream::as_view(c).shape() == (shape{0, 2, 2}));
}

BOOST_AUTO_TEST_CASE(one_matrix_of_a_batch_is_an_eigen_map) {
    array<double> a = values({2, 2, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
    BOOST_TEST(ream::as_eigen(a, -1)(1, 0) == 10);
    ream::as_eigen(a, 0)(0, 2) = 0;
    BOOST_TEST(a(0, 0, 2) == 0);
    BOOST_TEST(ream::as_eigen(ream::view<const double, 1, 2>(a.data(), {1, 2}, {0, 3}))(1) == 4);
    BOOST_TEST(ream::as_eigen(ream::view<const double, 2, 1>(a.data() + 4, {2, 1}, {-3, 0}))(1) == 2);
    CHECK_THROWS(ream::shape_error, "needs 1 batch indices, but got 0", ream::as_eigen(a));
    CHECK_THROWS(ream::shape_error, "index 2 is out of range", ream::as_eigen(a, 2));
}

BOOST_AUTO_TEST_CASE(an_imported_tensor_lives_as_long_as_its_expressions) {
    foreign_tensor t;
    DLManagedTensor* tensor = &t.managed;
    std::optional<lazy<double>> later;
    {
        const auto x = ream::from_dlpack<const double>(tensor);
        BOOST_TEST(x.data() == t.memory + 1);
        later = x + x;
    }
    BOOST_TEST(t.deletions == 0);
    CHECK_CLOSE(*later, 0, values({2, 2}, {4, 8, 6, 10}));
    later.reset();
    BOOST_TEST(t.deletions == 1);

    tensor->dl_tensor.strides = nullptr;
    CHECK_CLOSE(ream::as_view<double>(tensor->dl_tensor), 0, values({2, 2}, {2, 3, 4, 5}));
}

BOOST_AUTO_TEST_CASE(a_refused_tensor_stays_the_callers) {
    foreign_tensor t;
    DLTensor& described = t.managed.dl_tensor;
    CHECK_THROWS(ream::shape_error, "are float64, not complex64", ream::from_dlpack<cfloat>(&t.managed));
    described.byte_offset = 1;
    CHECK_THROWS(ream::shape_error, "not aligned", ream::from_dlpack<double>(&t.managed));
    described.ndim = 9;
    CHECK_THROWS(ream::shape_error, "has 9 axes", ream::from_dlpack<double>(&t.managed));
    described.device.device_type = kDLCUDA;
    CHECK_THROWS(ream::device_error, "name device_space", ream::from_dlpack<double>(&t.managed));
    BOOST_TEST(t.deletions == 0);
}

BOOST_AUTO_TEST_CASE(an_export_keeps_its_storage_until_it_is_deleted) {
    std::optional<array<double>> result = values({2, 1, 2}, {1, 2, 3, 4});
    DLManagedTensor* exported = ream::to_dlpack(*result);
    BOOST_TEST(exported->dl_tensor.data == result->data());
    result.reset();
    const array<double> reuser(shape{2, 1, 2});
    BOOST_TEST(std::vector(exported->dl_tensor.strides, exported->dl_tensor.strides + 3) ==
               (std::vector<std::int64_t>{2, 2, 1}));
    CHECK_CLOSE(ream::from_dlpack<double>(exported), 0, values({2, 1, 2}, {1, 2, 3, 4}));

    foreign_tensor t;
    exported = ream::to_dlpack(ream::from_dlpack<double>(&t.managed));
    CHECK_CLOSE(ream::as_view<double>(exported->dl_tensor), 0, values({2, 2}, {2, 4, 3, 5}));
    BOOST_TEST(t.deletions == 0);
    exported->deleter(exported);
    BOOST_TEST(t.deletions == 1);

    CHECK_CLOSE(ream::from_dlpack<double>(ream::to_dlpack(sum(reuser))), 0, values({2, 1, 1}, {0, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace eigen_dlpack_test
