"""Turns TensorFlow 1's loops (Enter, Merge, Switch, NextIteration, Exit) into While nodes."""

from __future__ import annotations

from dataclasses import dataclass, field

from pytfjs.core.errors import ModelError
from pytfjs.graph_model.topology import Function, Node, Nodes, Ref, in_order, origin_of


@dataclass(eq=False)
class _Frame:
    name: str
    parent: _Frame | None
    depth: int
    members: list[Node] = field(default_factory=list)

    def with_op(self, op: str) -> list[Node]:
        return [node for node in self.members if node.op == op]


def replace_frames(nodes: Nodes) -> set[str]:
    """Rewrite the loops in place, leaving no cycle. Returns the names of the nodes within them."""
    frames = _find_frames(nodes)
    inside = {node.name for frame in frames for node in frame.members if node.op != "Exit"}
    for frame in frames:
        _replace(frame, nodes)
    if frames:
        in_order(nodes, lambda name: nodes[name].sources())
    return inside


def _find_frames(nodes: Nodes) -> list[_Frame]:
    def forward_sources(name: str) -> list[str]:
        sources = nodes[name].sources()
        if nodes[name].op == "Merge":
            return [source for source in sources if nodes[source].op != "NextIteration"]
        return sources

    top = _Frame("", None, 0)
    frames: dict[tuple[_Frame, str], _Frame] = {}
    # The frame that a node's results are in, unless it is the top one.
    frame_of: dict[str, _Frame] = {}
    for name in in_order(nodes, forward_sources):
        node = nodes[name]
        around = [frame_of[source] for source in node.sources() if source in frame_of]
        frame = max(around, key=lambda frame: frame.depth) if around else top
        if node.op in ("Enter", "Exit", "NextIteration", "LoopCond") and len(node.inputs) != 1:
            raise ModelError(f"{node} takes 1 input, got {len(node.inputs)}")
        if node.op == "Enter":
            label = str(node.attrs.get("frame_name"))
            frame = frames.setdefault((frame, label), _Frame(label, frame, frame.depth + 1))
        if frame.parent is not None:
            frame.members.append(node)
            frame_of[name] = frame.parent if node.op == "Exit" else frame
        elif node.op in ("Exit", "NextIteration"):
            raise ModelError(f"{node} is in no loop")
    return list(frames.values())


def _replace(frame: _Frame, nodes: Nodes) -> None:
    conditions = frame.with_op("LoopCond")
    if len(conditions) != 1:
        raise ModelError(f"loop {frame.name!r} needs one LoopCond node, and has {len(conditions)}")
    condition = Ref(conditions[0].name)
    enters = {node.name: node for node in frame.with_op("Enter")}
    # For each loop variable: where it starts from, and where its next value is.
    starts = {name: node.inputs[0] for name, node in enters.items()}
    updates = {name: Ref(name) for name in enters}
    for merge in frame.with_op("Merge"):
        backward = [ref for ref in merge.inputs if nodes[ref.node].op == "NextIteration"]
        entering = [ref.node for ref in merge.inputs if ref.node in enters]
        if backward and entering:
            starts[merge.name], updates[merge.name] = starts[entering[0]], backward[0]
    for switch in frame.with_op("Switch"):
        # The body runs only while the condition holds, so the switch has nothing left to decide.
        if len(switch.inputs) == 2 and origin_of(switch.inputs[1], nodes) == condition:
            switch.op, switch.inputs = "IdentityN", [switch.inputs[0]] * 2

    variables = [Ref(name) for name in starts]
    positions = {ref: position for position, ref in enumerate(variables)}
    loop = Node(f"{condition}/While", "While", list(starts.values()))
    while loop.name in nodes:
        loop.name += "_"
    loop.after = [name for enter in enters.values() for name in enter.after]
    loop.attrs = {
        "cond": Function(nodes, variables, [condition]),
        "body": Function(nodes, variables, list(updates.values())),
    }
    nodes[loop.name] = loop
    for leaving in frame.with_op("Exit"):
        variable = origin_of(leaving.inputs[0], nodes)
        if variable not in positions:
            raise ModelError(f"{leaving} must give a variable of loop {frame.name!r}")
        leaving.op, leaving.after = "Identity", ()
        leaving.inputs = [Ref(loop.name, positions[variable])]
    for name in starts:
        nodes[name].op, nodes[name].inputs, nodes[name].after = "_LoopVariable", (), ()
