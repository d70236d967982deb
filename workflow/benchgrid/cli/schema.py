"""benchgrid schema."""

import json


def schema() -> None:
    """Print the config's JSON schema, for editors."""
    from benchgrid.config.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
