"""Prints CasADi's C for the camera of models.hpp, with its Jacobian in CasADi's own mode and by rows."""

import casadi as ca

x = ca.SX.sym("x", 12)
turn, point = x[0:3], x[6:9]
angle = ca.norm_2(turn)
axis = turn / angle
along = axis * ca.dot(axis, point)
moved = along + (point - along) * ca.cos(angle) + ca.cross(axis, point) * ca.sin(angle) + x[3:6]
flat = moved[0:2] / moved[2]
radius = ca.sumsqr(flat)
pixel = flat * (x[9] * (1 + radius * (x[10] + radius * x[11])))

generator = ca.CodeGenerator("generated")
forms = {
    "casadi_camera": ca.jacobian(pixel, x).T,
    "casadi_camera_by_rows": ca.horzcat(ca.gradient(pixel[0], x), ca.gradient(pixel[1], x)),
}
for name, transposed in forms.items():
    generator.add(ca.Function(name, [x], [pixel, ca.densify(transposed)], {"cse": True}))
print(generator.dump())
