"""Arrays that grow on disk, so that a long game costs no more memory than a short one."""

import io
import math
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from rightreason.study.errors import UserError

Arrays = Mapping[str, Any]
"""Tapes, and whatever numpy stores without pickling: numbers, text and arrays of them."""


class Tape:
    """A row for each decision, all of one shape, in a temporary file."""

    def __init__(self, like: ArrayLike) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the tape)
        weakref.finalize(self, self._file.close)
        self.like = np.asarray(like)
        self._rows = 0

    def append(self, row: ArrayLike) -> None:
        self._file.seek(self._rows * self.like.nbytes)
        self._file.write(np.asarray(row, self.like.dtype).tobytes())
        self._rows += 1

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[np.ndarray]:
        for index in range(self._rows):
            self._file.seek(index * self.like.nbytes)
            data = self._file.read(self.like.nbytes)
            yield np.frombuffer(data, self.like.dtype).reshape(self.like.shape)

    def write_npy(self, target: IO[bytes]) -> None:
        header = {"descr": npy.dtype_to_descr(self.like.dtype), "fortran_order": False}
        npy.write_array_header_1_0(target, header | {"shape": (self._rows, *self.like.shape)})
        self._file.seek(0)
        shutil.copyfileobj(self._file, target)


class Tapes(dict[str, Tape]):
    """A tape for each name. `source` says where the rows come from, should they not fit."""

    def __init__(self, source: str, rows: Iterable[Arrays] = ()) -> None:
        self._source = source
        for row in rows:
            self.append(row)

    def append(self, row: Arrays) -> None:
        if not self:
            self.update({name: Tape(values) for name, values in row.items()})
        if {n: np.shape(row[n]) for n in row} != {n: self[n].like.shape for n in self}:
            raise UserError(
                f"{self._source} changes its names or shapes from one decision to the next. "
                "Give the same heads, each of one shape, every time."
            )
        for name, values in row.items():
            self[name].append(values)

    def rows(self, name: str) -> Iterator[np.ndarray]:
        return iter(self[name])


def write_npz(target: Path | IO[bytes], arrays: Arrays) -> None:
    """What `numpy.savez_compressed` writes, without holding a tape in memory."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if isinstance(values, Tape):
                    values.write_npy(member)
                else:
                    npy.write_array(member, np.asarray(values), allow_pickle=False)


def read_rows(source: Path | io.BytesIO, name: str) -> Iterator[np.ndarray]:
    """A stored tape, a row at a time."""
    with zipfile.ZipFile(source) as archive, archive.open(f"{name}.npy") as member:
        npy.read_magic(member)
        (rows, *shape), _, dtype = npy.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        for _ in range(rows):
            yield np.frombuffer(member.read(size), dtype).reshape(shape)
