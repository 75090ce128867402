"""Turn videos into pictures that are searched as photos are."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from threading import Event

import simplejpeg
from rich.progress import Progress

from mmaerial.io.files import claim_folder, file_sha256, write_file
from mmaerial.io.progress import in_parallel, progress_bar, usable_cores
from mmaerial.io.store import Store
from mmaerial.io.video import Damage, Frame, read_frames
from mmaerial.sequence.keyframes import pick_frames
from mmaerial.structures.records import ImageRecord, video_time

_QUALITY, _LONGEST_STEM = 95, 40
_STORE_KEY = "checked frames"  # Frames under the earlier key may be corrupt.


def extract_frames(
    videos: Sequence[Path], out_dir: Path, store: Store, progress: bool
) -> list[ImageRecord]:
    """A record for each frame picked, which is saved, and one for each video with a fault."""
    folder, stop = out_dir.absolute() / "frames", Event()
    claim_folder(folder)
    with progress_bar(progress) as bar:
        work = (_Extraction(video, folder, store, bar, stop) for video in videos)
        done = in_parallel(_Extraction.run, work, min(len(videos), usable_cores()), stop)
        # A copy of a video gives the same files.
        return list({record.path: record for records in done for record in records}.values())


class _Extraction:
    def __init__(self, video: Path, folder: Path, store: Store, bar: Progress, stop: Event) -> None:
        self.video, self.folder, self.store, self.bar, self.stop = video, folder, store, bar, stop
        # Each step is saved: a frame as [time, width, height], or damage as [start, end].
        self.steps: list[list] = []

    def run(self) -> list[ImageRecord]:
        fault = ImageRecord(path=str(self.video), video=str(self.video), time_s=0, detections=[])
        with fault.noting_failure():
            self.sha256 = file_sha256(self.video)
            self._decode_the_rest()
        if damaged := [Damage(*step) for step in self.steps if len(step) == 2]:
            remainder = fault.error or "the rest of it was searched"
            fault.time_s, fault.error = damaged[0].start_s, f"{_describe(damaged)}; {remainder}"
        frames = [
            ImageRecord(
                path=str(self._file(time_s)),
                width=width,
                height=height,
                video=str(self.video),
                time_s=time_s,
                detections=[],
            )
            for time_s, width, height in (step for step in self.steps if len(step) == 3)
        ]
        if not frames and not fault.error:
            fault.error = "it holds no frames"
        return frames + [fault] * bool(fault.error)

    def _decode_the_rest(self) -> None:
        for number in count():
            step = self.store.get(_STORE_KEY, self.sha256, number)
            if step == []:
                return
            if step is None or (len(step) == 3 and not self._file(step[0]).exists()):
                break
            self.steps.append(step)
        # Picking goes on from the last frame, which it yields again.
        while self.steps and len(self.steps[-1]) != 3:
            self.steps.pop()
        task = self.bar.add_task(f"Frames of {self.video.name}".replace("[", r"\["), total=None)
        from_s = self.steps.pop()[0] if self.steps else 0
        for picked in pick_frames(read_frames(self.video, from_s)):
            if self.stop.is_set():
                return
            step = self._save(picked) if isinstance(picked, Frame) else list(picked)
            self.store.put(step, _STORE_KEY, self.sha256, len(self.steps))
            self.steps.append(step)
            self.bar.update(task, completed=len(self.steps))
        self.store.put([], _STORE_KEY, self.sha256, len(self.steps))
        self.bar.update(task, total=len(self.steps))

    def _save(self, frame: Frame) -> list:
        """Without tags, so that it stays the same picture when subtitles are added later."""
        pixels = frame.pixels()
        write_file(self._file(frame.time_s), simplejpeg.encode_jpeg(pixels, _QUALITY, "BGR", "420"))
        return [frame.time_s, *pixels.shape[1::-1]]

    def _file(self, time_s: float) -> Path:
        stem, (minutes, seconds) = self.video.stem[:_LONGEST_STEM], divmod(time_s, 60)
        return self.folder / f"{stem}-{self.sha256[:8]}" / f"{minutes:02.0f}m{seconds:06.3f}s.jpg"


def _describe(damaged: list[Damage]) -> str:
    spans = [
        f"from {video_time(start)} to {'its end' if end is None else video_time(end)}"
        for start, end in damaged
    ]
    if len(spans) > 6:
        spans[5:-1] = [f"in {len(spans) - 6} more places"]
    return f"the video is damaged {', '.join(spans)}"
