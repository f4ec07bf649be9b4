"""The aspect language, a subset of LARA: it says which formats and transformations a search may try where."""

MAX_ASPECT_BYTES = 2**16
STOCK = ("Everything", "StorageOnly", "AccumulatorsStayWide", "Uniform")  # defined in stock.lara
KEEP = ("keep",)  # in place of the formats that a declaration is offered
