// Exports functions, and writes a program that checks them against what `eval` gives.
#pragma once

#include <fstream>
#include <ream/ream.hpp>
#include <sstream>
#include <string>

class recorder {
public:
    explicit recorder(std::string folder) : folder_(std::move(folder)) {}

    /// The first axis of each argument counts the cases.
    template <class Function, class... Ts>
    void add(const std::string& name, const Function& f, const ream::array<Ts>&... cases) {
        std::ofstream(folder_ + "/" + name + ".hpp") << ream::export_cpp(name, f, index(cases, 0, 0)...);
        const ream::errstate quiet(ream::on_failure::nan);
        std::vector<std::string> results;
        std::string statuses;
        for (std::int64_t item = 0; item < std::get<0>(std::tie(cases...)).shape()[0]; ++item) {
            const auto made = f(ream::lazy<Ts>(index(cases, 0, item))...);
            statuses += std::to_string(status_of(made)) + ",";
            std::size_t j = 0;
            const auto append = [&](const auto& result) {
                if (item == 0) results.push_back(opening(result, result.size()));
                results[j++] += numbers_of(result);
            };
            std::apply([&](const auto&... result) { (append(result), ...); }, ream::eval(made));
        }
        const bool is_single = ((sizeof(ream::detail::real_t<Ts>) == 4) || ...);
        includes_ += "#include \"" + name + ".hpp\"\n";
        checks_ += "    passes &= check(\"" + name + "\", " + name + ", " + name + "_batch,\n        std::make_tuple(" +
                   joined({(opening(cases, cases.size() / cases.shape()[0]) + numbers_of(cases))...}) +
                   "),\n        std::make_tuple(" + joined(results) + "),\n        {" + statuses + "}, " +
                   (is_single ? "2e-4" : "1e-10") + ");\n";
        calls_ += "__global__ void run_" + name + "(pointer p, int* status) { *status = " + name + "(p" +
                  repeated(", p", sizeof...(Ts) + results.size() - 1) + "); }\n";
    }

    void finish() const {
        std::ofstream(folder_ + "/main.cpp") << includes_ << "#include \"check.hpp\"\n"
                                             << "#ifdef __CUDACC__\nstruct pointer { void* p; template <class T> "
                                                "__device__ operator T*() const { return (T*)p; } };\n"
                                             << calls_ << "#endif\nint main() {\n    bool passes = true;\n"
                                             << checks_ << "    return passes ? 0 : 1;\n}\n";
    }

private:
    template <class Results>
    static int status_of(const Results& made) try {
        const ream::errstate strict(ream::on_failure::raise);
        (void)ream::eval(made);
        return 0;
    } catch (const ream::detail::node_error& failure) {
        return failure.status;
    }

    /// Each piece is still open, and its first line has its size.
    static std::string joined(const std::vector<std::string>& columns) {
        std::string text;
        for (const std::string& c : columns) {
            const std::size_t end = c.find('\n');
            text += (text.empty() ? "" : ", ") + c.substr(end + 1) + "}, " + c.substr(0, end) + "}";
        }
        return text;
    }

    static std::string repeated(const char* part, std::size_t count) {
        return count == 0 ? "" : part + repeated(part, count - 1);
    }

    template <class Array, class T = typename Array::value_type, class R = ream::detail::real_t<T>>
    static std::string opening(const Array& /*like*/, std::int64_t elements) {
        const char* type = std::is_integral_v<T> ? (sizeof(T) == 4 ? "int32_t" : "int64_t")
                           : sizeof(R) == 4      ? "float"
                                                 : "double";
        return std::to_string(elements * (std::is_same_v<T, R> ? 1 : 2)) + "\ncolumn<" + type + ">{{";
    }

    template <class Array, class T = typename Array::value_type, class R = ream::detail::real_t<T>>
    static std::string numbers_of(const Array& a) {
        std::ostringstream text;
        for (const R x : std::span(reinterpret_cast<const R*>(a.data()),
                                   static_cast<std::size_t>(a.size()) * (std::is_same_v<T, R> ? 1 : 2))) {
            if (std::isfinite(static_cast<double>(x))) {
                text << std::hexfloat << x << ",";
            } else {
                text << (x != x ? "NAN," : x > 0 ? "INFINITY," : "-INFINITY,");
            }
        }
        return text.str();
    }

    std::string folder_, includes_, checks_, calls_;
};
