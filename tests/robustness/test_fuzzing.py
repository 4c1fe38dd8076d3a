import pytest
from fuzzing import check_graph


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("seed", range(60))
def test_a_random_graph_gives_the_same_compiled_as_op_by_op(seed):
    check_graph(seed)


@pytest.mark.parametrize("seed", range(100, 120))
def test_compiling_survives_the_table_of_terms_filling_up(seed, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTFJS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("pytfjs.compiler.terms._MAX_INTERNED", 37)
    check_graph(seed)


def test_a_tile_whose_rows_share_one_sum_compiles():
    check_graph(7048651)
