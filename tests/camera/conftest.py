import numpy as np
import pytest
import tifffile


@pytest.fixture(scope="session")
def write_dng():
    """Write counts as a DNG, by the tags of Adobe's specification."""

    def write(path, counts, bayer="RGGB", black=(512,) * 4, white=16383, exposure=(1, 100), iso=100):
        tags = [
            (271, "s", 0, "Simulated"),
            (272, "s", 0, "Sensor"),
            (274, "H", 1, 6),  # Held upright, which must not turn the pixels.
            (33434, "2I", 1, exposure),
            (34855, "H", 1, iso),
            (50706, "B", 4, (1, 4, 0, 0)),
            (50717, "I", 1, white),
            (50728, "2I", 3, (1, 2, 1, 1, 2, 3)),  # A white balance, which must not be applied.
        ]
        if bayer:
            tags += [
                (33421, "H", 2, (2, 2)),
                (33422, "B", 4, ["RGB".index(colour) for colour in bayer]),
                (50713, "H", 2, (2, 2)),
                (50714, "H", 4, black),
            ]
        else:
            samples = np.atleast_3d(counts).shape[2]
            tags += [(50714, "H", samples, black[:samples])]
        photometric, layout = (34892, "contig") if counts.ndim == 3 else (32803, None)
        tifffile.imwrite(
            path,
            counts.astype(np.uint16),
            photometric=photometric,
            planarconfig=layout,
            extratags=tags,
            metadata=None,
        )
        if not bayer:  # tifffile will not call a single channel linear raw.
            with tifffile.TiffFile(path, mode="r+") as tiff:
                tiff.pages[0].tags["PhotometricInterpretation"].overwrite(34892)
        return path

    return write
