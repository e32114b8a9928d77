"""Files that could lose, change or repeat rows without a word."""

import bz2
import gzip
import lzma
from pathlib import Path

import pyarrow as pa
import pytest

import circa

pytestmark = pytest.mark.filterwarnings("error")

# Long enough that finding the header does not read to the end.
NUMBERS = [i * 7919 % 1_000_003 for i in range(200_000)]
TEXTS = {
    "csv": ("a\n" + "".join(f"{number}\n" for number in NUMBERS)).encode(),
    "jsonl": "".join(f'{{"a": {number}}}\n' for number in NUMBERS).encode(),
}
PACKERS = {
    "gz": lambda text: gzip.compress(text, 1),
    "zst": lambda text: pa.compress(text, "zstd", asbytes=True),
    "lz4": lambda text: pa.compress(text, "lz4", asbytes=True),
    "bz2": lambda text: bz2.compress(text, 1),
    "xz": lambda text: lzma.compress(text, preset=0),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_cut_compressed_file_is_refused(read, write, ending):
    packed, name = PACKERS[ending](TEXTS["csv"]), f"t.csv.{ending}"
    assert read(write(name, packed)) == {"a": NUMBERS}
    for size in (len(packed) * 3 // 4, len(packed) - 4):
        with pytest.raises(circa.Error, match=name):
            read(write(name, packed[:size]))


@pytest.mark.parametrize("kind", TEXTS)
def test_flipped_bit_in_gzip_is_refused(read, write, kind):
    packed = bytearray(gzip.compress(TEXTS[kind], 0))
    packed[packed.rindex(str(NUMBERS[-1]).encode()) + 1] ^= 1  # gives another digit
    with pytest.raises(circa.Error, match=rf"t\.{kind}\.gz: .*data check"):
        read(write(f"t.{kind}.gz", packed))


def test_cut_json_array_is_refused(read, write):
    with pytest.raises(circa.Error, match="never closed"):
        read(write("t.json", '[\n{"a": 1},\n{"a": 2},\n'))


def test_compressed_file_under_a_plain_name_is_told_so(read, write):
    with pytest.raises(circa.Error, match="it is compressed"):
        read(write("t.csv", gzip.compress(b"a\n1\n")))


@pytest.mark.parametrize("header", ["a,b,c", '\ufeff"a","b","c"', "\ufeffa, b ,c", ",b,c"])
def test_files_joined_end_to_end_have_one_header(read, write, header):
    write("t.csv", f"{header}\nx,y,1\n{header}\na,b,2\n{header}\n")
    with pytest.warns(UserWarning, match="2 later copies of its header"):
        assert read("t.csv", columns=["b"]) == {"b": ["y", "b"]}
    assert len(read("t.csv", columns=["b"], header=True)["b"]) == 4


def test_first_row_that_may_be_data_is_reported(read, write):
    write("t.csv", "ann,Oslo,31\nbob,Rome,32\n")
    with pytest.warns(UserWarning, match="--no-header"):
        assert read("t.csv") == read("t.csv", header=True)
    assert read("t.csv", header=False)["column3"] == [31, 32]


@pytest.mark.parametrize(
    ("delimiter", "rows"),
    [
        ("\t", [["last, first", "city, state, zip"], ["Doe, J", "Reno, NV, x"]]),
        (";", [["Preis, netto, EUR", "Ort"], ["frei", "Ulm"]]),
    ],
)
def test_commas_in_names_do_not_hide_the_separator(read, write, delimiter, rows):
    write("t.csv", "".join(delimiter.join(row) + "\n" for row in rows))
    assert read("t.csv") == {name: [value] for name, value in zip(*rows, strict=True)}


@pytest.mark.parametrize("source", ["d", "d/*/*.csv"])
def test_link_repeats_no_file(read, write, source):
    write("d/2024/a.csv", "a\n1\n")
    Path("d/latest").symlink_to("2024")
    Path("d/2024/loop").symlink_to("..")
    assert read(source) == {"a": [1]}


def test_link_to_a_missing_file_is_reported(read, write):
    write("d/a.csv", "a\n1\n")
    Path("d/b.csv").symlink_to("gone.csv")
    with pytest.raises(circa.Error, match=r"gone\.csv"):
        read("d")


def test_file_that_is_named_twice_is_reported(read, write):
    with pytest.warns(UserWarning, match=r"a\.csv is named 2 times"):
        assert read(["d", write("d/a.csv", "a\n1\n")]) == {"a": [1, 1]}


def test_writers_own_files_are_left_out_unless_named(read, write):
    write("d/a.csv", "a\n1\n")
    write("d/_temporary/a.csv", "a\n2\n")
    assert read("d/**/*.csv") == {"a": [1]}
    assert read("d/_t*/*.csv") == {"a": [2]}
    write("d/~$a.csv", "\x05admin")
    assert read("d") == {"a": [1]}


def test_name_that_the_system_refuses_is_an_error(read):
    with pytest.raises(circa.Error, match="too long"):
        read("a" * 5000 + ".csv")
