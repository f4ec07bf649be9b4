"""What a user takes away: a variant with all that its host program must know."""
