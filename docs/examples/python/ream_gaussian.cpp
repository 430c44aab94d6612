// A Python module over DLPack capsules: the negative log-likelihood of Gaussians, and its pullback. See gaussian.py.
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <exception>
#include <ream/cholesky.hpp>
#include <ream/dlpack.hpp>
#include <stdexcept>
#include <vector>

namespace {

using lazy = ream::lazy<double>;

lazy nll(const lazy& x, const lazy& mu, const lazy& sigma) {
    const auto l = cholesky(sigma);
    const auto z = solve_triangular(l, x - mu, ream::lower);
    return 0.5 * sum(z * z) + sum(log(diagonal(l)));
}

/// The new name tells the capsule that its tensor has another owner.
lazy take_over(PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor") == 0) throw std::invalid_argument("expected an unused DLPack capsule");
    auto* tensor = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    const auto x = ream::from_dlpack<const double>(tensor);
    PyCapsule_SetName(capsule, "used_dltensor");
    return x;
}

void release_if_unused(PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;
    auto* tensor = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    tensor->deleter(tensor);
}

PyObject* hand_over(ream::array<double> result) {
    DLManagedTensor* tensor = ream::to_dlpack(result);
    PyObject* capsule = PyCapsule_New(tensor, "dltensor", release_if_unused);
    if (capsule == nullptr) tensor->deleter(tensor);
    return capsule;
}

PyObject* forward(const std::vector<lazy>& a) { return hand_over(nll(a[0], a[1], a[2])); }

PyObject* backward(const std::vector<lazy>& a) {
    auto [d_x, d_mu, d_sigma] = ream::eval(ream::vjp(nll, a[0], a[1], a[2]).second(a[3]));
    return Py_BuildValue("NNN", hand_over(std::move(d_x)), hand_over(std::move(d_mu)), hand_over(std::move(d_sigma)));
}

template <PyObject* (*Function)(const std::vector<lazy>&), Py_ssize_t Count>
PyObject* method(PyObject* /*module*/, PyObject* capsules) {
    if (PyTuple_Size(capsules) != Count) return PyErr_Format(PyExc_TypeError, "expected %zd capsules", Count);
    try {
        std::vector<lazy> arguments(Count);
        for (Py_ssize_t i = 0; i < Count; ++i) arguments.data()[i] = take_over(PyTuple_GetItem(capsules, i));
        return Function(arguments);
    } catch (const std::exception& e) {
        PyErr_SetString(PyExc_ValueError, e.what());
        return nullptr;
    }
}

PyMethodDef methods[] = {{"forward", method<forward, 3>, METH_VARARGS, "(x, mu, sigma) -> nll"},
                         {"backward", method<backward, 4>, METH_VARARGS, "(x, mu, sigma, cotangent) -> gradients"},
                         {}};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "ream_gaussian", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_ream_gaussian() { return PyModule_Create(&definition); }
