"""Lists the device functions that nvcc gives every file, with cuda_fp16.h and cuda_bf16.h."""

import itertools
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ARCH = "sm_90"
INCLUDES = "#include <cmath>\n#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"
ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
SPECIFIER = re.compile(r'\b(extern|static|inline|__inline__|constexpr)\b|"C"')
DECLARATION = re.compile(r"(.*?)\b(operator ?[^\w\s(]+|\w+) ?\(([^()]*)\)")
# The runtime API, the C library's heap and output, and what only the headers themselves call.
NOT_INTRINSIC = re.compile(
    r"(__)?cuda.*|.*_internal.*|__float_simpl.*|.*_impl|__\w+Atomic.*|__nv_memcpy_async.*"
    r"|new|throw|delete|malloc|free|printf|memcpy|memset|__assert_fail|__nv_aligned_device_malloc"
)
# nvcc declares these, and refuses a call of one for this architecture.
WITHDRAWN = re.compile(r"(__)?(any|all|ballot)")
# Old forms that NVIDIA's documentation no longer has, and that the built-in headers lack.
UNDOCUMENTED = re.compile(r"^syncthreads_|cudaRoundMode")
TYPE_WORDS = {"unsigned", "signed", "char", "short", "int", "long", "float", "double", "void"}
# What <cmath> has for every arithmetic type, beyond the functions that also have a name in f.
CLASSIFIERS = ("isfinite", "isinf", "isnan", "signbit")


@dataclass(frozen=True, order=True)
class Signature:
    name: str
    parameters: tuple[str, ...]
    # False for a call that one of the C++ library's overloads takes.
    is_declared: bool = field(default=True, compare=False)
    is_for_host: bool = field(default=True, compare=False)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"

    def call(self, arguments: list[str]) -> str:
        """Operators are written as a program writes them, since they may be members or not."""
        symbol = self.name.removeprefix("operator")
        if symbol == self.name:
            return f"{self.name}({', '.join(arguments)})"
        if len(arguments) == 1:
            return f"({symbol}{arguments[0]})"
        return f"({arguments[0]} {symbol} {'' if symbol in ('++', '--') else arguments[1]})"


def toolkit_text(preprocessed: str, nvcc: Path) -> str:
    """What the toolkit's own headers add to a preprocessed file."""
    parts = re.split(r'^# \d+ "([^"]*)".*\n', preprocessed, flags=re.MULTILINE)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    text = "".join(body for file, body in pairs if file.startswith(str(nvcc.parent)))
    return re.sub(r'^#.*|("C")|"(?:\\.|[^"\\])*"', r"\1", text, flags=re.MULTILINE)


def global_declarations(text: str) -> Iterator[str]:
    """What precedes each semicolon or body outside namespaces, classes and functions."""
    hides: list[bool] = []
    for before, mark in re.findall(r"([^{};]*)([{};])", text):
        if mark == "}":
            hides.pop()
            continue
        if not any(hides):
            yield before
        if mark == "{":
            hides.append(not before.strip().endswith('"C"'))


def parameter_type(parameter: str) -> str:
    words = re.findall(r"\w+|[*&]", parameter.split("=")[0])
    kept = [word for word in words if word not in ("const", "&", "enum")]
    if len(kept) > 1 and kept[-1] not in TYPE_WORDS | {"*"}:
        kept.pop()
    text = " ".join(kept)
    text = re.sub(r"\b(long|short|unsigned) int\b", r"\1", text)
    return f"const {text}" if words[0] == "const" and "*" in words else text


def declared(text: str) -> Iterator[Signature]:
    for declaration in global_declarations(text):
        plain = " ".join(SPECIFIER.sub("", ATTRIBUTE.sub("", declaration)).split())
        match = DECLARATION.match(plain)
        if "((device))" not in declaration or not match or re.search("template|::", plain):
            continue
        if (
            NOT_INTRINSIC.fullmatch(match[2])
            or WITHDRAWN.fullmatch(match[2])
            or "long double" in plain
        ):
            continue
        listed = [each for each in match[3].split(",") if each.strip() not in ("", "void")]
        name, parameters = match[2].replace(" ", ""), tuple(map(parameter_type, listed))
        yield Signature(name, parameters, is_for_host="((host))" in declaration)


def standard_overloads(found: set[Signature], standard: set[str]) -> Iterator[Signature]:
    """Each function that C++ has too, also in std, with every mixture of float, double and int."""
    for signature in found | {Signature(name, ("double",)) for name in CLASSIFIERS}:
        if signature.name not in standard or UNDOCUMENTED.search(str(signature)):
            continue
        is_mixable = not any("*" in each for each in signature.parameters)
        choices = [
            ("float", "double", "int") if each == "double" and is_mixable else (each,)
            for each in signature.parameters
        ]
        for parameters in itertools.product(*choices):
            yield Signature(signature.name, parameters, is_declared=False, is_for_host=False)
            yield Signature(
                f"std::{signature.name}", parameters, is_declared=False, is_for_host=False
            )


def list_signatures(nvcc: Path, pattern: str) -> list[Signature]:
    """The signatures that match the regular expression."""
    command = [str(nvcc), f"-arch={ARCH}", "-E", "-x", "cu", "-"]
    ran = subprocess.run(command, input=INCLUDES, capture_output=True, text=True, check=True)
    found = set(declared(toolkit_text(ran.stdout, nvcc)))
    standard = {*re.findall(r"using ::(\w+);", ran.stdout), *CLASSIFIERS}
    every = sorted(found | set(standard_overloads(found, standard)))
    return [each for each in every if re.search(pattern, str(each))]
