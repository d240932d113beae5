"""Every source and parser. They are given by name, so that each loads only where it is used."""

_CODE = (
    ".bash .c .cc .cpp .cs .css .cxx .dart .ex .exs .go .h .hpp .hs .java .jl .js .jsx .kt .lua "
    ".mjs .php .pl .proto .ps1 .py .pyi .r .rb .rs .scala .sh .sql .swift .tf .toml .ts .tsx .vue "
    ".yaml .yml"
)
_IMAGES = ".bmp .gif .jpeg .jpg .png .tif .tiff .webp"

SOURCES: dict[str, str] = {
    "file": "indexers.sources.folders:items",
}
"""By URL scheme. A path with no scheme is a `file`."""

CONNECTORS: dict[str, str] = {
    "folder": "indexers.sources.folders:connect",
    "git": "indexers.sources.repositories:connect",
    "site": "indexers.sources.sitemaps:connect",
    "sftp": "indexers.sources.sftp:connect",
    **dict.fromkeys(["s3", "gcs", "azure"], "indexers.sources.buckets:connect"),
}
"""By the kind of a source in the config, which a server keeps in step."""

PARSERS: dict[str, str] = {
    ".pdf": "indexers.parsers.pdf:read",
    ".docx": "indexers.parsers.word:read",
    ".pptx": "indexers.parsers.slides:read",
    ".eml": "indexers.parsers.mail:read",
    ".msg": "indexers.parsers.outlook:read",
    ".epub": "indexers.parsers.epub:read",
    **dict.fromkeys([".odt", ".ods", ".odp"], "indexers.parsers.opendocument:read"),
    **dict.fromkeys(_IMAGES.split(), "indexers.parsers.images:read"),
    ".rst": "indexers.parsers.text:read_rst",
    **dict.fromkeys([".xlsx", ".xlsm"], "indexers.parsers.workbook:read"),
    **dict.fromkeys([".csv", ".tsv"], "indexers.parsers.delimited:read"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "indexers.parsers.webpage:read"),
    **dict.fromkeys([".txt", ".text"], "indexers.parsers.text:read_plain"),
    **dict.fromkeys([".md", ".markdown"], "indexers.parsers.text:read_markdown"),
    **dict.fromkeys(_CODE.split(), "indexers.parsers.text:read_code"),
}
"""By suffix, in lower case."""

REVISIONS: dict[str, int] = {
    "indexers.parsers.delimited:read": 2,
    "indexers.parsers.mail:read": 1,
    "indexers.parsers.opendocument:read": 1,
    "indexers.parsers.pdf:read": 1,
    "indexers.parsers.slides:read": 1,
    "indexers.parsers.webpage:read": 1,
    "indexers.parsers.word:read": 1,
    "indexers.parsers.workbook:read": 2,
}
"""How often each parser's result has changed. Add 1, and `ingest` reads its files again."""
