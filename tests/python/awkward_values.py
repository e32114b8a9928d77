"""For each type, a short name and the values on which functions tend to go wrong."""


def integers(bits, *, signed):
    lo, hi = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return [value for value in (lo, -75, -1, 0, 1, 2, 7, 25, hi - 1, hi) if value >= lo]


def decimals(precision, scale):
    largest = "9" * (precision - scale) + "." + "9" * scale
    return [f"-{largest}", "-2.5", "-0.05", 0, "0.49", 1, "1.25", "3.5", 25, largest]


def words(text):
    return text.split("|")


REALS = words("-inf|-1e30|-128.5|-2.5|-1|-0.0|0|1e-7|0.1|0.5|1|1.005|2.5|7|16777217|1e19|inf|nan")
DAYS = words(
    "1600-02-29|1900-03-01|1969-12-31|1970-01-01|2000-12-31|2021-01-03|2024-01-31|2024-02-29"
    "|2024-03-10|2024-12-30|9999-12-31"
)
# With the hours around New York's changes of offset in 2024, in UTC and on its wall clock.
MOMENTS = words(
    "1800-01-01 00:00:00|1969-12-31 23:59:59.9995|1970-01-01 00:00:00|2000-12-31 23:59:59.5"
    "|2024-01-31 23:00:00|2024-03-09 07:30:00|2024-03-10 02:30:00|2024-03-10 07:00:00.000001"
    "|2024-11-02 05:30:00|2024-11-03 01:30:00|2024-11-03 05:30:00|2024-11-03 06:30:00.25"
    "|2024-12-03 06:30:00|2200-07-04 12:34:56.789012"
)
NANOS = ["1969-12-31 23:59:59.9999999", "2000-12-31 23:59:59.9999999", *MOMENTS[4:]]
NUMERALS = words(
    "| |0|-0|+1| 12 |2.5|-2.5|.5|5.|.|1e2|15e-1|1e|1e400|0x1F|0b11|1_000|1__0|127.5|128|-129"
    "|99.995|0.004999|9223372036854775807|9223372036854775808|1,5|1 2|--1|inf|-Infinity|NaN|abc"
    "|true|F|yes|no|on|00000000000000000000000000000000000000000012|16777217|1e39"
)
TIMES = words(
    "|2024-02-29|2023-02-29|2024-1-2|2024/01/02| 2024-01-02|24-1-2|20240102|2024-01-02x|epoch"
    "|0044-03-15 (BC)|12345-01-01|2024-01-02 03:04|2024-01-02T03:04:05|2024-01-02 03|2024-13-01"
    "|2024-01-02 03:04:05.6789019|2024-01-02 24:00:00|2024-01-02 25:00:00|2024-01-02 03:04:60"
    "|2024-01-02 03:04:05Z|2024-01-02 03:04:05+02|2024-01-02 03:04:05-0230|2024-03-10 02:30:00"
    "|2024-01-02 03:04:05+05:45|2024-01-02 03:04:05 Asia/Tokyo|2024-11-03 01:30:00|1:2|01:02:03.5"
    "|24:00:00|24:00:01|01:60:00|01:02:03+02"
)
SPANS = words(
    "|90|1.5|1 day|-1 day|1 day ago|2 years 3 mons|1.5 months|1.1 years|1.5 weeks|1.5 quarters"
    "|1d 2h|1.5 ms|3 us|1 day -01:02:03.5|100:00|2 decades|1 fortnight|1 day 5|P1D|@ 1 hour"
    "|3000000000 days|1 dow"
)
INTERVALS = words(
    "0 days|1 day|24 hours|-1 day|1 month|30 days|-13 months|1 month -1 day|90 minutes|-1 us"
    "|1 year 2 months 3 days 04:05:06.7|-1 month -1 day -2 hours|1000 years"
)
TEXTS = words(
    "|a|A|abc|abcabc|a,b,,c|  a b |\u00a0a\t|héllo|ÄßİΣ|日本語|e\u0301a|👍🏽x|a%c|a_c|a\\c|a\nb"
)
PIECES = words("|a|bc|,| |é|本|ab|aab")
PATTERNS = words("|%|_|a%|%c|%b%|a_c|%a%c|_%_|%_c%|h_llo|%本_|a%%b%c|%c_b%|A%|ä%|a!%c|a\\c|%bc%bc")

COLUMNS = {
    "b": ("BOOLEAN", ["true", "false"]),
    "i8": ("TINYINT", integers(8, signed=True)),
    "i16": ("SMALLINT", integers(16, signed=True)),
    "i32": ("INTEGER", integers(32, signed=True)),
    "i64": ("BIGINT", integers(64, signed=True)),
    "i128": ("HUGEINT", integers(128, signed=True)),
    "u8": ("UTINYINT", integers(8, signed=False)),
    "u32": ("UINTEGER", integers(32, signed=False)),
    "u64": ("UBIGINT", integers(64, signed=False)),
    "n": ("INTEGER", [-40, -7, -2, -1, 0, 1, 2, 3, 12, 31]),
    "f": ("FLOAT", REALS),
    "d": ("DOUBLE", [*REALS, "1e-320", "1.7e308"]),
    "d4": ("DECIMAL(4,2)", decimals(4, 2)),
    "d18": ("DECIMAL(18,6)", decimals(18, 6)),
    "d38": ("DECIMAL(38,10)", decimals(38, 10)),
    "dt": ("DATE", DAYS),
    "old": ("DATE", ["0001-01-01", "0001-12-31 (BC)", "0101-01-01 (BC)", "12345-06-07"]),
    "tm": ("TIME", ["00:00:00", "01:02:03.5", "12:00:00", "23:59:59.999999"]),
    "ts": ("TIMESTAMP", MOMENTS),
    "ts_s": ("TIMESTAMP_S", MOMENTS),
    "ts_ns": ("TIMESTAMP_NS", NANOS),
    "tz": ("TIMESTAMPTZ", [f"{moment.replace('.9995', '.5')}+00" for moment in MOMENTS]),
    "iv": ("INTERVAL", INTERVALS),
    "s": ("VARCHAR", TEXTS),
    "piece": ("VARCHAR", PIECES),
    "pattern": ("VARCHAR", PATTERNS),
    "numeral": ("VARCHAR", NUMERALS),
    "time_text": ("VARCHAR", TIMES),
    "span_text": ("VARCHAR", SPANS),
}
