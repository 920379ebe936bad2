"""Writes frames to an MP4."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from ocean_envs.core.extras import require

LIBRARY = "imageio_ffmpeg"
FASTEST_FPS = 60
MOST_FRAMES = 10**6


def write_mp4(path: Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """H.264 in the form that browsers and slides play, which needs sides of even length."""
    frames = iter(frames)
    first = next(frames)
    command = [require(LIBRARY, "play").get_ffmpeg_exe(), "-y", "-loglevel", "error"]
    command += ["-f", "rawvideo", "-pix_fmt", "rgb24", "-r", str(fps)]
    command += ["-s", f"{first.shape[1]}x{first.shape[0]}", "-i", "-"]
    command += ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-c:v", "libx264", "-crf", "18"]
    command += ["-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4", f"file:{path}"]
    # imageio-ffmpeg's own writer does not notice when the encoder fails at its end.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as encoder:
        with suppress(BrokenPipeError):
            for frame in chain([first], frames):
                encoder.stdin.write(frame.tobytes())  # type: ignore[union-attr]
        complaint = encoder.communicate()[1].decode(errors="replace").strip()
    if encoder.returncode or complaint:
        raise OSError(complaint.partition("\n")[0] or "ffmpeg stopped")
