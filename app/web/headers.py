"""The headers that protect every response, and the one that makes a response a download."""

from urllib.parse import quote

from starlette.datastructures import MutableHeaders

from ..settings import Settings

# Plotly makes empty <style> elements and attributes, and fills them through the CSS object model. This is their hash.
_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-hashes' {_EMPTY}; "
        "img-src 'self' data: blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "referrer-policy": "no-referrer",  # links hold their secrets in the address
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def add_security_headers(headers: MutableHeaders, path: str, settings: Settings) -> None:
    headers.update(_HEADERS)
    headers.setdefault("cache-control", "no-cache" if path.startswith("/static/") else "no-store")
    if settings.public_url and settings.public_url.scheme == "https":
        headers["strict-transport-security"] = "max-age=31536000"


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
