"""The changes that a variant makes to a kernel's text, and the instruments that watch a kernel run."""
