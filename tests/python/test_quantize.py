"""circa.quantize against ml_dtypes, NumPy and exact fractions."""

import math
import os
import subprocess
import sys
import threading
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import circa

PEERS = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    (4, 3): ml_dtypes.float8_e4m3,
    (3, 4): ml_dtypes.float8_e3m4,
}
DTYPES = (np.float16, np.float32, np.float64)

pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered")


def assert_same(got, wanted):
    """Equal in dtype, shape, value and sign, where any NaN equals any other of its sign."""
    np.testing.assert_array_equal(got, wanted, strict=True)
    np.testing.assert_array_equal(np.signbit(got), np.signbit(wanted))


def every_value(kind):
    size = np.dtype(kind).itemsize
    return np.arange(256**size).astype(f"u{size}").view(kind)


def midpoints(kind):
    """Between all neighbouring magnitudes, and between the largest one and overflow."""
    values = every_value(kind).astype(np.float64)
    ladder = np.unique(np.abs(values[np.isfinite(values)]))
    ladder = np.append(ladder, 2 * ladder[-1] - ladder[-2])
    return ladder, (ladder[:-1] + ladder[1:]) / 2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("format", PEERS, ids=str)
def test_equals_the_peer_on_patterns_midpoints_and_their_neighbours(format, dtype):
    patterns = [every_value(kind).astype(np.float32) for kind in PEERS.values()]
    points = np.concatenate([*patterns, midpoints(PEERS[format])[1].astype(np.float32)])
    around = [np.nextafter(points, np.float32(end)) for end in (-np.inf, np.inf)]
    values = np.concatenate([points, *around, -points]).astype(dtype)
    wanted = values.astype(np.float32).astype(PEERS[format]).astype(np.float32).astype(dtype)
    assert_same(circa.quantize(values, format), wanted)


@pytest.mark.parametrize("format", PEERS, ids=str)
def test_a_double_is_not_rounded_by_way_of_a_float(format):
    ladder, middle = midpoints(PEERS[format])
    assert_same(circa.quantize(np.nextafter(middle, 0), format), ladder[:-1])
    assert_same(circa.quantize(np.nextafter(middle[:-1], np.inf), format), ladder[1:-1])


def test_f32_equals_numpy():
    random = np.random.default_rng(0)
    floats = random.integers(2**32, size=50_000, dtype=np.uint32).view(np.float32)
    middle = (floats.astype(np.float64) + np.nextafter(floats, np.float32(np.inf))) / 2
    anything = random.integers(2**64, size=50_000, dtype=np.uint64).view(np.float64)
    values = np.concatenate([middle, np.nextafter(middle, 0), middle * (1 + 2**-52), anything])
    assert_same(circa.quantize(values, "f32"), values.astype(np.float32).astype(np.float64))


def exactly_rounded(value, exponent_bits, mantissa_bits, whole, dtype):
    bias = 2 ** (exponent_bits - 1) - 1
    step = Fraction(2) ** (max(math.frexp(value)[1] - 1, 1 - bias) - mantissa_bits)
    rounded = whole(abs(Fraction(value)) / step) * step
    if rounded >= 2 ** (bias + 1):
        top_step = Fraction(2) ** max(max(bias, 1) - mantissa_bits, bias - np.finfo(dtype).nmant)
        rounded = math.inf if whole is round else 2 ** (bias + 1) - top_step
    return math.copysign(rounded, value)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("rounding", "whole"), [("nearest", round), ("toward_zero", math.floor)])
def test_any_pair_equals_exact_arithmetic(rounding, whole, dtype):
    random = np.random.default_rng(1)
    for exponent in range(1, 12):
        for mantissa in (1, 2, 9, 10, 11, 22, 23, 24, 51, 52):
            reach = min(2 ** (exponent - 1) + mantissa + 3, np.finfo(dtype).maxexp + 60)
            scales = random.integers(-reach, reach, 60)
            values = np.ldexp(random.uniform(-1, 1, 60), scales).astype(dtype)
            values = values[np.isfinite(values)]
            wanted = [exactly_rounded(v, exponent, mantissa, whole, dtype) for v in values.tolist()]
            got = circa.quantize(values, (exponent, mantissa), rounding)
            assert_same(got, np.array(wanted).astype(dtype))


def test_overflow_is_judged_after_rounding():
    values = [464, 464.01, -math.inf, math.nan]
    assert_same(circa.quantize(values, "e4m3"), np.array([448, np.nan, -np.nan, np.nan]))
    assert_same(circa.quantize(values, "e4m3", saturate=True), np.array([448, 448, -448, np.nan]))
    assert circa.quantize([61439, 61440], "e5m2").tolist() == [57344, math.inf]


@pytest.mark.parametrize(
    ("dtype", "format", "largest"),
    [(np.float16, "bf16", 65280), (np.float32, (11, 2), 1.75 * 2.0**127)],
)
def test_saturation_stays_finite_in_a_dtype_of_less_range(dtype, format, largest):
    values = np.array([np.finfo(dtype).max, -np.inf], dtype)
    assert circa.quantize(values, format).tolist() == [math.inf, -math.inf]
    assert circa.quantize(values, format, saturate=True).tolist() == [largest, -largest]


@pytest.mark.parametrize(
    ("format", "value", "toward", "away"),
    [
        ("e4m3", 1.03, 1, 1.125),
        ("e4m3", -1.99, -1.875, -2),
        ("e4m3", 2.7 * 2**-9, 2 * 2**-9, 3 * 2**-9),
        ("e4m3", 0.002 * 2**-9, 0, 2**-9),
        ("e5m2", 50000, 49152, 57344),
        ("bf16", 0.3 * 2**-133, 0, 2**-133),
        ("f16", 1000.4, 1000, 1000.5),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_stochastic_rounding_is_unbiased_and_nearest_is_not(format, value, toward, away, dtype):
    values = np.full(400_000, value, dtype)
    chance = (float(values[0]) - toward) / (away - toward)

    def plausible(hits, chance):
        return abs(hits.mean() - chance) < 5 * math.sqrt(chance * (1 - chance) / len(hits))

    first, second = (circa.quantize(values, format, "stochastic", seed=seed) for seed in (0, 1))
    assert set(np.unique(first).tolist()) == {toward, away}
    assert plausible(first == away, chance)
    assert not plausible(circa.quantize(values, format) == away, chance)
    # Neither two seeds nor two neighbours go together.
    assert plausible((first == away) & (second == away), chance**2)
    assert plausible((first[::2] == away) & (first[1::2] == away), chance**2)


def test_stochastic_rounding_depends_on_neither_dtype_nor_threads():
    halves = np.random.default_rng(2).standard_normal(200_000).astype(np.float16)
    wanted = circa.quantize(halves, "e5m2", "stochastic", seed=2**64 - 1, threads=1)
    for dtype in DTYPES:
        got = circa.quantize(halves.astype(dtype), "e5m2", "stochastic", seed=np.uint64(2**64 - 1))
        assert_same(got, wanted.astype(dtype))


LAYOUTS = {
    "plain": lambda a: a,
    "fortran": np.asfortranarray,
    "strided": lambda a: a[::-2, 1::3],
    "column": lambda a: a[:, 1],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "swapped fortran": lambda a: a.astype(a.dtype.newbyteorder()).T,
    "unaligned": lambda a: np.frombuffer(b"-" + a.tobytes(), a.dtype, offset=1),
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype),
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "empty": lambda a: np.broadcast_to(a[:0], (2, 0, a.shape[1])),
    "no dimensions": lambda a: a[0, 0, ...],
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_a_new_array_of_the_same_kind(layout, dtype):
    values = LAYOUTS[layout](np.random.default_rng(3).standard_normal((40, 30)).astype(dtype))
    before = values.copy()
    for rounding in ("nearest", "stochastic"):
        got = circa.quantize(values, "e4m3", rounding)
        wanted = circa.quantize(values.ravel().tolist(), "e4m3", rounding)
        assert_same(got, wanted.reshape(values.shape).astype(values.dtype))
        assert got.flags.writeable and not np.shares_memory(got, values)
        assert_same(values, before)


def test_lists_numbers_and_masked_arrays():
    assert_same(circa.quantize([[17, 19]], "E4M3"), np.array([[16.0, 20.0]]))
    assert_same(circa.quantize(0.3, [4, 3]), np.array(0.3125))
    assert_same(circa.quantize([], "f16"), np.array([]))
    masked = np.ma.masked_array([0.3, 5.0], [False, True])
    assert circa.quantize(masked, "e4m3").tolist() == [0.3125, None]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"format": "e9m9"}, 'unknown format "e9m9": use f64, f32'),
        ({"format": "\ud800"}, "unknown format"),
        ({"format": (12, 3)}, "1 to 11 exponent bits"),
        ({"format": (4, 53)}, "0 to 52 mantissa bits"),
        *(({"format": bad}, "give a name") for bad in (None, (4,), (4, -1), (4.0, 3), (2**40, 1))),
        *(({"rounding": bad}, "nearest, toward_zero, stochastic") for bad in ("up", [])),
        ({"saturate": "no"}, "True or False"),
        *(({"seed": bad}, "the seed") for bad in (-1, 2**64, 0.5, None, np.zeros(2))),
        ({"threads": -1}, "-1 threads"),
        ({"array": [[1.0], [1.0, 2.0]]}, "cannot quantize this list"),
        *(({"array": bad}, "convert them") for bad in (np.arange(3), ["1"], [1j], [None], None)),
    ],
)
def test_a_bad_argument_is_named(arguments, words):
    with pytest.raises(circa.Error, match=words):
        circa.quantize(**{"array": [1.0], "format": "e4m3", **arguments})


def test_other_threads_run_meanwhile():
    values = np.ones(1_000_000)
    rounded = np.empty_like(values)
    arguments = (circa._core.Format(4, 3), circa._core.Rounding.STOCHASTIC, False, 0, 1)
    go, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that this thread keeps the lock unless it gives it up
    try:
        thread.start()
        go.set()
        for _ in range(5000):
            circa._core.quantize(values, rounded, *arguments)
            if ran.is_set():
                break
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_numpy_is_imported_late_and_the_instruction_set_is_checked():
    script = "import circa, sys; assert 'numpy' not in sys.modules; circa.quantize([1.0], 'f16')"
    environment = {**os.environ, "CIRCA_SIMD": "abacus"}
    ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b'circa.Error: CIRCA_SIMD is "abacus"' in ran.stderr


def test_lists_of_any_numbers_are_read_as_doubles_and_the_masked_constant_stays_masked():
    assert circa.quantize([2**64 + 1], "f32").tolist() == [2.0**64]
    assert circa.quantize([np.float32(0.5)], "f16").dtype == np.float64
    assert np.ma.is_masked(circa.quantize(np.ma.masked, "f32"))
