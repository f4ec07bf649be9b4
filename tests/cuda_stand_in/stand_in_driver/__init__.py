"""The part of the stand-in that is loaded into the process which calls it."""
