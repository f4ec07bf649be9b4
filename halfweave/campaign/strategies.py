"""The strategies that a campaign may name. The schema, the form and the search all read this one table."""

# Each name's class, as `pkgutil.resolve_name` takes it. Only a search loads one, and some are slow to load.
STRATEGIES = {
    "auto": "halfweave.search.auto:Auto",
    "exhaustive": "halfweave.search.exhaustive:Exhaustive",
    "delta": "halfweave.search.delta:Delta",
    "nsga2": "halfweave.search.nsga2:Nsga2",
}
DEFAULT_STRATEGY = "auto"
