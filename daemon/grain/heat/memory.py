"""Carries a detector across a restart, and across a change of the layout."""

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.grain.heat.detector import Detector
from granaryd.daemon.grain.heat.places import Places

Packed = tuple[str, list[int], bytes]


def pack(detector: Detector) -> bytes:
    return msgspec.msgpack.encode(detector, enc_hook=_pack_array)


def unpack(packed: bytes, places: Places) -> Detector:
    """History belongs to a sensor's name. A new sensor borrows that of the nearest old one."""
    old = msgspec.msgpack.decode(packed, type=Detector, dec_hook=_unpack_array)
    columns = {name: column for column, name in enumerate(old.names)}
    is_new = np.array([name not in columns for name in places.names])
    if is_new.all():
        return Detector.start(places)
    lenders = [
        places.names[np.where(is_new, np.inf, places.distances_m(index)).argmin()]
        if is_new[index]
        else name
        for index, name in enumerate(places.names)
    ]
    detector = replace(old, names=places.names)
    for part in asdict(detector).values():
        if isinstance(part, Struct):
            _reorder(part, np.array([columns[name] for name in lenders]))
    detector.hang(is_new)
    return detector


def _reorder(part: Struct, columns: Indices) -> None:
    for name, value in asdict(part).items():
        if isinstance(value, np.ndarray):
            setattr(part, name, value[..., columns])


def _pack_array(array: Floats | np.float64) -> Packed | float:
    """Single precision halves the daily write. Only the latest readings are compared exactly."""
    if isinstance(array, np.float64):
        return float(array)
    kind = "<f4" if array.ndim > 1 else "<f8"
    return kind, list(array.shape), array.astype(kind).tobytes()


def _unpack_array(_: type, packed: Packed) -> Floats:
    kind, shape, raw = packed
    return np.frombuffer(raw, kind).reshape(shape).astype(np.float64)
