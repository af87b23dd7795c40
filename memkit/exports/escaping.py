"""Characters that a format cannot hold become escapes, and are counted for a warning."""

import re

from memkit.text.wording import visible

# A carriage return is legal in XML, but parsers turn it into a line feed.
NOT_PLAIN_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Escaper:
    def __init__(self) -> None:
        self.changed = 0

    def __call__(self, text: str, forbidden: re.Pattern[str] = NOT_PLAIN_TEXT) -> str:
        escaped = forbidden.sub(lambda found: visible(found[0]), text)
        self.changed += escaped != text
        return escaped
