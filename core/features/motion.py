"""Plain features of frames: optical flow, wavelet energy and denoising."""

import cv2
import numpy as np
import pywt


def shrink(pixels: np.ndarray, *, longest: int) -> np.ndarray:
    height, width = pixels.shape[:2]
    scale = longest / max(height, width)
    size = max(32, round(width * scale)), max(32, round(height * scale))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def small_grey(pixels: np.ndarray) -> np.ndarray:
    """The picture that motion and texture are measured on."""
    return shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), longest=320)


def optical_flow(before: np.ndarray, after: np.ndarray, *, method: str = "dis") -> np.ndarray:
    """Where each pixel of `before` went, in pixels: (height, width, x and y)."""
    if method == "dis":
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        dis.setFinestScale(1)
        return dis.calc(before, after, None)  # type: ignore[call-overload]
    from skimage.registration import optical_flow_tvl1

    # At half size, as DIS works: TV-L1 is a hundred times slower.
    down, right = optical_flow_tvl1(cv2.pyrDown(before), cv2.pyrDown(after), num_warp=3)
    return cv2.resize(np.dstack([right, down]), before.shape[::-1]) * 2


def bodily_speed(flow: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far whole things moved, in pixels, on a grid of half the size.

    Flow is refined, counts only where the picture changed, and is averaged so that swinging
    limbs cancel.
    """
    size = flow.shape[1] // 2, flow.shape[0] // 2
    changed = cv2.resize((cv2.absdiff(before, after) > 8).astype(np.float32), size)
    refinement = cv2.VariationalRefinement.create()
    refinement.setFixedPointIterations(2)
    greys = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in (before, after))
    refined = refinement.calc(*greys, cv2.resize(flow, size) / 2) * 2  # type: ignore[call-overload]
    right, down = (cv2.blur(each * changed, (11, 11)) for each in cv2.split(refined))
    return cv2.magnitude(right, down) / (cv2.blur(changed, (11, 11)) + 0.1)


def changed_share(before: np.ndarray, after: np.ndarray) -> float:
    """The share of a grey picture that differs by more than sensor noise would."""
    return (
        np.count_nonzero(cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(after, (3, 3))) > 12)
        / before.size
    )


def wavelet_energy(grey: np.ndarray) -> tuple[float, float]:
    """Mean squared detail of a two-level db2 transform: the fine level, then the coarse."""
    _, coarse, fine = pywt.wavedec2(grey.astype(np.float32) / 255, "db2", level=2)
    return float(np.mean(np.square(fine))), float(np.mean(np.square(coarse)))


def denoise(pixels: np.ndarray) -> np.ndarray:
    """Non-local means, gently: stronger settings smooth small objects away."""
    return cv2.fastNlMeansDenoising(pixels, None, 3, 5, 11)
