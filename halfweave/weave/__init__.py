"""The weaver: parse a kernel once, find its sites, and rewrite it for any variant."""
