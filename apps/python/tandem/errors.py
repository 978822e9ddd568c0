"""Tandem's exceptions. Arguments that do not fit a kernel raise built-in exceptions instead."""


class Error(Exception):
    """The base class of Tandem's exceptions. `diagnostics` holds the full text of the messages."""

    def __init__(self, diagnostics: str) -> None:
        super().__init__(diagnostics.rstrip("\n"))
        self.diagnostics = diagnostics

    def _render_traceback_(self) -> list[str]:
        # IPython shows this instead of a traceback. The diagnostics give the location that matters,
        # and the frames of this package would only distract from it.
        return str(self).splitlines()


class CellError(Error):
    """Code did not compile, or failed as it ran. The interpreter is still usable.

    `exit_status` is what `main` returned or `exit` was given, if that was the failure.
    """

    def __init__(self, diagnostics: str, exit_status: int | None = None) -> None:
        super().__init__(diagnostics)
        self.exit_status = exit_status


class FatalError(Error):
    """The interpreter is unusable, most often after a GPU fault that only a new process clears."""
