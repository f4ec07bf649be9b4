"""Cheaper built-ins and compiler flags, and the exact forms of built-ins that the author made cheap."""
