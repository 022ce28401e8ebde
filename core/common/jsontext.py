from typing import Any

import pydantic_core


def dumps(value: Any) -> str:
    """JSON in which NaN and infinity are null, and NumPy's values are plain."""
    return pydantic_core.to_json(value, inf_nan_mode="null", fallback=lambda x: x.tolist()).decode()
