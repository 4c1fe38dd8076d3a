"""Rewrites of a contraction's constant weights, such as folding batch norm into them."""

from __future__ import annotations

from collections.abc import Sequence

from pytfjs.compiler.arrays import Array, Formula
from pytfjs.compiler.index import Index
from pytfjs.compiler.language import compute
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import Scalar, const, is_const, reduction
from pytfjs.compiler.terms import Substitution, Term, replaced, walk


def is_constant(term: Term) -> bool:
    """Whether it reads nothing but parameters."""
    return all(part.attr.is_constant for part in walk([term]) if part.op == "load")


def lone_contraction(array: Array) -> Scalar | None:
    """The array's only reduction, if that is a float contraction with constant weights second."""
    if not isinstance(array.recipe, Formula) or array.is_constant:
        return None
    found = outermost_reductions([array.recipe.body])
    if len(found) != 1 or found[0].attr.kind != "dot" or found[0].dtype != "float32":
        return None
    return found[0] if is_constant(found[0].args[1]) else None


def fold_scale_into_weights(array: Array) -> None:
    contraction = lone_contraction(array)
    if contraction is None:
        return
    assert isinstance(array.recipe, Formula)
    axes, body = array.recipe.axes, array.recipe.body
    values, weights = contraction.args
    users: dict[Term, list[Scalar]] = {}
    for term in walk([body]):
        for arg in term.args:
            users.setdefault(arg, []).append(term)

    # `top` is `contraction * scale + shift` all the way up.
    top, scale, shift = contraction, const(1, "float32"), const(0, "float32")
    operations = 0
    while len(users.get(top, ())) == 1:
        (user,) = users[top]
        others = [arg for arg in user.args if arg is not top]
        if not all(is_constant(arg) and arg.variables <= weights.variables for arg in others):
            break
        if user.op == "add" or (user.op == "sub" and user.args[0] is top):
            shift = shift + others[0] if user.op == "add" else shift - others[0]
        elif user.op == "mul":
            scale, shift = scale * others[0], shift if is_const(shift, 0) else shift * others[0]
        elif user.op == "fma" and user.args[2] is not top:
            scale, shift = scale * others[0], shift * others[0] + others[1]
        else:
            break
        top, operations = user, operations + 1
    if operations > 1 or not is_const(scale, 1):
        folded = reduction("dot", contraction.attr.over, values, weights * _stored(scale, axes))
        folded = folded if is_const(shift, 0) else folded + _stored(shift, axes)
        array.recipe = Formula(axes, replaced({top: folded})(body))


def put_depth_last(array: Array, lanes: int) -> None:
    """With fewer outputs than lanes, store the weights so that vectors can run along the sum."""
    contraction = lone_contraction(array)
    if contraction is None or array.rank == 0:
        return
    assert isinstance(array.recipe, Formula)
    axes, over, weights = array.recipe.axes, contraction.attr.over, contraction.args[1]
    if 1 < axes[-1].extent < lanes <= over[-1].extent and weights.variables <= {axes[-1], *over}:
        moved = {weights: _copy_of(weights, (axes[-1], *over))}
        array.recipe = Formula(axes, replaced(moved)(array.recipe.body))


def _stored(value: Scalar, axes: Sequence[Index]) -> Scalar:
    return value if value.op in ("load", "const") else _copy_of(value, axes)


def _copy_of(value: Scalar, axes: Sequence[Index]) -> Scalar:
    """A read of the value from an array over the given variables, which is prepared once."""
    free = [axis for axis in axes if axis in value.variables]

    def element(*index: Index) -> Scalar:
        return Substitution(dict(zip(free, index, strict=True)))(value)

    return compute([axis.extent for axis in free], element)[free]
