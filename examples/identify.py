"""Name faces with numpy and onnxruntime alone: identify.py BUNDLE CROP..., each 64x64 raw grey bytes."""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import onnxruntime

bundle, files = Path(sys.argv[1]), sys.argv[2:]
manifest = json.loads((bundle / "manifest.json").read_bytes())
dims, bits, storage = manifest["chosen"]["dims"], manifest["chosen"]["template_bits"], manifest["storage"]
record = np.dtype(f"<u2, <u2, u1, ({(dims * bits + 7) // 8},)u1, S{storage['name_bytes']}")
pages = np.fromfile(bundle / "gallery.bin", np.uint8).reshape(-1, storage["page_size"])
written = [np.frombuffer(p, record, p.view("<u2")[9], 24) for p in pages if zlib.crc32(p) == 0x2144DF1C]
people = [(step, codes, name) for _, step, photos, codes, name in np.concatenate(written) if photos]
steps, codes, names = map(np.array, zip(*people, strict=True)) if people else sys.exit("nobody is enrolled")
codes = np.unpackbits(codes, 1, dims * bits, "little").reshape(-1, dims, bits) @ 2 ** np.arange(bits)
inputs = {
    "crops": np.array([np.fromfile(file, np.uint8).reshape(64, 64) for file in files]),
    "templates": ((2 * codes - (2**bits - 1)) * steps[:, None] // 256).astype(np.int32),
    "threshold": np.array([manifest["thresholds"]["identify"]], np.int32),
    "limits": np.array(list(manifest["limits"].values()), np.int32),
}
best, status = onnxruntime.InferenceSession(bundle / "model.onnx").run(["best", "status"], inputs)
for file, person, code in zip(files, best, status, strict=True):
    print(file, ("match " + names[person].decode(), "unknown", "unusable")[code])
