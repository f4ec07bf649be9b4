"""What the app and its workers share: their messages and their settings."""
