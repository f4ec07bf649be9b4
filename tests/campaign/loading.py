"""A buffer's contents, as a campaign loads them."""

import io


def loaded(desk, buffer, type_="double", before="", **keys):
    source = f"{before}\n__kernel void k(__global {type_} *out) {{}}"
    return desk.campaign(source, {"out": buffer}, **keys).inputs()["out"]


def saved(save, *arguments, **keys):
    """The bytes that a function such as np.save writes."""
    file = io.BytesIO()
    save(file, *arguments, **keys)
    return file.getvalue()
