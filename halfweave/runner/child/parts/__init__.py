"""Stand in for a long pass with parts of it: a stretch to time, and shorter runs to score."""
