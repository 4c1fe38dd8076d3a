import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


@pytest.mark.parametrize(
    ("left", "right", "flip_left", "flip_right"),
    [
        ((1, 1), (1, 1), False, False),
        ((3, 0), (0, 2), False, False),
        ((1, 300), (300, 37), False, False),
        ((2, 1, 33, 19), (3, 19, 35), True, False),
        ((3, 41, 67), (67, 5), False, True),
        ((131, 257), (257, 99), True, True),
    ],
)
def test_matmul_matches_numpy(left, right, flip_left, flip_right):
    a, b = normal(*left), normal(*right, seed=1)
    y = tf.matmul(a.mT if flip_left else a, b.mT if flip_right else b, flip_left, flip_right)
    assert_close(y, a.astype(float) @ b, atol=1e-4)


@pytest.mark.parametrize("size", [2, 3000])
def test_matmul_counts_exactly_in_integers(size):
    flags = np.ones((1, size), bool)
    assert tf.matmul(flags, flags.T).array() == [[size]]
    assert tf.matmul(flags * 4099, flags.T * 41).array() == [[size * 4099 * 41]]


def test_matmul_names_the_sizes_that_differ():
    with pytest.raises(ValueError, match=r"a \[2, 3\] and b \[4, 2\] must match, got 3 and 4"):
        tf.matmul(normal(2, 3), normal(4, 2))


@pytest.mark.parametrize("flip_left", [False, True])
@pytest.mark.parametrize("flip_right", [False, True])
@pytest.mark.parametrize(("left", "right"), [((), ()), ((2,), ()), ((2, 1), (3,))])
def test_matmul_gradients_hold_to_second_order(left, right, flip_left, flip_right):
    a, b = normal(*left, 2, 3), normal(*right, 3, 4)
    a, b = a.mT if flip_left else a, b.mT if flip_right else b
    assert_gradient(lambda a, b: tf.matmul(a, b, flip_left, flip_right), a, b)


def test_a_matrix_shared_by_a_batch_gets_the_sum_of_its_gradients():
    a = tf.range(1, 9).reshape([2, 2, 2])
    assert tf.grad(lambda b: tf.matmul(a, b))(tf.ones([2, 2])).array() == [[16, 16], [20, 20]]


@pytest.mark.parametrize("left", [(3,), (2, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 4)])
def test_dot_matches_numpy(left, right):
    a, b = normal(*left), normal(*right, seed=1)
    assert_close(tf.dot(a, b), a @ b)


def test_dot_and_outer_product_name_a_wrong_rank():
    with pytest.raises(ValueError, match="dot: t1 and t2 must be vectors or matrices"):
        tf.dot(normal(2, 2, 2), normal(2))
    with pytest.raises(ValueError, match="outer_product: v1 and v2 need rank 1"):
        tf.outer_product(normal(2, 2), normal(2))


EQUATIONS = [
    ("ij->ji", [(2, 3)]),
    ("iij->i", [(3, 3, 2)]),
    ("ij,jk", [(2, 3), (3, 4)]),
    ("i,j->ij", [(2,), (3,)]),
    (",i->i", [(), (3,)]),
    ("abc,cd->d", [(2, 3, 4), (4, 5)]),
    ("...ij, ...jk -> ...ki", [(2, 1, 3, 4), (5, 4, 2)]),
    ("ij,ij->j", [(1, 3), (4, 3)]),
    ("ab,cd,bc,de->ea", [(2, 3), (4, 5), (3, 4), (5, 2)]),
    ("a,b,c->abc", [(2,), (3,), (2,)]),
    ("ij,jk->ik", [(2, 0), (0, 3)]),
]


@pytest.mark.parametrize(
    ("equation", "shapes"), [*EQUATIONS, ("bqhd,bkhd->bhqk", [(2, 33, 3, 40), (2, 47, 3, 40)])]
)
def test_einsum_matches_numpy_when_eager_and_when_compiled(equation, shapes):
    inputs = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    expected = np.einsum(equation, *inputs, dtype=float)
    assert_close(tf.einsum(equation, *inputs), expected, atol=2e-5)
    assert_close(tf.jit(tf.einsum)(equation, *inputs), expected, atol=2e-5)


@pytest.mark.parametrize(("equation", "shapes"), EQUATIONS)
def test_einsum_gradients_hold_to_second_order(equation, shapes):
    inputs = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    assert_gradient(lambda *xs: tf.einsum(equation, *xs), *inputs)


def test_einsum_finds_an_order_that_keeps_results_small():
    # From left to right, the first product would have 2**34 elements.
    x = tf.ones([2**17])
    assert tf.einsum("a,b,a,b->", x, x, x, x).item() == 2**34


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij,jk->ik->i", "equation must look like"),
        ("ij->i", "takes 1 tensors, got 2"),
        ("ijl,jk->ik", r"subscripts 'ijl' do not fit a tensor of shape \[2, 3\]"),
        ("ij,jk->in", "must list subscripts of inputs"),
        ("ij,kj->ik", "subscript 'j' has the sizes 3 and 4"),
    ],
)
def test_a_bad_equation_is_explained(equation, message):
    with pytest.raises(ValueError, match=message):
        tf.einsum(equation, normal(2, 3), normal(3, 4))


def test_an_empty_batch_of_matrices_has_empty_gradients():
    slopes = tf.grads(tf.matmul)([normal(0, 2, 3), normal(0, 3, 4)])
    assert [slope.shape for slope in slopes] == [(0, 2, 3), (0, 3, 4)]
