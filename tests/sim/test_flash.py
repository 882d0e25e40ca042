"""The gallery in flash: power cuts, flipped bits, and a long random life."""

import os
import random
from collections import Counter
from dataclasses import replace
from itertools import count, product

import numpy as np
import pytest

from edgeface import EdgefaceError
from edgeface_export.gallery import Person, Template
from edgeface_export.gallery_format import (
    DamagedGalleryError,
    mend_flips,
    pack_gallery,
    pack_person,
    unpack_gallery,
    unpack_person,
)
from edgeface_export.runner import enrolled
from edgeface_sim.c_engine import CEngine
from edgeface_sim.measure import measure, random_gallery
from sim import rig
from sim.rig import FACES, OK, code_of, engine_of, model_of, needs_c, people_seen_by_c, with_storage

pytestmark = needs_c

# Unless this is set, pages of more than 512 writes are cut at a sample of the writes that only pad them.
EVERY_CUT = bool(os.environ.get("EDGEFACE_EVERY_CUT"))
NOTHING, EVERYTHING, SOME_BITS = 0, 1, 2  # what a torn step changes, as the board reads `noise` modulo 4

CHANGES = {
    "enrol": lambda c, people: c.enroll("newcomer", FACES.crops[:1]),
    "update": lambda c, people: c.enroll(people[1].name, FACES.crops[:1]),
    "rename": lambda c, people: c.rename(people[0], "renamed"),
    "remove": lambda c, people: c.remove(people[1]),
}


def read(image, model):
    return unpack_gallery(image, model, "flash")


def two_live_pages(page_size, write_size):
    """A model whose gallery has three pages, and one that the same gallery grew from."""
    sizes = {"page_size": page_size, "write_size": write_size}
    per_page = (page_size - 28) // 35
    return model_of(people=per_page + 1, **sizes), model_of(people=per_page, **sizes)


def cuts(steps, units):
    """(step, noise): each step with every kind of tear where it matters most, and with one elsewhere."""
    for step in range(1, steps + 1):
        edge = step <= 3 or steps - step < 4 or (step - 1) % (units + 1) in (0, 1, units - 1, units)
        if edge:
            yield from ((step, 4 * step + style) for style in (NOTHING, EVERYTHING, SOME_BITS))
        elif units <= 512 or EVERY_CUT or step <= 48 or step % 61 == 0:
            yield step, step


def steps_of(c, image, prepare, action):
    """How many writes and erases it takes, by finding the first cut that comes too late."""
    low, high = 1, 1 << 14
    while low < high:
        middle = (low + high) // 2
        c.flash_image(image)
        prepare(middle, 0)
        low, high = (low, middle) if code_of(action) == OK else (middle + 1, high)
    return low - 1


def recover(c, model, allowed, noise):
    """Cut the power again at each of the first steps of recovery, then let it finish."""
    seen = read(c.image(), model)
    assert seen in allowed
    for step in (1, 2, 1):
        c.power_on(step, noise + step)
        code = code_of(c.open)
        assert code in (OK, rig.FLASH) and read(c.image(), model) == seen
        if code == OK:
            break
    c.power_on()
    c.open()
    assert people_seen_by_c(c, model) == seen.people and c.gallery == seen
    return seen


GEOMETRIES = list(product((2048, 4096, 16384), (4, 8, 32)))


@pytest.mark.parametrize(("page_size", "write_size"), [*GEOMETRIES, (256, 1), (256, 256)])
@pytest.mark.parametrize("change", CHANGES)
def test_a_power_cut_leaves_the_old_gallery_or_the_new(change, page_size, write_size):
    model = two_live_pages(page_size, write_size)[0]
    old = random_gallery(model, 4)
    c, image, units = engine_of("c", model, old), pack_gallery(old, model), page_size // write_size

    def prepare(step, noise):
        c.power_on(step, noise)
        c.open()

    def act():
        CHANGES[change](c, old.people)

    act()
    new, outcomes, steps = c.gallery, set(), steps_of(c, image, prepare, act)
    assert new != old and steps == units + 2
    for step, noise in cuts(steps, units):
        c.flash_image(image)
        prepare(step, noise)
        assert code_of(act) == rig.FLASH
        assert code_of(c.search, FACES.crops[:1]) == rig.STATE  # until it is opened again
        seen = recover(c, model, (old, new), noise)
        outcomes.add(seen)
        if change == "remove" and seen == new:
            assert old.people[1].name.encode() not in c.image()
        if step % 8 == 2 or steps - step < 3:  # it is still writable, even where a torn unit looks blank
            c.remove(old.people[3])
            assert c.gallery == seen.without(old.people[3])
    assert outcomes == {old, new} and not c.violations


@pytest.mark.parametrize(("page_size", "write_size"), GEOMETRIES)
def test_a_power_cut_while_growing_keeps_everyone(page_size, write_size):
    model, smaller = two_live_pages(page_size, write_size)
    gallery, c = random_gallery(model, 4), CEngine.on_host(model)
    image = pack_gallery(gallery, smaller) + random.Random(0).randbytes(page_size)  # once other firmware's
    steps = steps_of(c, image, c.power_on, c.open)
    assert steps == page_size // write_size + 2
    for step, noise in cuts(steps, page_size // write_size):
        c.flash_image(image)
        c.power_on(step, noise)
        assert code_of(c.open) == rig.FLASH
        recover(c, model, [gallery], noise)
    assert not c.violations


def test_a_power_cut_at_every_step_of_every_recovery_from_growing():
    model, smaller = model_of(people=18, page_size=256, write_size=32), model_of(people=6, page_size=256)
    gallery, c = random_gallery(model, 6), CEngine.on_host(model)
    image = pack_gallery(gallery, smaller).ljust(4 * 256, b"\x5a")
    steps = range(1, steps_of(c, image, c.power_on, c.open) + 1)
    for first, second, noise in product(steps, steps, (NOTHING, EVERYTHING, SOME_BITS)):
        c.flash_image(image)
        for step in (first, second):
            c.power_on(step, noise)
            code_of(c.open)
        recover(c, model, [gallery], noise)
    for number in range(12):
        c.enroll(f"late {number}", FACES.crops[:1])
    assert len(c.gallery.people) == 18 and not c.violations


@rig.needs_emulator
def test_a_power_cut_on_the_cortex_m4():
    model = model_of(people=7, page_size=256, write_size=32)
    old = random_gallery(model, 7)
    c = engine_of("cortex-m4", model, old)
    for step, noise in cuts(10, 8):
        c.flash_image(pack_gallery(old, model))
        c.power_on(step, noise)
        c.open()
        assert code_of(c.remove, old.people[1]) == rig.FLASH
        recover(c, model, (old, old.without(old.people[1])), noise)
    assert not c.violations


def test_the_simulated_flash_refuses_a_second_write_to_a_unit():
    model = model_of()
    gallery = random_gallery(model, 3)
    c = engine_of("c", model, gallery)
    c.remove(gallery.people[0])  # now the runtime trusts that the spare page is erased
    c.flash_image(b"\0" + c.image()[1:])
    assert code_of(c.remove, gallery.people[1]) == rig.FLASH and c.violations == 1
    assert recover(c, model, [gallery.without(gallery.people[0])], 0)


def used_images():
    """As Python packs it, after changes by C, and after growing into new pages and using them."""
    model, smaller = model_of(people=18, page_size=256), model_of(people=12, page_size=256)
    gallery = random_gallery(model, 11)
    c = engine_of("c", model, gallery)
    yield model, c.image()
    c.remove(gallery.people[0])
    c.enroll("newcomer", FACES.crops[:1])
    yield model, c.image()
    c.flash_image(pack_gallery(gallery, smaller) + b"\xff" * 256)
    c.open()
    c.enroll("newcomer", FACES.crops[:1])
    yield model, c.image()


def test_every_flipped_bit_is_detected_and_can_be_mended():
    for model, image in used_images():
        c, gallery = CEngine.on_host(model), read(image, model)
        for bit in range(8 * len(image)):
            damaged = rig.flipped(image, bit)
            c.flash_image(damaged)
            if image[bit // 2048 * 256] == 0xFF:  # the spare page holds nothing
                assert code_of(c.open) == OK and c.gallery == read(damaged, model) == gallery
                continue
            assert code_of(c.open) == rig.CORRUPT and c.image() == damaged
            with pytest.raises(DamagedGalleryError):
                read(damaged, model)
            assert bit % 7 or mend_flips(damaged, 256) == image


def test_a_change_does_not_seal_damage_that_came_after_opening():
    model = model_of()
    gallery = random_gallery(model, 3)
    c = engine_of("c", model, gallery)
    damaged = rig.flipped(c.image(), 8 * 30)
    c.flash_image(damaged)
    assert code_of(c.remove, gallery.people[2]) == rig.CORRUPT and c.image() == damaged


def test_python_reads_forged_images_as_c_does_or_refuses_them():
    rng, accepted = random.Random(0), 0
    for model, image in list(used_images())[1:]:
        c = CEngine.on_host(model)
        for _ in range(2000):
            start = 256 * rng.randrange(4)
            page = bytearray(image[start : start + 256])
            page[rng.randrange(rng.choice((24, 64)))] = rng.choice((0, 1, 2, 3, 255, rng.randrange(256)))
            forged = image[:start] + rig.sealed(page) + image[start + 256 :]
            try:
                gallery = read(forged, model)
            except EdgefaceError:
                continue
            c.load(forged, gallery)
            assert people_seen_by_c(c, model) == gallery.people
            accepted += 1
    assert 400 < accepted < 3600


def test_python_refuses_damaged_packets_and_cut_images():
    model = model_of(people=12, page_size=256)
    gallery = random_gallery(model, 12)
    packet, image = pack_person(gallery.people[0], model), pack_gallery(gallery, model)
    assert unpack_person(packet, model, "p") == gallery.people[0]
    huge = replace(gallery.people[0], template=replace(gallery.people[0].template, step=65535))
    bad = [packet[:size] for size in range(len(packet))] + [
        rig.sealed(packet[:size]) for size in range(4, 24)
    ]
    for data in [
        *bad,
        *(rig.flipped(packet, bit) for bit in range(8 * len(packet))),
        pack_person(huge, model),
    ]:
        with pytest.raises(EdgefaceError, match=r"^p: is damaged"):
            unpack_person(data, model, "p")
    with pytest.raises(EdgefaceError, match="newer"):
        unpack_person(rig.sealed(b"EFP\2" + packet[4:]), model, "p")
    with pytest.raises(EdgefaceError, match="newer"):
        read(rig.sealed(b"EFG\2" + image[4:256]) + image[256:], model)
    for size in range(512):
        with pytest.raises(DamagedGalleryError):
            read(image[:size], model)


def test_ten_thousand_random_operations_agree_with_a_dictionary():
    model, rng = model_of(people=14, page_size=256, write_size=32), random.Random(0)
    c, people, ids, seen = engine_of("c", model), {}, count(1), Counter()
    embeddings, names = c.embed(FACES.crops), [f"né {number}" * (1 + number % 3) for number in range(24)]
    for _ in range(10_000):
        name, other, photo = rng.choice(names), rng.choice(names), rng.randrange(len(FACES))
        operation = rng.choice(["enrol", "enrol", "enrol", "import", "rename", "remove", "reboot"])
        person = people.get(name) or Person(0, name, Template.blank(model.shape))
        no_room = rig.FULL if len(people) == 14 and name not in people else OK
        if operation == "enrol":
            code, expected = code_of(c.enroll, name, FACES.crops[photo : photo + 1]), no_room
            person = replace(person, template=enrolled(model.embedder, embeddings[[photo]], person.template))
        elif operation == "import":
            person = replace(person, template=Template(rng.randbytes(6), 2000, 3))
            code, expected = code_of(c.adopt, person), rig.NAME if name in people else no_room
        elif operation == "rename":
            code = code_of(c.rename, person, other)
            expected = rig.NAME if other in people else OK if name in people else rig.NOT_FOUND
            person = replace(person, name=other)
        elif operation == "remove":
            code, expected = code_of(c.remove, person), OK if name in people else rig.NOT_FOUND
        else:
            c.power_on()
            code, expected = code_of(c.open), OK
        assert code == expected
        seen[operation, code] += 1
        if code == OK and operation != "reboot":
            people.pop(name, None)
            if operation != "remove":
                people[person.name] = replace(person, id=person.id or next(ids))
        assert c.gallery.by_name == people
    assert people_seen_by_c(c, model) == c.gallery.people and c.gallery.next_id == next(ids)
    assert len(seen) == 11 and min(seen.values()) > 50 and not c.violations


def test_a_thousand_people():
    model = model_of(dims=32, people=1000)
    gallery = random_gallery(model, 999)
    engines = [engine_of(name, model, gallery) for name in ("onnx", "c")]
    for engine in engines:
        engine.remove(gallery.people[499])
        engine.enroll("first", FACES.crops[:1])
        engine.enroll("second", FACES.crops[3:4])
    graph, c = (np.array([row[:4] for row in engine.search(FACES.crops).rows()]) for engine in engines)
    assert np.array_equal(graph, c) and c[[0, 3], 2].tolist() == [1000, 1001]
    assert engines[0].gallery == engines[1].gallery and len(engines[1].gallery.people) == 1000


@rig.needs_emulator
def test_instructions_grow_no_faster_than_the_gallery():
    few, more, most = (
        measure(model_of(people=people), FACES.crops[0], every_call=False).instructions
        for people in (10, 100, 1000)
    )
    assert 0 < (most - more) / 900 <= 1.01 * (more - few) / 90


def test_c_opens_a_gallery_of_fewer_pages_and_python_one_of_any_page_size():
    model = model_of(people=100, page_size=1024)
    gallery = random_gallery(model, 20)
    for budget in ({"people": 20, "page_size": 256}, {"people": 500, "page_size": 16384, "name_bytes": 10}):
        assert read(pack_gallery(gallery, with_storage(model, **budget)), model) == gallery
    c = CEngine.on_host(model)
    c.flash_image(pack_gallery(gallery, with_storage(model, people=20, page_size=1024)).ljust(5120, b"\0"))
    c.open()
    for number in range(80):
        c.adopt(replace(gallery.people[0], name=str(number)))
    assert c.gallery.people[:20] == gallery.people and len(c.gallery.people) == 100 and not c.violations
