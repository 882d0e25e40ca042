"""Bit-packing of weight and template codes."""

import numpy as np

from edgeface.arrays import Array

CHUNK = 32  # the runtime projects this many features at a time


def pack_codes(codes: Array, bits: int) -> bytes:
    """Low bits first."""
    spread = np.unpackbits(codes.astype(np.uint8).reshape(-1, 1), axis=1, count=bits, bitorder="little")
    return np.packbits(spread, bitorder="little").tobytes()


def unpack_codes(data: bytes, bits: int) -> Array:
    shifted = np.frombuffer(data, np.uint8)[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)
    return shifted.ravel() & np.uint8(2**bits - 1)


def pack_weights(codes: Array, bits: int) -> bytes:
    """By chunk, row and word. A word has even features in its low half and odd ones in its high half."""
    whole = np.pad(codes, ((0, -len(codes) % CHUNK), (0, 0)))
    return pack_codes(whole.reshape(-1, bits, 16 // bits, 2, codes.shape[1]).transpose(0, 4, 1, 3, 2), bits)


def unpack_weights(data: bytes, rows: int, bits: int) -> Array:
    words = unpack_codes(data, bits).reshape(-1, rows, bits, 2, 16 // bits)
    return words.transpose(0, 2, 4, 3, 1).reshape(-1, rows)
