"""The papers' tables in `published.toml`, by study."""

from rolecall.core.bundled import toml_beside
from rolecall.studies.display import Published

PUBLISHED = {
    study: [Published(**table) for table in tables]
    for study, tables in toml_beside(__file__, "published").items()
}
