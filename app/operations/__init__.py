"""Keeping the service running: its health check, its metrics and its sweeper."""
