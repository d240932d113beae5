"""Every source and parser. They are given by name, so that each loads only where it is used."""

_CODE = (
    ".bash .c .cc .cpp .cs .css .cxx .dart .ex .exs .go .h .hpp .hs .java .jl .js .jsx .kt .lua "
    ".mjs .php .pl .proto .ps1 .py .pyi .r .rb .rs .scala .sh .sql .swift .tf .toml .ts .tsx .vue "
    ".yaml .yml"
)

SOURCES: dict[str, str] = {
    "file": "indexers.sources.folders:items",
}
"""By URL scheme. A path with no scheme is a `file`."""

PARSERS: dict[str, str] = {
    ".pdf": "indexers.parsers.pdf:read",
    ".docx": "indexers.parsers.word:read",
    ".pptx": "indexers.parsers.slides:read",
    ".eml": "indexers.parsers.mail:read",
    ".rst": "indexers.parsers.text:read_rst",
    **dict.fromkeys([".xlsx", ".xlsm"], "indexers.parsers.workbook:read"),
    **dict.fromkeys([".csv", ".tsv"], "indexers.parsers.delimited:read"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "indexers.parsers.webpage:read"),
    **dict.fromkeys([".txt", ".text"], "indexers.parsers.text:read_plain"),
    **dict.fromkeys([".md", ".markdown"], "indexers.parsers.text:read_markdown"),
    **dict.fromkeys(_CODE.split(), "indexers.parsers.text:read_code"),
}
"""By suffix, in lower case."""
