"""The GPU check, and the kit that takes it to a node with no network."""
