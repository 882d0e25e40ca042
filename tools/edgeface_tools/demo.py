"""The whole path on one held-out half, through the same files that a user would make."""

import tempfile
from pathlib import Path
from typing import Any

from edgeface import Framing, generated_faces, load_faces, train
from edgeface.arrays import PathLike
from edgeface.duplicates import report_duplicates
from edgeface.progress import log
from edgeface.splits import random_halves, with_strangers
from edgeface.training import check_people
from edgeface_export import Budget, export
from edgeface_sim import Device

from .trials import accuracy_figures, figures_text

_PEOPLE, _STRANGERS = 40, 10


def run_demo(
    photos: PathLike | None, framing: Framing, limits: dict[str, Any], *, skip_unreadable: bool = False
) -> dict[str, Any]:
    if photos is None:
        faces = generated_faces(_PEOPLE)
    else:
        faces = load_faces(photos, framing, skip_unreadable=skip_unreadable)
        report_duplicates(faces)
    check_people(faces)
    split = with_strangers(faces, random_halves(faces)[0], 0 if photos else _STRANGERS, seed=0)
    known = faces.take(split.train)
    with tempfile.TemporaryDirectory() as folder:
        model, bundle = Path(folder, "model.npz"), Path(folder, "bundle")
        log.info("1. training on %d photos of %d people (%s)", len(known), len(known.names), faces.source)
        train(known).save(model)
        log.info("2. exporting the best integer model that fits")
        exported = export(model, bundle, Budget(people=max(_PEOPLE, len(known.names))), **limits)
        log.info(
            "%s\n3. running the device on %d photos that it has not seen",
            exported.summary(),
            len(split.probes),
        )
        outcome, _ = Device(bundle).evaluate(faces.take(split.probes))
    footprint = {"flash_bytes": exported.footprint.flash_bytes, "ram_bytes": exported.footprint.ram_bytes}
    return {"generated": photos is None, **accuracy_figures([outcome]), **footprint}


def demo_text(result: dict[str, Any]) -> str:
    title = (
        "These faces are generated, and easier than real ones. For real figures: edgeface demo PHOTOS"
        if result["generated"]
        else "The exported integer model, on the held-out half of the photos:"
    )
    return f"{title}\n{figures_text(result)}"
