"""Numba's dispatcher, less the work whose result never runs.

Numba treats each function alike: it builds entry points for Python and for C, and generates machine
code. But a function that a kernel calls, be it ours or Numba's own `np.zeros`, is linked into that
kernel as LLVM IR, and needs none of the three. This uses Numba's internals, as the cache does.
"""

import gc
from functools import cached_property
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import codegen, registry, targetconfig
from numba.core.compiler_lock import global_compiler_lock

# The compiler makes millions of objects. At the usual pace, collecting them is a tenth of its time.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class Kernel(registry.CPUDispatcher):
    """A function as Python calls it. Other kernels get its `_helper`."""

    @cached_property
    def _helper(self) -> _Helper:
        return _Helper(self.py_func, {}, {**self.targetoptions, "no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._helper)

    def compile(self, sig: Any) -> Any:
        generator = registry.cpu_target.target_context.codegen()
        with global_compiler_lock:  # so a program's own Numba code never meets `_Library`
            usual, generator._library_class = generator._library_class, _Library
            thresholds = gc.get_threshold()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            try:
                return super().compile(sig)
            finally:
                gc.set_threshold(*thresholds)
                generator._library_class = usual


class _Helper(registry.CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once for all constant arguments. LLVM folds them when it inlines the call."""
        plain = {name: types.unliteral(kind) for name, kind in kws.items()}
        return super().get_call_template([types.unliteral(kind) for kind in args], plain)


class _Library(codegen.JITCodeLibrary):
    def add_ir_module(self, ir_module: Any) -> None:
        if ir_module.name != "cfunc.wrapper":  # Numba's own functions ask for one
            super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        """Numba also builds a whole pipeline of passes for each function that is only declared."""
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _finalize_final_module(self) -> None:
        flags = targetconfig.ConfigStack.top_or_none()
        if flags and flags.no_cpython_wrapper:
            self._finalized = True
            self._shared_module = self._get_module_for_linking().clone()
            for function in self._final_module.functions:
                if not function.is_declaration:
                    function.linkage = llvm.Linkage.available_externally  # so it gets no code
        super()._finalize_final_module()
