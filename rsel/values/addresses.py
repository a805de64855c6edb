"""Street addresses, with the flat, town and postcode that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import ClassVar

from rsel.text.lists import expression, listed, meanings
from rsel.text.patterns import HAN, pattern
from rsel.text.tokens import Tokens, plain
from rsel.values.value import Text, ValueSpan

_CAPITAL = r"[A-ZÀ-ÖØ-ÞА-Я][^\W\d_]*+(?:['-][^\W\d_]++)*+"
_UNIT = r"(?i:<address_units>|[#])\.?\ ?[#]?(?:\d{1,5}[A-Za-z]?|[A-Z]\d{0,3})\b"
_POSTCODE = r"(?i:[A-Z]{1,2}\d[A-Z\d]?\ \d[A-Z]{2}|[A-Z]\d[A-Z]\ \d[A-Z]\d)\b"
_ADDRESS = expression(
    rf"""(?<![A-Za-z\d$€£.:])(?:(?:{_UNIT},?\ )?(?:
        \d{{1,6}}(?:[A-Za-z]|[-/]\d{{1,4}})?,?\ (?:
            (?P<street>(?:[\w'-]{{1,24}}+\.?\ ){{1,3}}?)(?i:<streets>)
          | (?:(?:{_CAPITAL}|\d{{1,3}}[a-z]{{2}})\.?\ ){{1,3}}(?=[A-Z])(?i:<street_words>)
          | (?P<plain>[A-Za-z][a-z]{{2,19}}\ )<street_words>(?=[,.]|$)
        )(?:\ (?:[NS][EW]?|[EW])\b)?
      | (?:\d{{1,4}},?\ |(?=[A-ZУуu][^\d\n]{{5,48}}\d))(?i:<street_prefixes>)
        (?:\ [dl][aeiou]?[ls]?(?=\ ))*+(?:\ (?:[dl]')?{_CAPITAL}){{1,3}}
        (?:,?\ \d{{1,4}}[a-zA-Z]?\b)?
      | (?:{_CAPITAL}\ (?=[A-Z]))??[^\W\d_]{{0,24}}?(?i:<street_endings>)\ \d{{1,4}}[a-zA-Z]?\b
      | (?i:p\.?\ ?o\.?\ box)\ \d{{1,6}}
    )(?:\.?,?\ {_UNIT})?
     (?:\.?[,\s]{{1,3}}(?:[^\W\d_]{{2,20}}+[,\s]{{1,3}}){{0,4}}?(?:{_POSTCODE}|\d{{5}}(?:-\d{{4}})?\b))?
     (?:(?:,\ ?|\ in\ |\ )(?!I\b){_CAPITAL}){{0,4}}(?:\ \d{{4}}\b)?
    | {_POSTCODE})"""
)
_CHINESE = pattern(
    rf"(?:(?![是在到至为址往于])[{HAN}]){{1,24}}(?:路|街|道|巷|胡同|弄|村|小区)[甲乙]?\d{{1,5}}[号弄栋]"
    rf"(?:[{HAN}]{{0,6}}[A-Z\d-]{{1,6}}(?:号楼|单元|[号栋幢座楼层室])){{0,4}}(?:\d{{3,4}})?"
    rf"|(?:(?<=地址[是在为：:])(?!在)|(?<=地址是在)|(?<=位于))[{HAN}\dA-Za-z-]{{4,60}}"
)
_HAS_POSTCODE = pattern(r"[a-z]\d[a-z\d]? \d[a-z]")


@dataclass(frozen=True, slots=True)
class Address(Text):
    kind: ClassVar[str] = "address"

    @classmethod
    def of(cls, keys: list[str]) -> "Address":
        """The same for "Street" and "St"."""
        full = meanings("streets", "street_words")
        return cls("".join(full.get(key, key) for key in keys))


def find(tokens: Tokens, has_digits: bool) -> Iterator[ValueSpan]:
    text, found, position = plain(tokens.text), [], 0
    while (
        has_digits
        and (position or _may_have_one(tokens))
        and (one := _ADDRESS().search(text, position))
    ):
        street = one["street"] or one["plain"] or ""
        if not listed("function_words", "units").isdisjoint(street.split()):
            position = one.start() + 1  # "5 minutes down the road"
        else:
            found.append(one)
            position = one.end()
    for one in *found, *(() if text.isascii() else _CHINESE().finditer(text)):
        own = tokens.within(*one.span())
        yield ValueSpan(one.start(), one.end(), Address.of(tokens.keys[own.start : own.stop]), own)


def _may_have_one(tokens: Tokens) -> bool:
    if not listed("streets", "street_words", "street_prefixes").isdisjoint(tokens.words):
        return True
    numbered = [word for word, after in pairwise(tokens.words) if after[0].isdecimal()]
    has_street = any(word.endswith(_endings()) for word in numbered)
    has_street = has_street or "ул" in tokens.words or "ul" in tokens.words
    return has_street or bool(_HAS_POSTCODE().search(tokens.low))


@cache
def _endings() -> tuple[str, ...]:
    return ("box", "str", *(ending.strip("*") for ending in listed("street_endings")))
