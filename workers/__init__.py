"""Celery workers: claim a job, run the search loop, report back. They reach the app by HTTP alone."""
