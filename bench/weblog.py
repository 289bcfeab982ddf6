"""A web analytics log: many groups and long text in several scripts, with forty queries of it.

Its eight files are sorted by site and day, and have pyarrow's defaults: Snappy, dictionaries that
overflow into plain pages, and no page index.
"""

from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.cache import cached
from bench.tables import SEED, skewed

GROUP = "weblog"

_ROWS, _FILES, _DAYS = 8_000_000, 8, 28
_SITES, _REGIONS, _WORDS = 6_000, 3_000, 40_000
_VISITORS, _PAGES, _PHRASES = 4_000_000, 2_500_000, 900_000
_FIRST_DAY = date(2025, 6, 1)
_WIDTHS = (1920, 1366, 390, 1536, 360, 1440, 1280, 2560, 768)
_PHONES = ("iPhone", "Galaxy", "Pixel", "Redmi", "Xperia", "华为 Mate", "Téléphone")

# Each script's letters, and the shortest and longest of its words.
_SCRIPTS = (
    ("etaoinshrdlucmfwypvbgk", 3, 9),
    ("оеаинтсрвлкмдпуяыгзб", 3, 9),
    ("eaéèsintrçuloüöñ", 3, 9),
    ("的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年", 2, 3),
)
_SCRIPT_SHARES = (0.5, 0.36, 0.1, 0.04)
# Words that queries look for. They are spread among the others, from common to rare.
_SOUGHT = ("погода", "travel", "новости", "crème", "recipe", "музыка")


def sql(text: str, turn: int) -> str:
    """Returns a query with the literals of a turn."""
    day = _FIRST_DAY + timedelta(days=turn * 5 % (_DAYS - 14))
    return text.format(
        turn=turn,
        day=day,
        later=day + timedelta(days=14),
        site=1 + turn % 3,
        word=_SOUGHT[turn % len(_SOUGHT)],
        visitor=_scattered(np.array([5_000 + turn]))[0],
    )


def generate(root: Path, scale: float) -> dict[str, Path]:
    """Returns the table, writing it if it is missing."""
    return {"hits": cached(root / f"{GROUP}-{scale:g}" / "hits", lambda path: _write(path, scale))}


def rare_url(root: Path, scale: float, turn: int) -> str:
    """Returns a URL that one of the files has once, and that ends in eight digits."""
    urls = _rare_urls(generate(root, scale)["hits"])
    return str(urls[turn * 7919 % len(urls)].as_py())


@cache
def _rare_urls(table: Path) -> pa.Array:
    counts = pc.value_counts(pq.read_table(table / "part-3.parquet", columns=["url"])["url"])
    once = counts.field("values").filter(pc.equal(counts.field("counts"), 1))
    return once.filter(pc.match_substring_regex(once, r"\d{8}$"))


def _scattered(numbers: np.ndarray) -> np.ndarray:
    """Maps small numbers one to one onto all of int64, as hashed identifiers are."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0xD6E8FEB86659FD93)
    mixed ^= mixed >> np.uint64(32)
    return (mixed * np.uint64(0xA24BAED4963EE407)).view(np.int64)


def _heavy_tailed(rng: np.random.Generator, kinds: int, count: int) -> np.ndarray:
    """Draws from range(kinds): a few values are very common, and most are seen once or twice."""
    even = (kinds * rng.random(count) ** 2).astype(np.int64)
    return np.where(rng.random(count) < 0.4, skewed(rng, kinds, count), even)


def _vocabulary(rng: np.random.Generator) -> pa.Array:
    words = []
    for script in rng.choice(len(_SCRIPTS), _WORDS, p=_SCRIPT_SHARES):
        letters, shortest, longest = _SCRIPTS[script]
        picks = skewed(rng, len(letters), int(rng.integers(shortest, longest + 1)))
        words.append("".join(letters[pick] for pick in picks))
    words[40 : 40 + 25 * len(_SOUGHT) : 25] = _SOUGHT
    return pa.array(words, pa.large_string())


def _join(*parts: pa.Array | str, between: str = "") -> pa.Array:
    texts = (
        pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*parts, between)
    )
    return pc.binary_join_element_wise(*texts)


def _texts(rng: np.random.Generator, scale: float) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Returns the distinct URLs, their titles, and the distinct search phrases."""
    vocabulary, pages = _vocabulary(rng), round(_PAGES * scale)

    def words(count: int, each: int) -> list[pa.Array]:
        return [vocabulary.take(skewed(rng, _WORDS, count)) for _ in range(each)]

    names = (f"{rng.bytes(3).hex()}-{n}.example" for n in range(_SITES))
    hosts = pa.array(names, pa.large_string()).take(skewed(rng, _SITES, pages))
    starts = pa.array(["https://", "https://www.", "http://"], pa.large_string())
    numbers = pa.array(rng.integers(10**8, size=pages)).cast(pa.large_string())
    path = _join(*words(pages, 4), between="/")
    urls = _join(starts.take(skewed(rng, 3, pages)), hosts, "/", path, "?id=", numbers)
    titles = pc.utf8_capitalize(_join(*words(pages // 2, 6), between=" "))
    return urls, titles, _join(*words(round(_PHRASES * scale), 3), between=" ")


def _write(path: Path, scale: float) -> None:
    total, rng = round(_ROWS * scale), np.random.default_rng(SEED)
    urls, titles, phrases = _texts(rng, scale)
    site_days = np.sort(skewed(rng, _SITES, total) * _DAYS + rng.integers(_DAYS, size=total))

    def mostly_empty(values: pa.Array, present: float) -> pa.Array:
        return pc.if_else(rng.random(len(values)) < present, values.cast(pa.string()), "")

    path.mkdir()
    for number, keys in enumerate(np.array_split(site_days, _FILES)):
        count, days = len(keys), np.datetime64(_FIRST_DAY) + keys % _DAYS
        visitors = _heavy_tailed(rng, round(_VISITORS * scale), count)
        pages = _heavy_tailed(rng, len(urls), count)
        phrase = mostly_empty(phrases.take(_heavy_tailed(rng, len(phrases), count)), 0.14)
        traits = _scattered(visitors + _VISITORS).view(np.uint64)
        columns = {
            "hit": _scattered(np.arange(count) * _FILES + number + 2 * _VISITORS),
            "site": (keys // _DAYS).astype(np.int32),
            "day": days,
            "seen": days
            + rng.integers(86_400, size=count).astype("timedelta64[s]").astype("m8[us]"),
            "visitor": _scattered(visitors),
            "address": traits.astype(np.int32),
            "region": (float(_REGIONS + 1) ** (traits / 2.0**64)).astype(np.int32) - 1,
            "url": urls.take(pages).cast(pa.string()),
            "url_hash": _scattered(pages),
            "title": titles.take(pages % len(titles)).cast(pa.string()),
            "referrer": mostly_empty(urls.take(_heavy_tailed(rng, len(urls), count)), 0.8),
            "phrase": phrase,
            "engine": np.where(pc.equal(phrase, ""), 0, 1 + skewed(rng, 40, count)).astype(
                np.int16
            ),
            "advert": np.where(rng.random(count) < 0.01, 1 + skewed(rng, 18, count), 0).astype(
                "i2"
            ),
            "width": np.array(_WIDTHS, np.int16)[skewed(rng, len(_WIDTHS), count)],
            "phone": mostly_empty(pa.array(_PHONES).take(skewed(rng, len(_PHONES), count)), 0.06),
            "refresh": (rng.random(count) < 0.1).astype(np.int16),
            "millis": pa.array(
                rng.lognormal(6, 1, count).astype("i4"), mask=rng.random(count) < 0.2
            ),
        }
        pq.write_table(pa.table(columns), path / f"part-{number}.parquet")
