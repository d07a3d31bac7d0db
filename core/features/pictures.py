"""Plain features of frames: optical flow, texture, edges, and regions for a closer look."""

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


def motion_between(
    before: np.ndarray, after: np.ndarray, elapsed_s: float, method: str
) -> tuple[np.ndarray | None, np.ndarray]:
    """The flow, if anything changed, and the speed of whole things in picture lengths a second.

    For the speed, flow is refined on a grid of half the size, counts only where the picture
    changed, and is averaged so that swinging limbs cancel.
    """
    if not changed_share(before, after):
        return None, np.zeros((1, 1), np.float32)
    flow = optical_flow(before, after, method=method)
    size = flow.shape[1] // 2, flow.shape[0] // 2
    changed = cv2.resize((cv2.absdiff(before, after) > 8).astype(np.float32), size)
    refinement = cv2.VariationalRefinement.create()
    refinement.setFixedPointIterations(2)
    greys = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in (before, after))
    refined = refinement.calc(*greys, cv2.resize(flow, size) / 2) * 2  # type: ignore[call-overload]
    right, down = (cv2.blur(each * changed, (11, 11)) for each in cv2.split(refined))
    moved = cv2.magnitude(right, down) / (cv2.blur(changed, (11, 11)) + 0.1)
    return flow, moved / (max(after.shape) * max(elapsed_s, 1e-3))


def changed_share(before: np.ndarray, after: np.ndarray) -> float:
    """The share of a grey picture that differs by more than sensor noise would."""
    return (
        np.count_nonzero(cv2.absdiff(cv2.blur(before, (3, 3)), cv2.blur(after, (3, 3))) > 12)
        / before.size
    )


def has_edges(grey: np.ndarray, counted: np.ndarray | None = None) -> bool:
    """A covered lens shows shades and noise, but no edges. `counted` is a (48, 64) mask."""
    small = cv2.resize(grey, (64, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
    edges = np.abs(small - cv2.blur(small, (5, 5)))
    return bool(np.quantile(edges[counted] if np.any(counted) else edges, 0.98) >= 3)


def wavelet_energy(grey: np.ndarray) -> tuple[float, float]:
    """Mean squared detail of a two-level db2 transform: the fine level, then the coarse."""
    _, coarse, fine = pywt.wavedec2(grey.astype(np.float32) / 255, "db2", level=2)
    return float(np.mean(np.square(fine))), float(np.mean(np.square(coarse)))


def denoise(pixels: np.ndarray) -> np.ndarray:
    """Non-local means, gently: stronger settings smooth small objects away."""
    return cv2.fastNlMeansDenoising(pixels, None, 3, 5, 11)


def glow(pixels: np.ndarray) -> np.ndarray:
    """From 0 to 1, on `small_grey`'s grid: warm spots, brighter than their surround."""
    red, green, blue = cv2.split(shrink(pixels, longest=320).astype(np.float32) / 255)
    warm = np.clip((red - blue) * 3, 0, 1) * (red >= green - 0.02)
    bright = np.clip((red - 0.6) * 3, 0, 1) * np.clip((green - 0.25) * 4, 0, 1)
    stands_out = np.clip((red - cv2.blur(red, (31, 31))) * 5, 0, 1)
    # A flame's core is often burnt out to white, and only its rim is warm.
    return cv2.blur(cv2.dilate(warm, np.ones((3, 3), np.uint8)) * bright * stands_out, (3, 3))


def peak_of(values: np.ndarray) -> tuple[float, float]:
    """Across and down, from 0 to 1."""
    row, column = np.unravel_index(values.argmax(), values.shape)
    return float((column + 0.5) / values.shape[1]), float((row + 0.5) / values.shape[0])


def square_around(point: tuple[float, float], shape: tuple[int, ...], share: float) -> np.ndarray:
    """A box inside a picture, from 0 to 1, whose side is a share of the picture's longer one."""
    size = np.array(shape[1::-1])
    sides = np.minimum(size.max() * share / size, 1)
    corner = np.clip(point - sides / 2, 0, 1 - sides)
    return np.concatenate([corner, corner + sides])


def crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A view of at least one pixel."""
    size = np.array(pixels.shape[1::-1])
    left, top = np.minimum(box[:2] * size, size - 1).astype(int)
    right, bottom = np.maximum(np.ceil(box[2:] * size), (left + 1, top + 1)).astype(int)
    return pixels[top:bottom, left:right]
