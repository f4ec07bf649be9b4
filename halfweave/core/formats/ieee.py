"""IEEE 754's double, float and half."""

import math

import numpy as np

from .format import Format


class Double(Format):
    name = "double"
    other_names = ("f64", "fp64", "float64")
    bits = 64
    significand_bits = 53
    smallest_normal = 2.0**-1022
    overflows_from = math.inf
    computes_in = "double"
    is_declarable = True
    dtype = np.dtype(np.float64)


class Float(Format):
    name = "float"
    other_names = ("f32", "fp32", "float32", "single")
    bits = 32
    significand_bits = 24
    smallest_normal = 2.0**-126
    overflows_from = 2.0**128 - 2.0**103
    computes_in = "float"
    is_declarable = True
    dtype = np.dtype(np.float32)


class Half(Format):
    name = "half"
    other_names = ("f16", "fp16", "float16")
    bits = 16
    significand_bits = 11
    smallest_normal = 2.0**-14
    overflows_from = 2.0**16 - 2.0**4
    computes_in = "float"
    is_declarable = True
    dtype = np.dtype(np.float16)
