"""Write a split file that treats Yale B's lighting subsets as Wang and Tang treat AR.

The frontal light is the gallery. Every other light of each subset trains, and the rest probe.

python tools/benchmarks/yaleb_split.py faces/yaleb -o yaleb-lights.csv
"""

import bisect
import math
import re
from pathlib import Path

import click

from edgeface.files import write_atomically
from edgeface.photos.folder import list_photos
from edgeface.splitfile import COLUMNS
from edgeface.tables import csv_bytes

LIGHT = re.compile(r"A([+-]\d{3})E([+-]\d{2})")
FRONTAL = "A+000E+00"
SUBSET_LIMITS = (12, 25, 50, 77)  # degrees between the light and the camera's axis


def light_of(file: Path | str) -> str | None:
    match = LIGHT.search(Path(file).name)
    return match[0] if match else None


def subset_of(light: str) -> int:
    azimuth, elevation = (math.radians(int(degrees)) for degrees in LIGHT.findall(light)[0])
    angle = math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation)))
    return bisect.bisect_left(SUBSET_LIMITS, round(angle)) + 1


@click.command(help=__doc__)
@click.argument("yaleb", type=click.Path(exists=True, file_okay=False))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False))
def main(yaleb: str, output: str) -> None:
    photos = [(person, file, light) for person, file in list_photos(yaleb)[0] if (light := light_of(file))]
    if not photos:
        raise click.ClickException(f"{yaleb}: no file is named after a light, such as {FRONTAL}")
    # By light, not by file, so that a person's missing photo does not swap the rest.
    training = sorted({light for *_, light in photos}, key=lambda light: (subset_of(light), light))[::2]
    rows = []
    for person, file, light in photos:
        path = file.relative_to(yaleb).as_posix()
        if light == FRONTAL:
            rows.append((path, person, "gallery", ""))
        role = ("train", "") if light in training else ("probe", f"subset {subset_of(light)}")
        rows.append((path, person, *role))
    write_atomically(output, csv_bytes(COLUMNS, rows))


if __name__ == "__main__":
    main()
