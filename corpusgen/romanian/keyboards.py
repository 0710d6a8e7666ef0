"""Romanian keyboard layouts, following SR 13392 and xkeyboard-config's `ro`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from corpusgen.romanian.letters import COMMA_BELOW

type LayoutName = Literal["programmers", "primary", "legacy", "us", "phone"]

Letter = Annotated[str, StringConstraints(min_length=1, max_length=1)]

# The horizontal offset of each row of keys from the row above, in key widths.
_STAGGER = 0.375


class Keyboard(BaseModel):
    """A layout, in lower case."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    rows: list[str] = Field(min_length=1, max_length=10)
    """The keys, top row first. A space is a gap."""
    shared_keys: dict[Letter, Letter] = {}
    """Letters without a dedicated key, and the key that is pressed for them."""
    slips: dict[Letter, str] = {}
    """The characters that may be typed instead of a letter when a modifier is missed or another layout is active."""

    def find_neighbors(self) -> dict[str, str]:
        """Return the letters on the adjacent keys of each letter."""
        coordinates = {
            key: (line, column + line * _STAGGER)
            for line, keys in enumerate(self.rows)
            for column, key in enumerate(keys.lower())
            if key.isalpha()
        }
        neighbors = {
            key: "".join(
                other for other, (y, x) in coordinates.items() if other != key and abs(y - line) <= 1 >= abs(x - key_x)
            )
            for key, (line, key_x) in coordinates.items()
        }
        neighbors |= {letter: neighbors.get(key, "") for letter, key in self.shared_keys.items()}
        return neighbors | {chr(COMMA_BELOW[ord(key)]): keys for key, keys in neighbors.items()}


_US_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
_ON_UNMARKED_KEYS = dict(zip("ăâîșț", "aaist", strict=True))
_WITH_ALTGR = _ON_UNMARKED_KEYS | {"â": "q"}
_US_ACTIVE = dict(zip("ăîâșț", "[]\\;'", strict=True))

SHIFTED = dict(zip("[]\\;'", '{}|:"', strict=True))
"""Maps those keys to the characters that they type in the US layout with Shift held."""

LAYOUTS: dict[LayoutName, Keyboard] = {
    "programmers": Keyboard.model_construct(rows=_US_ROWS, shared_keys=_WITH_ALTGR, slips=_WITH_ALTGR),
    "primary": Keyboard.model_construct(rows=["qwertyuiopăîâ", "asdfghjklșț", "zxcvbnm"], slips=_US_ACTIVE),
    "legacy": Keyboard.model_construct(
        rows=["qwertzuiopăîâ", "asdfghjklşţ", "yxcvbnm"], slips=_US_ACTIVE | {"y": "z", "z": "y"}
    ),
    "us": Keyboard.model_construct(rows=_US_ROWS, shared_keys=_ON_UNMARKED_KEYS),
    # A long press that is released early types the unmarked letter, and ã is adjacent to ă.
    "phone": Keyboard.model_construct(
        rows=["qwertyuiop", "asdfghjkl", " zxcvbnm"],
        shared_keys=_ON_UNMARKED_KEYS,
        slips=_ON_UNMARKED_KEYS | {"ă": "aã"},
    ),
}
