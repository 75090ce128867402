"""What is known of the camera at any moment of a video."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from mmaerial.errors import InputError
from mmaerial.geo.metadata import PhotoMetadata, is_thermal_name
from mmaerial.geo.subtitles import Telemetry, count_corrupt_characters, parse_srt, read_srt_text
from mmaerial.io.video import embedded_subtitles, find_subtitle_file, recorded_at


class Footage:
    """From the SRT file of the same name, or else from the subtitles inside the video.

    Attributes:
        srt_errors: A message for the SRT file, if it is corrupt or unreadable.
    """

    def __init__(self, video: Path) -> None:
        self.video, self._started = video, None
        self.srt_errors: dict[Path, str] = {}
        subtitle_file = find_subtitle_file(video)
        cues = self._read_cues(subtitle_file) if subtitle_file else []
        with suppress(InputError):  # Its frames can be searched after the video itself is gone.
            self._started, cues = recorded_at(video), cues or embedded_subtitles(video)
        self._telemetry = Telemetry(cues)

    def metadata(self, time_s: float, size: tuple[int, int]) -> PhotoMetadata:
        photo = self._telemetry.at(time_s, size)
        zoom_suffix = f" x{photo.digital_zoom:g}" if photo.digital_zoom > 1 else ""
        return replace(
            photo,
            taken=photo.taken or (self._started and self._started + timedelta(seconds=time_s)),
            drone=f"video in {self.video.parent.name}",
            camera=f"{self.video.name} {photo.focal_px or 0:.0f}{zoom_suffix}",
            thermal=is_thermal_name(self.video),
        )

    def _read_cues(self, path: Path) -> list[tuple[float, str]]:
        consequence = f"{self.video.name} was searched, but its finds may lack positions"
        try:
            text = read_srt_text(path)
        except OSError as error:
            self.srt_errors[path] = f"the subtitles cannot be read: {error.strerror}; {consequence}"
            return []
        cues = parse_srt(text)
        if corrupt_count := count_corrupt_characters(text):
            self.srt_errors[path] = (
                f"the subtitles are damaged: {corrupt_count} characters are not UTF-8 text, and "
                f"{len(cues)} cues were read; {consequence}"
            )
        return cues
