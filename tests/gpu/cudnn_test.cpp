// Compares rnn_layout with the addresses that cuDNN reports. Like everything in this folder, it needs a GPU.
#include <cudnn.h>

#include <boost/test/unit_test.hpp>
#include <ream/rnn_layout.hpp>
#include <utility>

BOOST_AUTO_TEST_SUITE(cudnn)

#define REQUIRE_CUDNN(call) BOOST_REQUIRE_EQUAL(static_cast<int>(call), static_cast<int>(CUDNN_STATUS_SUCCESS))

void compare(cudnnHandle_t handle, const ream::rnn_options& o, cudnnRNNMode_t cell, cudnnRNNBiasMode_t bias) {
    const ream::rnn_layout layout(o);
    const auto narrow = [](std::int64_t x) { return static_cast<std::int32_t>(x); };
    cudnnRNNDescriptor_t rnn = nullptr;
    cudnnTensorDescriptor_t matrix_shape = nullptr, bias_shape = nullptr;
    REQUIRE_CUDNN(cudnnCreateRNNDescriptor(&rnn));
    REQUIRE_CUDNN(cudnnCreateTensorDescriptor(&matrix_shape));
    REQUIRE_CUDNN(cudnnCreateTensorDescriptor(&bias_shape));
    REQUIRE_CUDNN(cudnnSetRNNDescriptor_v8(
        rnn, CUDNN_RNN_ALGO_STANDARD, cell, bias, o.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
        CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, narrow(o.input_size),
        narrow(o.hidden_size), narrow(o.projection_size > 0 ? o.projection_size : o.hidden_size), narrow(o.layers),
        nullptr, 0));
    std::size_t bytes = 0;
    void* buffer = nullptr;
    REQUIRE_CUDNN(cudnnGetRNNWeightSpaceSize(handle, rnn, &bytes));
    BOOST_TEST(static_cast<std::int64_t>(bytes / sizeof(float)) == layout.size());
    BOOST_REQUIRE(cudaMalloc(&buffer, bytes) == cudaSuccess);
    const auto offset = [&](void* address) { return static_cast<float*>(address) - static_cast<float*>(buffer); };
    for (int k = 0; k < o.layers * o.directions; ++k) {
        for (int id = 0; id < 2 * layout.gates() + (o.projection_size > 0 ? 1 : 0); ++id) {
            void *matrix_at = nullptr, *bias_at = nullptr;
            REQUIRE_CUDNN(cudnnGetRNNWeightParams(handle, rnn, k, bytes, buffer, id, matrix_shape, &matrix_at,
                                                  bias_shape, &bias_at));
            BOOST_TEST(offset(matrix_at) == layout.matrix_slot(k / o.directions, k % o.directions, id).offset);
            if (bias_at != nullptr)
                BOOST_TEST(offset(bias_at) == layout.bias_slot(k / o.directions, k % o.directions, id).offset);
        }
    }
    cudaFree(buffer);
    cudnnDestroyTensorDescriptor(bias_shape);
    cudnnDestroyTensorDescriptor(matrix_shape);
    cudnnDestroyRNNDescriptor(rnn);
}

BOOST_AUTO_TEST_CASE(rnn_offsets_are_those_of_cudnn) {
    using enum ream::rnn_cell;
    using enum ream::rnn_bias;
    cudnnHandle_t handle = nullptr;
    REQUIRE_CUDNN(cudnnCreate(&handle));
    for (const auto& [cell, cell_mode] :
         {std::pair{relu, CUDNN_RNN_RELU}, {tanh, CUDNN_RNN_TANH}, {lstm, CUDNN_LSTM}, {gru, CUDNN_GRU}}) {
        for (const auto& [bias, bias_mode] : {std::pair{both, CUDNN_RNN_DOUBLE_BIAS},
                                              {input, CUDNN_RNN_SINGLE_INP_BIAS},
                                              {recurrent, CUDNN_RNN_SINGLE_REC_BIAS},
                                              {none, CUDNN_RNN_NO_BIAS}}) {
            for (const int directions : {1, 2}) {
                BOOST_TEST_INFO_SCOPE("cell " << cell_mode << ", bias " << bias_mode << ", directions " << directions);
                compare(handle, {cell, 5, 7, 3, directions, 0, bias}, cell_mode, bias_mode);
                if (cell == lstm) compare(handle, {cell, 5, 7, 3, directions, 3, bias}, cell_mode, bias_mode);
            }
        }
    }
    cudnnDestroy(handle);
}

BOOST_AUTO_TEST_SUITE_END()
