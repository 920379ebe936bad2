"""Puts a dataset among Minari's, whole or not at all.

It writes Minari's HDF5 format itself. Minari's writer works in the dataset's final place, lets HDF5
meet a full disk, and in some versions stores any array of bytes as JPEG.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ocean_envs.core.config import describe
from ocean_envs.core.extras import require
from ocean_envs.files import write_whole
from ocean_envs.signals import Stop

from .episodes import Episode


@contextmanager
def drafting(dataset_id: str) -> Iterator[Path]:
    """Gives a hidden folder to fill, which then becomes the dataset in one step."""
    from minari.storage.datasets_root_dir import get_dataset_path

    namespaces, folder = _namespaces(dataset_id), get_dataset_path(dataset_id)
    root, stem = get_dataset_path(), f".{hashlib.sha256(dataset_id.encode()).hexdigest()[:16]}"
    places = [root, *(root / name for name in namespaces)]
    for place in filter(lambda place: (place / "data/metadata.json").exists(), places[1:]):
        raise FileExistsError(f"{place} is a dataset, and cannot hold another. Choose another id.")
    with _locked(root / f"{stem}.lock", dataset_id):
        _expect_free(folder)
        for place in places:  # what a killed writer left behind
            for left in place.glob(f"{stem}.*.tmp"):
                shutil.rmtree(left, ignore_errors=True)
        # A namespace may be on a disk of its own, and a folder is renamed only within one.
        draft = [place for place in places if place.exists()][-1] / f"{stem}.{os.getpid()}.tmp"
        try:
            draft.mkdir()
            yield draft
            _expect_free(folder)  # Minari itself takes no lock
            for place in places[1:]:
                place.mkdir(exist_ok=True)
                if not (marker := place / "namespace_metadata.json").exists():
                    write_whole(marker, "{}")
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _namespaces(dataset_id: str) -> list[str]:
    """Those that hold the dataset, from the outermost in."""
    from minari.dataset.minari_dataset import parse_dataset_id

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise ValueError(
            f"a dataset's id is a name and a version, such as ocean/2048/bot-v0, "
            f"not {describe(dataset_id)}"
        ) from None
    names = dataset_id.split("/")
    return ["/".join(names[:end]) for end in range(1, len(names))]


def _expect_free(folder: Path) -> None:
    if os.path.lexists(folder):
        raise FileExistsError(f"{folder} already exists. Choose another id, such as a new version.")


@contextmanager
def _locked(path: Path, dataset_id: str) -> Iterator[None]:
    filelock = require("filelock", "datasets")
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise FileExistsError(f"{dataset_id} is already being collected") from None
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, releasing removes it
            path.unlink()
        lock.release()


def write(
    folder: Path, envs: Any, episodes: Iterable[Episode], metadata: dict[str, Any], stop: Stop
) -> None:
    """Fills a draft with the episodes of ``envs``."""
    import minari
    from minari.serialization import serialize_space

    h5py, count, total = require("h5py", "datasets"), 0, 0
    (folder / "data").mkdir()
    with _SureFile(folder / "data/main_data.hdf5") as raw:
        stop.saving = True  # HDF5 survives no exception in a write, and h5py drops others
        with h5py.File(raw, "w", track_order=True) as file:
            for arrays, about in _interruptible(episodes, stop):
                group, length = file.create_group(f"episode_{count}"), len(arrays["rewards"])
                group.attrs.update(about, id=count, total_steps=length)
                _store(group, arrays)
                count, total = count + 1, total + length
                if raw.error:
                    break
        if error := raw.error:
            raise OSError(f"cannot write the dataset {metadata['dataset_id']}: {error.strerror}")
        os.fsync(raw.fileno())
        megabytes = round(raw.seek(0, os.SEEK_END) / 1e6, 1)
    metadata = metadata | {
        "total_episodes": count,
        "total_steps": total,
        "dataset_size": megabytes,
        "data_format": "hdf5",
        "jpeg_encoding": False,
        "observation_space": serialize_space(envs.single_observation_space),
        "action_space": serialize_space(envs.single_action_space),
        "minari_version": minari.__version__,
    }
    write_whole(folder / "data/metadata.json", json.dumps(metadata))


def _interruptible(episodes: Iterable[Episode], stop: Stop) -> Iterator[Episode]:
    """A first signal acts between episodes. A second may also cut the play short."""
    stop.saving = False
    try:
        for episode in episodes:
            if stop.is_set():
                stop.leave()
            stop.saving = True
            yield episode
            stop.saving = False
    finally:
        stop.saving = True


def _store(group: Any, arrays: dict[str, Any]) -> None:
    for name, values in arrays.items():
        if isinstance(values, dict):
            _store(group.create_group(name), values)
        else:
            group.create_dataset(name, data=values)


class _SureFile(io.FileIO):
    """A new file whose writes never fail, since HDF5 crashes when it closes one where they have.

    After the first ``error`` they are kept in memory, so its writer must soon stop.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "x+")
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        if left:
            self._unwritten.append((self.tell(), bytes(left)))
            self.seek(len(left), os.SEEK_CUR)
        return size

    def readinto(self, buffer: Any) -> int:
        room, start = memoryview(buffer).cast("B"), self.tell()
        found = super().readinto(room) or 0
        room[found:] = bytes(len(room) - found)
        for place, data in self._unwritten:
            low, high = max(place, start), min(place + len(data), start + len(room))
            if low < high:
                room[low - start : high - start] = data[low - place : high - place]
        return len(room)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.error = self.error or error
        return size or 0
