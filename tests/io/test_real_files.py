"""Exports of real instruments against their recorded answers."""

import json
import re

import numpy as np
import pytest

import napari_pinwheel as pw


@pytest.fixture(scope="module")
def answers(shared):
    entries = json.loads((shared / "files/answers.json").read_text())

    def under(folder):
        found = {
            shared / "files" / n: e["answer"]
            for n, e in entries.items()
            if n.startswith(folder) and "answer" in e
        }
        assert found
        return found.items()

    return under


def assert_answer(wavelengths, values, answer, path):
    nearest = np.abs(wavelengths - 550).argmin()
    expected = [*sorted([answer["first_nm"], answer["last_nm"]]), answer["nearest_550_nm"], answer["value"]]
    np.testing.assert_allclose(
        [*wavelengths[[0, -1, nearest]], values[nearest]], expected, 1e-6, err_msg=path.name
    )
    # The rows where two detectors overlap are left out.
    assert len(wavelengths) == answer["n_samples"] - (24 if path.suffix == ".sig" else 0), path


def test_spectra(answers):
    for path, answer in answers("spectra"):
        spectra = pw.read_spectra(path, auxiliary=False)
        assert len(spectra) == answer["n_spectra"], path
        spectrum = next((s for s in spectra if f'"{s.name}"' in answer["measurement"]), spectra[0])
        scale = 100 if "%" in answer["measurement"] else 1
        assert_answer(spectrum.wavelengths, spectrum.values * scale, answer, path)


def test_responses(answers, shared):
    for path, answer in answers("cameras"):
        response = pw.read_response(path)
        assert_answer(response.wavelengths, response.data[answer["n_spectra"] // 2], answer, path)
        if "peak_nm" in answer:
            assert response.wavelengths[response.data.argmax(axis=1)].tolist() == answer["peak_nm"]
    joined = pw.read_response(shared / "files/cameras/array_hsi")
    assert (np.diff(joined.wavelengths[joined.data.argmax(axis=1)]) < 0).all()


def test_cubes(answers, shared):
    for path, answer in answers("cubes"):
        cube = pw.read_cube(path, range(400, 701, 50) if "llanos" in str(path) else None)
        assert [*cube.shape[1:], cube.shape[0], cube.data.dtype] == [*answer["shape_yxb"], answer["dtype"]]
        row, column = map(int, re.findall(r"\d+", answer["measurement"]))
        assert_answer(cube.wavelengths, cube.data[:, row, column], answer, path)
    assert pw.read_cube(shared / "files/cubes/band_folder").data[:, 172, 136].tolist()[:4] == [
        237,
        231,
        222,
        226,
    ]


def test_the_moire_stack_reconstructs_a_simulated_scene(shared):
    psf = pw.read_psf(shared / "files/psfs/moire/psf_kmeasure.mat", range(460, 701, 10), index=0)
    np.testing.assert_allclose(psf.data[:, 9].sum(axis=(1, 2)), [0.000965, 0.036733, 0.009945], atol=1e-6)
    scene = pw.read_cube(shared / "bench/cave/train/beads.tif").data[6:, 150:278, 150:278] / 65535
    camera = pw.Camera(psf)
    capture = pw.simulate(camera, pw.Cube(scene, psf.wavelengths))
    cube = pw.reconstruct(camera, capture.blurred, capture.clear, method="linear")
    seen = slice(0, 20)  # The sensor is nearly blind beyond 650 nm.
    assert np.linalg.norm(cube.data[seen] - scene[seen]) < 0.35 * np.linalg.norm(scene[seen])
