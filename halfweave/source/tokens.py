"""The tokens of a text."""

from .libclang import Token, Tokens

__all__ = ["Token", "Tokens"]
