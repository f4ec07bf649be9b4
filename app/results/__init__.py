"""What a campaign has found: its page, its variants and its downloads."""
