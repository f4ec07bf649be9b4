"""Figures, tables and pages of results, shared by the dashboard and the command line."""
