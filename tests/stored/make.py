"""Write a fixture of today's formats: PYTHONPATH=tests python tests/stored/make.py tests/stored/vN

Run it once for each new format version. The folders of released versions never change.
"""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeface import Framing, Settings, generated_faces, train
from edgeface_export import export
from edgeface_sim import Device, Frame
from frames import scene

folder = Path(sys.argv[1])
folder.mkdir()
faces = generated_faces(4, 3, seed=9)
known, probes = faces.take(np.array([0, 1, 3, 4, 6, 7])), faces.take(np.array([2, 5, 8, 11]))
model = train(replace(known, cropped=False), settings=Settings(dims=8))
model.save(folder / "model.npz")
export(model, folder / "bundle", flash="42KB", ram="24KB", people=6, frame="96x96")
shutil.rmtree(folder / "bundle" / "c")  # sources, not stored data: `edgeface update` writes them again
crops = Framing(cropped=True)
device = Device(folder / "bundle", engine="c", state=folder / "dump.bin", framing=crops)
device.enroll("Zoë", faces.crops[9:11], force=True)
device.remove(faces.names[1])
(folder / "person.bin").write_bytes(device.export_person("Zoë"))
np.save(folder / "probes.npy", probes.crops)
frames = np.array([scene((crop, 50, 46, 64, 5), size=(96, 96)) for crop in probes.crops[:2]])
np.save(folder / "frames.npy", frames)
expected = {
    "frames": [
        [r.nearest, r.score, r.box] for r in device.identify([Frame(frame, 96, 96) for frame in frames])
    ],
    "float_scores": model.scores(probes).round(4).tolist(),
    "bundle": [
        [r.status, r.nearest, r.score]
        for r in Device(folder / "bundle", framing=crops).identify(probes.crops)
    ],
    "dump": [[r.status, r.nearest, r.score] for r in device.identify(probes.crops)],
    "people": [[person.id, person.name] for person in device.people()],
}
(folder / "expected.json").write_text(json.dumps(expected) + "\n")
for lock in folder.rglob(".*.lock"):
    lock.unlink()
