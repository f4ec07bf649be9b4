"""What every route builds on: the gate, the context, error responses and page templates."""
