"""`edgeface export` and `edgeface update`."""

from typing import TYPE_CHECKING, Any

import click

from .options import budget_options, emit, export_pin_options, json_option

if TYPE_CHECKING:
    from edgeface_export import Pins


frame_option = click.option(
    "--frame",
    metavar="WxH",
    help="Add a face finder for camera frames of this size, such as 320x240; or none.",
)


@click.command()
@click.argument("model", metavar="MODEL.npz|starter")
@click.option("-o", "--output", required=True, metavar="BUNDLE", help="The folder to write.")
@budget_options
@frame_option
@click.option("--empty", is_flag=True, help="Start with nobody enrolled.")
@click.option("--force", is_flag=True, help="Replace a bundle even if its gallery has changed.")
@export_pin_options
@json_option
def export(
    model: str,
    output: str,
    limits: dict[str, Any],
    frame: str | None,
    pins: "Pins",
    empty: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Build the best integer model that fits a budget. 1 KB is 1024 bytes.

    `starter` is the shipped model, which needs no training.
    """
    import edgeface_export

    bundle = edgeface_export.export(model, output, pins=pins, empty=empty, force=force, frame=frame, **limits)
    emit(
        as_json,
        bundle.manifest(),
        f"{bundle.summary()}\nwrote     {output}, with {len(bundle.gallery.people)} people enrolled",
    )


@click.command()
@click.argument("bundle")
@budget_options
@frame_option
@json_option
def update(bundle: str, limits: dict[str, Any], frame: str | None, as_json: bool) -> None:
    """Change a bundle's capacity, threshold, storage or frame, and renew its runtime.

    The model and everyone enrolled stay. Options that are not given keep the bundle's values.
    """
    import edgeface_export

    updated = edgeface_export.update(bundle, **limits, **({} if frame is None else {"frame": frame}))
    emit(
        as_json,
        updated.manifest(),
        f"{updated.summary()}\nupdated   {bundle}, keeping {len(updated.gallery.people)} people",
    )
