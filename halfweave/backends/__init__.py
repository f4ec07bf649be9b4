"""Back ends: the only code that talks to a device's driver.

A back end is a folder with a `Backend`, which lists and opens devices, and a `Context`, which works on an open one.
It gets one line in `registry`, and tests/backends then runs on it.
"""
