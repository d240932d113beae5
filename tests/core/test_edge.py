import shutil
from contextlib import closing

import pytest

from core.filters import Filter
from core.stores.stores import Stores
from indexers.indexer import Indexer
from tests.corpus import DOCUMENTS


@pytest.mark.parametrize("damage", ["index lost", "segments lost", "cursor torn", "cursor ahead"])
def test_a_damaged_vector_index_is_rebuilt_from_the_catalog(encoder, tmp_path, damage):
    with closing(Stores(tmp_path)) as stores:
        Indexer(stores, encoder).add("default", DOCUMENTS[:3])
    (folder,) = (tmp_path / "vectors").iterdir()
    if damage.endswith("lost"):
        shutil.rmtree(folder if damage == "index lost" else folder / "shard" / "segments")
    else:
        (folder / "cursor").write_text("" if damage == "cursor torn" else "99")
    with closing(Stores(tmp_path)) as stores:
        query = encoder.encode_query("kayak")
        (hits,) = stores.vectors.search(stores.catch_up("default"), [query], Filter(), 10)
        assert len(hits) == 3
