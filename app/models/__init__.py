"""The database's tables, in one file for each feature. Importing any of them defines all, which foreign keys need."""

from . import accounts, aspects, campaigns, devices, editor, jobs, kernels, search, sharing, teams

__all__ = ["accounts", "aspects", "campaigns", "devices", "editor", "jobs", "kernels", "search", "sharing", "teams"]
