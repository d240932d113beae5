"""The catalog's tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
    true,
)

metadata = MetaData()

# Compared byte by byte, as in SQLite, so that order doesn't depend on a server's locale.
TEXT = Text().with_variant(Text(collation="C"), "postgresql")


def _collection_id() -> Column[int]:
    return Column("collection_id", BigInteger, primary_key=True, autoincrement=False)


def _where_given(name: str, column: str, *indexed: str) -> Index:
    given = text(f"{column} IS NOT NULL")
    return Index(name, *indexed, sqlite_where=given, postgresql_where=given)


collections = Table(
    "collections",
    metadata,
    # Random, so that an index left by a deleted collection is never taken for a new one's.
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", TEXT, nullable=False, unique=True),
    Column("encoder", TEXT, nullable=False),
    Column("analysis_version", Integer, nullable=False),
    Column("last_change", BigInteger, nullable=False),
    Column("documents", BigInteger, nullable=False),
    Column("passages", BigInteger, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    _collection_id(),
    Column("id", TEXT, primary_key=True),
    Column("fingerprint", TEXT, nullable=False),
    Column("passages", Integer, nullable=False),
    Column("title", TEXT, nullable=False),
    Column("metadata", JSON, nullable=False),
    Column("text", TEXT, nullable=False),  # last: SQLite reads a row's columns in order
)

passages = Table(
    "passages",
    metadata,
    _collection_id(),
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("document_id", TEXT, nullable=False),
    Column("position", Integer, nullable=False),
    Column("start_offset", Integer, nullable=False),
    Column("end_offset", Integer, nullable=False),
    Column("embedding_key", TEXT, nullable=False),
    Column("headings", JSON, nullable=False),
    Column("text", TEXT, nullable=False),
    Column("analysis", TEXT, nullable=False),
    Index("passages_by_document", "collection_id", "document_id", "position"),
    Index("passages_by_embedding", "embedding_key"),
)

# Shared by all collections, and keyed by the encoder and the text it read.
embeddings = Table(
    "embeddings",
    metadata,
    Column("key", TEXT, primary_key=True),
    Column("vector", LargeBinary, nullable=False),  # little-endian float32
)

terms = Table(
    "terms",
    metadata,
    _collection_id(),
    Column("key", TEXT, primary_key=True),
    Column("passages", BigInteger, nullable=False),
    Column("in_names", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

entities = Table(
    "entities",
    metadata,
    _collection_id(),
    Column("key", TEXT, primary_key=True),
    Column("passages", BigInteger, nullable=False),
    Column("introductions", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

mentions = Table(
    "mentions",
    metadata,
    _collection_id(),
    Column("key", TEXT, primary_key=True),
    Column("introduces", Boolean, primary_key=True),
    Column("passage_id", BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

# The passages that state an alias, by the names on both sides of it.
aliases = Table(
    "aliases",
    metadata,
    _collection_id(),
    Column("key", TEXT, primary_key=True),
    Column("passage_id", BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

facets = Table(
    "facets",
    metadata,
    _collection_id(),
    Column("document_id", TEXT, primary_key=True),
    Column("tag", TEXT, primary_key=True),
    Column("scale", TEXT),
    Column("magnitude", Double),
    sqlite_with_rowid=False,
)

origins = Table(
    "origins",
    metadata,
    _collection_id(),
    Column("document_id", TEXT, primary_key=True),
    Column("path", TEXT, nullable=False),
    Column("digest", TEXT, nullable=False),
)

# Only for documents that have any.
document_warnings = Table(
    "document_warnings",
    metadata,
    _collection_id(),
    Column("document_id", TEXT, primary_key=True),
    Column("warnings", JSON, nullable=False),
)

# Each index starts with what only its own lookup has. To PostgreSQL a new collection looks empty,
# so it would take any index that started with the collection, and scan it for each row of a join.
facts = Table(
    "facts",
    metadata,
    Column("passage_id", BigInteger, primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _collection_id(),
    *(Column(name, TEXT, nullable=False) for name in ("document_id", "table_id", "record")),
    *(
        Column(part + suffix, TEXT, nullable=False)
        for part in ("head", "relation", "tail")
        for suffix in ("", "_key")
    ),
    Column("tail_type", TEXT, nullable=False),
    *(Column(name, Integer, nullable=False) for name in ("start_offset", "end_offset")),
    *(Column(name, Boolean, nullable=False) for name in ("is_single", "is_alias")),
    *(Column(name, Double) for name in ("magnitude", "valid_from", "valid_to")),
    Index("facts_by_head", "head_key", "collection_id"),
    Index("facts_by_tail", "tail_key", "collection_id"),
    Index("facts_by_row", "record", "table_id", "relation_key"),
    _where_given("facts_by_start", "valid_from", "valid_from", "collection_id"),
    _where_given("facts_by_end", "valid_to", "valid_to", "collection_id"),
    Index(
        "facts_that_name_rows",
        *("collection_id", "table_id"),
        sqlite_where=text("head_key = tail_key"),
        postgresql_where=text("head_key = tail_key"),
    ),
)

fact_tables = Table(
    "fact_tables",
    metadata,
    _collection_id(),
    Column("document_id", TEXT, primary_key=True),
    Column("id", TEXT, primary_key=True),
    Column("shape", TEXT, nullable=False),
    Column("description", TEXT, nullable=False),
    Index("fact_tables_by_shape", "collection_id", "shape"),
)

extractions = Table(
    "extractions",
    metadata,
    _collection_id(),
    Column("document_id", TEXT, primary_key=True),
    Column("key", TEXT, primary_key=True),
    Column("recipe", TEXT, nullable=False),
    Column("statements", JSON, nullable=False),
    Column("passages", Integer),
    Index("extractions_by_key", "collection_id", "key"),
)

communities = Table(
    "communities",
    metadata,
    _collection_id(),
    Column("id", TEXT, primary_key=True),  # a digest of its passages' ids
    Column("level", Integer, nullable=False),
    Column("is_leaf", Boolean, nullable=False),
    Column("entities", JSON, nullable=False),
    Column("parent", TEXT),
    Column("summary", TEXT),  # a model's. An extractive one is read from its best passages
    Column("written_from", JSON),
    _where_given("communities_summarized", "summary", "collection_id"),
)

memberships = Table(
    "memberships",
    metadata,
    _collection_id(),
    Column("community", TEXT, primary_key=True),
    Column("rank", Integer, primary_key=True, autoincrement=False),
    Column("passage_id", BigInteger, nullable=False),
    Index("memberships_by_passage", "collection_id", "passage_id"),
)

# The last change that a collection's communities reflect.
community_cursors = Table(
    "community_cursors",
    metadata,
    _collection_id(),
    Column("last_change", BigInteger, nullable=False),
)

# The change log. A follower needs only a document's latest change, so that is all it keeps.
changes = Table(
    "changes",
    metadata,
    _collection_id(),
    Column("document_id", TEXT, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("last_deletion", BigInteger),  # its sequence
    Index("changes_in_order", "collection_id", "sequence", unique=True),
)

runs = Table(
    "runs",
    metadata,
    Column("id", TEXT, primary_key=True),
    Column("collection", TEXT, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("request", JSON, nullable=False),
    Column("response", JSON, nullable=False),
    Column("fence", TEXT),  # a digest of the filter of the key that made it
    *(Column(name, TEXT) for name in ("flow", "owner", "conversation")),
    *(Column(name, JSON, nullable=False, server_default="[]") for name in ("steps", "branches")),
    Column("is_linked", Boolean, nullable=False, server_default=false()),  # in a graph server
    *(Column(name, TEXT) for name in ("asker", "collection_state")),
    Column("expires", Boolean, nullable=False, server_default=false()),
    Column("key_filter", JSON(none_as_null=True)),  # the filter of which `fence` is the digest
    # These three make it a gap. See `gaps.py`.
    Column("is_unanswered", Boolean, nullable=False, server_default=false()),
    *(Column(name, TEXT) for name in ("last_tried", "gap_status")),
    Index("runs_unanswered", "collection", "is_unanswered"),
    Index("runs_by_asker", "asker", "created_at"),
    Index("runs_in_order", "created_at"),
    Index("runs_by_conversation", "conversation", "created_at"),
    Index("runs_to_link", "is_linked", "collection"),
)

run_sources = Table(
    "run_sources",
    metadata,
    Column("run_id", TEXT, primary_key=True),
    Column("document_id", TEXT, primary_key=True),
    Column("collection", TEXT, nullable=False),
    Column("fingerprint", TEXT),  # the document's, when it was used
    Column("is_quoted", Boolean, nullable=False),
    Index("run_sources_by_document", "collection", "document_id"),
)

# The answer cache. See `answers.py`.
answers = Table(
    "answers",
    metadata,
    _collection_id(),
    Column("key", TEXT, primary_key=True),
    Column("run_id", TEXT, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("last_change", BigInteger, nullable=False),
    Column("summaries", Integer, nullable=False),
    Column("content", TEXT, nullable=False),
    Index("answers_by_run", "run_id"),
    Index("answers_in_order", "created_at"),
)

feedback = Table(
    "feedback",
    metadata,
    Column("run_id", TEXT, primary_key=True),
    Column("collection", TEXT, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("verdict", TEXT, nullable=False),
    Column("answer", TEXT),
    Column("note", TEXT),
    Column("encoder", TEXT, nullable=False),
    Column("vector", LargeBinary, nullable=False),  # the question's
    Column("trusted", Boolean, nullable=False, server_default=true()),
    Index("feedback_in_order", "collection", "verdict", "created_at"),
)

# Only those that wait. A decision deletes its row, which is how it applies once.
reviews = Table(
    "reviews",
    metadata,
    Column("run_id", TEXT, primary_key=True),
    Column("id", TEXT, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("checkpoint", JSON, nullable=False),
)

# Every flow that has run, so that its runs can be drawn and resumed after its file has changed.
flow_versions = Table(
    "flow_versions",
    metadata,
    Column("version", TEXT, primary_key=True),
    Column("flow", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", TEXT, primary_key=True),
    Column("collection", TEXT, nullable=False),
    Column("status", TEXT, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("total", Integer, nullable=False),
    Column("done", Integer, nullable=False),
    Column("options", JSON, nullable=False),
    Column("outcome", JSON, nullable=False),
    Column("fence", TEXT),  # a digest of the filter of the key that made it
    Column("attempt", Integer, nullable=False, server_default="0"),
    Index("jobs_by_status", "status", "created_at"),
)

# A job's files or documents, each in parts, until it has been through them.
job_items = Table(
    "job_items",
    metadata,
    Column("job_id", TEXT, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("name", TEXT, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# How far each source in the config has got.
sources = Table(
    "sources",
    metadata,
    Column("name", TEXT, primary_key=True),
    *(Column(name, Double) for name in ("requested_at", "running_since")),
    Column("last_run", JSON(none_as_null=True)),
    Column("state", JSON, nullable=False),
)

evals = Table(
    "evals",
    metadata,
    Column("id", TEXT, primary_key=True),
    Column("collection", TEXT, nullable=False),
    Column("status", TEXT, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("options", JSON, nullable=False),
    Column("progress", JSON, nullable=False),
)

eval_questions = Table(
    "eval_questions",
    metadata,
    Column("eval_id", TEXT, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("question", JSON, nullable=False),
    Column("records", JSON, nullable=False),  # one for each route that has been asked
)

# The documents whose words a question's row may hold, so that deleting one can erase them.
eval_sources = Table(
    "eval_sources",
    metadata,
    Column("eval_id", TEXT, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("document_id", TEXT, primary_key=True),
    Column("collection", TEXT, nullable=False),
    Column("is_origin", Boolean, nullable=False),  # of the question itself
    Index("eval_sources_by_document", "collection", "document_id"),
)

# People who are signed in. Only the cookie can find a row, or decrypt it.
sessions = Table(
    "sessions",
    metadata,
    Column("id", TEXT, primary_key=True),
    Column("expires_at", Double, nullable=False),
    Column("content", TEXT, nullable=False),
)

spending = Table(
    "spending",
    metadata,
    Column("key_name", TEXT, primary_key=True),
    Column("day", TEXT, primary_key=True),  # an ISO date, in UTC
    Column("tokens", BigInteger, nullable=False),
    Column("cost_usd", Double, nullable=False),
)

# Collections that were deleted or replaced. See `retirement.py`.
retired = Table(
    "retired",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("purge_at", Double, nullable=False),
    Column("purged", Boolean, nullable=False),
    Column("successor", BigInteger),  # the copy that a reindex put in its place
)

OWNED_BY_COLLECTIONS = [table for table in metadata.tables.values() if "collection_id" in table.c]
