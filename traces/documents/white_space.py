import json
import re
from typing import Any


def with_white_space_in_sight(value: Any) -> str:
    """Wording shows values so, and redaction must therefore know a secret in this spelling too."""
    text = json.dumps(value, ensure_ascii=False).replace("\xa0", "\\u00a0")
    return re.sub(" {2,}", lambda spaces: "␣" * len(spaces[0]), text)
