"""`edgeface train`."""

from typing import TYPE_CHECKING

import click

from .options import (
    METHOD_HELP,
    emit,
    framing_options,
    json_option,
    prior_option,
    settings_options,
    skip_option,
)

if TYPE_CHECKING:
    from edgeface import Framing, Settings


@click.command()
@click.argument("photos")
@click.option("-o", "--output", required=True, metavar="MODEL.npz", help="Where to write the model.")
@click.option("--method", help=METHOD_HELP)
@prior_option
@settings_options
@framing_options
@skip_option
@json_option
def train(
    photos: str,
    output: str,
    method: str | None,
    prior: bool | None,
    settings: "Settings",
    framing: "Framing",
    skip_unreadable: bool,
    as_json: bool,
) -> None:
    """Train a float model on PHOTOS, a folder with one subfolder per person."""
    import edgeface
    from edgeface.duplicates import report_duplicates
    from edgeface.methods import method_named
    from edgeface.settings import DEFAULT_METHOD

    method_named(method or DEFAULT_METHOD).check(settings)
    faces = edgeface.load_faces(photos, framing, skip_unreadable=skip_unreadable)
    duplicates = report_duplicates(faces)
    model = edgeface.train(faces, method=method, settings=settings, prior=prior)
    model.save(output)
    result = {
        "model": output,
        "method": model.method.name,
        "people": len(faces.names),
        "photos": len(faces),
        "dims": model.projection.dims,
        "prior": model.prior,
        "skipped": faces.skipped,
        "unused": faces.unused,
        "duplicates": duplicates,
    }
    emit(
        as_json,
        result,
        f"trained {model.method.name} on {len(faces)} photos of {len(faces.names)} people\n"
        f"wrote {output}, which holds face crops: treat it as personal data",
    )
