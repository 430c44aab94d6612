// Asks NVIDIA's libraries what their manuals leave open. ream avoids all of these cases; a probe says if it still must.
//
// Usage: probes [NAME]. With no name it lists them, or exits with 77 if there is no GPU. Each needs a process of its
// own, because a fault in a kernel ends the process's use of CUDA.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int n = 3, area = n * n;
using numbers = std::vector<double>;

void require(int status, const char* what) {
    if (status != 0) throw std::runtime_error(std::string(what) + " returned status " + std::to_string(status));
}

template <class T>
class on_device {
public:
    explicit on_device(const std::vector<T>& values) : size_(values.size()) {
        void* data = nullptr;
        require(cudaMalloc(&data, bytes()), "cudaMalloc");
        data_ = static_cast<T*>(data);
        require(cudaMemcpyAsync(data_, values.data(), bytes(), cudaMemcpyHostToDevice), "the upload");
    }
    explicit on_device(std::size_t size) : on_device(std::vector<T>(std::max<std::size_t>(size, 1))) {}
    on_device(const on_device&) = delete;
    on_device& operator=(const on_device&) = delete;
    ~on_device() { cudaFree(data_); }

    operator T*() const { return data_; }

    [[nodiscard]] std::vector<T> read() const {
        std::vector<T> values(size_);
        require(cudaMemcpyAsync(values.data(), data_, bytes(), cudaMemcpyDeviceToHost), "the download");
        require(cudaDeviceSynchronize(), "the queued work");
        return values;
    }

    [[nodiscard]] on_device<T*> matrices() const {
        std::vector<T*> starts;
        for (std::size_t first = 0; first < size_; first += area) starts.push_back(data_ + first);
        return on_device<T*>(starts);
    }

private:
    [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T[1]); }

    std::size_t size_;
    T* data_ = nullptr;
};

/// Copies of one symmetric matrix, whose eigenvalues are 2 - √2, 2 and 2 + √2.
numbers batch_of(int count) {
    numbers all;
    for (int item = 0; item < count; ++item) all.insert(all.end(), {2, 1, 0, 1, 2, 1, 0, 1, 2});
    return all;
}

/// `area` numbers and one info for each item.
struct outcome {
    numbers results;
    std::vector<int> info;

    [[nodiscard]] bool item_is(int item, const outcome& sound) const {
        const auto close = [](double x, double y) { return std::abs(x - y) < 1e-12; };
        const auto first = results.begin() + item * area;
        return info.data()[item] == 0 && std::equal(first, first + area, sound.results.begin(), close);
    }
};

class libraries {
public:
    libraries() {
        require(cublasCreate(&blas_), "cublasCreate");
        require(cusolverDnCreate(&solver_), "cusolverDnCreate");
        require(cusolverDnCreateParams(&options_), "cusolverDnCreateParams");
        require(cusolverDnCreateGesvdjInfo(&jacobi_), "cusolverDnCreateGesvdjInfo");
        require(cusolverDnCreateSyevjInfo(&symmetric_jacobi_), "cusolverDnCreateSyevjInfo");
    }

    outcome run(const std::string& routine, const numbers& input) const {
        const int count = static_cast<int>(input.size()) / area;
        const on_device<double> a(input), b(batch_of(count)), c(input.size());
        const on_device<int> info(input.size() / area), pivots(input.size());
        const auto as = a.matrices(), bs = b.matrices(), cs = c.matrices();
        const double one = 1, zero = 0;
        int host_info = 0;
        const on_device<double>* results = &a;
        if (routine == "potrfBatched") {
            require(cusolverDnDpotrfBatched(solver_, CUBLAS_FILL_MODE_LOWER, n, as, n, info, count), "the call");
        } else if (routine == "getrfBatched") {
            require(cublasDgetrfBatched(blas_, n, as, n, pivots, info, count), "the call");
        } else if (routine == "geqrfBatched") {
            require(cublasDgeqrfBatched(blas_, n, n, as, n, cs, &host_info, count), "the call");
        } else if (routine == "trsmBatched") {
            require(cublasDtrsmBatched(blas_, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                       CUBLAS_DIAG_NON_UNIT, n, n, &one, as, n, bs, n, count),
                    "the call");
            results = &b;
        } else if (routine == "gemmBatched") {
            require(
                cublasDgemmBatched(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, as, n, bs, n, &zero, cs, n, count),
                "the call");
            results = &c;
        } else if (routine == "gemmStridedBatched") {
            require(cublasDgemmStridedBatched(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, area, b, n, 0,
                                              &zero, c, n, area, count),
                    "the call");
            results = &c;
        } else if (routine == "gesvdjBatched") {
            singular_values(a, b, c, info, count);
            results = &c;
        } else if (routine == "syevjBatched") {
            const int size = syevj_elements(n, count, a, c);
            const on_device<double> work(static_cast<std::size_t>(size));
            require(cusolverDnDsyevjBatched(solver_, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, a, n, c, work,
                                            size, info, symmetric_jacobi_, count),
                    "the call");
            require(cudaDeviceSynchronize(), "the queued work");
        } else {
            const on_device<double> values(input.size());
            eigenvalues(CUBLAS_FILL_MODE_UPPER, CUDA_R_64F, CUDA_R_64F, a, values, info, count);
        }
        outcome got{results->read(), info.read()};
        // Signs are free, and so is the triangle that potrfBatched does not return.
        for (int i = 0; i < count * area; ++i) {
            double& x = got.results.data()[i];
            x = routine == "potrfBatched" && i % n < i % area / n ? 0 : std::abs(x);
        }
        return got;
    }

    [[nodiscard]] std::string other_triangle() const {
        numbers input = batch_of(2);
        input[3] = input[6] = input[7] = 77;
        const on_device<double> a(input);
        const on_device<int> info(2);
        require(cusolverDnDpotrfBatched(solver_, CUBLAS_FILL_MODE_LOWER, n, a.matrices(), n, info, 2), "the call");
        const numbers l = a.read();
        return l[3] == 77 && l[6] == 77 && l[7] == 77 ? "left alone at order 3" : "overwritten";
    }

    /// The first column is (1, 100) times the scale, so the second row should be the pivot.
    [[nodiscard]] std::string complex_pivots() const {
        std::string text = "the pivot's row, which should be 2, at scales 1e-30, 1 and 1e30:";
        for (const float scale : {1e-30F, 1.0F, 1e30F}) {
            const on_device<cuComplex> a(std::vector<cuComplex>{{scale, 0}, {0, 100 * scale}, {scale, 0}, {scale, 0}});
            const on_device<int> pivots(2), info(1);
            require(cublasCgetrfBatched(blas_, 2, a.matrices(), 2, pivots, info, 1), "the call");
            text += " " + std::to_string(pivots.read()[0]);
        }
        return text;
    }

    [[nodiscard]] std::string complex_eigenvalues(cublasFillMode_t triangle) const {
        constexpr int count = 16384;
        // Turning the off-diagonal entries by a phase keeps the eigenvalues.
        std::vector<cuComplex> input;
        for (int item = 0; item < count; ++item) {
            const float x = std::cos(static_cast<float>(item)), y = std::sin(static_cast<float>(item));
            input.insert(input.end(), {{2, 0}, {x, y}, {0, 0}, {x, -y}, {2, 0}, {y, x}, {0, 0}, {y, -x}, {2, 0}});
        }
        const on_device<cuComplex> a(input);
        const on_device<float> w(count * n);
        const on_device<int> info(count);
        eigenvalues(triangle, CUDA_C_32F, CUDA_R_32F, a, w, info, count);
        int wrong = 0, position = 0;
        for (const float x : w.read()) wrong += std::abs(x - 2 - std::sqrt(2.0) * (position++ % n - 1)) < 1e-4 ? 0 : 1;
        return std::to_string(wrong) + " wrong eigenvalues in " + std::to_string(count) + " matrices";
    }

    /// What a routine asks for, for batches of one order in double.
    [[nodiscard]] std::string workspaces(const std::string& routine, int order) const {
        std::string text = "bytes for each matrix:";
        for (const int count : {16, 1024, 16384}) {
            const on_device<double> a(static_cast<std::size_t>(count * order * order)),
                w(static_cast<std::size_t>(count * order));
            std::size_t bytes = 0, host_bytes = 0;
            int elements = 0;
            if (routine == "syevjBatched") {
                elements = syevj_elements(order, count, a, w);
            } else if (routine == "gesvdjBatched") {
                require(cusolverDnDgesvdjBatched_bufferSize(solver_, CUSOLVER_EIG_MODE_VECTOR, order, order, a, order,
                                                            w, a, order, a, order, &elements, jacobi_, count),
                        "the query");
            } else {
                require(cusolverDnXsyevBatched_bufferSize(solver_, options_, CUSOLVER_EIG_MODE_VECTOR,
                                                          CUBLAS_FILL_MODE_UPPER, order, CUDA_R_64F, a, order,
                                                          CUDA_R_64F, w, CUDA_R_64F, &bytes, &host_bytes, count),
                        "the query");
            }
            bytes += static_cast<std::size_t>(elements) * sizeof(double);
            text +=
                " " + std::to_string(bytes / static_cast<std::size_t>(count)) + " of " + std::to_string(count) + ";";
        }
        return text;
    }

private:
    [[nodiscard]] int syevj_elements(int order, int count, const double* a, const double* w) const {
        int elements = 0;
        require(cusolverDnDsyevjBatched_bufferSize(solver_, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, order, a,
                                                   order, w, &elements, symmetric_jacobi_, count),
                "the query");
        return elements;
    }

    void singular_values(double* a, double* u, double* v, int* info, int count) const {
        const on_device<double> s(static_cast<std::size_t>(count) * n);
        int size = 0;
        require(cusolverDnDgesvdjBatched_bufferSize(solver_, CUSOLVER_EIG_MODE_VECTOR, n, n, a, n, s, u, n, v, n, &size,
                                                    jacobi_, count),
                "the query");
        const on_device<double> work(static_cast<std::size_t>(size));
        require(cusolverDnDgesvdjBatched(solver_, CUSOLVER_EIG_MODE_VECTOR, n, n, a, n, s, u, n, v, n, work, size, info,
                                         jacobi_, count),
                "the call");
        require(cudaDeviceSynchronize(), "the queued work");
    }

    void eigenvalues(cublasFillMode_t triangle, cudaDataType type, cudaDataType real, void* a, void* w, int* info,
                     int count) const {
        std::size_t device_bytes = 0, host_bytes = 0;
        require(cusolverDnXsyevBatched_bufferSize(solver_, options_, CUSOLVER_EIG_MODE_VECTOR, triangle, n, type, a, n,
                                                  real, w, type, &device_bytes, &host_bytes, count),
                "the query");
        const on_device<char> work(device_bytes);
        std::vector<char> host(host_bytes);
        require(cusolverDnXsyevBatched(solver_, options_, CUSOLVER_EIG_MODE_VECTOR, triangle, n, type, a, n, real, w,
                                       type, work, device_bytes, host.data(), host_bytes, info, count),
                "the call");
        require(cudaDeviceSynchronize(), "the queued work");
    }

    cublasHandle_t blas_ = nullptr;
    cusolverDnHandle_t solver_ = nullptr;
    cusolverDnParams_t options_ = nullptr;
    gesvdjInfo_t jacobi_ = nullptr;
    syevjInfo_t symmetric_jacobi_ = nullptr;
};

std::string long_batch(const std::string& routine, int count) {
    const libraries call;
    const outcome sound = call.run(routine == "gemmStridedBatched" ? "gemmBatched" : routine, batch_of(2));
    const outcome got = call.run(routine, batch_of(count));
    int wrong = 0;
    for (int item = 0; item < count; ++item) wrong += got.item_is(item, sound) ? 0 : 1;
    return std::to_string(wrong) + " wrong of " + std::to_string(count);
}

/// The middle one of three matrices starts with these entries.
std::string one_bad_item(const std::string& routine, const numbers& start) {
    const libraries call;
    numbers input = batch_of(3);
    const outcome sound = call.run(routine, input);
    std::copy(start.begin(), start.end(), input.begin() + area);
    const outcome got = call.run(routine, input);
    std::string text = got.item_is(0, sound) && got.item_is(2, sound) ? "neighbours intact" : "NEIGHBOURS SPOILED";
    text += "; info " + std::to_string(got.info[1]) + "; moduli";
    for (int i = area; i < 2 * area; ++i) text += " " + std::to_string(got.results.data()[i]);
    return text;
}

std::map<std::string, std::function<std::string()>> probes() {
    std::map<std::string, std::function<std::string()>> all;
    all["potrfBatched/other-triangle"] = [] { return libraries().other_triangle(); };
    all["XsyevBatched/complex-lower"] = [] { return libraries().complex_eigenvalues(CUBLAS_FILL_MODE_LOWER); };
    all["XsyevBatched/complex-upper"] = [] { return libraries().complex_eigenvalues(CUBLAS_FILL_MODE_UPPER); };
    all["getrfBatched/complex-pivots"] = [] { return libraries().complex_pivots(); };
    all["getrfBatched/singular-item"] = [] { return one_bad_item("getrfBatched", {0, 0, 0}); };
    all["gemmStridedBatched/stride-0"] = [] { return long_batch("gemmStridedBatched", 100); };
    for (const int count : {32767, 32768, 32769}) {
        all["XsyevBatched/batch-" + std::to_string(count)] = [=] { return long_batch("XsyevBatched", count); };
    }
    for (const std::string routine : {"potrfBatched", "getrfBatched", "geqrfBatched", "trsmBatched", "gemmBatched",
                                      "gesvdjBatched", "syevjBatched", "XsyevBatched"}) {
        all[routine + "/batch-70000"] = [=] { return long_batch(routine, 70'000); };
        all[routine + "/nan-item"] = [=] { return one_bad_item(routine, {std::numeric_limits<double>::quiet_NaN()}); };
    }
    for (const std::string routine : {"syevjBatched", "XsyevBatched", "gesvdjBatched"}) {
        for (const int order : {3, 32})
            all[routine + "/workspace-" + std::to_string(order)] = [=] {
                return libraries().workspaces(routine, order);
            };
    }
    return all;
}

}  // namespace

int main(int argc, char** argv) try {
    int devices = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess || devices == 0) {
        std::cout << "there is no GPU (" << cudaGetErrorName(status) << ")\n";
        return 77;
    }
    const auto all = probes();
    if (argc == 1) {
        for (const auto& probe : all) std::cout << probe.first << '\n';
    } else if (const auto found = all.find(argv[1]); found != all.end()) {
        std::cout << found->second() << '\n';
    } else {
        std::cout << "there is no probe named " << argv[1] << '\n';
        return 2;
    }
    return 0;
} catch (const std::exception& refusal) {
    std::cout << "refused: " << refusal.what() << '\n';
    return 0;
}
