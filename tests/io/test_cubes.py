"""Cubes and PSF stacks as other programs write them."""

import pickle
import tracemalloc
import zipfile
from pathlib import Path

import dask.array as da
import h5py
import numpy as np
import OpenEXR
import pytest
import scipy.io
import spectral
import tifffile
import zarr

import napari_pinwheel as pw
from napari_pinwheel.io import band_folder, matlab, stored

NM = [450.0, 500.0, 575.0, 700.0]
DATA = np.arange(4 * 5 * 6, dtype=np.uint16).reshape(4, 5, 6) + 300
BANDS_LAST = np.moveaxis(DATA, 0, -1)
LABELS = [f"{nm:g} nm" for nm in NM]
WRITERS = {}


def writer(name):
    return lambda function: WRITERS.setdefault(name, function)


def save_envi(path, **options):
    metadata = {"wavelength": NM, **options.pop("metadata", {})}
    spectral.envi.save_image(str(path), BANDS_LAST, metadata=metadata, **options)


for interleave in ("bsq", "bil", "bip"):
    for order in (0, 1):
        WRITERS[f"{interleave}{order}.hdr"] = lambda p, i=interleave, o=order: save_envi(
            p, interleave=i, byteorder=o
        )


@writer("sparse.bil")
def sparse_envi(path):
    path.write_bytes(DATA[::-1].transpose(1, 0, 2).tobytes())
    header = (
        "ENVI\r\n; bands = 9\r\nDescription = {20°C\r\nlines = 1}\r\nSAMPLES=6\r\nLines = 5\r\nbands = 4\r\n"
    )
    header += (
        "data type = 12\r\nWavelength Units = Nanometers\r\nwavelength =\r\n{0.7,\r\n0.575,0.5,0.45,\r\n}"
    )
    path.with_name(path.name + ".HDR").write_bytes(header.encode("latin-1"))


@writer("ome.tif")
def ome(path):
    channel = {"EmissionWavelength": [nm / 1000 for nm in NM], "EmissionWavelengthUnit": ["µm"] * 4}
    options = {"ome": True, "compression": "zlib", "photometric": "minisblack"}
    tifffile.imwrite(path, DATA, metadata={"axes": "CYX", "Channel": channel}, **options)


@writer("ome_names.tif")
def ome_names(path):
    metadata = {"axes": "CYX", "Channel": {"Name": LABELS}}
    tifffile.imwrite(path, DATA, ome=True, photometric="minisblack", metadata=metadata)


@writer("imagej.tif")
def imagej(path):
    labels = [f"bw10nm_{label}" for label in LABELS]
    tifffile.imwrite(path, DATA, imagej=True, byteorder=">", metadata={"axes": "ZYX", "Labels": labels})


@writer("gdal.tif")
def gdal(path):
    items = "".join(f'<Item name="wavelength" sample="{n}">{nm / 1000}</Item>' for n, nm in enumerate(NM))
    tags = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>", True)]
    options = {"photometric": "minisblack", "planarconfig": "contig", "metadata": None, "tile": (16, 16)}
    tifffile.imwrite(path, BANDS_LAST, extratags=tags, compression="lzw", **options)


@writer("shaped.tif")
def shaped(path):
    tifffile.imwrite(path, BANDS_LAST, photometric="minisblack", metadata={"wavelengths": NM})


@writer("pages.tif")
def pages(path):
    for band, label in zip(DATA, LABELS, strict=True):
        tifffile.imwrite(path, band, append=True, description=label, metadata=None)


@writer("v5.mat")
def matlab_5(path):
    scene = {"rad": BANDS_LAST, "lambda": np.array(NM)[:, None]}
    scipy.io.savemat(path, {"scene": scene, "rgb": np.ones((5, 6, 3)), "bands": 4, "note": "x"})


@writer("v7.mat")
def matlab_7(path):
    scipy.io.savemat(path, {"rad": BANDS_LAST, "wl": NM, "field": 1j * BANDS_LAST}, do_compression=True)


@writer("v73.mat")
def matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in (("rad", BANDS_LAST), ("bands", np.array([NM])), ("rgb", np.ones((5, 6, 3)))):
            file.create_dataset(name, data=value.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@writer("attribute.h5")
def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("scan/data", data=BANDS_LAST).attrs.update(wavelengths=NM, wavelength_units="nm")
        file["other/wavelengths"] = [1000, 1100, 1200, 1300]


@writer("netcdf.nc")
def netcdf(path):
    with h5py.File(path, "w") as file:
        file["wavelength"] = np.array(NM) * 1e-9
        file["wavelength"].attrs["units"] = "m"
        file["wavelength"].make_scale()
        file.create_dataset("v", data=DATA.transpose(1, 0, 2), compression="gzip").dims[1].attach_scale(
            file["wavelength"]
        )


@writer("arrays.npz")
def npz(path):
    np.savez_compressed(path, cube=np.asfortranarray(BANDS_LAST), wl=NM, extra=np.array([{}]))


@writer("v05.zarr")
def ome_zarr(path):
    axes = [{"name": name, "type": "channel" if name == "c" else "space"} for name in "tczyx"]
    image = {"multiscales": [{"axes": axes, "datasets": [{"path": "s0"}]}]}
    image["omero"] = {"channels": [{"label": label} for label in LABELS]}
    zarr.create_group(path, attributes={"ome": image}).create_array("s0", data=DATA[None, :, None])


@writer("plain.zarr")
def plain_zarr(path):
    group = zarr.create_group(path)
    group.create_array("cube", data=BANDS_LAST)
    group.create_array("wavelength", data=np.array(NM))


@writer("folder")
def folder(path, pattern="scan2_{nm:g}nm_{n}0ms.png"):
    for n, (band, nm) in enumerate(zip(DATA, NM, strict=True)):
        pw.write_image(path / pattern.format(nm=nm, n=9 - n), band)
    pw.write_image(path / "preview.png", np.zeros((2, 2, 3), np.uint8))


WRITERS["bare_numbers"] = lambda path: folder(path, "scan2_{nm:g}_{n}.tif")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_gives_the_same_cube(tmp_path, monkeypatch, name, lazy):
    (tmp_path := tmp_path / "à Zürich 波 [1] #2").mkdir()
    WRITERS[name](tmp_path / name)
    if lazy:
        monkeypatch.setattr(stored, "LAZY_BYTES", 100)
        monkeypatch.setattr(band_folder, "LAZY_BYTES", 100)
    cube = pw.read_cube(tmp_path / name)
    np.testing.assert_equal(np.asarray(cube.data), DATA)
    assert cube.wavelengths.tolist() == NM
    assert cube.data.dtype.isnative
    assert isinstance(cube.data, np.memmap | da.Array) == (
        lazy and name not in ("v5.mat", "v7.mat", "arrays.npz")
    )


@pytest.mark.parametrize(
    "name", ["ome.tif", "ome_names.tif", "imagej.tif", "gdal.tif", "pages.tif", "v5.mat"]
)
def test_a_truncated_file_is_never_misread(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    whole, sized = path.read_bytes(), 0
    cuts = range(8, len(whole), len(whole) // 40)
    for size in cuts:
        path.write_bytes(whole[:size])
        try:
            cube = pw.read_cube(path)
        except pw.PinwheelError as error:
            sized += f"but it has {size}" in str(error)
        else:
            np.testing.assert_equal(cube.data, DATA)
    assert sized > 0.8 * len(cuts)


@pytest.mark.parametrize("names", [["S0.450,0nm", "S0.500,0nm", "S1.450,0nm"], ["w450nm", "w500nm", "R"]])
def test_spectral_exr(tmp_path, names):
    channels = dict(zip(names, DATA.astype(np.float32), strict=False))
    OpenEXR.File({}, channels).write(str(tmp_path / "c.exr"))
    cube = pw.read_cube(tmp_path / "c.exr")
    np.testing.assert_equal(cube.data, DATA[:2])
    assert cube.wavelengths.tolist() == NM[:2]
    (tmp_path / "c.exr").write_bytes((tmp_path / "c.exr").read_bytes()[:-20])
    with pytest.raises(pw.PinwheelError, match="truncated"):
        pw.read_cube(tmp_path / "c.exr")


def test_envi_no_data_bad_bands_widths_and_scale(tmp_path):
    metadata = {"wavelength": [nm / 1000 for nm in NM], "wavelength units": "Micrometers", "fwhm": [0.01] * 4}
    metadata |= {"bbl": [1, 0, 1, 1], "data ignore value": 300, "reflectance scale factor": 1000}
    save_envi(tmp_path / "c.hdr", metadata=metadata)
    cube = pw.read_cube(tmp_path / "c.img")
    np.testing.assert_allclose(cube.data, np.where(DATA == 300, np.nan, DATA / 1000), rtol=1e-6)
    assert cube.band_widths.tolist() == [10] * 4
    assert cube.poorly_measured.tolist() == [False, True, False, False]


def test_overlapping_detectors_keep_the_good_band(tmp_path):
    metadata = {"wavelength": [400, 500, 600, 550, 600, 700], "bbl": [1, 1, 0, 1, 1, 1]}
    spectral.envi.save_image(str(tmp_path / "c.hdr"), DATA, metadata=metadata)
    cube = pw.read_cube(tmp_path / "c.hdr")
    np.testing.assert_equal(cube.data, np.moveaxis(DATA, -1, 0)[[0, 1, 3, 4, 5]])
    assert "600 nm were left out" in cube.notes[-1]


def test_matlab_cells_and_whole_numbered_doubles(tmp_path):
    cell = np.empty(4, dtype=object)
    cell[:] = list(DATA)
    scipy.io.savemat(tmp_path / "c.mat", {"psfs": cell, "lambda": NM})
    np.testing.assert_equal(pw.read_psf(tmp_path / "c.mat").data, DATA)
    scipy.io.savemat(tmp_path / "c.mat", {"c": DATA})
    content = bytearray((tmp_path / "c.mat").read_bytes())
    content[144] = 6  # The class double, stored as integers as MATLAB does to save space.
    (tmp_path / "c.mat").write_bytes(content)
    np.testing.assert_array_equal(pw.read_cube(tmp_path / "c.mat", NM).data, DATA.astype(float), strict=True)


@pytest.mark.filterwarnings("ignore")
def test_matlabs_own_files_give_what_scipy_reads():
    files = sorted((Path(scipy.io.matlab.__file__).parent / "tests/data").glob("test*_[4567].*.mat"))
    if not files:
        pytest.skip("this SciPy has no test data")
    compared = 0
    for path in files:
        if "hdf5" in path.name:
            continue
        ours = {variable.name: variable.load() for variable in matlab.variables(path)}
        for name, value in scipy.io.loadmat(path).items():
            pairs = [(name, value)]
            if getattr(value, "size", 0) == 1 and type(value) is np.ndarray and value.dtype.names:
                pairs = [(f"{name}/{key}", value[key].item()) for key in value.dtype.names]
            elif type(value) is np.ndarray and value.dtype == object:
                pairs = [(f"{name}{number}", cell) for number, cell in enumerate(value.flat, 1)]
            for key, array in pairs:
                if type(array) is np.ndarray and array.size and array.dtype.kind in "uif" and key[0] != "_":
                    np.testing.assert_equal(ours[key], array, path.name)
                    compared += 1
    assert compared > 40


def test_a_complex_or_damaged_matlab_array_is_refused(tmp_path):
    path = tmp_path / "c.mat"
    scipy.io.savemat(path, {"field": (1 + 1j) * DATA})
    with pytest.raises(pw.PinwheelError, match="real-valued"):
        pw.read_psf(path, NM)
    scipy.io.savemat(path, {"c": DATA})
    tag = np.array([4, DATA.nbytes], "u4").tobytes()
    path.write_bytes(path.read_bytes().replace(tag, b"\x08" + tag[1:]))
    with pytest.raises(pw.PinwheelError, match="no type of number 8"):
        pw.read_cube(path, NM)


def test_an_ome_zarr_wavelength_axis_takes_the_shared_transformations_too(tmp_path):
    axes = [{"name": "wavelength", "unit": "nanometer"}, *({"name": n, "type": "space"} for n in "yx")]
    own = [{"type": "scale", "scale": [2, 1, 1]}, {"type": "translation", "translation": [1, 0, 0]}]
    shared = [{"type": "scale", "scale": [5, 1, 1]}, {"type": "translation", "translation": [400, 0, 0]}]
    image = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": own}]}
    attributes = {"multiscales": [image | {"coordinateTransformations": shared}]}
    zarr.create_group(tmp_path / "c.zarr", attributes=attributes).create_array("0", data=DATA)
    assert pw.read_cube(tmp_path / "c.zarr").wavelengths.tolist() == [405, 415, 425, 435]


def test_an_ome_lambda_axis_that_only_counts_asks_for_wavelengths(tmp_path):
    path = tmp_path / "c.ome.tif"
    tifffile.imwrite(path, DATA, photometric="minisblack", metadata={"axes": "EYX"})
    assert asked_for(pw.read_cube, path) == "wavelengths"
    text = tifffile.tiffcomment(path)
    tifffile.tiffcomment(path, text.replace('Start="0" End="3"', 'Start="500" Step="10" End="530"'))
    assert pw.read_cube(path).wavelengths.tolist() == [500, 510, 520, 530]
    tifffile.tiffcomment(path, text.replace('End="3"', 'End="1e9"'))
    with pytest.raises(pw.PinwheelError, match=r"claims 1e\+09 planes"):
        pw.read_cube(path)


def test_a_neighbour_is_not_an_envi_headers_data(tmp_path):
    save_envi(tmp_path / "c.hdr")
    (tmp_path / "c.img").rename(tmp_path / "c.mat")
    with pytest.raises(pw.PinwheelError, match="data file is missing"):
        pw.read_cube(tmp_path / "c.hdr")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lines = 5", "lines = 6", "at least 288 bytes, but it has 240"),
        ("lines = 5", "lines = 9000000000", "truncated or its header is wrong"),
        ("data type = 12", "data type = 1", "describes 120 bytes"),
        ("samples = 6", "", "'samples'"),
        ("header offset = 0", "headeroffset = 8", "at least 248 bytes"),
        ("500.0", "5oo", "'wavelength' must be numbers"),
    ],
)
def test_a_wrong_envi_header_is_named(tmp_path, old, new, message):
    header = tmp_path / "c.hdr"
    save_envi(header)
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(pw.PinwheelError, match=message):
        pw.read_cube(header)


def test_huge_claims_are_refused_before_allocating(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (31, 5000, 5000)}
    with (tmp_path / "c.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile(tmp_path / "c.npz", "w") as archive:
        archive.write(tmp_path / "c.npy", "c.npy")
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file.create_dataset("c", (31, 10**5, 10**5), "f4", chunks=True)
    scipy.io.savemat(tmp_path / "c.mat", {"c": np.ones((2, 3, 4))})
    small, huge = (np.array(shape, "i4").tobytes() for shape in ((2, 3, 4), (10**5, 10**5, 31)))
    (tmp_path / "c.mat").write_bytes((tmp_path / "c.mat").read_bytes().replace(small, huge))
    tifffile.imwrite(tmp_path / "c.tif", BANDS_LAST, planarconfig="contig", compression="zlib", metadata=None)
    with tifffile.TiffFile(tmp_path / "c.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(60_000)
    tracemalloc.start()
    for suffix in ("npy", "npz", "h5", "mat", "tif"):
        with pytest.raises(pw.PinwheelError, match=r"claims|header is wrong"):
            pw.read_cube(tmp_path / f"c.{suffix}", range(400, 404 if suffix == "tif" else 431))
    assert tracemalloc.get_traced_memory()[1] < 2**26
    tracemalloc.stop()


@pytest.mark.parametrize("lazy_bytes", [0, 2**20])
@pytest.mark.parametrize(("order", "compression"), [("<", "gzip"), (">", "gzip"), (">", None)])
def test_netcdf_may_keep_unsigned_counts_in_a_signed_type(
    tmp_path, monkeypatch, lazy_bytes, order, compression
):
    monkeypatch.setattr("napari_pinwheel.io.stored.LAZY_BYTES", lazy_bytes)
    counts = np.linspace(0, 65535, DATA.size).reshape(DATA.shape).astype(f"{order}u2")
    with h5py.File(tmp_path / "c.nc", "w") as file:
        stored = file.create_dataset("v", data=counts.view(f"{order}i2"), compression=compression)
        stored.attrs.update(wavelengths=NM, _Unsigned="true", _FillValue=np.int16(-1))
    cube = pw.read_cube(tmp_path / "c.nc")
    np.testing.assert_equal(np.asarray(cube.data), counts)
    assert cube.no_data == 65535


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    objects = np.full((2, 2, 2), Marker())
    np.save(tmp_path / "c.npy", objects)
    np.savez(tmp_path / "c.npz", objects)
    zarr.create_array(
        tmp_path / "c.zarr", shape=(2, 2, 2), dtype="u1", zarr_format=2, compressors={"id": "pickle"}
    )
    (tmp_path / "c.zarr/0.0.0").write_bytes(pickle.dumps(Marker()))
    for suffix in ("npy", "npz", "zarr"):
        with pytest.raises(pw.PinwheelError, match=r"unsafe|pickle"):
            pw.read_cube(tmp_path / f"c.{suffix}", [400, 500])
    assert not (tmp_path / "ran").exists()


def asked_for(read, *arguments, **options):
    with pytest.raises(pw.MissingInputError) as caught:
        read(*arguments, **options)
    assert f"{caught.value.argument}=" in str(caught.value)
    return caught.value.argument


def test_what_is_ambiguous_is_asked_for(tmp_path):
    path = tmp_path / "c.npz"
    np.savez(path, a=DATA[:, :, :4], b=DATA, bands=[1, 2, 3, 4])
    assert asked_for(pw.read_cube, path) == "variable"
    assert asked_for(pw.read_cube, path, variable="b") == "wavelengths"
    assert asked_for(pw.read_cube, path, NM, variable="a") == "band_axis"
    cube = pw.read_cube(path, NM, variable="a", band_axis=2)
    np.testing.assert_equal(cube.data[1], DATA[:, :, 1])
    np.savez(path, a=DATA, wavelengths=np.array(NM) * 10)
    assert asked_for(pw.read_cube, path) == "wavelength_unit"
    assert pw.read_cube(path, wavelength_unit="angstrom").wavelengths.tolist() == NM


def test_a_psf_stack_with_colours_and_lens_states(tmp_path):
    psf = np.random.default_rng(0).random((9, 9, 4, 3, 2), np.float32)
    scipy.io.savemat(tmp_path / "p.mat", {"psf": psf})
    assert asked_for(pw.read_psf, tmp_path / "p.mat", NM) == "index"
    np.testing.assert_equal(
        pw.read_psf(tmp_path / "p.mat", NM, index=1).data, psf[..., 1].transpose(3, 2, 0, 1)
    )


def test_an_imagej_hyperstack_with_colours(tmp_path):
    psf = np.random.default_rng(0).random((4, 3, 9, 9), np.float32)
    metadata = {"axes": "ZCYX", "Labels": np.repeat(LABELS, 3).tolist()}
    tifffile.imwrite(tmp_path / "p.tif", psf, imagej=True, metadata=metadata)
    np.testing.assert_equal(pw.read_psf(tmp_path / "p.tif").data, psf.swapaxes(0, 1))


def test_numbered_files_need_wavelengths_unless_laid_out_as_cave(tmp_path):
    for number in range(1, 32):
        pw.write_image(tmp_path / f"cave/toy_ms/toy_ms_{number:02}.png", np.full((2, 3, 4), number, np.uint8))
        pw.write_image(tmp_path / f"frames/img{number + 400}.png", np.full((2, 3), number, np.uint8))
    cube = pw.read_cube(tmp_path / "cave")
    assert (cube.wavelengths[15], cube.data[15, 0, 0]) == (550, 16)
    assert asked_for(pw.read_cube, tmp_path / "frames") == "wavelengths"


@pytest.mark.parametrize(("count", "opaque", "kept"), [(4, False, 4), (4, True, 3), (6, False, 6)])
def test_a_folder_of_psfs_loses_only_an_opaque_alpha(tmp_path, count, opaque, kept):
    psf = np.random.default_rng(0).integers(0, 4096, (count, 4, 9, 11), np.uint16)
    psf[3] |= np.uint16(65535 * opaque)
    for band, nm in enumerate(NM):
        pw.write_image(tmp_path / f"psf_{nm:g}nm.tif", np.moveaxis(psf[:, band], 0, -1))
    np.testing.assert_equal(pw.read_psf(tmp_path).data, psf[:kept])


@pytest.mark.parametrize("names", ["440p2nm 470nm 500P5nm", "0p4402um 0p47um 0p5005um", "440p2 470 500p5"])
def test_p_in_a_name_is_a_decimal_point(tmp_path, names):
    for name in names.split():
        pw.write_image(tmp_path / f"psf_{name}.tif", DATA[0])
    assert pw.read_psf(tmp_path).wavelengths.tolist() == [440.2, 470, 500.5]


def test_a_psf_stack_with_four_channels_asks_for_their_axis(tmp_path):
    np.save(tmp_path / "p.npy", np.ones((5, 20, 26, 4)))
    with pytest.raises(pw.MissingInputError, match="channel_axis=3") as caught:
        pw.read_psf(tmp_path / "p.npy", range(400, 650, 50))
    assert caught.value.argument == "channel_axis"


@pytest.mark.parametrize("shape", [(6, 20, 26), (31, 7, 7)])
def test_a_small_cube_is_not_an_image(tmp_path, shape):
    pw.write_cube(tmp_path / "c.ome.tif", pw.Cube(np.ones(shape), 400 + np.arange(shape[0])))
    with pytest.raises(pw.PinwheelError, match="not one image"):
        pw.read_image(tmp_path / "c.ome.tif")


def test_a_miscounted_wavelength_list_is_named_as_the_cause(tmp_path):
    (tmp_path / "a.img").write_bytes(bytes(12))
    sizes = "samples = 2\nlines = 2\nbands = 3\ndata type = 1\n"
    (tmp_path / "a.hdr").write_text(f"ENVI\n{sizes}wavelength = {{400,5, 500,5, 600,5}}\n")
    with pytest.raises(pw.MissingInputError, match="6 entries for 3 bands"):
        pw.read_cube(tmp_path / "a.hdr")


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name[:4] not in ("bil0", "bip0", "bip1", "bare")]
)
def test_fuzzed(tmp_path, fuzz, name):
    WRITERS[name](tmp_path / name)

    def read():
        cube = pw.read_cube(tmp_path / name)
        assert np.asarray(cube.data).shape[0] == len(cube.wavelengths)

    fuzz.files(
        [path for path in sorted(tmp_path.rglob("*")) if path.is_file() and path.suffix != ".img"], read
    )
