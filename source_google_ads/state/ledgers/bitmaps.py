"""Sets of key numbers as the bits of an integer, so that a day costs one bit a key."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import TypeVar

T = TypeVar("T")
_DIGITS_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")


def bitmap(numbers: Collection[int]) -> int:
    """Set the given bits.

    >>> bin(bitmap([0, 3]))
    '0b1001'
    """
    # Binary digits, lowest first. Setting bits in an integer would copy it each time.
    digits = bytearray(b"0") * (max(numbers, default=0) + 1)
    for number in numbers:
        digits[number] = ord("1")
    return int(digits[::-1], 2)


def picked(items: Iterable[T], bits: int) -> list[T]:
    """List the items whose bits are set.

    >>> picked("abcd", 0b1001)
    ['a', 'd']
    """
    # One byte for each bit, lowest first, which is much faster than testing the bits one by one.
    flags = format(bits, "b")[::-1].encode().translate(_DIGITS_TO_FLAGS)
    return list(compress(items, flags))


def renumbered(bits: int, new_numbers: Sequence[int]) -> int:
    """Move each set bit from its place `n` to `new_numbers[n]`."""
    return bitmap(picked(new_numbers, bits))
