"""What kernels and aspects have in common: a team, a name, and a new version whenever the content changes."""
