import hashlib
import itertools
import uuid

import numpy as np
import pytest

from foldwise.data.free_text import is_text
from foldwise.data.text import words


def strung(pieces, count, joint=" "):
    generator = np.random.default_rng(0)
    return list({joint.join(generator.choice(pieces, count)) for _ in range(200)})


def hashed(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


RANKS, TRADES = (
    ["Senior", "Junior", "Chief", "Deputy", ""],
    ["nurse", "clerk", "driver", "analyst", "cook", "guard"],
)
TEXT = {
    "prose": strung(
        ["it", "fits", "well,", "but", "the", "colour", "(size", "12)", "faded", "after", "2", "washes!"], 12
    ),
    "job titles": [f"{rank} {trade}".strip() for rank, trade in itertools.product(RANKS, TRADES)],
    "Russian": strung(["старший", "младший", "инженер", "бухгалтер", "водитель", "врач", "повар"], 2),
    "Hindi": strung(["यह", "किताब", "बहुत", "अच्छी", "नहीं", "है", "मुझे", "पसंद"], 6),
    "Arabic": strung(["هذا", "المنتج", "جيد", "جدا", "سيء", "سعر", "خدمة"], 5),
    "Chinese": strung(list("这个产品质量很好不错差快递慢，。"), 15, ""),  # noqa: RUF001
    "Japanese": strung(["とても", "良い", "商品", "です", "ダメ", "配送"], 5, ""),
    "Thai": strung(["สินค้า", "ดีมาก", "ไม่", "ส่งช้า", "ราคา"], 5, ""),
    "prose with links": strung(["see", "this", "post", "about", "cats", "https://a.example/b"], 10),
}
NOT_TEXT = {
    "uuids": [str(uuid.UUID(hashed(n)[:32])) for n in range(200)],
    "hashes": [hashed(n) for n in range(200)],
    "hashes in groups": [" ".join(hashed(n)[at : at + 2] for at in range(0, 40, 2)) for n in range(200)],
    "urls": [f"https://shop.example/{path}" for path in strung(TRADES, 4, "/")],
    "addresses": [f"{name}@mail.example" for name in strung(TRADES, 3, ".")],
    "paths": [f"C:\\My Files\\{path}.txt" for path in strung(TRADES, 3, "\\")],
    "numbered": [f"Customer {n}" for n in range(200)],
    "codes": [f"SKU {n:04d} X{n % 7}" for n in range(200)],
    "postcodes": [f"N{n % 20} {n % 9}A{chr(65 + n % 26)}" for n in range(200)],
    "single words": strung(list("abcdefghijklmnop"), 7, ""),
}


@pytest.mark.parametrize("kind", [*TEXT, *NOT_TEXT])
def test_text_is_told_from_codes(kind):
    assert is_text("column", (TEXT | NOT_TEXT)[kind]) == (kind in TEXT)


def test_short_strings_that_name_people_are_not_text():
    assert not is_text("customer_name", TEXT["job titles"])
    assert is_text("customer", TEXT["prose"])


def test_scripts_without_spaces_are_cut_up():
    assert words("很好 Good!") == ["很", "好", "good"]
    assert words("ราคา") == ["รา", "าค", "คา", "า"]
