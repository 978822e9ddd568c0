"""Shows a table, picture or plot: as a rich display in a notebook, and otherwise as text."""

import base64
import ctypes
import os
import sys

from ._native import Display, decode


def _bundle(display: Display) -> dict[str, str]:
    png = display.png and base64.b64encode(ctypes.string_at(display.png, display.png_size))
    forms = {
        "text/plain": display.text,
        "text/html": display.html,
        "image/svg+xml": display.svg,
        "image/png": png,
    }
    return {kind: decode(form) for kind, form in forms.items() if form}


def show(display: Display) -> None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        name = display.id and decode(display.id)
        ipython.display.display(
            _bundle(display), raw=True, display_id=name, update=display.is_update
        )
    elif not display.is_interim:
        has_color = display.terminal and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(decode(display.terminal if has_color else display.text), end="", flush=True)
