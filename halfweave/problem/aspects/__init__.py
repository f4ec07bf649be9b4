"""The aspect language, a subset of LARA: it says which formats and transformations a search may try where."""

from halfweave.transforms.registry import PARAMETER_TYPES

MAX_ASPECT_BYTES = 2**16
STOCK = ("Everything", "StorageOnly", "AccumulatorsStayWide", "Uniform")  # defined in stock.lara
KEEP = ("keep",)  # in place of the formats that a declaration is offered

TYPE_OF_ACTION = {type_.action: type_ for type_ in PARAMETER_TYPES if type_.action}
ALL_ACTIONS = ("tune", "keep", "tie", "arithmetic", *TYPE_OF_ACTION)  # that `exec` takes
