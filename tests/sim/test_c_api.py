"""The runtime's own refusals and bookkeeping, with no Python checks in front of it."""

import zlib
from dataclasses import replace

import pytest

from edgeface_export.gallery import LAST_ID, Gallery, Person, Template
from edgeface_export.gallery_format import pack_gallery, pack_person
from edgeface_export.quality import DEFAULT_LIMITS
from edgeface_sim.c_engine import CEngine
from edgeface_sim.measure import random_gallery
from sim import rig
from sim.rig import BLACK, FACES, OK, code_of, engine_of, model_of, result, text, with_storage

MODEL = replace(model_of(people=4, name_bytes=8), limits=replace(DEFAULT_LIMITS, min_face=-(2**20)))
THREE = Gallery(
    tuple(replace(person, id=3 * person.id) for person in random_gallery(MODEL, 3).people), next_id=12
)


@pytest.fixture(params=rig.ENGINES[1:])
def start(request):
    return lambda model=MODEL, gallery=THREE: engine_of(request.param, model, gallery)


@pytest.fixture
def c(start):
    return start()


def call(c, function, *arguments):
    return code_of(c.call, f"ef_{function}", *arguments)


def add(c, crop, force=0):
    c.machine.write(c.crop, crop.tobytes())
    return call(c, "enroll_add", c.crop, force, c.result)


def test_nothing_but_embedding_works_before_a_gallery_is_open(c):
    c.power_on()
    packet = pack_person(THREE.people[0], MODEL)
    for function, *arguments in [
        ("identify", c.crop, c.result),
        ("verify", c.crop, 3, c.result),
        ("enroll_begin", text(c, "a")),
        ("enroll_add", c.crop, 0, c.result),
        ("enroll_commit", c.result),
        ("find", c.text, c.result),
        ("rename", 3, c.text),
        ("next", c.result),
        ("remove", 3),
        ("export_person", 3, c.text, 99),
        ("name", 3, c.text),
    ]:
        assert call(c, function, *arguments) == rig.STATE, function
    assert call(c, "import_person", text(c, packet), len(packet), c.result) == rig.STATE
    assert call(c, "gallery_open", 0) == call(c, "gallery_format", 0) == rig.ARGUMENT
    assert c.embed(FACES.crops[:1]).any()


def test_enrolment_calls_must_come_in_order(c):
    before = c.image()
    assert add(c, FACES.crops[0]) == call(c, "enroll_commit", c.result) == rig.STATE
    assert call(c, "enroll_begin", text(c, "new")) == OK
    assert call(c, "enroll_commit", c.result) == rig.STATE  # no photo yet
    assert add(c, FACES.crops[0]) == OK
    c.open()
    assert call(c, "enroll_commit", c.result) == rig.STATE and c.image() == before

    assert call(c, "enroll_begin", c.text) == OK
    assert [add(c, FACES.crops[0]) for _ in range(256)] == [OK] * 255 + [rig.STATE]
    assert c.image() == before
    assert call(c, "enroll_commit", c.result) == OK and result(c)[0] == 12
    assert call(c, "enroll_commit", c.result) == rig.STATE


def test_other_calls_may_come_between_the_photos_of_an_enrolment(start):
    c, undisturbed = start(), start()
    undisturbed.enroll("new", FACES.crops[:2])
    assert call(c, "enroll_begin", text(c, "new")) == add(c, FACES.crops[0]) == OK
    c.search(FACES.crops[6:7])
    c.remove(THREE.people[0])
    assert add(c, FACES.crops[1]) == call(c, "enroll_commit", c.result) == OK
    assert rig.people_seen_by_c(c, MODEL) == undisturbed.gallery.people[1:]


def test_a_flawed_crop_is_refused_even_with_force(c):
    assert call(c, "enroll_begin", text(c, "new")) == OK
    assert add(c, BLACK, force=1) == rig.UNUSABLE and result(c)[1] & 1
    assert call(c, "enroll_commit", c.result) == rig.STATE


def test_a_lookalike_needs_force_but_the_same_person_does_not(start):
    c = start(gallery=Gallery())
    c.enroll("first", FACES.crops[:1])
    assert call(c, "enroll_begin", text(c, "twin")) == OK
    assert add(c, FACES.crops[0]) == rig.LOOKALIKE and result(c)[2] == 1
    assert add(c, FACES.crops[0], force=1) == OK
    assert call(c, "enroll_begin", text(c, "first")) == add(c, FACES.crops[0]) == OK


def test_a_full_gallery_takes_more_photos_but_no_more_people(c):
    c.enroll("fourth", FACES.crops[:1])
    before = c.image()
    assert code_of(c.enroll, "fifth", FACES.crops[3:4]) == rig.FULL
    assert code_of(c.adopt, replace(THREE.people[0], name="fifth")) == rig.FULL
    assert c.image() == before
    assert code_of(c.enroll, "fourth", FACES.crops[1:2]) == OK


def test_ids_run_out_rather_than_wrap(start):
    c = start(gallery=Gallery((), LAST_ID))
    c.enroll("last", FACES.crops[:1])
    assert [person.id for person in c.gallery.people] == [LAST_ID]
    assert code_of(c.enroll, "one more", FACES.crops[3:4]) == rig.FULL


def test_names(c):
    person = THREE.people[0]
    for name in ("", "ninebytes", "éééé!"):
        assert call(c, "enroll_begin", text(c, name)) == code_of(c.rename, person, name) == rig.NAME
    assert call(c, "enroll_begin", 0) == code_of(c.rename, person, "person 2") == rig.NAME
    assert call(c, "find", text(c, "person"), c.result) == rig.NOT_FOUND  # only a prefix
    for name in ("éééé", "é"):  # the whole field, and then less of it
        c.rename(person, name)
        assert call(c, "find", text(c, name), c.result) == OK and result(c)[0] == person.id
        assert call(c, "name", person.id, text(c, "#" * 12)) == OK
        assert c.machine.read(c.text, 12) == name.encode().ljust(9, b"\0") + b"###"


@pytest.mark.parametrize("identity", [0, -1, 4, 3 + 65536])
def test_an_unknown_id_is_nobody(start, identity):
    c = start(replace(MODEL, thresholds=replace(MODEL.thresholds, verify=-(10**6))))
    c.machine.write(c.crop, FACES.crops[0].tobytes())
    assert call(c, "verify", c.crop, 3, c.result) == OK and result(c)[0] == 0
    assert call(c, "verify", c.crop, identity, c.result) == rig.NOT_FOUND and result(c)[0] == 1
    assert call(c, "remove", identity) == call(c, "rename", identity, text(c, "x")) == rig.NOT_FOUND
    assert call(c, "export_person", identity, c.text, 99) == rig.NOT_FOUND
    assert call(c, "name", identity, c.text) == rig.NOT_FOUND and c.machine.read(c.text, 1) == b"\0"


def test_nobody_matches_in_an_empty_gallery_or_without_photos(start):
    lenient = replace(MODEL, thresholds=replace(MODEL.thresholds, identify=-(2**31)))
    for gallery in (Gallery(), Gallery((Person(1, "seat", Template.blank(MODEL.shape)),), 2)):
        c = start(lenient, gallery)
        assert next(c.search(FACES.crops[:1]).rows())[:4] == (1, 0, 0, -(2**31))
    assert call(c, "identify", 0, c.result) == rig.ARGUMENT


def test_next_lists_by_id_wherever_records_lie(c):
    c.rename(THREE.people[0], "moved")
    assert [person.id for person in rig.people_seen_by_c(c, MODEL)] == [3, 6, 9]


def test_export_and_import(start, c):
    person = THREE.people[1]
    packet = rig.packet_from_c(c, MODEL, person.id)
    assert packet == pack_person(person, MODEL)
    assert call(c, "export_person", person.id, c.text, len(packet) - 1) == rig.ARGUMENT

    def imported(device, data):
        return call(device, "import_person", text(device, data), len(data), device.result)

    empty = start(gallery=Gallery())
    assert imported(c, packet) == rig.NAME
    assert imported(empty, pack_person(replace(person, name=""), MODEL)) == rig.NAME
    assert {imported(empty, packet[:size]) for size in range(len(packet))} == {rig.CORRUPT}
    assert {imported(empty, rig.flipped(packet, bit)) for bit in range(8 * len(packet))} == {rig.CORRUPT}
    assert imported(empty, rig.sealed(b"EFP\2" + packet[4:])) == rig.VERSION
    assert imported(empty, pack_person(person, model_of(seed=1, name_bytes=8))) == rig.MODEL
    assert imported(empty, pack_person(person, with_storage(MODEL, name_bytes=9))) == rig.LAYOUT
    assert imported(empty, packet) == OK
    assert rig.people_seen_by_c(empty, MODEL) == (replace(person, id=1),)


def test_galleries_that_are_not_this_devices_are_left_untouched(c):
    own, page = c.image(), MODEL.storage.page_size
    for code, image in [
        (rig.CORRUPT, b"\xff" * len(own)),
        (rig.CORRUPT, bytes(len(own))),
        (rig.VERSION, rig.sealed(b"EFG\2" + own[4:page]) + own[page:]),
        (rig.MODEL, pack_gallery(THREE, model_of(seed=1, name_bytes=8))),
        (rig.LAYOUT, pack_gallery(THREE, with_storage(MODEL, name_bytes=9))),
        (rig.LAYOUT, pack_gallery(THREE, with_storage(MODEL, name_bytes=8, people=300))[: len(own)]),
    ]:
        c.flash_image(image)
        assert code_of(c.open) == code and c.image() == image
        assert call(c, "identify", c.crop, c.result) == rig.STATE
    assert call(c, "gallery_format", c.flash) == OK
    assert c.gallery == Gallery() and not c.violations


class Forged:
    """A model whose blob has been tampered with."""

    def __init__(self, blob):
        self.shape, self.storage, self.blob = MODEL.shape, MODEL.storage, lambda: blob


def resealed(blob, offset, value):
    changed = blob[:offset] + bytes([value]) + blob[offset + 1 :]
    return changed[:4] + zlib.crc32(changed[8:]).to_bytes(4, "little") + changed[8:]


BLOB = MODEL.blob()


@rig.needs_c
@pytest.mark.parametrize(
    ("code", "blob"),
    [
        (rig.CORRUPT, BLOB[:-4]),
        (rig.CORRUPT, BLOB[:40]),
        (rig.CORRUPT, rig.flipped(BLOB, 8 * len(BLOB) - 1)),
        (rig.CORRUPT, resealed(BLOB, 2, ord("G"))),
        (rig.CORRUPT, resealed(BLOB, 54, 13)),  # dims
        (rig.CORRUPT, resealed(BLOB, 66, 3)),  # template bits
        (rig.VERSION, resealed(BLOB, 3, 2)),
        (rig.MODEL, resealed(BLOB, 64, 1)),  # another front end
        (rig.MODEL, resealed(BLOB, 65, 2)),  # other weight bits
        (rig.MODEL, resealed(BLOB, 69, 201)),  # names that would overrun the caller's buffer
        (rig.ARENA, model_of(dims=13).blob()),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "",
)
def test_bad_blobs(code, blob):
    assert code_of(CEngine.on_host, Forged(blob)) == code
