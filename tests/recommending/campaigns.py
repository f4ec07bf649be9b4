"""Campaigns for the tests of what gets recommended."""

from tests.support import halfweave_json

ONLY_FORMATS = {"strategy": "exhaustive", "vectorize": False, "cheap_math": False}


def kernel(parameters, body):
    """The kernel `k`, with its body from line 3 on."""
    return f"__kernel void k({parameters}) {{\n    int i = get_global_id(0);\n    {body}\n}}"


def tuned(campaign, *flags):
    """The results document, with its variants by id."""
    results = halfweave_json("tune", campaign, *flags)
    return results | {"variants": {variant["id"]: variant for variant in results["variants"]}}


def recommended(results):
    """`smallest` needs no speedup, so it shows the rule at work on a campaign of any size."""
    return [results["variants"][results[role]] for role in ("best", "smallest")]


def alone(results, site, format_):
    return next(listed for listed in results["sites"] if listed["name"] == site)["alone"][format_]
