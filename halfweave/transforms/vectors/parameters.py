"""The parameter for vectors: how many work-items of a kernel are merged into one."""

from halfweave.transforms.parameters import ParameterType, Tried, TunableParameter, function_of


class VectorWidth(ParameterType[int]):
    mark = "vector-width"
    choices = (2, 4, 8, 16, 32, 64)
    off = "1"
    tried = Tried.MODELLED
    campaign_key = "vectorize"
    changes_host = True
    action = "vectorize"

    def describe(self, name: str, value: int) -> tuple[str, str]:
        return f"vectors of {value} in ", function_of(name)

    def why_declined(self, parameter: TunableParameter) -> str:
        return f"{function_of(parameter.name)} cannot be vectorised: {parameter.declined} ({parameter.place})"


VECTOR_WIDTH = VectorWidth()
