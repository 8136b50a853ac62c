"""Damaged camera files, weights and checkpoints, which are used as well as read."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import napari_pinwheel as pw
from napari_pinwheel.core.native import open_triton
from napari_pinwheel.reconstruction.weight_files import SHIPPED_WEIGHTS
from napari_pinwheel.training.loop import run_training

IMAGE = np.random.default_rng(0).random((16, 16, 3), np.float32)


@pytest.fixture(scope="module")
def camera(sample):
    psf = sample.camera.psf
    return pw.Camera(pw.PSFStack(psf.data[::8, 30:35, 30:35], psf.wavelengths[::8]), sample.camera.response)


def fuzz_tensors(fuzz, path, key, read):
    with safe_open(path, "pt") as file:
        record = json.loads(file.metadata()[key])
    tensors = {name: value.clone() for name, value in load_file(path).items()}
    fuzz.files([path], read)
    fuzz.records(record, lambda record: save_file(tensors, path, {key: json.dumps(record)}), read)
    for name in fuzz.rng.sample(sorted(tensors), 2):
        save_file(tensors | {name: torch.ones(7, 1)}, path, {key: json.dumps(record)})
        with pytest.raises(pw.PinwheelError, match=path.name):
            read()


def test_cameras(tmp_path, fuzz, camera):
    storage = {"dtype": "float32", "shape": [16, 16, 3], "bayer": None, "bits": None}
    storage |= {"encoding": "linear", "full_scale": 1, "black": 0.001}
    provenance = {"pinhole_storage": storage, "capture_binning": 1, "calibration": ["A note."]}
    psf = pw.PSFStack(camera.psf.data, camera.wavelengths, pixel_um=5, halo=[0.1] * 4, provenance=provenance)
    pw.write_camera(tmp_path / "camera.hdr", pw.Camera(psf, camera.response))

    def read():
        opened = pw.read_camera(tmp_path / "camera.hdr")
        pw.prepare_capture(IMAGE, camera=opened)
        assert pw.binned_camera(opened, 2).fingerprint != opened.fingerprint
        "".join(pw.calibration_report(opened))

    fuzz.envi_record(tmp_path / "camera.hdr", read)


def test_weights(tmp_path, fuzz, camera):
    path = Path(shutil.copy(SHIPPED_WEIGHTS, tmp_path))

    class Started(Exception):
        pass

    def read():
        calls = itertools.count()

        def stop_once_loaded(fraction):
            if next(calls):
                raise Started

        with pytest.raises(Started):
            pw.reconstruct(camera, IMAGE, weights=path, progress=stop_once_loaded)

    fuzz_tensors(fuzz, path, "pinwheel", read)


class Line:
    def __init__(self):
        self.model = torch.nn.Linear(2, 2)
        open_triton()
        self.optimisers = [torch.optim.AdamW(self.model.parameters())]

    def loss(self, step):
        return self.model(torch.ones(2)).square().sum()

    def validate(self, tick):
        return {"psnr": 1.0}


def test_checkpoints(tmp_path, fuzz):
    path = tmp_path / "checkpoint.safetensors"
    run_training(Line(), path, steps=1)

    def resume():
        copy = Path(shutil.copy(path, tmp_path / f"copy of {path.name}"))
        assert run_training(Line(), copy, steps=2).fraction == 1

    fuzz_tensors(fuzz, path, "checkpoint", resume)


def test_a_checkpoint_survives_a_full_disk(tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "checkpoint.safetensors"
    run_training(Line(), path, steps=1)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(pw.PinwheelError, match="Free some space"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            run_training(Line(), path, steps=2)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
