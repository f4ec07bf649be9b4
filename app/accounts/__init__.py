"""A person's account: signing in and out, joining, the password and personal tokens."""
