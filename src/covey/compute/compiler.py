"""Numba's compiler, arranged so that a first run does each piece of work once.

By default Numba optimises every function three times and turns it into machine code, and does all
that again in each of its callers. Here a function that kernels call stops at LLVM's intermediate
form, and a kernel is optimised once, whole. This module and `caching` build on Numba's internal
classes, which is why pyproject.toml names one minor release of it.
"""

import copy
import functools
import gc
import os
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import AbstractTemplate, Signature
from numba.extending import lower_builtin

from covey.compute.caching import open_cache

type Function = Callable[..., object]
type Kinds = tuple[types.Type, ...]

# Each option is set outright, because Numba lets a callee inherit unset ones from its first
# caller. Without fastmath a distance has the same bits wherever it is computed.
_STRICT = {"nopython": True, "fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# These passes serve closures, `with`, error reports and other things that kernels do without.
_UNUSED_PASSES = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.AnnotateTypes,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.NoPythonSupportedFeatureValidation,
}


class Kernel(CPUDispatcher):
    """A function that Python calls as machine code, and that other kernels call as a subroutine."""

    def __init__(self, function: Function, allocates: bool) -> None:
        options = _STRICT | {"nogil": True, "_nrt": allocates}
        super().__init__(function, targetoptions=options, pipeline_class=_Pipeline)
        self._callee = subroutine(function, allocates=allocates)

    @property
    def _numba_type_(self) -> types.Function:
        return self._callee

    @global_compiler_lock
    def compile(self, kinds: Kinds) -> Any:
        if not self.overloads:
            self._cache = open_cache(self.py_func, self.targetoptions["_nrt"])
        # Compiling makes millions of objects, and collecting among them takes a tenth of its time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(kinds)
        finally:
            if was_collecting:
                gc.enable()


def subroutine(
    function: Function,
    body: Callable[[Kinds], Function] | None = None,
    allocates: bool = False,
    inlined: bool = False,
) -> types.Function:
    """The Numba type through which kernels call `function`, with positional arguments.

    `body` picks another function to compile in its place, by the types of the arguments.
    """

    @functools.cache
    def compiled(kinds: Kinds) -> compiler.CompileResult:
        flags, options = compiler.Flags(), _STRICT | {"_nrt": allocates, "forceinline": inlined}
        cpu_target.options.parse_as_flags(flags, options)
        flags.no_compile = flags.no_cpython_wrapper = True
        contexts = cpu_target.typing_context, cpu_target.target_context
        return _Pipeline(*contexts, None, kinds, None, flags, {}).compile_extra(
            body(kinds) if body else function
        )

    class Template(AbstractTemplate):
        key = function

        def generic(self, kinds: Kinds, keywords: object) -> Signature:
            # Numba would compile again for each constant that a caller passes.
            return compiled(tuple(map(types.unliteral, kinds))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Signature, values: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    return types.Function(Template)


class _Pipeline(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        state, [pipeline] = self.state, super().define_pipelines()
        library = _SubroutineLibrary if state.flags.no_compile else _KernelLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _typing_context()
        # Legalisation marks where references are dropped, which matters only if they are counted.
        unused = _UNUSED_PASSES | (set() if state.flags.nrt else {typed_passes.IRLegalization})
        pipeline.passes = [step for step in pipeline.passes if step[0] not in unused]
        pipeline.finalize()
        return [pipeline]


@functools.cache
def _typing_context() -> Any:
    """Numba's typing context, but one that remembers the type of each operator's result."""
    context = copy.copy(cpu_target.typing_context)
    resolve = context.resolve_function_type
    resolve_once = functools.cache(lambda function, kinds: resolve(function, kinds, {}))

    def resolve_function_type(function: Any, kinds: Kinds, keywords: object) -> Signature:
        name = getattr(function, "typing_key", function)
        if getattr(name, "__module__", None) == "_operator":
            return resolve_once(function, tuple(kinds))
        return resolve(function, kinds, keywords)

    context.resolve_function_type = resolve_function_type
    return context


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name == "wrapper":  # It only unpacks the arguments, so a light pass is enough.
            passes, builder = (
                binding.create_new_module_pass_manager(),
                self._codegen._pass_builder(),
            )
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            passes.run(module, builder)
            for function in module.functions:
                if not function.is_declaration:
                    function.add_function_attribute("noinline")
                    function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _SubroutineLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel that calls it does this."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
