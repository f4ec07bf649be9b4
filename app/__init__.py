"""The web service: it stores campaigns and their results, and never searches or touches a device.

Each feature is a folder. `routes` is its part of the API, `pages` its part of the dashboard, `schemas` their bodies,
and `service` what other features may call. Features stand on `web`, that on `auth`, `rendering` and `processes`, those
on `storage`, and that on `models`. Imports point only downward, also among features.
"""
