"""Write a fixture of today's formats: python tests/stored/make.py tests/stored/vN

Run it once for each new format version. The folders of released versions never change.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from edgeface import Settings, generated_faces, train
from edgeface_export import export
from edgeface_sim import Device

folder = Path(sys.argv[1])
folder.mkdir()
faces = generated_faces(4, 3, seed=9)
known, probes = faces.take(np.array([0, 1, 3, 4, 6, 7])), faces.take(np.array([2, 5, 8, 11]))
model = train(known, settings=Settings(dims=8))
model.save(folder / "model.npz")
export(model, folder / "bundle", flash="14KB", people=6)
shutil.rmtree(folder / "bundle" / "c")  # sources, not stored data: `edgeface update` writes them again
device = Device(folder / "bundle", engine="c", state=folder / "dump.bin")
device.enroll("Zoë", faces.crops[9:11], force=True)
device.remove(faces.names[1])
(folder / "person.bin").write_bytes(device.export_person("Zoë"))
np.save(folder / "probes.npy", probes.crops)
expected = {
    "float_scores": model.scores(probes).round(4).tolist(),
    "bundle": [[r.status, r.nearest, r.score] for r in Device(folder / "bundle").identify(probes.crops)],
    "dump": [[r.status, r.nearest, r.score] for r in device.identify(probes.crops)],
    "people": [[person.id, person.name] for person in device.people()],
}
(folder / "expected.json").write_text(json.dumps(expected) + "\n")
for lock in folder.rglob(".*.lock"):
    lock.unlink()
