"""A bundle on disk, over its life: several engines, processes, updates and models."""

import multiprocessing
import os
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from edgeface import EdgefaceError, Framing
from edgeface_export import update
from edgeface_export.gallery_format import pack_gallery
from edgeface_sim import Device, migrate, repair
from sim import rig
from sim.rig import ENGINES, needs_c, needs_emulator
from support import refusal, run, run_json


def photos_of(faces, person):
    return faces.crops[faces.labels == person]


def names(bundle, **options):
    return [person.name for person in Device(bundle, **options).people()]


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@needs_emulator
def test_every_engine_opens_what_another_wrote(bundle, faces, tmp_path):
    alone = Device(bundle, state=tmp_path / "alone.bin")
    changes = [
        lambda device: device.enroll("Zoë", photos_of(faces, 7)[:2], force=True),
        lambda device: device.enroll("Zoe\u0308", photos_of(faces, 7)[2:4], force=True),  # the same name
        lambda device: device.rename(device.people()[0].name, f"李{device.people()[0].name}"),
        lambda device: device.remove(device.people()[1].name),
    ]
    for turn in range(12):
        change = changes[turn % 4]
        assert change(Device(bundle, engine=("onnx", "c", "cortex-m4")[turn % 3])) == change(alone)
    assert alone.people()[-1].template.photos == 12
    for engine in ("onnx", "c", "cortex-m4"):
        device = Device(bundle, engine=engine)
        results = [replace(result, instructions=None) for result in device.identify(faces.crops[::9])]
        assert device.people() == alone.people() and results == alone.identify(faces.crops[::9])


@pytest.mark.parametrize("engine", ENGINES)
def test_removal_leaves_no_trace(bundle, faces, engine):
    device = Device(bundle, engine=engine)
    device.enroll("Latecomer", photos_of(faces, 8), force=True)
    (bundle / ".gallery.bin.0badf00d.tmp").write_bytes(
        (bundle / "gallery.bin").read_bytes()
    )  # a killed write
    for person in (device.people()[0], device.people()[-1]):
        traces = (person.name.encode(), person.template.codes)
        assert all(trace in everything_in(bundle) for trace in traces)
        device.remove(person.name)
        assert not any(trace in everything_in(bundle.parent) for trace in traces)
    assert device.enroll("Latecomer", photos_of(faces, 8), force=True).id == person.id + 1


@pytest.mark.parametrize("engine", ENGINES)
def test_a_long_lived_device_sees_a_removal(bundle, faces, engine):
    door, crop = Device(bundle, engine=engine), faces.crops[0]
    assert door.identify(crop)[0].name == faces.names[0]
    run("device", "remove", bundle, faces.names[0])
    assert door.identify(crop)[0].nearest != faces.names[0]
    with pytest.raises(EdgefaceError, match="nobody is enrolled as"):
        door.verify(faces.names[0], crop)
    door.rename(faces.names[1], "renamed")  # its own write must not bring them back
    assert faces.names[0] not in names(bundle)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_full_gallery_refuses_and_keeps_everyone(bundle, faces, engine):
    update(bundle, people=6)
    device, before = Device(bundle, engine=engine), (bundle / "gallery.bin").read_bytes()
    with pytest.raises(EdgefaceError, match=r"is full \(6 people\).*--people"):
        device.enroll("seventh", photos_of(faces, 7), force=True)
    assert (bundle / "gallery.bin").read_bytes() == before
    assert device.enroll(faces.names[0], faces.crops[0]).id == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_what_another_model_made_is_refused(bundle, other, faces, engine):
    before = (other / "gallery.bin").read_bytes()
    with pytest.raises(EdgefaceError, match=r"gallery.bin: was made for model .*device migrate"):
        Device(bundle, engine=engine, state=other / "gallery.bin")
    assert (other / "gallery.bin").read_bytes() == before
    with pytest.raises(EdgefaceError, match=r"was made for model .*from photos"):
        Device(bundle, engine=engine).import_person(Device(other).export_person(faces.names[0]))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_person_moves_between_devices(bundle, faces, tmp_path, engine):
    here, there = Device(bundle), Device(bundle, engine=engine, state=tmp_path / "there.bin")
    here.enroll("visitor", photos_of(faces, 9), force=True)
    packet = here.export_person("visitor")
    assert there.import_person(packet).template == here.people()[-1].template
    assert there.identify(photos_of(faces, 9)[0])[0].nearest == "visitor"
    with pytest.raises(EdgefaceError, match="already enrolled"):
        there.import_person(packet)


@needs_c
@pytest.mark.parametrize("engine", ENGINES)
def test_a_boards_dump_opens_even_if_power_failed_during_a_removal(bundle, faces, tmp_path, engine):
    board, dump = Device(bundle, engine="c").engine, tmp_path / "dump.bin"
    gone = board.gallery.people[0]
    board.power_on(2048 // 8 + 2, 0)  # the last step, which erases the replaced page
    board.open()
    assert rig.code_of(board.remove, gone) == rig.FLASH and gone.name.encode() in board.image()
    for image in (board.image(), board.image() + b"\xff" * 5000):
        dump.write_bytes(image)
        assert names(bundle, engine=engine, state=dump) == list(faces.names[1:6])
        Device(bundle, engine=engine, state=dump).rename(faces.names[1], "renamed")
        assert gone.name.encode() not in dump.read_bytes()


def test_bad_gallery_files_and_crops_get_plain_errors(bundle, faces, tmp_path):
    with pytest.raises(EdgefaceError, match="64x64"):
        Device(bundle, framing=Framing(side=32)).identify(faces.crops[0])
    with pytest.raises(EdgefaceError, match="is a folder"):
        Device(bundle, state=tmp_path)
    (bundle / "gallery.bin").write_bytes(b"")
    assert "gallery.bin: is damaged" in refusal("device", "list", bundle)
    (bundle / "gallery.bin").unlink()
    for state in (None, tmp_path / "new.bin"):
        with pytest.raises(EdgefaceError, match=r"gallery\.bin: no such file"):
            Device(bundle, state=state)


@pytest.mark.parametrize("page_size", [2048, 512])
def test_repair_mends_one_flipped_bit_a_page_and_no_more(bundle, page_size):
    device, path = Device(bundle), bundle / "gallery.bin"
    people, model = device.people(), rig.with_storage(device.bundle.model, people=16, page_size=page_size)
    image = pack_gallery(device.engine.gallery, model)
    assert not repair(bundle)
    for bit in (0, 8 * 3, 8 * 40 + 3, 8 * page_size - 1):
        path.write_bytes(rig.flipped(image, bit))
        assert "device repair" in refusal("device", "list", bundle)
        assert repair(bundle) and Device(bundle).people() == people
    path.write_bytes(twice := rig.flipped(rig.flipped(image, 300), 900))
    assert "more damage" in refusal("device", "repair", bundle) and path.read_bytes() == twice


def _enroll_several(bundle, engine, prefix, crop, barrier):
    device = Device(bundle, engine=engine)
    barrier.wait()
    for number in range(12):
        device.enroll(f"{prefix}{number}", crop, force=True)


@needs_c
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_commands_at_once_lose_no_write(bundle, faces):
    update(bundle, people=50)
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(3, timeout=120)
    workers = [
        context.Process(target=_enroll_several, args=(bundle, engine, prefix, faces.crops[0], barrier))
        for engine, prefix in (("onnx", "a"), ("c", "b"), ("onnx", "c"))
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    assert [person.id for person in Device(bundle).people()] == list(range(1, 6 + 36 + 1))


# Runs the command again and again on copies, killing it before each file operation on the gallery in turn.
_KILLED = """
import itertools, os, shutil, signal, sys
import edgeface_sim.device, edgeface_sim.onnx_engine, filelock
from edgeface_tools.cli import main

original, *command = sys.argv[1:]
for stop in itertools.count(1):
    bundle = shutil.copytree(original, f"{original}-{stop}")
    if not os.fork():
        steps = itertools.count(1)
        def watch(event, arguments):
            if arguments and "gallery.bin" in str(arguments[0]) and next(steps) == stop:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(watch)
        try:
            main([bundle if word == "BUNDLE" else word for word in command])
        except SystemExit as end:
            os._exit(end.code or 0)  # a forked onnxruntime hangs in a normal exit
        finally:
            os._exit(1)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        sys.exit(status)
"""


@pytest.mark.skipif(not hasattr(os, "fork") or not hasattr(signal, "SIGKILL"), reason="it forks")
def test_killing_the_command_line_loses_nothing(bundle, faces, photos):
    photo = photos / faces.names[7] / "1.png"
    command = ["device", "enroll", "BUNDLE", "newcomer", photo, "--force"]
    subprocess.run([sys.executable, "-c", _KILLED, bundle, *command], check=True, timeout=60)
    old, sizes = Device(bundle).people(), []
    for stop in count(1):
        if not (killed := bundle.with_name(f"bundle-{stop}")).exists():
            break
        device = Device(killed)
        assert device.people()[:6] == old
        sizes.append(len(device.people()))
        device.remove(old[0].name)  # no lock is left held, and no draft keeps the name
        assert old[0].name.encode() not in everything_in(killed)
    assert len(sizes) > 5 and sizes == sorted(sizes) and set(sizes) == {6, 7}


@pytest.mark.parametrize(
    "limits",
    [{"people": 200}, {"false_accept": 0.001}, {"page_size": 512, "write_size": 32}, {"name_bytes": 40}],
    ids=str,
)
@pytest.mark.parametrize("engine", ENGINES)
def test_an_update_keeps_the_templates(bundle, faces, tmp_path, limits, engine):
    device, dump = Device(bundle), tmp_path / "dump.bin"
    device.enroll("latecomer", photos_of(faces, 8), force=True)
    device.remove(faces.names[2])
    people, scores = device.people(), [result.score for result in device.identify(faces.crops[:2])]
    dump.write_bytes((bundle / "gallery.bin").read_bytes())
    update(bundle, **limits)
    for state in (None, dump):
        updated = Device(bundle, engine=engine, state=state)
        assert updated.people() == people and updated.bundle.provenance != device.bundle.provenance
        assert [result.score for result in updated.identify(faces.crops[:2])] == scores
        assert updated.enroll("next", photos_of(faces, 9)[0], force=True).id == 8


@pytest.mark.parametrize(
    ("limits", "cause"), [({"people": 5}, "6 people"), ({"name_bytes": 5}, "name-bytes")]
)
def test_an_update_that_would_lose_someone_is_refused(bundle, limits, cause):
    before = (bundle / "gallery.bin").read_bytes()
    with pytest.raises(EdgefaceError, match=cause):
        update(bundle, **limits)
    assert (bundle / "gallery.bin").read_bytes() == before


@pytest.mark.parametrize("engine", ENGINES[:2])
def test_migration_keeps_ids_and_lists_who_needs_photos(bundle, other, faces, engine):
    old, (removed, with_photos, without) = Device(bundle), (faces.names[i] for i in (0, 8, 9))
    old.remove(removed)
    old.enroll(without, photos_of(faces, 9), force=True)
    old.enroll(with_photos, photos_of(faces, 8), force=True)
    available = faces.take(np.flatnonzero(np.isin(faces.labels, (0, 1, 8, 10))))
    done = migrate(bundle, other, available, engine=engine)
    assert (done.need_photos, done.left_out) == ((without,), (removed,))
    assert done.moved == (*faces.names[1:6], with_photos)
    new = Device(other, engine=engine)
    assert [(p.id, p.name) for p in new.people()] == [(p.id, p.name) for p in old.people()]
    assert new.identify(photos_of(faces, 8)[0])[0].nearest == with_photos
    assert without not in {result.nearest for result in new.identify(photos_of(faces, 9))}
    assert new.verify(without, photos_of(faces, 9)[0])[0].status == "unknown"
    assert new.enroll(without, photos_of(faces, 9), force=True).id == 7
    with pytest.raises(EdgefaceError, match="--force"):
        migrate(bundle, other, available)


def test_migration_on_the_command_line(bundle, other, faces, photos):
    Device(bundle).enroll("no photos", photos_of(faces, 9), force=True)
    assert run_json("device", "migrate", bundle, other, "--from", photos)[0]["need_photos"] == ["no photos"]
