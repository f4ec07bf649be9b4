"""Read-only links, comments, and the variant that a team has chosen."""
