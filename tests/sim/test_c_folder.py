"""A bundle's c/ folder, built as a user would."""

import ctypes
import re

import numpy as np
import pytest
from PIL import Image

from edgeface.photos.align import align
from edgeface_export.bundle import Bundle
from edgeface_sim import Device
from edgeface_sim.machines import elf_sections
from edgeface_sim.toolchain import TARGETS, firmware
from sim import rig
from sim.rig import front_ends, model_of, needs, needs_emulator, runtime_sources, shell, write_c_folder

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
ARM = ["arm-none-eabi-gcc", "-mthumb"]
COMPILERS = {"gcc": ["gcc"], "clang": ["clang"], "arm": [*ARM, "-mcpu=cortex-m4"]}
LEVELS = ("-O0", "-O2", "-Os")
KINDS = rig.one_of_each_kind()


def strict_builds():
    """The default front end at every level, and the others at one, which changes with the compiler."""
    for turn, (name, compiler) in enumerate(COMPILERS.items()):
        for index, front in enumerate(KINDS):
            for level in LEVELS if front == "gabor-bayes" else [LEVELS[(turn + index) % 3]]:
                bits = 1 if front in ("gabor-bayes", "binphase") and level != "-O2" else 2 << turn
                yield pytest.param(name, level, front, bits, marks=needs(compiler[0]))


def build_for_arm(folder, *flags):
    """Link the runtime with nothing else, and return what it still needs and which kinds of symbol it has."""
    shell(folder, *flags, *STRICT, "-nostdlib", "-r", *runtime_sources(folder), "-o", "runtime.o")
    symbols = [line.split()[-2:] for line in shell(folder, "arm-none-eabi-nm", "runtime.o").splitlines()]
    return {name for kind, name in symbols if kind == "U"}, {kind.upper() for kind, _ in symbols} - {"U"}


@pytest.mark.parametrize(("compiler", "level", "front", "weight_bits"), list(strict_builds()))
def test_it_builds_without_a_warning(compiler, level, front, weight_bits, tmp_path):
    folder = write_c_folder(model_of(front_ends()[front], weight_bits=weight_bits), tmp_path)
    if compiler == "arm":
        # No C library, heap or floating-point routine, and nothing but code and constants.
        assert build_for_arm(folder, *COMPILERS[compiler], level) == (set(), {"T", "R"})
    else:
        shell(folder, compiler, level, *STRICT, *runtime_sources(folder), "example.c", "-o", "example")
        assert shell(folder, "./example") == "self-test passed\n"


@needs(ARM[0])
def test_a_cortex_m0_needs_only_division_and_the_example_links_with_newlib(bundle):
    folder, m0 = bundle / "c", [*ARM, "-mcpu=cortex-m0plus", "-Os"]
    needed, kinds = build_for_arm(folder, *m0)
    assert kinds == {"T", "R"} and all(re.fullmatch("__aeabi_u?idiv(mod)?", name) for name in needed)
    shell(folder, *m0, *STRICT, "--specs=rdimon.specs", "example.c", "runtime.o", "-o", "example.elf")


@needs_emulator
@pytest.mark.parametrize("target", TARGETS)
def test_each_target_builds_with_no_library_and_no_statics(target):
    sections, symbols = elf_sections(firmware(rig.TINY, 1, target))
    assert 4000 < len(sections[".runtime"]) < 10_240 and not sections.get(".statics")
    assert not [
        name for name in symbols if re.search(r"mem(cpy|set|move|clr)|alloc|aeabi_[fd]|[sd]f\d$", name)
    ]


@needs("cmake", "cc", "make")
def test_cmake_builds_the_example_and_it_names_a_face(bundle, faces):
    folder = bundle / "c"
    shell(folder, "cmake", "-S", ".", "-B", "build")
    shell(folder, "cmake", "--build", "build")
    crops = [faces.crops[0], faces.crops[-1], rig.BLACK]
    expected = Device(bundle).identify(crops)
    assert [result.status for result in expected] == ["match", "unknown", "unusable"]
    for crop, result in zip(crops, expected, strict=True):
        (folder / "crop.raw").write_bytes(crop.tobytes())
        line = f"match {result.name} {result.score}" if result.name else result.status
        assert shell(folder, "build/example", "../gallery.bin", "crop.raw").splitlines()[1] == line
    shell(folder, "build/example", "../model.onnx", "crop.raw", exit_code=1)


@needs("cc")
def test_the_self_test_fails_on_another_model(tmp_path):
    folder = write_c_folder(model_of(), tmp_path)
    (folder / "ef_model.c").write_bytes(rig.bundle_of(model_of(seed=1)).c_files()["ef_model.c"])
    shell(folder, "cc", *runtime_sources(folder), "example.c", "-o", "example")
    assert shell(folder, "./example", exit_code=1) == "self-test FAILED\n"


_CPP = """
#include "edgeface.h"
static ef_arena arena;
static uint8_t crop[EF_CROP_BYTES];
int main() {
    ef_device *device = nullptr;
    return ef_init(&device, &arena, sizeof arena, ef_model, EF_MODEL_BYTES) || ef_self_test(device, crop);
}
"""


@needs("gcc", "g++")
def test_it_links_from_cpp(bundle):
    folder = bundle / "c"
    (folder / "main.cpp").write_text(_CPP)
    shell(folder, "gcc", "-r", *runtime_sources(folder), "-o", "runtime.o")
    shell(folder, "g++", "-std=c++11", *STRICT[1:], "main.cpp", "runtime.o", "-o", "main")
    shell(folder, "./main")


def test_it_holds_its_own_front_end_alone_and_the_model(exported):
    names = {path.name for path in (exported / "c").iterdir()}
    assert {name for name in names if "front" in name} == {"ef_front_gabor.c"}
    assert names >= {"LICENSE", "README.md", "CMakeLists.txt", "idf_component.yml", "library.json"}
    words = re.findall("0x([0-9A-F]{8}),", (exported / "c" / "ef_model.c").read_text())
    assert b"".join(bytes.fromhex(word)[::-1] for word in words) == Bundle.open(exported).model.blob()


@pytest.fixture(scope="module")
def ef_crop(tmp_path_factory):
    folder = write_c_folder(model_of(), tmp_path_factory.mktemp("crop"))
    shell(folder, "cc", "-O1", "-shared", "-fPIC", "ef_crop.c", "-o", "crop.so")
    function = ctypes.CDLL(str(folder / "crop.so")).ef_crop

    def cut(frame, eyes):
        crop, sixteenths = np.zeros((64, 64), np.uint8), np.rint(16 * np.array(eyes)).astype(np.int32)
        frame_at, eyes_at, crop_at = (ctypes.c_void_p(a.ctypes.data) for a in (frame, sixteenths, crop))
        return function(frame_at, *frame.shape[::-1], frame.strides[0], eyes_at, crop_at), crop

    return cut


@needs("cc")
@pytest.mark.parametrize(
    ("side", "eyes"),
    [
        (64, [[19.5, 21.5], [43.5, 21.5]]),
        (48, [[14.25, 17], [31.5, 15.5]]),
        (200, [[62, 60.5], [135.25, 78]]),
        (200, [[8, 30], [90, 12]]),  # partly outside the frame
        (1500, [[470, 540], [1010, 470]]),
    ],
)
def test_ef_crop_agrees_with_the_hosts_alignment(ef_crop, side, eyes):
    image = Image.fromarray(rig.FACES.crops[0]).resize((side, side), Image.Resampling.BICUBIC)
    frame = np.pad(np.asarray(image), ((0, 0), (0, 5)))[:, :side]  # rows with a gap between them
    code, crop = ef_crop(frame, eyes)

    def distance(shift):
        return np.abs(align(image, np.add(eyes, shift)) - crop.astype(int)).mean()

    # It is nearer than a fifth of a crop pixel's shift, so the two count pixels alike.
    fifth = (eyes[1][0] - eyes[0][0]) / 24 / 5
    assert code == rig.OK and distance(0) < 0.6
    assert all(
        distance(0) < distance(shift) for shift in fifth * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    )


@needs("cc")
@pytest.mark.parametrize(
    "eyes", [[[40, 20], [20, 20]], [[20, 20], [20, 20]], [[-1, 9], [20, 9]], [[1, 9], [20, 64]]]
)
def test_ef_crop_refuses_swapped_or_outside_eyes(ef_crop, eyes):
    assert ef_crop(rig.BLACK, eyes)[0] == rig.ARGUMENT
