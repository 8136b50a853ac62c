"""Built-in sensor responses, from colour-science."""

from importlib.resources import files

from ..core import Response, require_choice
from ..core.colour_science import load_colour

BUILTIN_RESPONSES = ("Canon 5D Mark II", "Nikon 5100", "CIE to sRGB")


def builtin_response(name: str) -> Response:
    """Return one of `BUILTIN_RESPONSES`. "CIE to sRGB" is the 1931 observer in linear sRGB primaries."""
    require_choice("response", name, BUILTIN_RESPONSES)
    colour = load_colour()
    if name == "CIE to sRGB":
        observer = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
        to_rgb = colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
        return Response(to_rgb @ observer.values.T, observer.wavelengths, name=name)
    if name == "Nikon 5100":
        curves = colour.MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"]
    else:
        table = files("colour.characterisation.datasets") / "rawtoaces"
        channels = colour.read_sds_from_csv_file(str(table / "CANON_EOS_5DMark_II_RGB_Sensitivities.csv"))
        curves = colour.MultiSpectralDistributions(list(channels.values()))
    return Response(curves.values.T, curves.wavelengths, name=name)
