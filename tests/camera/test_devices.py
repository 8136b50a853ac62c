"""Choosing a device, and the rules of a GPU, checked without one."""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import napari_pinwheel as pw
from napari_pinwheel.camera.devices import choose_device

# To torch this is the CPU, but no tensor reports it as its device.
FAR = torch.device("cpu", 0)


class PretendGPU(TorchFunctionMode):
    """Tracks which tensors were sent to `FAR`, and refuses what CUDA or MPS would."""

    calls = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if name == "__get__" and function.__self__ is torch.Tensor.device:
            return FAR if is_far(args[0]) else function(*args)
        if name == "__get__" and function.__self__ is torch.Tensor.is_cpu:
            return not is_far(args[0])
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        far = any(map(is_far, tensors))
        if name == "__set__":  # How a module moves its parameters.
            args[0].far = is_far(args[1])
        elif name in ("to", "cpu") or devices:
            far = FAR in devices or (name == "to" and not devices and is_far(tensors[-1]))
        elif name == "copy_":
            far = is_far(args[0])
        elif far and name not in ("_has_compatible_shallow_copy_type", "backward"):
            assert name not in ("numpy", "__array__"), "NumPy cannot read a GPU's memory"
            # A GPU's tensor may be indexed from the CPU, and single numbers go anywhere.
            indices = tree_leaves(args[1]) if name in ("__getitem__", "__setitem__") else []
            near = [one for one in tensors if one.ndim and not is_far(one)]
            assert is_far(args[0]) or not indices, "A CPU tensor is indexed from the GPU"
            assert all(any(one is index for index in indices) for one in near), f"{name} mixes devices"
        result = function(*args, **kwargs)
        if name in ("to", "cpu") and result is args[0] and is_far(result) != far:
            result = result.clone()
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and far:
                assert tensor.dtype not in (torch.float64, torch.complex128), "MPS has no double precision"
                tensor.far = True
                self.calls += 1
        return result


def is_far(tensor):
    return getattr(tensor, "far", False)


@pytest.mark.parametrize(
    "fault",
    [
        lambda far: far + torch.ones(2),
        lambda far: far.double(),
        lambda far: (2 * far).numpy(),
        lambda far: torch.ones(2)[far > 0],
    ],
)
def test_the_pretend_gpu_refuses_what_a_real_one_does(fault):
    with PretendGPU(), pytest.raises(AssertionError):
        fault(torch.ones(2).to(FAR))


@pytest.mark.parametrize("method", ["linear", "learned", "tv"])
def test_a_reconstruction_keeps_the_rules_of_a_gpu(sample, method):
    camera = pw.Camera(pw.prepare_psf(sample.camera.psf, size=9), sample.camera.response)
    # Wide enough for the learned method to fit its materials in several windows.
    scene = pw.Cube(sample.truth.data[:, 180:228, 20:280], sample.truth.wavelengths)
    with PretendGPU() as gpu:
        blurred, clear = pw.simulate(camera, scene, device=FAR)
        clipped = np.rint(blurred.clip(0, 0.6) * (65535 / 0.6)).astype(np.uint16)
        gpu.calls = 0
        cube = pw.reconstruct(camera, clipped, clear, method=method, device=FAR)
    assert gpu.calls > 100
    assert np.corrcoef(cube.data.ravel(), scene.data.ravel())[0, 1] > 0.9


def test_a_gpu_is_taken_when_present_and_one_that_is_absent_is_refused(monkeypatch):
    monkeypatch.setattr(torch.mps, "device_count", lambda: 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device() == choose_device(" CUDA") == torch.device("cuda")
    assert choose_device("cuda:1") == torch.device("cuda", 1)
    for name in ("cuda:2", "cuda:x", "mps", "gpu"):
        with pytest.raises(pw.PinwheelError, match="Choose one of: cuda, cpu, cuda:0, cuda:1"):
            choose_device(name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device() == torch.device("cpu")
