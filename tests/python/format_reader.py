"""Reads a database folder by docs/format.md, without Circa. It trusts the checksums."""

import struct
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

FLOAT, DOUBLE, VARCHAR = 11, 12, 19
HEADER = 32


def padded(size, unit=64):
    return -(-size // unit) * unit


class Record:
    def __init__(self, path):
        self.bytes = path.read_bytes()
        magic, version, size, self.checksum = struct.unpack_from("<8s3Q", self.bytes)
        assert (magic, version) == (b"CIRCADB\n", 1)
        self.at, self.end = HEADER, HEADER + size

    def take(self, size):
        self.at += size
        return self.bytes[self.at - size : self.at]

    def part(self, size):
        return self.take(padded(size))[:size]

    def field(self, kind):
        if kind == "text":
            return self.take(self.field("u64")).decode()
        if kind == "type":
            return self.fields("u8 u8 u8")[0]
        if kind == "file":
            return tuple(self.fields("u64 u64"))
        if kind == "f64":
            return struct.unpack("<d", self.take(8))[0]
        if kind == "value":
            of, is_null = self.fields("type u8")
            stored = {VARCHAR: "text", FLOAT: "f64", DOUBLE: "f64"}.get(of, "i128")
            return None if is_null else self.field(stored)
        if kind.startswith("["):
            return self.each(lambda: self.field(kind[1:-1]))
        return int.from_bytes(self.take(int(kind[1:]) // 8), "little", signed=kind[0] == "i")

    def fields(self, kinds):
        return [self.field(kind) for kind in kinds.split()]

    def each(self, item):
        return [item() for _ in range(self.field("u64"))]

    def rows(self, kinds):
        return self.each(lambda: self.fields(kinds))

    def start_data(self):
        assert self.at == self.end
        self.at = padded(self.end, 4096)


def read_manifest(folder):
    """By table: its columns and segment files, and the files of what is declared on it."""
    record = Record(folder / "circa.manifest")

    def table():
        name, *_ = record.fields("text u64 u64 u64")
        return SimpleNamespace(
            name=name, columns=record.rows("text type"), files=record.field("[file]"), declared={}
        )

    def index():
        name, *_, layers, _ = record.fields("text u64 u64 u64 [i32] [file] [value]")
        return name, layers + [file for _, part in record.rows("u64 [file]") for file in part]

    def sample_layer():
        record.fields("u64 f64 f64 [i32]")
        record.rows("f64 f64")
        return record.field("[file]")

    def sample():
        name, *_ = record.fields("text text f64 u64 f64 [i32]")
        return name, [file for bins in record.each(sample_layer) for file in bins]

    def synopsis():
        name, *_ = record.fields("text u8 u64 u64 text [i32] [i32]")
        return name, [file for _, file in record.rows("u64 file")] + record.field("[file]")

    record.field("u64")
    tables = record.each(table)
    for kind in (index, sample, synopsis):
        for one in tables:
            one.declared.update(record.each(kind))
    assert record.at == len(record.bytes)
    return {one.name: one for one in tables}


def read_arrays(path):
    record = Record(path)
    sizes, _ = record.fields("[u64] [u64]")
    record.start_data()
    arrays = [record.part(size) for size in sizes]
    assert record.at == len(record.bytes)
    return arrays


def read_codes(data, blocks, width):
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    codes = np.zeros(blocks * 512, object)
    for band in reversed(range(padded(width, 8) // 8)):
        planes = min(8, width - 8 * band)
        taken, bits = np.split(bits, [blocks * planes * 512])
        weights = 1 << np.arange(planes)[::-1, None]
        byte = (taken.reshape(blocks, planes, 512) * weights).sum(axis=1).ravel()
        codes += byte.astype(object) << 8 * band
    return codes.tolist()


def read_tiles(part, rows, seen):
    texts = []
    for tile in range(padded(rows, 4096) // 4096):
        offset, size, text_bytes, length_bytes, table = struct.unpack_from("<5I", part, 20 * tile)
        stored, tail = part[offset : offset + size], min(4096, rows - len(texts)) * length_bytes
        seen.add("symbols" if table else "lz4")
        if table:
            plain, codes = bytearray(), iter(stored[:-tail])
            for code in codes:
                start, length = table + 8 * code, part[table + 2048 + code]
                plain += bytes([next(codes)]) if code == 255 else part[start : start + length]
            plain += stored[-tail:]
        else:
            plain = pa.decompress(stored, text_bytes + tail, "lz4_raw", asbytes=True)
        ends = np.cumsum(np.frombuffer(plain[text_bytes:], f"<u{length_bytes}")).tolist()
        texts += [plain[start:end].decode() for start, end in zip([0, *ends], ends, strict=False)]
    return texts


def from_ordered_bits(n, of):
    bits, letter = (32, "<f") if of == FLOAT else (64, "<d")
    top = 1 << bits - 1
    n %= 2 * top
    stored = n ^ (top if n & top else 2 * top - 1)
    return struct.unpack(letter, stored.to_bytes(bits // 8, "little"))[0]


def read_column(record, of, column, string_bytes, rows, seen):
    encoding, digits, base, step, _, width, size, nulls, *_ = column
    seen.add(encoding)
    blocks = padded(rows, 512) // 512
    codes = read_codes(record.part(64 * blocks * width), blocks, width)[:rows]
    valid = read_codes(record.part(64 * blocks), blocks, 1)[:rows] if nulls else [1] * rows
    strings = record.part(string_bytes)
    values = [base + code * step for code in codes]
    if encoding == 1:
        values = [float((np.float32 if of == FLOAT else float)(n / 10**digits)) for n in values]
    elif encoding == 2:
        values = [from_ordered_bits(n, of) for n in values]
    elif encoding == 3:
        starts, text = struct.unpack_from(f"<{size + 1}I", strings), strings[4 * size + 4 :]
        words = [text[starts[i] : starts[i + 1]].decode() for i in range(size)]
        values = [words[code] if words else None for code in codes]
    elif encoding == 4:
        values = read_tiles(strings, rows, seen)
    return [value if is_valid else None for value, is_valid in zip(values, valid, strict=True)]


def places(segment_id, rows):
    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    def hashed(x):
        x = x * 0x9E3779B1 % 2**32
        return (x ^ x >> 15) * 0x85EBCA6B % 2**32 >> 16

    golden = 0x9E3779B97F4A7C15
    start = mix((segment_id + golden) % 2**64)
    key = [mix((start + (i + 1) * golden) % 2**64) % 2**32 for i in range(8)]
    b = rows.bit_length() // 2
    height = (rows - 1 >> b) + 1

    def place(p):
        for i in (0, 2, 4, 6):
            low = (p + hashed((p >> b) + key[i])) % 2**b
            p = ((p >> b) + (hashed(low + key[i + 1]) * height >> 16)) % height << b | low
        return p if p < rows else place(p)

    return [place(p) for p in range(rows)]


def read_segment(path, types, seen):
    """Each row with its place in the run, by position. `seen` gets the encodings that it has."""
    record = Record(path)
    segment_id, rows, is_head, head_rows, _ = record.fields("u64 u32 u8 u32 u64")
    columns = record.rows("u8 u8 i128 u64 u128 i32 u32 u32 u128 f64 value value")
    string_bytes, _, omitted = record.fields("[u64] [u64] u32")
    assert omitted == 0
    record.start_data()
    values = [
        read_column(record, *column, rows, seen)
        for column in zip(types, columns, string_bytes, strict=True)
    ]
    head = np.frombuffer(record.part(4 * head_rows), "<u4")
    assert record.bytes[record.at :] == bytes(64)
    seen.add("head" if is_head else "body")
    own = head if is_head else np.setdiff1d(np.arange(rows + head_rows), head)
    return is_head, list(zip(own[places(segment_id, rows)], zip(*values, strict=True), strict=True))


def read_table(folder, name, seen):
    """The stored integers, reals and strings of each row, in input order."""
    table = read_manifest(folder)[name]
    runs = []
    for number, checksum in table.files:
        path = folder / f"{number:012}.circa-segment"
        assert Record(path).checksum == checksum
        is_head, rows = read_segment(path, [of for _, of in table.columns], seen)
        runs.append(runs.pop() + rows if is_head else rows)
    return [row for run in runs for _, row in sorted(run, key=lambda pair: pair[0])]
