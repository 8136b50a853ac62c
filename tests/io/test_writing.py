"""Round trips, what other programs see, and what a failed write leaves."""

import gc
import json
import shutil
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import scipy.io
import spectral
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import napari_pinwheel as pw
from napari_pinwheel.io import record, stored, written_paths

SUFFIXES = (".ome.tif", ".hdr", ".ome.zarr", ".mat")
SAVED = Path(__file__).parent / "format_1"
every_format = pytest.mark.parametrize("suffix", SUFFIXES)
sides = st.integers(1, 4)
texts = st.text(max_size=12) | st.sampled_from(["a}\nbands = 9", "<b>&amp;", "%7B", " pickle "])


def grids(count):
    return st.lists(st.floats(0.5, 20_000), min_size=count, max_size=count, unique=True).map(sorted)


@pytest.fixture
def cube():
    return pw.Cube(np.random.default_rng(0).random((4, 5, 6), np.float32), [450, 500.25, 600, 700])


@every_format
@given(data=st.data())
def test_a_cube_survives_the_round_trip(tmp_path_factory, suffix, data):
    dtype = data.draw(st.sampled_from(["u1", "i2", "u2", ">u2", "i4", "f4", "f8"]))
    pixels = data.draw(arrays.arrays(dtype, st.tuples(sides, sides, sides)))
    shares = st.none() | arrays.arrays("f8", len(pixels), elements=st.floats(0.125, 1))
    cube = pw.Cube(
        pixels,
        data.draw(grids(len(pixels))),
        name="x" + data.draw(texts),
        unit=data.draw(texts),
        band_widths=data.draw(shares),
        band_quality=data.draw(shares),
        no_data=data.draw(st.none() | st.sampled_from([0, -9999.0])),
        provenance={"steps": [data.draw(texts), 1.5, None]},
        notes=(data.draw(texts),),
    )
    path = tmp_path_factory.mktemp("cube") / "à Zürich" / f"été 波 [1] 50%{suffix}"
    pw.write_cube(path, cube)
    back = pw.read_cube(path)
    assert back.data.dtype == pixels.dtype.newbyteorder("=")
    for name, value in vars(cube).items():
        np.testing.assert_equal(getattr(back, name), value, name)


@pytest.mark.parametrize("suffix", [".ome.tif", ".ome.zarr", ".mat"])
@given(shape=st.lists(sides, min_size=3, max_size=4))
def test_a_psf_stack_survives_the_round_trip(tmp_path_factory, suffix, shape):
    pixels = np.random.default_rng(0).random(shape)
    psf = pw.PSFStack(pixels, 400 + np.arange(shape[-3]), name="p", pixel_um=5.5, halo=np.zeros(shape[-3]))
    path = tmp_path_factory.mktemp("psf") / f"psf{suffix}"
    pw.write_psf(path, psf)
    np.testing.assert_equal(vars(pw.read_psf(path)), vars(psf))


def test_other_programs_read_the_same_numbers(tmp_path, cube):
    for suffix in SUFFIXES:
        pw.write_cube(tmp_path / f"c{suffix}", cube)
    bands_last = np.moveaxis(cube.data, 0, -1)
    with tifffile.TiffFile(tmp_path / "c.ome.tif") as tiff:
        np.testing.assert_equal(tiff.asarray(), cube.data)
        channels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]["Channel"]
    assert [channel["EmissionWavelength"] for channel in channels] == [450, 500.25, 600, 700]
    image = spectral.open_image(str(tmp_path / "c.hdr"))
    np.testing.assert_equal(image[:, :, :], bands_last)
    assert (image.bands.centers, image.bands.band_unit) == ([450, 500.25, 600, 700], "Nanometers")
    matlab = scipy.io.loadmat(tmp_path / "c.mat")
    np.testing.assert_equal(matlab["cube"], bands_last)
    np.testing.assert_equal(matlab["wavelengths"][0], cube.wavelengths)
    np.testing.assert_equal(zarr.open(tmp_path / "c.ome.zarr", mode="r")["0"][:], cube.data)
    assert (
        json.loads((tmp_path / "c.ome.zarr/.zattrs").read_text())["omero"]["channels"][1]["label"]
        == "500.25 nm"
    )


@every_format
def test_format_1_still_opens(suffix):
    cube = pw.read_cube(SAVED / f"cube{suffix}")
    np.testing.assert_equal(cube.data, np.arange(12).reshape(2, 2, 3))
    np.testing.assert_equal([cube.wavelengths, cube.band_widths], [[450.5, 600], [10, 20]])
    np.testing.assert_equal(cube.band_quality, [0.1, 0.9])
    assert (cube.unit, cube.no_data, cube.provenance) == ("counts", 7, {"method": "linear"})


def test_a_format_1_psf_still_opens():
    psf = pw.read_psf(SAVED / "psf.ome.tif")
    np.testing.assert_equal(psf.data, np.arange(36).reshape(3, 2, 2, 3))
    assert (psf.pixel_um, psf.halo.tolist()) == (5.5, [0.1, 0.2])


def test_a_later_format_asks_for_an_upgrade(tmp_path, cube, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(record, "FORMAT_VERSION", 99)
        pw.write_cube(tmp_path / "c.hdr", cube)
    with pytest.raises(pw.PinwheelError, match=r"version 99.*Upgrade"):
        pw.read_cube(tmp_path / "c.hdr")


def test_a_record_does_not_outlive_another_programs_band_subset(tmp_path, cube):
    cube.band_quality = np.ones(4)
    pw.write_cube(tmp_path / "c.hdr", cube)
    image = spectral.open_image(str(tmp_path / "c.hdr"))
    metadata = {**image.metadata, "wavelength": [450, 500.25], "bbl": [1, 0]}
    spectral.envi.save_image(str(tmp_path / "part.hdr"), image[:, :, :2], metadata=metadata)
    part = pw.read_cube(tmp_path / "part.hdr")
    np.testing.assert_equal(part.data, cube.data[:2])
    assert part.poorly_measured.tolist() == [False, True]


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".png", ".tif", ".jpg", ".csv", ".pdf", ".svg"])
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    path = tmp_path / "à Zürich" / f"été 波 [1]{suffix}"

    def save(side):
        values = np.random.default_rng(0).random((3, side, side))
        if suffix in SUFFIXES:
            pw.write_cube(path, pw.Cube(values, [400, 500, 600]))
        elif suffix == ".csv":
            pw.write_spectra(path, pw.Spectrum(values.ravel(), 400 + np.arange(values.size)))
        elif suffix in (".pdf", ".svg"):
            pw.write_figure(path, [pw.Spectrum(values[0, 0], 400 + np.arange(side))])
        else:
            pw.write_image(path, values.T)

    def contents():
        return {each: each.is_dir() or each.read_bytes() for each in tmp_path.rglob("*")}

    save(2)
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(pw.PinwheelError, match=r"Cannot write .*été.*Free some space"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
            save(99)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == before


def test_an_envi_pair_is_replaced_together_or_not_at_all(tmp_path, cube, monkeypatch):
    pw.write_cube(tmp_path / "c.hdr", cube)
    rename = Path.replace

    def refuse_the_new_header(source, target):
        if source.name == "c.hdr" and target.name == "c.hdr":
            raise PermissionError(13, "In use")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", refuse_the_new_header)
    with pytest.raises(pw.PinwheelError, match="In use"):
        pw.write_cube(tmp_path / "c.hdr", pw.Cube(np.ones((2, 3, 3)), [400, 500]))
    np.testing.assert_equal(pw.read_cube(tmp_path / "c.hdr").data, cube.data)


@pytest.mark.parametrize("suffix", SUFFIXES[:3])
def test_saving_over_a_lazy_cube_loses_nothing(tmp_path, cube, suffix, monkeypatch):
    monkeypatch.setattr(stored, "LAZY_BYTES", 16)
    path = tmp_path / f"c{suffix}"
    pw.write_cube(path, cube)
    lazy = pw.read_cube(path)
    assert isinstance(lazy.data, np.memmap | da.Array)
    pw.write_cube(path, pw.Cube(lazy.data[1:, ::-1], lazy.wavelengths[1:]))
    np.testing.assert_equal(np.asarray(pw.read_cube(path).data), cube.data[1:, ::-1])
    np.testing.assert_equal(np.asarray(lazy.data), cube.data)
    del lazy
    gc.collect()
    assert set(tmp_path.iterdir()) == set(written_paths(path))


@pytest.mark.parametrize("suffix", SUFFIXES[:3])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_lazy_cube_whose_file_goes_gives_its_values_or_a_message(
    tmp_path, cube, suffix, replaced, monkeypatch
):
    monkeypatch.setattr(stored, "LAZY_BYTES", 16)
    path = tmp_path / "in" / f"c{suffix}"
    pw.write_cube(path, cube)
    pw.write_cube(tmp_path / "other" / path.name, pw.Cube(cube.data + 1, cube.wavelengths))
    lazy = pw.read_cube(path)
    shutil.rmtree(path.parent)
    if replaced:
        (tmp_path / "other").rename(path.parent)
    if suffix == ".ome.zarr":
        with pytest.raises(pw.PinwheelError, match=r"c\.ome\.zarr: It was moved, deleted or replaced"):
            pw.write_cube(tmp_path / "copy.hdr", lazy)
        assert not (tmp_path / "copy.hdr").exists()
    else:
        np.testing.assert_equal(np.asarray(lazy.data), cube.data)


def test_a_damaged_chunk_of_a_lazy_cube_is_named(tmp_path, cube, monkeypatch):
    monkeypatch.setattr(stored, "LAZY_BYTES", 16)
    pw.write_cube(tmp_path / "c.ome.zarr", cube)
    (tmp_path / "c.ome.zarr/0/2/0/0").write_bytes(bytes(40))
    with pytest.raises(pw.PinwheelError, match=r"c\.ome\.zarr cannot be read"):
        np.asarray(pw.read_cube(tmp_path / "c.ome.zarr").data)


def test_a_write_never_takes_another_cubes_header_or_a_folder(tmp_path, cube):
    pw.write_cube(tmp_path / "c.raw", cube)
    pw.write_cube(tmp_path / "c.img", pw.Cube(np.ones((2, 3, 3)), [400, 500]))
    assert [pw.read_cube(tmp_path / name).shape[0] for name in ("c.hdr", "c.raw", "c.img")] == [4, 4, 2]
    (tmp_path / "disk.img").write_text("mine")
    with pytest.raises(pw.PinwheelError, match=r"spoil disk\.img"):
        pw.write_cube(tmp_path / "disk.hdr", cube)
    for name in ("work.zarr", "work.tif"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "thesis.txt").write_text("mine")
        with pytest.raises(pw.PinwheelError, match="folder"):
            pw.write_cube(tmp_path / name, cube)
        assert (tmp_path / name / "thesis.txt").read_text() == "mine"


@given(data=st.data())
def test_spectra_survive_the_round_trip(tmp_path_factory, data):
    names = ["leaf", "=1+1", "'@x", "grey 18%", 'a,"b";c', "µ [1]", "12", "dark skin", "550 nm", "white"]
    grid = data.draw(st.lists(st.floats(200, 2500), min_size=1, max_size=8, unique=True))
    values = arrays.arrays("f8", len(grid), elements=st.floats(-900, 1e6))
    spectra = [
        pw.Spectrum(
            data.draw(values),
            grid,
            name=name,
            unit=data.draw(st.sampled_from(["", "reflectance", "W/m²/nm"])),
            std=data.draw(st.none() | values),
        )
        for name in data.draw(st.lists(st.sampled_from(names), min_size=1, max_size=4, unique=True))
    ]
    path = tmp_path_factory.mktemp("spectra") / "s.csv"
    pw.write_spectra(path, spectra)
    assert ",=" not in path.read_text("utf-8")
    for back, spectrum in zip(pw.read_spectra(path), spectra, strict=True):
        np.testing.assert_equal({**vars(back), "notes": ()}, vars(spectrum))


def test_spectra_keep_their_own_wavelengths(tmp_path):
    grids = [[450, 550], np.arange(380.5, 700), [2000], [450, 550]]
    spectra = [pw.Spectrum(np.sqrt(grid), grid, name=f"s{n}", unit="W") for n, grid in enumerate(grids)]
    pw.write_spectra(tmp_path / "s.csv", spectra)
    np.testing.assert_equal(
        [vars(s) for s in pw.read_spectra(tmp_path / "s.csv")], [vars(s) for s in spectra]
    )


@given(data=arrays.arrays("f8", st.tuples(sides, st.integers(1, 6)), elements=st.floats(0.001, 5000)))
def test_a_response_survives_the_round_trip(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("response") / "r.csv"
    pw.write_response(path, pw.Response(data, 420 + 50 * np.arange(data.shape[1])))
    np.testing.assert_equal(pw.read_response(path).data, data)


def test_floats_are_clipped_unless_they_are_on_another_scale(tmp_path):
    pw.write_image(tmp_path / "noisy.png", [[-0.1, 1.2]])
    assert pw.read_image(tmp_path / "noisy.png").tolist() == [[0, 65535]]
    for name in ("counts.png", "counts.jpg"):
        with pytest.raises(pw.PinwheelError, match="reaches 4095"):
            pw.write_image(tmp_path / name, [[np.nan, 4095.0]])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@given(
    image=arrays.arrays(
        st.sampled_from(["u1", "u2"]), st.sampled_from([(3, 5), (5, 3), (3, 4, 3), (2, 2, 4)])
    )
)
def test_an_image_keeps_its_bits(tmp_path_factory, suffix, image):
    path = tmp_path_factory.mktemp("image") / f"i{suffix}"
    pw.write_image(path, image)
    np.testing.assert_array_equal(pw.read_image(path), image, strict=True)


def test_the_header_of_a_tiff_is_not_replaced(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((2, 5, 6), "f4"), photometric="minisblack")
    (tmp_path / "a.hdr").write_text("ENVI\nfile type = TIFF\nwavelength = {500, 600}\n")
    with pytest.raises(pw.PinwheelError, match="wavelengths of a TIFF"):
        pw.write_cube(tmp_path / "a.hdr", pw.Cube(np.ones((1, 2, 2)), [700]))
    assert pw.read_cube(tmp_path / "a.tif").wavelengths.tolist() == [500, 600]
