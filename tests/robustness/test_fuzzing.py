import pytest
from fuzzing import check_graph


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("seed", range(60))
def test_a_random_graph_gives_the_same_compiled_as_op_by_op(seed):
    check_graph(seed)
