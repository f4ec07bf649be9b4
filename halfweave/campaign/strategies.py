"""The strategies that a campaign may name. The schema, the form and the search all read this one table."""

# Each name's class, as `pkgutil.resolve_name` takes it. Only a search loads one, and some are slow to load.
STRATEGIES = {
    "auto": "halfweave.search.samplers.auto:Auto",
    "exhaustive": "halfweave.search.samplers.exhaustive:Exhaustive",
    "delta": "halfweave.search.samplers.delta:Delta",
    "nsga2": "halfweave.search.samplers.nsga2:Nsga2",
}
DEFAULT_STRATEGY = "auto"
