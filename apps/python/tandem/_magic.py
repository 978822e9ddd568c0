"""The %%cuda cell magic for IPython, with completion inside it."""

from typing import Any

from IPython.core.completer import SimpleCompletion, context_matcher

from .interpreter import Value, default_interpreter


def cuda(line: str, cell: str) -> Value | None:
    """Runs the cell as CUDA C++, with the definitions of earlier %%cuda cells.

    -c, --compiler-args "OPTIONS"   nvcc's options, such as -DN=4 or -lcublas
    -t, --timeit                    Times main
    -p, --profile                   Profiles main
    """
    return default_interpreter().eval(f"%%cuda {line}\n{cell}")


@context_matcher()  # type: ignore[misc]
def complete_cuda(context: Any) -> Any:
    """Inside a %%cuda cell, completes CUDA names instead of Python names."""
    lines = context.full_text.split("\n")[: context.cursor_line + 1]
    if len(lines) < 2 or lines[0].split()[:1] != ["%%cuda"]:
        return {"completions": []}
    lines[-1] = lines[-1][: context.cursor_position]
    word, found = default_interpreter().complete("\n".join(lines[1:]))
    # IPython replaces its own token, which also includes an object and the dot after it.
    before = context.token.removesuffix(word) if context.token.endswith(word) else None
    return {
        "completions": [SimpleCompletion((before or "") + text, type=kind) for text, kind in found],
        "matched_fragment": word if before is None else context.token,
        "suppress": True,
        "ordered": True,
    }


def register(shell: Any) -> None:
    shell.register_magic_function(cuda, "cell")
    if complete_cuda not in shell.Completer.custom_matchers:
        shell.Completer.custom_matchers.append(complete_cuda)
