"""A random program that can be edited, and whose newest definitions can be written out as a file."""

import random
import re
from dataclasses import dataclass, field

from kinds import KINDS, Kind

PRELUDE = "#include <utility>\nusing namespace std;\n#define BOTH __host__ __device__\n"
SIZE = 8


@dataclass
class Instance:
    name: str
    kind: Kind
    texts: list[str] = field(default_factory=list)  # For each piece; empty while it is missing.
    uses: list[set[int]] = field(default_factory=list)  # The instances that each piece uses.

    def use(self) -> str:
        return self.kind.use.replace("@", self.name)


class Program:
    """Every name starts with the prefix, so that many programs can share a file."""

    def __init__(self, chance: random.Random, prefix: str, kinds: list[str]) -> None:
        self.chance = chance
        self.prefix = prefix
        self.instances: list[Instance] = []
        for index in range(SIZE):
            # Most kinds are compiled again only because of a constant or a type that they use.
            basic = index < 2 and chance.random() < 0.7
            kind = KINDS[chance.choice(["constant", "alias"] if basic else kinds)]
            count = len(kind.pieces)
            self.instances.append(
                Instance(f"{prefix}t{index}", kind, [""] * count, [set()] * count)
            )
            for number, piece in enumerate(kind.pieces):
                if not piece.is_late or chance.random() < 0.4:
                    self.define(index, number)

    def needs(self, index: int) -> set[int]:
        """The instance, and all that it uses."""
        return {index}.union(*map(self.needs, set().union(*self.instances[index].uses)))

    def define(self, index: int, number: int) -> str:
        """Gives a piece a new text, which may use any instance that does not use this one."""
        instance = self.instances[index]
        others = [
            each
            for each, other in enumerate(self.instances)
            if index not in self.needs(each)
            and (instance.kind.is_on_host or not other.kind.is_on_host)
        ]
        used: set[int] = set()

        def pick(choices: list[int]) -> Instance | None:
            if not choices or self.chance.random() < 0.15:
                return None
            choice = self.chance.choice(choices)
            used.add(choice)
            return self.instances[choice]

        def fill(mark: re.Match[str]) -> str:
            digit = str(self.chance.randint(1, 9))
            if mark[0] == "TYPE":
                other = pick([each for each in others if self.instances[each].kind.type])
                plain = self.chance.choice(["char", "short", "long"])
                return other.kind.type.replace("@", other.name) if other else plain
            if mark[0] == "CONST":
                other = pick([each for each in others if self.instances[each].kind.is_constant])
                return f"(int({other.use()}) % 11 + {digit})" if other else digit
            other = pick(others) if mark[0] == "EXPR" else None
            return f"(int({other.use()}) % 97 + {digit})" if other else digit

        text = self.chance.choice(instance.kind.pieces[number].texts).replace("@", instance.name)
        instance.texts[number] = re.sub(r"\b(NUM|EXPR|CONST|TYPE)\b", fill, text)
        instance.uses[number] = used
        return instance.texts[number]

    def definitions(self) -> list[str]:
        """The newest texts, with each instance after those that it uses."""
        order = sorted(range(SIZE), key=lambda index: len(self.needs(index)))
        return [text for index in order for text in self.instances[index].texts if text]

    def stores(self, on_device: bool) -> str:
        """Statements that put each instance's value in out[]."""
        return "".join(
            f"out[{index}] = {0 if on_device and each.kind.is_on_host else each.use()}; "
            for index, each in enumerate(self.instances)
        )

    def observers(self) -> str:
        """Functions that no edit defines again."""
        return (
            f"void {self.prefix}host(int *out) {{ {self.stores(False)}}}\n"
            f"__global__ void {self.prefix}device(int *out) {{ {self.stores(True)}}}"
        )

    def text(self) -> str:
        return "\n".join([*self.definitions(), self.observers()])
