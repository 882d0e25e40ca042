"""The budgets that a report tries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from edgeface.errors import EdgefaceError
from edgeface.faces import Faces
from edgeface_export.budget import Budget, parse_size
from edgeface_export.gallery import checked_name, normal_name

KB = 1024
# Each budget costs a search. binphase stops growing at 16 KB, and covun takes seconds a fold.
_LADDERS_KB = {
    "gabor-bayes": (14, 16, 24, 32, 64, 256),
    "network-bayes": (96, 128, 256),
    "binphase": (12, 14, 16),
    "covun": (64,),
}
_LADDER_KB = (32, 128)
_RAM_KB = {"network-bayes": 32}  # for methods that the default does not hold
_SMALL_RECORD = 26  # bytes of a gallery record beside the name, with a coarse template


def base_budget(faces: Faces, limits: Mapping[str, Any]) -> Budget:
    """Unless `limits` say otherwise, the gallery grows to hold everyone and the longest name."""
    usual = Budget()
    longest = max(len(normal_name(name).encode(errors="replace")) for name in faces.names)
    roomy = {"people": max(usual.people, len(faces.names)), "name_bytes": max(usual.name_bytes, longest)}
    budget = usual.changed(**{**roomy, **limits})
    if budget.people < len(faces.names):
        raise EdgefaceError(
            f"{faces.source}: has {len(faces.names)} people, more than --people {budget.people}"
        )
    try:
        for name in faces.names:
            checked_name(name, budget.name_bytes)
    except EdgefaceError as error:
        raise EdgefaceError(f"{faces.source}: {error}") from error
    return budget


def _small_gallery(budget: Budget) -> int:
    records = budget.people * (budget.name_bytes + _SMALL_RECORD)
    return (-(-records // budget.page_size) + 1) * budget.page_size


def ladder(
    method: str, base: Budget, flash: Sequence[int | str] = (), *, keep_ram: bool = False
) -> list[Budget]:
    """Rising budgets: those in `flash`, or else the method's own, moved up by what a larger gallery takes."""
    extra = -(-max(0, _small_gallery(base) - _small_gallery(Budget())) // KB)
    sizes = {parse_size(size) for size in flash} or {
        (size + extra) * KB for size in _LADDERS_KB.get(method, _LADDER_KB)
    }
    ram = base.ram if keep_ram else max(base.ram, _RAM_KB.get(method, 0) * KB)
    return [replace(base, flash=size, ram=ram) for size in sorted(sizes)]
