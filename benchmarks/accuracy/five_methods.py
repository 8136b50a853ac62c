"""Train both papers' networks, and print the table of all five methods on each paper's camera.

Weights that are already in the output folder are used as they are, and a stopped run resumes.
"""

import argparse
from pathlib import Path

import napari_pinwheel as pw
from napari_pinwheel.reconstruction.weight_files import read_record

# The camera, the inputs, the encoding, and the networks to train.
CASES = {
    "three-wing-blur": ("three-wing", "blurred", "linear", ("jeon", "xu")),
    "two-wing-blur": ("two-wing", "blurred", "srgb", ("jeon", "xu")),
    "two-wing-fusion": ("two-wing", "fusion", "srgb", ("jeon", "xu")),
    "two-wing-clear": ("two-wing", "clear", "srgb", ("xu",)),
}


def run_case(name, arguments):
    rig, inputs, encoding, networks = CASES[name]
    psf, response = arguments.rigs / f"{rig}-psf.tif", arguments.rigs / f"{rig}-response.csv"
    camera = pw.Camera(pw.read_psf(psf), pw.read_response(response))
    shared = {"inputs": inputs, "encoding": encoding}
    weights = {method: arguments.output / f"{name}-{method}.safetensors" for method in networks}
    for method, path in weights.items():
        if arguments.minutes and not path.exists():
            length = {"minutes": arguments.minutes, "preset": arguments.preset}
            pw.train(arguments.train, camera, method=method, output=path, **length, **shared)
    trained = [path for path in weights.values() if path.exists()]
    table = pw.evaluate(arguments.test, camera, weights=trained, output=arguments.output / name, **shared)
    print(f"\n## {name}\n\n{table}\n")
    for record in map(read_record, trained):
        print(
            "{method}: {preset}, {steps} steps, {minutes} minutes, {cpu_minutes} CPU minutes".format(**record)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a folder of cubes to train on")
    parser.add_argument("test", type=Path, help="a folder of cubes to score on")
    parser.add_argument("rigs", type=Path, help="a folder of {two,three}-wing-{psf.tif,response.csv}")
    parser.add_argument("--minutes", type=float, default=60, help="for each network; 0 trains none")
    parser.add_argument("--preset", choices=("narrow", "paper"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--output", type=Path, default=Path("out/five-methods"))
    options = parser.parse_args()
    for case in options.cases:
        run_case(case, options)
