"""The paper's registration: one displacement, from cross-correlation by FFT."""

import cv2
import numpy as np
from scipy import fft, ndimage

from mmaerial.sequence.registration import Description, Registration, Size


class FFTRegistration:
    """Raw correlation peaks wherever the overlap is largest, so here the local mean is removed and
    each shift is normalised by its overlap.

    Args:
        tolerance: In pixels of the photo; the paper's is 200.
        min_overlap: The least share of a photo that the two must have in common.
        min_peak: How many standard deviations the peak must stand out.
    """

    def __init__(
        self,
        side: int = 125,
        tolerance: float = 200,
        min_overlap: float = 0.2,
        min_peak: float = 4.5,
    ) -> None:
        self.side, self.tolerance = side, tolerance
        self.min_overlap, self.min_peak = min_overlap, min_peak

    def describe(self, grey: np.ndarray, size: Size) -> Description:
        pixels = grey.astype(np.float32)
        detail = pixels - cv2.GaussianBlur(pixels, (0, 0), self.side / 16)
        # Even out the contrast, or one bright roof decides alone.
        contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), self.side / 8))
        return {"detail": detail / (contrast + 1), "size": np.array(size)}

    def register(self, a: Description, b: Description) -> Registration | None:
        first, second = a["detail"], b["detail"]
        if (a["size"] != b["size"]).any() or min(first.std(), second.std()) < 0.01:
            return None
        shape = [2 * side for side in first.shape]

        def correlate(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return fft.fftshift(fft.irfft2(fft.rfft2(y, shape) * fft.rfft2(x, shape).conj(), shape))

        ones = np.ones_like(first)
        overlap = correlate(ones, ones)
        enough = overlap >= self.min_overlap * first.size
        # Dividing by the root of the overlap gives chance the same spread at every shift.
        surface = np.where(enough, correlate(first, second) / np.sqrt(overlap.clip(1)), 0)
        if surface.max() < self.min_peak * surface[enough].std():
            return None
        shift = np.subtract(ndimage.maximum_position(surface), first.shape)[::-1]
        matrix = np.eye(3)
        matrix[:2, 2] = shift * a["size"] / first.shape[::-1]
        size = tuple(a["size"].tolist())
        return Registration(matrix, size, size, fixed_tolerance=self.tolerance)
