"""`edgeface device ...`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .options import emit, framing_options, json_option, setup_options, state_option
from .watch import watch

if TYPE_CHECKING:
    from edgeface import Framing
    from edgeface_sim import Device, Enrolment, Result

bundle_argument = click.argument("bundle")
force_option = click.option(
    "--force", is_flag=True, help="Enrol even a face that clearly matches another name."
)


def _open(bundle: str, setup: dict[str, Any], framing: "Framing | None" = None) -> "Device":
    from edgeface_sim import Device

    return Device(bundle, framing=framing, **setup)


def _fail_on(errors: Sequence[str | None]) -> None:
    for error in filter(None, errors):
        click.echo(f"Error: {error}", err=True)
    if any(errors):
        raise click.exceptions.Exit(1)


def _show_results(results: Sequence["Result"], as_json: bool) -> None:
    always = ("file", "status", "name", "nearest", "score")
    for result in results:
        notes = [
            result.reason or f"score {result.score}" * (result.score is not None),
            f"nearest {result.nearest}" * (result.status == "unknown" and result.nearest is not None),
            f"the largest of {result.faces} faces" * (result.faces > 1),
            f"{result.instructions or 0:,} instructions" * (result.instructions is not None),
        ]
        answer = f"match {result.name}" if result.name else result.status
        text = f"{result.file}: {answer} ({', '.join(filter(None, notes)) or 'nobody is enrolled'})"
        emit(
            as_json,
            {key: value for key, value in asdict(result).items() if key in always or value is not None},
            text,
        )


def _report_skipped(enrolment: "Enrolment") -> list[str | None]:
    """Note the unusable photos, and return the errors."""
    for result in enrolment.skipped:
        if not result.error:
            click.echo(f"skipped {result.file}: {result.reason}", err=True)
    return [*(result.error for result in enrolment.skipped), enrolment.error]


@click.group(commands=[watch])
def device() -> None:
    """Run a bundle on the simulated device."""


@device.command()
@bundle_argument
@click.argument("name", required=False)
@click.argument("photos", nargs=-1, metavar="[PHOTO]...")
@click.option(
    "--from", "folder", metavar="PHOTOS", help="Enrol everyone in a folder with one subfolder per person."
)
@force_option
@setup_options
@framing_options
@json_option
def enroll(
    bundle: str,
    name: str | None,
    photos: tuple[str, ...],
    folder: str | None,
    force: bool,
    setup: dict[str, Any],
    framing: "Framing",
    as_json: bool,
) -> None:
    """Add a person, or more photos of one."""
    if (folder is None and not photos) or (folder is not None and name is not None):
        raise click.UsageError("give either NAME and photos, or --from PHOTOS")
    opened, errors = _open(bundle, setup, framing), []
    for each in (
        [opened.enroll(name or "", photos, force=force)]
        if folder is None
        else opened.enroll_all(folder, force=force)
    ):
        done = f"enrolled {each.name} (id {each.id}) with {each.photos} photo(s)"
        emit(as_json, asdict(each), f"refused {each.name}" if each.error else done)
        errors += _report_skipped(each)
    _fail_on(errors)


@device.command()
@bundle_argument
@click.argument("photos", nargs=-1, required=True, metavar="PHOTO...")
@click.option("--annotate", "folder", metavar="FOLDER", help="Write each photo there with its box and name.")
@setup_options
@framing_options
@json_option
def identify(
    bundle: str,
    photos: tuple[str, ...],
    folder: str | None,
    setup: dict[str, Any],
    framing: "Framing",
    as_json: bool,
) -> None:
    """Name the face in each photo."""
    results = _open(bundle, setup, framing).identify(photos)
    _show_results(results, as_json)
    if folder:
        from ..annotate import annotate

        annotate(results, folder)
    _fail_on([result.error for result in results])


@device.command()
@bundle_argument
@click.argument("name")
@click.argument("photos", nargs=-1, required=True, metavar="PHOTO...")
@setup_options
@framing_options
@json_option
def verify(
    bundle: str, name: str, photos: tuple[str, ...], setup: dict[str, Any], framing: "Framing", as_json: bool
) -> None:
    """Say whether each photo shows NAME."""
    results = _open(bundle, setup, framing).verify(name, photos)
    _show_results(results, as_json)
    _fail_on([result.error for result in results])


@device.command("list")
@bundle_argument
@setup_options
@json_option
def list_people(bundle: str, setup: dict[str, Any], as_json: bool) -> None:
    """List who is enrolled."""
    for person in _open(bundle, setup).people():
        photos = person.template.photos
        text = f"{person.id:5}  {person.name}  ({f'{photos} photo(s)' if photos else 'needs photos'})"
        emit(as_json, {"id": person.id, "name": person.name, "photos": photos}, text)


@device.command()
@bundle_argument
@click.argument("name")
@setup_options
@json_option
def remove(bundle: str, name: str, setup: dict[str, Any], as_json: bool) -> None:
    """Wipe a person's name and template."""
    opened = _open(bundle, setup)
    person = opened.remove(name)
    emit(
        as_json,
        {"id": person.id, "name": person.name, "removed": True},
        f"removed {person.name} (id {person.id})",
    )
    if opened.bundle.provenance.own_photos:
        click.echo(
            "If this person was in training, the float MODEL.npz still holds their name and photos.",
            err=True,
        )


@device.command()
@bundle_argument
@click.argument("name")
@click.argument("new_name")
@setup_options
@json_option
def rename(bundle: str, name: str, new_name: str, setup: dict[str, Any], as_json: bool) -> None:
    """Change a name. The id and the template stay."""
    person = _open(bundle, setup).rename(name, new_name)
    emit(as_json, {"id": person.id, "name": person.name}, f"renamed {name} to {person.name} (id {person.id})")


@device.command()
@bundle_argument
@click.argument("photos")
@setup_options
@framing_options
@json_option
def evaluate(bundle: str, photos: str, setup: dict[str, Any], framing: "Framing", as_json: bool) -> None:
    """Score a bundle on labelled PHOTOS. People who are not enrolled count as strangers."""
    from ..trials import accuracy_figures, figures_text

    opened = _open(bundle, setup, framing)
    outcome, results = opened.evaluate(photos)
    figures = accuracy_figures([outcome]) | {
        key: opened.manifest[key] for key in ("flash_bytes", "ram_bytes")
    }
    figures["unusable"] = sum(result.status == "unusable" for result in results)
    emit(
        as_json,
        figures,
        f"{bundle} (exported integer model; {figures['unusable']} photos unusable)\n{figures_text(figures)}",
    )
    _fail_on([result.error for result in results])


@device.command("export-person")
@bundle_argument
@click.argument("name")
@click.option("-o", "--output", required=True, metavar="FILE")
@setup_options
@json_option
def export_person(bundle: str, name: str, output: str, setup: dict[str, Any], as_json: bool) -> None:
    """Save one person, for another device with the same model."""
    from edgeface.files import write_atomically

    write_atomically(output, _open(bundle, setup).export_person(name), private=True)
    emit(as_json, {"name": name, "file": output}, f"wrote {output}, which is personal data")


@device.command("import-person")
@bundle_argument
@click.argument("file")
@setup_options
@json_option
def import_person(bundle: str, file: str, setup: dict[str, Any], as_json: bool) -> None:
    """Add a person that export-person or ef_export_person saved."""
    from edgeface_export.bundle import read_image

    person = _open(bundle, setup).import_person(read_image(file), file)
    emit(as_json, {"id": person.id, "name": person.name}, f"imported {person.name} (id {person.id})")


@device.command()
@click.argument("old")
@click.argument("new")
@click.option("--from", "folder", required=True, metavar="PHOTOS", help="Photos of the people to carry over.")
@click.option("--force", is_flag=True, help="Replace NEW's gallery even if it has changed.")
@setup_options
@framing_options
@json_option
def migrate(
    old: str, new: str, folder: str, force: bool, setup: dict[str, Any], framing: "Framing", as_json: bool
) -> None:
    """Carry the people of bundle OLD (or of its --state) over to bundle NEW, keeping their ids."""
    import edgeface_sim

    done = edgeface_sim.migrate(old, new, folder, framing=framing, force=force, **setup)
    lines = [f"moved {len(done.moved)} people to {new}"]
    lines += [f"needs new photos: {name}" for name in done.need_photos]
    lines += [f"left out, because {old} does not have them: {name}" for name in done.left_out]
    emit(
        as_json,
        {"moved": done.moved, "need_photos": done.need_photos, "left_out": done.left_out},
        "\n".join(lines),
    )
    _fail_on([error for enrolment in done.enrolments for error in _report_skipped(enrolment)])


@device.command()
@bundle_argument
@state_option
@json_option
def repair(bundle: str, state: str | None, as_json: bool) -> None:
    """Mend a gallery in which a bit has flipped."""
    import edgeface_sim

    mended = edgeface_sim.repair(bundle, state)
    emit(as_json, {"mended": mended}, "mended the gallery" if mended else "the gallery is whole")
