"""Spectra and responses, laid out as instruments and people save them."""

import json
import re
import struct
import zipfile

import numpy as np
import openpyxl
import pytest
import scipy.io
import spectral

import napari_pinwheel as pw

NM = [400, 450, 500, 550, 600]
VALUES = [0.125, 0.25, 0.5, 0.375, 0.0625]


def rows(pattern, order=1):
    cells = [
        {"nm": nm, "um": nm / 1000, "v": v, "pc": 100 * v, "n": n}
        for n, (nm, v) in enumerate(zip(NM, VALUES, strict=True))
    ]
    return "".join(pattern.format(**cell) for cell in cells[::order])


def commas(text):
    return text.replace(".", ",")


TABLES = {
    "bare": rows("{nm} {v}\n"),
    "bare across": rows("{nm} ") + "\n" + rows("{v} "),
    "bare micrometres": rows("{um}\t{v}\r"),
    "title and footer": 'Leaf, "north; 12 May\n\nWellenlänge;Blatt\n'
    + commas(rows("{nm};{v}\n"))
    + "Mean;0,3\n",
    "quoted commas": "wavelength,a\n" + commas(rows('{nm},"{v}"\n')),
    "spaces and commas": commas(rows("  {nm:.2f}   {v}\n")),
    "wrapped heading": '"Wavelength\n(µm)",a\n' + rows("{um},{v}\n"),
    "wavelengths last": "a,nm\n" + rows("{v},{nm}\n"),
    "row numbers": ",wl,a\n" + rows("{n},{nm},{v}\n"),
    "shuffled": "nm,a\n500,.5\n400,.125\n600,.0625\n450,.25\n550,.375\n",
    "one row out of place": "nm,a\n400,.125\n500,.5\n550,.375\n600,.0625\n450,.25\n",
    "remark inside": "nm,a\n400,.125\n450,.25\n# lamp changed\n500,.5\n550,.375\n600,.0625\n",
    "percent cells": "nm,a\n" + rows("{nm},{pc}%\n"),
    "percent unmarked": "Wavelength (nm) Reflectance\n" + rows("{nm} {pc}\n"),
    "labelled nm in error": "Wavelength (nm),a\n" + rows("{um},{v}\n"),
    "wavenumbers": "Wavenumber (cm-1),a\n"
    + "".join(f"{1e7 / nm},{v}\n" for nm, v in zip(NM, VALUES, strict=True)),
    "range above": "Range,380,780\nGain,1,2\n" + rows("{nm},{v},1\n"),
    "white and dark first": "lambda,White,Dark,leaf\n" + rows("{nm},900,3,{v}\n"),
    "panel first": "nm,Spectralon,leaf\n" + rows("{nm},0.99,{v}\n"),
    "panel in percent": "nm,White reference panel (%),leaf (%)\n" + rows("{nm},99,{pc}\n"),
    "a set of standards": "nm,Spectralon 99%,Spectralon 50%\n" + rows("{nm},{v},0.5\n"),
    "pixels": "Pixel,Wavelength,Wavenumber,Raw,Dark,Processed\n" + rows("10{n},{nm},{n}00,77,3,{v}\n"),
    "ocean": "Date: 1 May 2020\n>>>>>Begin<<<<<\n" + commas(rows("{nm:.3f}\t{v:.4E}\n")) + ">>>>>End<<<<<\n",
    "jaz": ">>>>>Begin<<<<<\nW\tD\tR\tS\tP\n" + rows("{nm}\t1\t90\t40\t{v}\n") + ">>>>>Cal\n" + "5e-05\n" * 5,
    "avantes": "name: 08U1\0\0\nWave ;Dark;Ref;Sample;Transmittance\n[nm];[counts];[counts];[counts];[%]\n\n"
    + commas(rows("{nm:.2f};3.40;6429.1;124.99;{pc}\n")),
    "photo research": "00000,0,5.56e+002,1.8e-01,5.1e+01\n" + rows("{nm},{v:.3e}\n"),
    "jeti": "Name;a;b\nLv [cd/sqm];12,5;13\nDominant Wavelength [nm];580;590\n\nWavelength [nm]"
    + ";Le [W/(sr*sqm*nm)]" * 2
    + "\n"
    + commas(rows("{nm};{v};1\n")),
    "konica minolta": "Data No.,Data Name,L*(D65),"
    + rows("{nm}nm,")
    + "dE\n"
    + "".join(f"{n},tile {n},{50 + n}," + rows("{pc}%,") + "0.3\n" for n in (101, 102, 103)),
    "konica minolta down": "Lv,120.5\nx,0.31\nSpectral Data\n" + rows("{nm}[nm],{v}\n"),
    "thorlabs": "[SpectrumHeader]\n#XAxisUnit;nm_air\n#YAxisUnit;intensity\n#Average;1\n[Data]\n"
    + rows("{nm:.9e};{v:.9e}\n")
    + "[EndOfFile]\n",
    "asd text": "xmin = 350 xmax= 2500\nGain  E-4\nTemp (C)  0.0\n\nWavelength\tleaf.asd\n"
    + rows("{nm}\t {v} \n"),
    "spectral evolution": "Wavelength Range: 350,2500\nData:\nWvl\tRad. (Ref.)\tRad. (Target)\tTgt./Ref. %\n"
    + rows(" {nm}\t2.2E+000\t5.4E-001\t{pc}\n"),
    "svc": "scan coadds= 28, 170, 205\ndata= \n" + rows("{nm}  1323.43  104.22  {pc}\n"),
    "ecostress": "X Units: Wavelength (micrometers)\nY Units:Reflectance (percent)\n\n"
    + rows("{um}\t {pc}\n", -1),
    "sekonic": "Peak Wavelength [nm],608\nCRI R1,87\nCRI R2,94\n\n"
    + rows("Spectral Data {nm}[nm],9\n", 4)
    + "\n"
    + rows("Spectral Data {nm}[nm],{v}\n")
    + "\nbin1,0.5,0.2\n",
    "uprtek": "LambdaP\t456\nR14\t97\nR15\t88\n" + rows("{nm}nm\t{v}\n"),
    "cgats": "CTI3\nBEGIN_DATA_FORMAT\nSAMPLE_ID SAMPLE_NAME\nXYZ_X "
    + rows("SPEC_{nm} ")
    + '\nEND_DATA_FORMAT\nNUMBER_OF_SETS 1\nBEGIN_DATA\n1 "dark skin" 11.2 '
    + rows("{pc} ")
    + "\nEND_DATA\n",
    "tm-27": '<?xml version="1.0"?><IESTM2714 xmlns="iestm2714"><SpectralDistribution>'
    + rows('<SpectralData wavelength="{nm}">{v}</SpectralData>')
    + "</SpectralDistribution></IESTM2714>",
    "scores": "name,cube,gain,rmse,from_nm,to_nm,pixels"
    + rows(",{nm}")
    + "\nleaf,c,1,,400,600,90"
    + rows(",{v}"),
    "numpy header": "# wavelength a b\n" + rows("{nm:e} {v:e} 1\n"),
    "names with spaces": "lambda dark skin light skin\n" + rows("{nm} {v} 1\n"),
    "one name with spaces": "Wavelength (um) Leaf of an oak (percent)\n" + rows("{um} {pc}\n"),
    "beside a lamp": "nm,Reflectance,D65\n" + rows("{nm},{v},100\n"),
    "merged grids": "nm,a,b\n" + rows("{nm},{v},1\n{nm}.5,,1\n"),
    "labelled m in error": "Wavelength [m],a\n" + rows("{nm},{v}\n"),
    "German dark and reference": "Wellenlänge;Dunkel;Weißreferenz;Probe\n" + commas(rows("{nm};3;900;{v}\n")),
    "widths and errors first": "Band,Center wavelength,FWHM,SD,leaf\n" + rows("{n},{nm},10.2,0.01,{v}\n"),
    "R with tabs": "wl\ta\tb\n" + "".join(f"{n + 1}\t{NM[n]}\t{VALUES[n]}\t1\n" for n in range(5)),
    "long, by wavelength": "nm,sample,value\n" + rows("{nm},leaf,{v}\n{nm},soil,1\n"),
    "electronvolts": "Energy (eV),a\n"
    + "".join(f"{1239.841984 / nm},{v}\n" for nm, v in zip(NM, VALUES, strict=True)),
    "electronvolts beside": "Energy (eV),Wavelength (nm),a\n" + rows("2.{n},{nm},{v}\n"),
    "percent in a name": "nm,leaf_pct\n" + rows("{nm},{pc}\n"),
    "a percentile": "nm,upper percentile\n" + rows("{nm},{v}\n"),
    "a grey card": "nm,18 percent grey\n" + rows("{nm},{v}\n"),
    "json": json.dumps({"wavelength": NM, "values": VALUES}),
}


@pytest.fixture
def save(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def assert_is_the_curve(spectrum):
    np.testing.assert_allclose([spectrum.wavelengths, spectrum.values], [NM, VALUES], rtol=1e-7)


@pytest.mark.parametrize("kind", TABLES)
def test_the_measurement_comes_first(save, kind):
    assert_is_the_curve(pw.read_spectra(save(TABLES[kind]))[0])


@pytest.mark.parametrize(
    "table",
    [
        "nm,sample,value\n" + rows("{nm},leaf,{v}\n{nm},soil,1\n"),
        "| nm | leaf | soil |\n|---|---|---|\n" + rows("| {nm} | {v} | 1 |\n"),
        '"wl" "leaf" "soil"\n' + "".join(f'"{n + 1}" {NM[n]} {VALUES[n]} 1\n' for n in range(5)),
    ],
)
def test_names_stay_with_their_curves(save, table):
    leaf, soil = pw.read_spectra(save(table))
    assert (leaf.name, soil.name, leaf.unit) == ("leaf", "soil", "")
    assert_is_the_curve(leaf)


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        (name, 4)
        for name in ("NIR", "Infrared", "Near infra-red", "NearInfraRed", "Red edge", "Pan", "C", "N (%)")
    ]
    + [(name, 3) for name in ("IR cut filter", "Infrared filter", "Diode (A/W)", "Temperature (C)", "Span")],
)
def test_only_a_channel_is_a_fourth_channel(save, name, channels):
    response = pw.read_response(save(f"nm,R,G,B,{name}\n" + rows("{nm},{v},0.2,0.3,0.9\n")))
    assert len(response.data) == channels


def test_spreads_under_merged_headings(save):
    table = ",leaf,,soil,\nWavelength,mean,sd,mean,sd\n" + rows("{nm},{v},0.01,1,0.02\n")
    assert [spectrum.std[0] for spectrum in pw.read_spectra(save(table))] == [0.01, 0.02]


def test_frequencies_are_not_taken_for_wavelengths(save):
    with pytest.raises(pw.MissingInputError, match="no column or row of wavelengths"):
        pw.read_spectra(save("Frequency (THz),a\n" + rows("{nm},{v}\n")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(save, encoding):
    (spectrum,) = pw.read_spectra(save("Wavelength (µm)\tGrün\n" + rows("{um}\t{v}\n"), encoding=encoding))
    assert spectrum.name == "Grün"
    assert_is_the_curve(spectrum)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (TABLES["avantes"], ["Transmittance", "Dark", "Ref", "Sample"]),
        (TABLES["konica minolta"], ["tile 101", "tile 102", "tile 103"]),
        (TABLES["jeti"], ["a: Le", "b: Le"]),
        (TABLES["cgats"], ["dark skin"]),
        (TABLES["scores"], ["leaf"]),
        (TABLES["row numbers"], ["a"]),
        (TABLES["numpy header"], ["a", "b"]),
        ("nm   dark skin   light skin\n" + rows("{nm} {v} 1\n"), ["dark skin", "light skin"]),
        ("Wavelength scan\nx,leaf,STD\n" + rows("{nm},{v},1\n"), ["leaf", "STD"]),
        ("nm,dark skin,white,grey 18%\n" + rows("{nm},{v},1,1\n"), ["dark skin", "white", "grey 18%"]),
        ("Wavelength,450 nm,550 nm\n" + rows("{nm},{v},1\n"), ["450 nm", "550 nm"]),
        ("id,nm,value\n" + rows("oak,{nm},{v}\n") + rows("ash,{nm},1\n"), ["oak", "ash"]),
        ("oak,,ash,\nnm,%R,nm,%R\n" + rows("{nm},{pc},1{nm},1\n"), ["oak", "ash"]),
        (
            "nm" + rows(",{nm}") + "\noak" + rows(",{v}") + "\nnm" + rows(",1{nm}") + "\nash" + ",1" * 5,
            ["oak", "ash"],
        ),
    ],
)
def test_names(save, text, names):
    spectra = pw.read_spectra(save(text))
    assert [spectrum.name for spectrum in spectra] == names
    assert_is_the_curve(spectra[0])


def test_percent_and_the_other_columns_can_be_chosen(save):
    (kept,) = pw.read_spectra(save(TABLES["avantes"]), auxiliary=False, percent=False)
    assert (kept.values[0], kept.unit) == (12.5, "%")
    path = save(rows("{nm},{pc}\n"))
    assert "may be percent" in pw.read_spectra(path)[0].notes[-1]
    assert_is_the_curve(pw.read_spectra(path, percent=True)[0])


@pytest.mark.parametrize("name", ["Transmitted power", "Reflection (counts)", "Spectralon 99%"])
def test_other_quantities_are_not_taken_for_percent(save, name):
    assert pw.read_spectra(save(f"nm,{name}\n" + rows("{nm},{pc}\n")))[0].values[0] == 12.5


def test_overlapping_detectors_are_joined_and_not_woven(save):
    text = "".join(f"{nm},1\n" for nm in range(900, 1011, 10)) + "".join(
        f"{nm},2\n" for nm in range(975, 1100, 10)
    )
    (spectrum,) = pw.read_spectra(save(text))
    np.testing.assert_equal(spectrum.values, np.where(spectrum.wavelengths < 992.5, 1, 2))
    assert "overlap from 975 to 1010 nm" in spectrum.notes[-1]


@pytest.mark.parametrize("text", ["nm;a\n950;0,5\n1.050;1.234,5\n", 'nm,a\n950,.5\n"1,050","1,234.5"\n'])
def test_thousands(save, text):
    (spectrum,) = pw.read_spectra(save(text))
    np.testing.assert_equal([spectrum.wavelengths, spectrum.values], [[950, 1050], [0.5, 1234.5]])


@pytest.mark.parametrize(
    "text",
    [
        "nm;a\n400;850\n450;4.602\n500;12.340\n550;990\n",
        "nm\ta\n400\t850\n450\t4.602\n500\t12.340\n550\t990\n",
        "nm;400;450;500;550\na;850;4.602;12.340;990\n",
    ],
)
def test_a_dot_that_may_group_thousands_is_asked_about(save, text):
    with pytest.raises(pw.MissingInputError, match=r"dot in '4\.602'"):
        pw.read_spectra(save(text))
    assert pw.read_spectra(save(text), decimal=",")[0].values.tolist() == [850, 4602, 12340, 990]
    assert pw.read_spectra(save(text), decimal=".")[0].values.tolist() == [850, 4.602, 12.34, 990]


@pytest.mark.parametrize(
    "text",
    [
        "Averages;10\nnm;1\n400;4.602\n450;12.340\n500;1.250\n",
        "nm;400;450;500\na;4.602;12.340;1.250\n",
        "nm;a\n400;4.602\n450;12\n500;0.250\n",
        "nm;a\n400;4.602\n450;0\n500;1.250\n",
        "nm;a\n400;4.602\n450;12\n500;1250\n",
        "nm,a\n400,4.602\n450,12\n500,1.250\n",
    ],
)
def test_three_decimals_are_not_taken_for_thousands(save, text):
    assert pw.read_spectra(save(text))[0].values[0] == 4.602


@pytest.mark.parametrize("count", [5, 31, 301])
def test_a_unicode_minus(save, count):
    text = "nm,a\n400,\u22120.002\n" + "".join(f"{401 + n},0.512\n" for n in range(count - 1))
    assert pw.read_spectra(save(text))[0].values[0] == -0.002


def test_missing_values_are_gaps(save):
    (spectrum,) = pw.read_spectra(save("nm,a\n400,\n410,1\n420,#DIV/0!\n430,-1.23e34\n440,2\n450,\n"))
    np.testing.assert_equal(spectrum.values, [np.nan, 1, np.nan, np.nan, 2, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nm,a\n400,1\n410,2\nabout 420,3\n430,4\n", "line 4, column 1 is 'about 420'"),
        ("nm,a\n,1\n410,2\n420,3\n", "line 2, column 1"),
        ("nm,a\n400,1\n410,2x\n420,3\n", "line 3, column 2 is '2x'"),
        ("nm,a\n" + commas(rows("{nm},{v}\n")), "semicolons"),
        ("nm\ta\n400\t1,234\n410\t987\n", "decimal="),
        ("nm,a\n400,1\n400,2\n410,3\n410,4\n", "more than once"),
        ("Pixel,counts\n" + rows("{nm},{v}\n"), "no column or row of wavelengths"),
        (rows("{n},{v}\n"), "no column or row of wavelengths"),
        (",401,402,403\n501,1,1,1\n502,1,1,1\n503,1,1,1\n", "layout="),
        (commas(rows("{nm},{v}\n")), "semicolons"),
        ("400 1 2\n410 3\n420 5 6\n", "Line 2 has fewer"),
        ("nm,c. 400,410,420,430\noak,1,2,3,4\n", "line 1, column 2"),
        ("nm,a\n", "no column or row"),
        (TABLES["cgats"][:-20], "truncated"),
    ],
)
def test_what_cannot_be_read_is_named(save, text, message):
    with pytest.raises(pw.PinwheelError, match=message):
        pw.read_spectra(save(text))


@pytest.mark.parametrize(("cell", "is_noted"), [("n/a", True), ("about 400", True), ("height", False)])
def test_a_column_without_its_wavelength_is_noted(save, cell, is_noted):
    oak, _ = pw.read_spectra(save(f"name,{cell},410,420,430\noak,.1,.2,.3,.4\nash,.5,.6,.7,.8\n"))
    assert oak.values.tolist() == [0.2, 0.3, 0.4]
    assert ("Column 2 has no wavelength, and was left out." in oak.notes) == is_noted


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About these data"])
    page = book.create_sheet("data")
    for row in [["Leaves"], [], [None, "Wavelength", "Oak (%)"], *zip([None] * 5, NM, VALUES, strict=True)]:
        page.append(row)
    for cell in page["C"]:
        cell.number_format = "0.0%"
    book.save(tmp_path / "b.xlsx")
    (spectrum,) = pw.read_spectra(tmp_path / "b.xlsx")
    assert spectrum.name == "Oak"
    assert_is_the_curve(spectrum)


@pytest.mark.parametrize("result", ["", "0", "computed"])
def test_a_workbooks_formulas_give_their_results_or_a_message(tmp_path, result):
    book = openpyxl.Workbook()
    for row in [
        ["nm", "reflectance", "counts"],
        *([nm, f"={v}*1", 9] for nm, v in zip(NM, VALUES, strict=True)),
    ]:
        book.active.append(row)
    book.save(tmp_path / "script.xlsx")
    cached = rb"<f>\1*1</f><v>%s</v>" % (rb"\1" if result == "computed" else result.encode())
    with zipfile.ZipFile(tmp_path / "script.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<f>([\d.]+)\*1</f><v ?(/>|></v>)", cached, old.read(name)))
    if result == "computed":
        assert_is_the_curve(pw.read_spectra(tmp_path / "b.xlsx")[0])
    else:
        with pytest.raises(pw.PinwheelError, match="formula in B2 of 'Sheet' was never calculated"):
            pw.read_spectra(tmp_path / "b.xlsx")


def test_a_panel_follows_the_samples_in_their_units(save):
    path = save("Y units: reflectance (percent)\nnm,Spectralon,leaf\n" + rows("{nm},99,{pc}\n"))
    assert [(s.name, s.values[0]) for s in pw.read_spectra(path)] == [("leaf", 0.125), ("Spectralon", 0.99)]


def test_argylls_keywords_give_the_exact_wavelengths_and_the_scale(save):
    text = 'CTI3\nSPECTRAL_START_NM "400.0"\nSPECTRAL_END_NM "410.0"\nSPECTRAL_NORM "100.0"\n'
    text += "BEGIN_DATA_FORMAT\nSAMPLE_ID SPEC_400 SPEC_403 SPEC_407 SPEC_410\nEND_DATA_FORMAT\n"
    (black,) = pw.read_spectra(save(text + "BEGIN_DATA\n1 1.5 1.5 1.5 1.5\nEND_DATA\n"))
    np.testing.assert_allclose(
        [black.wavelengths, black.values], [np.linspace(400, 410, 4), [0.015] * 4], 1e-6
    )


def test_binary_asd_is_divided_by_its_reference(tmp_path):
    header = bytearray(b"as7".ljust(484, b"\0"))
    header[186], header[199] = 1, 2
    header[191:199], header[204:206] = struct.pack("<ff", 400, 50), struct.pack("<H", 5)
    white = np.linspace(9000, 20000, 5)
    between = b"\xff\xff" + bytes(16) + b"\5\0panel"
    content = header + (white * VALUES).tobytes() + between + white.tobytes()
    (tmp_path / "leaf.001").write_bytes(content)
    ratio, _, reference = pw.read_spectra(tmp_path / "leaf.001")
    assert_is_the_curve(ratio)
    np.testing.assert_equal(reference.values, white)
    assert "saturated" not in " ".join(ratio.notes)
    content[422] = 2
    (tmp_path / "leaf.001").write_bytes(content)
    assert "SWIR1 detector saturated" in pw.read_spectra(tmp_path / "leaf.001")[0].notes[1]
    (tmp_path / "leaf.001").write_bytes(content[:-8])
    with pytest.raises(pw.PinwheelError, match="at least 589 bytes, but it has 581"):
        pw.read_spectra(tmp_path / "leaf.001")


def test_an_envi_library(tmp_path):
    header = {"wavelength": [nm / 1000 for nm in NM], "spectra names": ["oak", "ash"]}
    spectral.envi.SpectralLibrary(np.array([VALUES, VALUES[::-1]]), header).save(str(tmp_path / "lib"))
    for name in ("lib.sli", "lib.hdr"):
        oak, ash = pw.read_spectra(tmp_path / name)
        assert (oak.name, ash.values[0]) == ("oak", VALUES[-1])
        assert_is_the_curve(oak)


RGB = np.array([[0, 0.01, 0.1, 0.4, 0.9], [0.02, 0.2, 0.8, 1, 0.3], [0.5, 0.7, 0.25, 0.03, 0]])


def response_table(heading, order):
    return heading + "".join(f"{nm},{','.join(map(str, RGB[order, n]))}\n" for n, nm in enumerate(NM))


def test_responses_come_out_as_red_green_blue(tmp_path, save):
    data = {"main": {str(nm): RGB[:, n].tolist() for n, nm in enumerate(NM)}}
    scipy.io.savemat(tmp_path / "named.mat", {"b": RGB[2], "g": RGB[1], "r": RGB[0], "x": np.uint16(NM)})
    scipy.io.savemat(tmp_path / "matrix.mat", {"crf": np.vstack([NM, RGB]).T})
    (tmp_path / "apart").mkdir()
    apart = [save(response_table("", [n]), f"apart/QE_{colour}.txt") for n, colour in enumerate("RGB")]
    for source in [
        save(response_table("# Camera: X\n", [0, 1, 2]), "bare.csv"),
        save(response_table("", [2, 1, 0]), "bare_bgr.csv"),
        save(response_table("nm,BLUE,Green,red (%)\n", [2, 1, 0]), "named.csv"),
        save(response_table("nm,Mono,Gr,R,B,Gb\n", [1, 1, 0, 2, 1]), "bayer.csv"),
        save(json.dumps({"spectral_data": {"index": {"main": [*"RGB"]}, "data": data}}), "aces.json"),
        tmp_path / "named.mat",
        tmp_path / "matrix.mat",
        tmp_path / "apart",
        apart[::-1],
    ]:
        response = pw.read_response(source)
        np.testing.assert_equal([*response.data, response.wavelengths], [*RGB, NM], str(source))
    np.testing.assert_equal(pw.read_response(tmp_path / "bayer.csv", channels=["mono"]).data, RGB[1:2])


def test_digitised_curves_keep_their_names_and_wavelengths(save):
    text = "Blue,,Green,,Red,\nX,Y,X,Y,X,Y\n400.5,0,450.2,0,650.1,0.5\n450.5,1,540.2,1,550.1,0\n"
    path = save(text + "520.5,0,620.2,0,600.1,1\n,,,,700.1,0\n")
    assert [curve.name for curve in pw.read_spectra(path)] == ["Blue", "Green", "Red"]
    response = pw.read_response(path)
    assert response.wavelengths[response.data.argmax(axis=1)].tolist() == [600.1, 540.2, 450.5]


def test_one_digitised_curve_keeps_its_name(save):
    assert pw.read_spectra(save("Leaf,\nX,Y\n400.2,0.1\n450.7,0.2\n520.1,0.4\n"))[0].name == "Leaf"


def test_more_than_three_channels_are_not_reordered_unannounced(save, sample):
    response = pw.read_response(save("nm,Blue,Green,Red,NIR\n400,1,0,0,0\n550,0,1,0,0\n700,0,0,1,1\n"))
    assert "order Red, Green, Blue, NIR" in " ".join(pw.Camera(sample.camera.psf, response).notes)


def test_a_response_without_wavelengths_asks_for_them(tmp_path):
    scipy.io.savemat(tmp_path / "r.mat", {"crf": RGB})
    np.savetxt(tmp_path / "r.txt", RGB.T)
    for name in ("r.mat", "r.txt"):
        with pytest.raises(pw.MissingInputError, match="wavelengths="):
            pw.read_response(tmp_path / name)
        np.testing.assert_equal(pw.read_response(tmp_path / name, NM).data, RGB)


def test_channels_on_their_own_grids_are_not_extrapolated(save):
    tables = {"r": "500,0\n600,1\n700,.5\n", "g": "400,0\n550,1\n650,0\n", "b": "450,1\n550,0\n"}
    response = pw.read_response([save(text, f"{name}.csv") for name, text in tables.items()])
    assert response.wavelengths.tolist() == [450, 500, 550, 600, 650, 700]
    np.testing.assert_allclose(response.data[[0, 2]], [[0, 0, 0.5, 1, 0.75, 0.5], [1, 0.5, 0, 0, 0, 0]])


@pytest.mark.parametrize("kind", TABLES)
def test_fuzzed(save, fuzz, kind):
    path = save(TABLES[kind])

    def read():
        assert pw.read_spectra(path)

    fuzz.files([path], read)


@pytest.mark.parametrize("by_wavelength", [False, True])
@pytest.mark.parametrize(
    ("heading", "pattern"),
    [("Patch,nm,value", "{0},{1},{2}"), ("nm,value,Patch", "{1},{2},{0}")],
)
def test_a_long_table_may_number_its_spectra(tmp_path, heading, pattern, by_wavelength):
    cells = [(patch, nm, patch * v) for patch in (1, 2, 3) for nm, v in zip(NM, VALUES, strict=True)]
    cells.sort(key=lambda row: row[by_wavelength])
    (tmp_path / "a.csv").write_text("\n".join([heading, *(pattern.format(*row) for row in cells)]))
    spectra = pw.read_spectra(tmp_path / "a.csv")
    assert [each.name for each in spectra] == ["Patch 1", "Patch 2", "Patch 3"]
    np.testing.assert_allclose([each.values for each in spectra], np.outer([1, 2, 3], VALUES))


@pytest.mark.parametrize(
    "text",
    [
        "Sample,leaf,soil\nIntegration time (ms),100,200\nWavelength (nm),,\n" + rows("{nm},{v},{v}\n"),
        "Reflectance (%)\nnm,leaf,soil\n" + rows("{nm},{pc},{pc}\n"),
        "Reflectance by percent cover\nnm,leaf,soil\n" + rows("{nm},{v},{v}\n"),
        "Scan,1,2\nSample,leaf,soil\nnm,,\n" + rows("{nm},{v},{v}\n"),
        "Reflectance (%)\nnm,leaf,soil [counts]\n" + rows("{nm},{pc},{v}\n"),
        "year,name,nm,reflectance (%)\n" + rows("2024,leaf,{nm},{pc}\n") + rows("2024,soil,{nm},{pc}\n"),
        "Reflectance limit (%): 100\nnm,leaf,soil\n" + rows("{nm},{v},{v}\n"),
    ],
)
def test_names_and_percent_above_the_heading(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    found = {each.name: each.values.tolist() for each in pw.read_spectra(tmp_path / "a.csv")}
    assert found == {"leaf": VALUES, "soil": VALUES}
