"""The `webgpu` backend, which also runs users' own shaders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import wgpu

from pytfjs.backends.gpu.backend import GpuBackend
from pytfjs.backends.gpu.device import Dispatch
from pytfjs.backends.gpu.memory import GpuArray
from pytfjs.backends.webgpu.device import WebGpuDevice
from pytfjs.backends.webgpu.glsl import UserShader
from pytfjs.core.backend import Runner
from pytfjs.core.errors import BackendError
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec

_USER_SHADER = "GPGPUProgram"


class WebGpuArray(GpuArray):
    __slots__ = ()


class WebGpuBackend(GpuBackend):
    name = "webgpu"
    data_type = WebGpuArray

    def __init__(self) -> None:
        self._device = WebGpuDevice()
        super().__init__(self._device)

    def compile_and_run(
        self,
        program: Any,
        inputs: Sequence[Any],
        output_dtype: object = None,
        custom_uniform_values: Any = None,
    ) -> Any:
        """Run a `tf.GPGPUProgram`: TF.js's spelling of `program.run(inputs, ...)`."""
        if not hasattr(program, "run"):
            raise TypeError(f"program must be a tf.GPGPUProgram, got {type(program).__name__}")
        return program.run(inputs, output_dtype, custom_uniform_values)

    def runs_natively(self, kernel: Kernel, specs: Sequence[Spec]) -> bool:
        return kernel.name == _USER_SHADER or super().runs_natively(kernel, specs)

    def prepare_kernel(
        self, kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
    ) -> Runner:
        if kernel.name != _USER_SHADER:
            return super().prepare_kernel(kernel, inputs, attrs, outputs)
        pool, shader = self.pool, UserShader(inputs, **attrs)
        spec: Spec = attrs["output"]
        dispatch = Dispatch(shader.code, tuple((place, 0) for place in range(len(inputs) + 1)))
        try:
            recording = pool.device.record([dispatch])
        except BackendError as error:
            if not isinstance(fault := error.__cause__, wgpu.GPUValidationError):
                raise
            raise ValueError(shader.explain(str(fault), self._device.compiles)) from None

        def run(*arrays: GpuArray) -> Sequence[GpuArray]:
            with pool.device:
                output = WebGpuArray(pool, spec, pool.lease(pool.bytes_for(spec.size, spec.dtype)))
                if spec.size:
                    recording.run([array.block() for array in (*arrays, output)])
            return [output]

        return run
