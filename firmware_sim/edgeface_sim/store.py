"""Where a simulated device keeps its gallery between commands."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.files import write_atomically
from edgeface_export.bundle import Bundle, gallery_lock, read_image
from edgeface_export.gallery_format import pack_gallery, unpack_gallery

from .engine import Engine


class Store:
    """Keeps an engine and a gallery file the same. With no file, the gallery lives in the engine alone."""

    def __init__(self, engine: Engine, bundle: Bundle, path: Path | None, start_from: Path | None) -> None:
        self._engine, self._bundle, self.path = engine, bundle, path
        self._seen: bytes | None = None  # the image that the engine holds
        if path is None:
            engine.load(pack_gallery(bundle.gallery, bundle.model), bundle.gallery)
        elif path != start_from and not path.exists():
            first = bundle.read_gallery(start_from) if start_from else bundle.gallery
            with gallery_lock(path):
                if not path.exists():
                    write_atomically(path, pack_gallery(first, bundle.model), private=True)
        self.refresh()

    def refresh(self) -> None:
        """Pick up another process's change, so that a removed person stops matching at once."""
        if self.path is None:
            return
        image = read_image(self.path)  # file times are too coarse to show every change
        if image != self._seen:
            capacity = self._bundle.model.storage.people
            gallery = unpack_gallery(image, self._bundle.model, self.path)
            if len(gallery.people) > capacity:
                raise EdgefaceError(
                    f"{self.path}: has {len(gallery.people)} people and the bundle holds {capacity}; "
                    "raise that with `edgeface update BUNDLE --people N`"
                )
            self._engine.load(image, gallery)
            self._seen = image

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction: the file gets all of the block's changes or, after an error, none."""
        if self.path is None:
            yield
            return
        with gallery_lock(self.path):
            self.refresh()
            before, seen, self._seen = self._engine.gallery, self._seen, None
            yield
            if self._engine.gallery != before:
                seen = self._engine.image()
                save_image(self.path, seen)
            self._seen = seen


def save_image(path: Path, image: bytes) -> None:
    """The caller holds the lock. Drafts left by a killed command go too, since they hold templates."""
    path = path.resolve()
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        draft.unlink()
    write_atomically(path, image, private=True)
