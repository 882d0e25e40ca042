"""Helpers that tests share."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from edgeface import generated_faces
from edgeface_tools.cli import main

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
FACES = SHARED / "faces"
DETECTOR = SHARED / "peers" / "yunet" / "yunet_s_640_640.onnx"

needs_shared = pytest.mark.skipif(not FACES.is_dir(), reason="the public face sets are not in ../shared")


def visitor():
    """Four crops of a generated person. The starters refuse many of the others as not a face."""
    return generated_faces(people=23, photos=4).crops[-4:]


def write_folder(faces, folder):
    """One subfolder a person, with 1.png, 2.png and so on."""
    for crop, name in zip(faces.crops, faces.photo_names(), strict=True):
        person = Path(folder, name)
        person.mkdir(parents=True, exist_ok=True)
        Image.fromarray(crop).save(person / f"{len(list(person.iterdir())) + 1}.png")
    return Path(folder)


def run(*arguments, exit_code=0):
    """Run the command line. A traceback fails the test."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def run_json(*arguments, exit_code=0):
    """The lines of a command's --json output."""
    return [json.loads(line) for line in run(*arguments, "--json", exit_code=exit_code).stdout.splitlines()]


def refusal(*arguments):
    """The message of a command that must fail."""
    return run(*arguments, exit_code=1).stderr
