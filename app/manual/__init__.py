"""The manual: the Markdown pages of docs/, served as HTML."""
