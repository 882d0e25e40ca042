"""Time a 12-megapixel JPEG becoming a crop, beside a full Pillow decode plus full-size detection.

Each PHOTO is enlarged into a 4032x3024 frame, with sensor noise so that it decodes like a real one.

python tools/benchmarks/photo_speed.py faces/london/00[1-5]/neutral.jpg --detector yunet.onnx
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image, ImageOps

from edgeface import Framing

SIZE = (4032, 3024)


def phone_photo(source: str, target: Path) -> None:
    frame = ImageOps.pad(Image.open(source).convert("RGB"), SIZE, color="grey")
    noise = np.random.default_rng(0).integers(-5, 6, (SIZE[1], SIZE[0], 1), np.int16)
    Image.fromarray(np.clip(np.asarray(frame) + noise, 0, 255).astype(np.uint8)).save(target, quality=92)


def cpu_ms(work: Callable[[], object]) -> float:
    """Of a second run, since the first also allocates the network."""
    work()
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


@click.command(help=__doc__)
@click.argument("photos", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--detector", required=True, envvar="EDGEFACE_DETECTOR", type=click.Path(exists=True))
def main(photos: tuple[str, ...], detector: str) -> None:
    cv2.setNumThreads(1)
    framing, network = Framing(detector=detector), cv2.FaceDetectorYN.create(detector, "", SIZE)
    ours, plain = [], []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "photo.jpg")
        for photo in photos:
            phone_photo(photo, file)
            if framing.read([file])[0].crop is None:
                raise click.ClickException(f"{photo}: no face was found")
            ours.append(cpu_ms(lambda: framing.read([file])))
            plain.append(
                cpu_ms(lambda: network.detect(cv2.cvtColor(np.asarray(Image.open(file)), cv2.COLOR_RGB2BGR)))
            )
    click.echo(f"median CPU time of {len(photos)} photo(s), one thread")
    click.echo(f"  full decode + full-size detection {statistics.median(plain):6.0f} ms")
    click.echo(f"  edgeface, to the aligned crop     {statistics.median(ours):6.0f} ms")
    click.echo(
        f"  ratio                             {statistics.median(ours) / statistics.median(plain):6.2f}"
    )


if __name__ == "__main__":
    main()
