"""Every statement sent to Neo4j. Each node that one matches is matched by a label of Trivium's.

    (:TriviumPassage)-[:PART_OF]->(:TriviumDocument)-[:PART_OF]->(:TriviumCollection)
    (:TriviumPassage)-[:MENTIONS]->(:TriviumEntity)
    (:TriviumPassage)-[:INTRODUCES]->(:TriviumEntity)
    (:TriviumFact)-[:STATED_IN]->(:TriviumPassage)
    (:TriviumRun)-[:TOOK]->(:TriviumStep)-[:USED]->(:TriviumPassage or :TriviumEntity)

INTRODUCES is a type of its own, so that following it doesn't scan a common name's mentions.

While a step is being written, and after a crash until it is finished, there are also:

    (:TriviumTable)-[:AWAITS]->(:TriviumDocument)       the table's facts may be incomplete
    (:TriviumCollection)-[:MAY_DROP]->(:TriviumEntity)  it goes unless it is mentioned again
"""

# Each is also the index that its label is looked up by.
CONSTRAINTS = [
    f"CREATE CONSTRAINT trivium_{kind.lower()} IF NOT EXISTS "
    f"FOR (n:Trivium{kind}) REQUIRE ({key}) IS UNIQUE"
    for kind, key in {
        "Collection": "n.id",
        "Document": "n.collection, n.id",
        "Passage": "n.collection, n.id",
        "Entity": "n.collection, n.name",
        "Run": "n.collection, n.id",
        "Table": "n.collection, n.id",
    }.items()
]
INDEXES = [
    f"CREATE INDEX trivium_fact_{name} IF NOT EXISTS "
    f"FOR (n:TriviumFact) ON (n.collection, n.relation_key, {key})"
    for name, key in {
        "cell": "n.table, n.record",
        "head": "n.head_key",
        "tail": "n.tail_key",
    }.items()
]

VERSION = "CALL dbms.components() YIELD versions RETURN versions[0] LIMIT 1"

COLLECTIONS = "MATCH (c:TriviumCollection) RETURN c.id"

CURSOR = "MATCH (c:TriviumCollection {id: $collection}) RETURN c.cursor"

COUNT_PASSAGES = """
MATCH (p:TriviumPassage {collection: $collection}) WHERE p.id IS NOT NULL RETURN count(p)
"""

# That the document `d` matches the filter. `core.records.filters` explains the parameter.
ADMITTED = """all(alternatives IN $requirements WHERE any(tests IN alternatives WHERE
  all(test IN tests WHERE test.is_wanted = (
    d.id IN test.ids
    OR any(folder IN test.folders WHERE d.id STARTS WITH folder)
    OR any(tag IN test.tags WHERE tag IN d.tags)
    OR any(span IN test.spans WHERE any(n IN range(0, size(d.scales) - 1) WHERE
      d.scales[n] = span.scale
      AND (span.low IS NULL OR d.magnitudes[n] >= span.low)
      AND (span.high IS NULL OR d.magnitudes[n] <= span.high)))))))"""

_LINKED = """
CALL {
  UNWIND $mentioned AS name
  MATCH (:TriviumEntity {collection: $collection, name: name})<-[:MENTIONS]-(p:TriviumPassage)
  RETURN name, p
  UNION
  UNWIND $introduced AS name
  MATCH (:TriviumEntity {collection: $collection, name: name})<-[:INTRODUCES]-(p:TriviumPassage)
  RETURN name, p
}
MATCH (p)-[:PART_OF]->(d:TriviumDocument)
"""

LINKS = f"{_LINKED}WHERE {ADMITTED}\nRETURN name, collect(p.id)"

TABLE_STATES = """
MATCH (c:TriviumCollection {id: $collection})
UNWIND $tables AS id
OPTIONAL MATCH (t:TriviumTable {collection: $collection, id: id})
RETURN c.cursor, id, t.changed, t IS NOT NULL AND EXISTS { (t)-[:AWAITS]->() }
"""

# The first SET takes the node's lock, so what is returned is the latest.
LOCK_COLLECTION = """
MERGE (c:TriviumCollection {id: $collection}) ON CREATE SET c.cursor = 0
SET c.name = $name, c.namespace = $namespace
RETURN c.cursor, c.step, c.writes_done
"""

SET_CURSOR = """
MATCH (c:TriviumCollection {id: $collection}) SET c.cursor = $cursor REMOVE c.step, c.writes_done
"""

SET_PROGRESS = """
MATCH (c:TriviumCollection {id: $collection}) SET c.step = $step, c.writes_done = $done
"""

_DOCUMENTS = """
UNWIND $documents AS id
MATCH (d:TriviumDocument {collection: $collection, id: id})"""

_FACTS = f"{_DOCUMENTS}<-[:PART_OF]-(:TriviumPassage)<-[:STATED_IN]-(f:TriviumFact)"

_MARK = """
MERGE (t:TriviumTable {collection: $collection, id: table})
SET t.changed = $cursor
MERGE (d)<-[:AWAITS]-(t)
"""

MARK_OLD_TABLES = f"""{_FACTS}
WITH DISTINCT d, f.table AS table
WHERE NOT table IN [(d)<-[:AWAITS]-(marked) | marked.id]
WITH d, table LIMIT $most
{_MARK}RETURN count(*)
"""

MARK_NEW_TABLES = f"""
UNWIND $rows AS row
MERGE (d:TriviumDocument {{collection: $collection, id: row.document}})
WITH d, row.id AS table
{_MARK}"""

ANY_MARKED = f"{_DOCUMENTS} WHERE EXISTS {{ (d)<-[:AWAITS]-() }} RETURN d.id LIMIT 1"

UNMARK_TABLES = f"{_DOCUMENTS}<-[a:AWAITS]-() WITH a LIMIT $most DELETE a RETURN count(*)"

REMOVE_FACTS = f"{_FACTS} WITH f LIMIT $most DETACH DELETE f RETURN count(*)"

REMOVE_MENTIONS = f"""{_DOCUMENTS}<-[:PART_OF]-(:TriviumPassage)-[m:MENTIONS]->(e:TriviumEntity)
WITH m, e LIMIT $most
DELETE m
WITH e, count(*) AS mentions
MATCH (c:TriviumCollection {{id: $collection}})
CREATE (c)-[:MAY_DROP]->(e)
RETURN sum(mentions)
"""

REMOVE_PASSAGES = f"""{_DOCUMENTS}<-[:PART_OF]-(p:TriviumPassage)
WITH p LIMIT $most DETACH DELETE p RETURN count(*)
"""

REMOVE_DOCUMENTS = f"{_DOCUMENTS} DETACH DELETE d"

REMOVE_UNMENTIONED = """
MATCH (:TriviumCollection {id: $collection})-[m:MAY_DROP]->(e:TriviumEntity)
WITH m, e LIMIT $most
DELETE m
WITH e, count(*) AS marks
WITH e, marks, EXISTS { (e)<-[:MENTIONS]-(:TriviumPassage) } AS is_mentioned
FOREACH (_ IN CASE WHEN is_mentioned THEN [] ELSE [1] END | DETACH DELETE e)
RETURN sum(marks)
"""

PUT_DOCUMENTS = """
MATCH (c:TriviumCollection {id: $collection})
UNWIND $rows AS document
MERGE (d:TriviumDocument {collection: $collection, id: document.id})
SET d += document
MERGE (d)-[:PART_OF]->(c)
"""

ADD_PASSAGES = """
UNWIND $rows AS passage
MATCH (d:TriviumDocument {collection: $collection, id: passage.document})
CREATE (p:TriviumPassage {collection: $collection, id: passage.id, position: passage.position,
                          headings: passage.headings, text: passage.text})-[:PART_OF]->(d)
FOREACH (mention IN passage.mentions |
  MERGE (e:TriviumEntity {collection: $collection, name: mention[0]})
  CREATE (p)-[:MENTIONS {written: mention[1]}]->(e)
  FOREACH (_ IN CASE WHEN mention[2] THEN [1] ELSE [] END | CREATE (p)-[:INTRODUCES]->(e)))
"""

ADD_FACTS = """
UNWIND $rows AS fact
MATCH (p:TriviumPassage {collection: $collection, id: fact.source})
CREATE (f:TriviumFact {collection: $collection})-[:STATED_IN]->(p)
SET f += fact.properties
"""

HOLDS_RUNS = "MATCH (c:TriviumCollection {id: $collection}) RETURN c.holds_runs IS NOT NULL"

PUT_RUNS = """
MATCH (c:TriviumCollection {id: $collection})
SET c.holds_runs = true
WITH c UNWIND $runs AS run
MERGE (r:TriviumRun {collection: $collection, id: run.id})
SET r += run.properties
MERGE (r)-[:PART_OF]->(c)
FOREACH (old IN [(r)-[:TOOK]->(s:TriviumStep) | s] | DETACH DELETE old)
WITH r, run UNWIND run.steps AS step
CREATE (r)-[:TOOK]->(s:TriviumStep)
SET s += step.properties
WITH s, step
CALL {
  WITH step UNWIND step.passages AS id
  MATCH (used:TriviumPassage {collection: $collection, id: id}) RETURN used
  UNION
  WITH step UNWIND step.entities AS name
  MATCH (used:TriviumEntity {collection: $collection, name: name}) RETURN used
}
CREATE (s)-[:USED]->(used)
"""

_WITH_STEPS = "FOREACH (s IN [(r)-[:TOOK]->(t:TriviumStep) | t] | DETACH DELETE s) DETACH DELETE r"

REMOVE_RUNS = f"""
UNWIND $collections AS collection UNWIND $runs AS id
MATCH (r:TriviumRun {{collection: collection, id: id}})
{_WITH_STEPS}
"""

# IS NOT NULL lets the two-part index serve a lookup by collection alone.
REMOVE_SOME = [
    "MATCH (p:TriviumPassage {collection: $collection})<-[:STATED_IN]-(f:TriviumFact) "
    "WHERE p.id IS NOT NULL WITH f LIMIT 2000 DETACH DELETE f RETURN count(*)",
    "MATCH (r:TriviumRun {collection: $collection}) WHERE r.id IS NOT NULL "
    f"WITH r LIMIT 25 {_WITH_STEPS} RETURN count(*)",
    "MATCH (p:TriviumPassage {collection: $collection})-[m:MENTIONS]->(:TriviumEntity) "
    "WHERE p.id IS NOT NULL WITH m LIMIT 2000 DELETE m RETURN count(*)",
] + [
    f"MATCH (n:Trivium{kind} {{collection: $collection}}) WHERE n.{key} IS NOT NULL "
    "WITH n LIMIT 2000 DETACH DELETE n RETURN count(*)"
    for kind, key in {"Passage": "id", "Entity": "name", "Document": "id", "Table": "id"}.items()
]

REMOVE_COLLECTION = "MATCH (c:TriviumCollection {id: $collection}) DETACH DELETE c"
