"""Linear least squares in up to seven unknowns, inside a kernel and with no allocation."""

from meshdex_shapes.kernels.jit import bare_kernel, inline_kernel
from meshdex_shapes.kernels.vec3 import Floats

UNKNOWNS = 7
SYSTEM_SHAPE = (UNKNOWNS * (UNKNOWNS + 1),)  # the normal equations, row by row
_WIDTH = UNKNOWNS + 1
Unknowns = tuple[float, float, float, float, float, float, float]
Equation = tuple[float, float, float, float, float, float, float, float]


@inline_kernel
def add_equation(system: Floats, equation: Equation, weight: float) -> None:
    """Add seven coefficients and, last, the value that their sum should have."""
    for row in range(UNKNOWNS):
        for column in range(_WIDTH):
            system[row * _WIDTH + column] += weight * equation[row] * equation[column]


@bare_kernel
def solve(system: Floats) -> Unknowns:
    """Solve the equations added so far, and clear them. An unknown that they leave open is 0."""
    for pivot in range(UNKNOWNS):
        system[pivot * _WIDTH + pivot] *= 1 + 1e-13
    for pivot in range(UNKNOWNS):
        diagonal = system[pivot * _WIDTH + pivot]
        if diagonal <= 1e-200:
            system[pivot * _WIDTH + UNKNOWNS] = 0.0
            continue
        for column in range(_WIDTH):
            system[pivot * _WIDTH + column] *= 1 / diagonal
        for row in range(UNKNOWNS):
            if row != pivot:
                factor = system[row * _WIDTH + pivot]
                for column in range(_WIDTH):
                    system[row * _WIDTH + column] -= factor * system[pivot * _WIDTH + column]
    solution = system[7], system[15], system[23], system[31], system[39], system[47], system[55]
    for cell in range(UNKNOWNS * _WIDTH):
        system[cell] = 0.0
    return solution
