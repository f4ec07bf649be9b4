"""Integer instructions give what Python's integers do."""

import itertools

import numpy as np
import pytest


def signed(value, bits=32):
    value %= 2**bits
    return value - 2**bits if value >> (bits - 1) else value


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def field(value, start, length, *, is_signed):
    """As the PTX manual spells it, bit by bit."""
    sign = is_signed and length and value >> min(start + length - 1, 31) & 1
    return sum((value >> (start + i) & 1 if i < length and start + i < 32 else sign) << i for i in range(32))


def permuted(a, b, c):
    bytes_ = (b << 32 | a).to_bytes(8, "little")
    selectors = [c >> 4 * i & 15 for i in range(4)]
    return int.from_bytes(bytes(255 * (bytes_[s - 8] > 127) if s > 7 else bytes_[s] for s in selectors), "little")


def of_any_width(n):
    def s(value):
        return signed(value, n)

    return {
        f"sub.s{n} %0, %1, %2": lambda a, b, c: a - b,
        f"mad.lo.s{n} %0, %1, %2, %3": lambda a, b, c: a * b + c,
        f"mul.hi.s{n} %0, %1, %2": lambda a, b, c: s(a) * s(b) >> n,
        f"mad.hi.u{n} %0, %1, %2, %3": lambda a, b, c: (a * b >> n) + c,
        f"div.s{n} %0, %1, %2": lambda a, b, c: truncated(s(a), s(b)) if b else None,
        f"div.u{n} %0, %1, %2": lambda a, b, c: a // b if b else None,
        f"rem.s{n} %0, %1, %2": lambda a, b, c: s(a) - truncated(s(a), s(b)) * s(b) if b else None,
        f"abs.s{n} %0, %1": lambda a, b, c: abs(s(a)),
        f"neg.s{n} %0, %1": lambda a, b, c: -a,
        f"min.s{n} %0, %1, %2": lambda a, b, c: min(s(a), s(b)),
        f"max.u{n} %0, %1, %2": lambda a, b, c: max(a, b),
        f"sad.s{n} %0, %1, %2, %3": lambda a, b, c: abs(s(a) - s(b)) + c,
        f"shr.s{n} %0, %1, 70": lambda a, b, c: s(a) >> 70,
        f"shl.b{n} %0, %1, {n}": lambda a, b, c: 0,
        f"not.b{n} %0, %1": lambda a, b, c: ~a,
        f"cvt.s{n}.s8 %0, %1": lambda a, b, c: signed(a, 8),
        f"cvt.sat.u8.s{n} %0, %1": lambda a, b, c: min(max(s(a), 0), 255),
    }


OF_32_BITS = {
    "add.sat.s32 %0, %1, %2": lambda a, b, c: min(max(signed(a) + signed(b), -(2**31)), 2**31 - 1),
    "add.cc.u32 %0, %1, %2; addc.u32 %0, %3, 0": lambda a, b, c: c + (a + b >> 32),
    "sub.cc.u32 %0, %1, %2; subc.u32 %0, %3, 0": lambda a, b, c: c - (a < b),
    "mad.lo.cc.u32 %0, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0": lambda a, b, c: a * b + c >> 32,
    "mul24.lo.s32 %0, %1, %2": lambda a, b, c: signed(a, 24) * signed(b, 24),
    "mul24.hi.u32 %0, %1, %2": lambda a, b, c: a % 2**24 * (b % 2**24) >> 16,
    "shr.u32 %0, %1, %2": lambda a, b, c: a >> b,
    "shf.l.wrap.b32 %0, %1, %2, %3": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
    "shf.r.clamp.b32 %0, %1, %2, %3": lambda a, b, c: (b << 32 | a) >> min(c, 32),
    "popc.b32 %0, %1": lambda a, b, c: a.bit_count(),
    "clz.b32 %0, %1": lambda a, b, c: 32 - a.bit_length(),
    "bfind.s32 %0, %1": lambda a, b, c: max(signed(a), ~signed(a)).bit_length() - 1,
    "brev.b32 %0, %1": lambda a, b, c: int(f"{a:032b}"[::-1], 2),
    "bfe.s32 %0, %1, %2, %3": lambda a, b, c: field(a, b & 255, c & 255, is_signed=True),
    "bfe.u32 %0, %1, %2, %3": lambda a, b, c: field(a, b & 255, c & 255, is_signed=False),
    "bfi.b32 %0, %1, %2, %3, 8": lambda a, b, c: b & ~(255 << c % 256) | (a & 255) << c % 256,
    "prmt.b32 %0, %1, %2, %3": permuted,
    "lop3.b32 %0, %1, %2, %3, 0xca": lambda a, b, c: a & b | ~a & c,
    "fns.b32 %0, %1, 0, 2": lambda a, b, c: ([i for i in range(32) if a >> i & 1] + [-1, -1])[1],
    "dp4a.s32.u32 %0, %1, %2, %3": lambda a, b, c: c + sum(signed(a >> i, 8) * (b >> i & 255) for i in (0, 8, 16, 24)),
    "max.s16x2 %0, %1, %2": lambda a, b, c: sum(max(signed(x >> i, 16) for x in (a, b)) % 2**16 << i for i in (0, 16)),
}


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_integer_instructions(gpu, bits):
    wanted = of_any_width(bits) | (OF_32_BITS if bits == 32 else {})
    values = [0, 1, 5, 31, 33, 2 ** (bits - 1), 2 ** (bits - 1) - 1, 2**bits - 1, 0x9E3779B97F4A7C15 % 2**bits]
    rows = list(itertools.product(values, repeat=3))
    dtype = f"u{bits // 8}"
    for instruction, got in gpu.execute(list(wanted), dtype, *np.array(rows, dtype).T).items():
        for row, result in zip(rows, got.tolist(), strict=True):
            answer = wanted[instruction](*row)
            assert answer is None or result == answer % 2**bits, (instruction, row)
